#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "sources/parquet/chunk_window.h"
#include "sources/parquet/metadata.h"
#include "sources/parquet/page_cache.h"

namespace feedline::parquet {

/// Plain values, which are either in memory or still in the file. Safe from any thread.
class Values final : public ByteSource {
 public:
  explicit Values(std::string bytes) : bytes_(std::move(bytes)), size_(std::ssize(bytes_)) {}
  /// With no `snappy_blocks`, they are stored as they are. `file` must outlive it.
  Values(const ByteSource& file, std::int64_t offset, std::int64_t size,
         std::vector<std::uint32_t> snappy_blocks)
      : size_(size), file_(&file), offset_(offset), blocks_(std::move(snappy_blocks)) {}

  bool is_in_file() const { return file_ != nullptr; }
  /// Whether they are there as they are, uncompressed.
  bool is_plain_in_file() const { return is_in_file() && blocks_.empty(); }
  /// Empty if they are in the file.
  std::string_view in_memory() const { return bytes_; }

  std::int64_t size() const override { return size_; }
  /// It is at most one read of the file.
  bool try_read(std::int64_t offset, std::span<std::byte> into,
                const ReadContext& context) const override {
    return try_read(offset, into, {}, context);
  }
  /// It spares that read if the bytes are `at_hand`.
  bool try_read(std::int64_t offset, std::span<std::byte> into, const FilePiece& at_hand,
                const ReadContext& context) const;
  /// What that read takes.
  ByteRange stored_range(std::int64_t offset, std::int64_t count) const;

 private:
  std::string bytes_;
  std::int64_t size_;
  const ByteSource* file_ = nullptr;
  std::int64_t offset_ = 0;
  std::vector<std::uint32_t> blocks_;
};

/// A part of some Values.
struct Extent {
  std::uint32_t offset = 0;
  std::uint32_t size = 0;
};

struct Page {
  PageHeader header;
  // These have one for each of the header's count, or none if the column has no such levels.
  std::vector<std::uint32_t> repetitions;
  std::vector<std::uint32_t> definitions;

  // A page has either of these, with one for each value that is not null.
  std::vector<std::uint32_t> indices;  ///< Into the dictionary.
  std::vector<Extent> extents;
  std::shared_ptr<const Values> values;  ///< Null with indices.
};

/// Reads a column chunk's pages, for one thread. It always waits, and throws DataError.
class PageReader {
 public:
  /// Borrows its arguments. `window` is one on that chunk of `file`.
  PageReader(const ByteSource& file, ChunkWindow& window, const Leaf& leaf, const ChunkPlace& place,
             PageCache& cache, const ReadContext& context)
      : file_(file),
        window_(window),
        leaf_(leaf),
        place_(place),
        cache_(cache),
        context_(context.waiting()) {}

  /// Names the pages that are to be read next, which may then come in one request.
  void expect(ByteRange pages) { window_.expect(pages); }
  /// The page ends within the chunk.
  PageHeader read_header(std::int64_t offset);
  /// Plain values stay in the file if they can be read from there, and take more than `most_held`
  /// bytes.
  Page read_page(std::int64_t offset, std::int64_t most_held);

 private:
  std::int64_t read_levels(const auto& view_body, Page& page) const;
  /// Calls `pass_over` with each extent, before it views the next length.
  void find_extents(const auto& view_body, const auto& pass_over, ByteRange values,
                    Page& page) const;

  const ByteSource& file_;
  ChunkWindow& window_;
  const Leaf& leaf_;
  const ChunkPlace& place_;
  PageCache& cache_;
  ReadContext context_;
};

}  // namespace feedline::parquet
