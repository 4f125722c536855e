#pragma once

#include <optional>

#include "feedline/tensor.h"
#include "io/changes.h"
#include "io/remote/forking.h"
#include "sources/parquet/page.h"
#include "sources/parquet/page_cache.h"

namespace feedline::parquet {

/// Where the cells of some consecutive rows lie. A list's numbers lie together.
struct Cells {
  /// In place of a size, for a cell that is null or holds a null, and for one whose inner lists
  /// differ in length.
  static constexpr std::uint32_t kNull = UINT32_MAX;
  static constexpr std::uint32_t kRagged = UINT32_MAX - 1;

  std::shared_ptr<const Values> values;
  std::vector<Extent> extents;
  /// The lengths of the inner lists of each cell, if any has some.
  std::vector<std::uint32_t> inner_lengths;
  /// One for each, if the values are in the file.
  mutable std::vector<ContentRecord> records;
};

struct Cell {
  std::shared_ptr<const Cells> cells;
  std::size_t row = 0;
  FilePiece fetched;  ///< While its page was indexed just now. It may hold the cell.

  Extent extent() const { return cells->extents[row]; }
  bool is_null() const { return extent().size == Cells::kNull; }
  bool is_ragged() const { return extent().size == Cells::kRagged; }
  /// Of a column with lists `depth` deep. Zeros for an empty list.
  std::span<const std::uint32_t> inner_lengths(std::size_t depth) const {
    return depth < 2 ? std::span<const std::uint32_t>()
                     : std::span(cells->inner_lengths).subspan(row * (depth - 1), depth - 1);
  }
};

/// What the chunks of one leaf in one file share. It borrows the file and the cache.
struct ColumnInFile {
  const ByteSource* file;
  const Input* remote;  ///< The file again if it is on a server, and otherwise null.
  const PerProcess<PageCache>* cache;
  Leaf leaf;
};

/// One column of one row group. It reads nothing until a row is wanted, and then only as much as it
/// takes to find the cells of that row's page. Safe from any thread.
class ColumnChunk {
 public:
  /// `column` must outlive it.
  ColumnChunk(const ColumnInFile& column, const ChunkPlace& place, std::int64_t rows)
      : column_(column), place_(place), rows_(rows) {}

  /// Nothing if it would wait for a server, and the context may not. Throws DataError.
  std::optional<Cell> find(std::int64_t row, const ReadContext& context) const;

 private:
  /// The pages from `start` up to the next section's. A row may run on from one page to the next,
  /// but never from one section to the next.
  struct Section {
    PageStart start;
    mutable PageCache::Slot cells;
  };
  using Sections = std::vector<Section>;

  template <typename T, typename Make>
  std::shared_ptr<const T> get(PageCache::Slot& slot, const ReadContext& context, Make make) const;
  std::vector<PageStart> walk_pages(PageReader& reader) const;
  PageCache::Loaded load_sections(PageReader& reader, const ReadContext& context) const;
  PageCache::Loaded load_dictionary(PageReader& reader) const;
  PageCache::Loaded load_cells(PageReader& reader, PageStart start, PageStart end,
                               const ReadContext& context) const;

  const ColumnInFile& column_;
  ChunkPlace place_;
  std::int64_t rows_;
  mutable PageCache::Slot sections_;
  mutable PageCache::Slot dictionary_;
};

}  // namespace feedline::parquet
