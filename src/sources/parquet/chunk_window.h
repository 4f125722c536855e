// How the bytes of a column chunk are read while its pages are indexed.
//
// A plain page does not say where its cells are: each has its length in front. On a disk it is
// cheapest to go from one length to the next. From a server each such step is a round trip, so the
// cells between are fetched too, and left in the disk cache for their own rows. That is held back
// where it would delay the first batches, or fetch much that cannot be kept.
#pragma once

#include <string>
#include <string_view>

#include "io/input.h"
#include "sources/parquet/metadata.h"
#include "sources/parquet/page_cache.h"

namespace feedline::parquet {

/// Some consecutive bytes of a file.
struct FilePiece {
  std::int64_t start = 0;
  std::string bytes;

  bool holds(ByteRange range) const {
    return range.start >= start && range.end <= start + std::ssize(bytes);
  }
  /// Of a range that it holds.
  std::string_view at(ByteRange range) const {
    return std::string_view(bytes).substr(range.start - start, range.size());
  }
};

/// For one thread. It always waits, and throws DataError. Whatever is viewed of a remote file stays
/// in the disk cache, so a later run indexes the same pages without a request.
class ChunkWindow {
 public:
  /// What a read takes beyond what is asked for, so that a small chunk costs one.
  static constexpr std::int64_t kSpareBytes = 4096;

  /// Borrows its arguments. `remote` is the file again if it is on a server, and otherwise null.
  ChunkWindow(const ByteSource& file, const Input* remote, ByteRange chunk, PageCache& cache,
              const ReadContext& context)
      : file_(file), remote_(remote), chunk_(chunk), cache_(cache), context_(context.waiting()) {}

  /// Names the pages that are to be indexed next.
  void expect(ByteRange pages) { pages_ = pages; }
  /// Valid until the next call.
  std::string_view view(std::int64_t offset, std::int64_t count);
  /// For a cell whose length has just been viewed. It may be fetched, with those that follow.
  void pass_over(ByteRange cell);
  /// Leaves a range in the disk cache, if it has just been fetched.
  void keep(ByteRange range);

  /// What came from the server last, if anything.
  FilePiece take_fetched() { return is_fetched_ ? std::move(piece_) : FilePiece(); }

 private:
  bool has_small_pages() const;
  bool find_in_disk_cache(ByteRange range);
  /// Fetches `needed` and more of the pages, or else returns false.
  bool try_fetch_ahead(ByteRange needed);
  void read(ByteRange range);

  const ByteSource& file_;
  const Input* remote_;
  ByteRange chunk_;
  PageCache& cache_;
  ReadContext context_;
  ByteRange pages_;
  FilePiece piece_;
  bool is_fetched_ = false;  // Whether the piece came from the server.
  ByteRange last_kept_;
};

}  // namespace feedline::parquet
