#include "sources/parquet/column_chunk.h"

#include <algorithm>

#include "core/sample_limits.h"
#include "sources/parquet/compression.h"

namespace feedline::parquet {
namespace {

/// Values that take no more than this for each row are held in memory for good.
constexpr std::int64_t kSmallCellBytes = 32;

/// The values of a section's pages, one after another. Dictionaries are looked up.
class SectionValues {
 public:
  explicit SectionValues(const Leaf& leaf) : leaf_(leaf) {}

  void add(const Page& page, const Page* dictionary) {
    const Page& owner = page.values ? page : *dictionary;
    // A list's numbers must lie together, and a number is no larger than its extent.
    const bool copies = values_ || (!page.values && leaf_.dtype);
    if (copies && !is_copied_) copy_all();
    if (!is_copied_) values_ = owner.values;
    const auto add_one = [&](Extent extent) {
      extents_.push_back(is_copied_ ? copy(*owner.values, extent) : extent);
    };
    std::ranges::for_each(page.extents, add_one);
    for (const std::uint32_t index : page.indices) {
      if (index >= owner.extents.size()) throw DataError(kDamagedPage);
      add_one(owner.extents[index]);
    }
  }

  std::span<const Extent> extents() const { return extents_; }

  std::shared_ptr<const Values> finish() {
    if (values_ && !is_copied_) return values_;
    copied_.shrink_to_fit();
    return std::make_shared<Values>(std::move(copied_));
  }

 private:
  Extent copy(const Values& values, Extent extent) {
    check_byte_limit(copied_.size() + extent.size);
    if (copied_.size() + extent.size >= Cells::kRagged) throw DataError(kDamagedPage);
    const auto offset = static_cast<std::uint32_t>(copied_.size());
    copied_.append(values.in_memory().substr(extent.offset, extent.size));
    return {offset, extent.size};
  }

  void copy_all() {
    is_copied_ = true;
    for (Extent& extent : extents_) extent = copy(*values_, extent);
  }

  const Leaf& leaf_;
  std::shared_ptr<const Values> values_;
  std::vector<Extent> extents_;
  bool is_copied_ = false;
  std::string copied_;
};

/// Finds the lengths of a cell's inner lists. False unless they are all alike. A value's level is
/// the depth of the list in which it starts a new item.
bool find_inner_lengths(std::span<const std::uint32_t> repetitions,
                        std::span<std::uint32_t> lengths) {
  std::size_t stride = 1;  // The values in an item of the list at this depth.
  for (std::size_t depth = lengths.size() + 1; depth > 1; --depth) {
    const auto is_outer = [&](std::uint32_t level) { return level < depth; };
    const std::size_t values =
        std::find_if(repetitions.begin() + 1, repetitions.end(), is_outer) - repetitions.begin();
    for (std::size_t at = 0; at < repetitions.size(); ++at) {
      if (is_outer(repetitions[at]) != (at % values == 0)) return false;
    }
    if (repetitions.size() % values != 0) return false;
    lengths[depth - 2] = values / stride;
    stride = values;
  }
  return true;
}

/// Groups values into rows, by their levels.
Cells assemble(const Leaf& leaf, std::span<const std::uint32_t> repetitions,
               std::span<const std::uint32_t> definitions, std::span<const Extent> values) {
  Cells cells;
  if (definitions.empty()) cells.extents.assign(values.begin(), values.end());
  const std::size_t inner = std::max<std::size_t>(leaf.lists.size(), 1) - 1;
  for (std::size_t first = 0, end = 1; first < definitions.size(); first = end++) {
    while (end < repetitions.size() && repetitions[end] != 0) ++end;
    const auto levels = definitions.subspan(first, end - first);
    const std::size_t count = std::ranges::count(levels, leaf.defined);
    cells.inner_lengths.resize(cells.inner_lengths.size() + inner);
    Extent extent = {0, Cells::kNull};
    if (count == levels.size()) {
      extent = {values.front().offset, static_cast<std::uint32_t>(count * values.front().size)};
      const auto lengths = std::span(cells.inner_lengths).last(inner);
      if (inner > 0 && !find_inner_lengths(repetitions.subspan(first, count), lengths)) {
        extent.size = Cells::kRagged;
      }
    } else if (!leaf.lists.empty() && static_cast<int>(levels[0]) == leaf.lists[0] - 1) {
      extent.size = 0;
    }
    cells.extents.push_back(extent);
    values = values.subspan(count);
  }
  cells.extents.shrink_to_fit();
  return cells;
}

/// What PageCache is to count for something of `rows` rows.
std::size_t bytes_to_count(const Values& values, std::size_t extents, std::int64_t rows) {
  const bool is_small = std::ssize(values.in_memory()) <= kSmallCellBytes * rows;
  return is_small ? 0 : values.in_memory().size() + extents * sizeof(Extent);
}

}  // namespace

template <typename T, typename Make>
std::shared_ptr<const T> ColumnChunk::get(PageCache::Slot& slot, const ReadContext& context,
                                          Make make) const {
  PageCache& cache = **column_.cache;
  std::shared_ptr<const void> found = cache.find(slot);
  if (!found && (context.may_wait() || column_.remote == nullptr))
    found = cache.load(slot, context, make);
  return std::static_pointer_cast<const T>(found);
}

std::optional<Cell> ColumnChunk::find(std::int64_t row, const ReadContext& context) const {
  PageCache& cache = **column_.cache;
  ChunkWindow window(*column_.file, column_.remote, place_.pages, cache, context);
  PageReader reader(*column_.file, window, column_.leaf, place_, cache, context);
  const auto sections =
      get<Sections>(sections_, context, [&] { return load_sections(reader, context); });
  if (!sections) return std::nullopt;
  const auto next = std::ranges::upper_bound(
      *sections, row, {}, [](const Section& section) { return section.start.row; });
  const PageStart start = next[-1].start;
  const PageStart end = next == sections->end() ? PageStart{place_.pages.end, rows_} : next->start;
  auto cells =
      get<Cells>(next[-1].cells, context, [&] { return load_cells(reader, start, end, context); });
  if (!cells) return std::nullopt;
  return Cell{std::move(cells), static_cast<std::size_t>(row - start.row), window.take_fetched()};
}

std::vector<PageStart> ColumnChunk::walk_pages(PageReader& reader) const {
  std::vector<PageStart> starts;
  std::int64_t row = 0;
  reader.expect(place_.pages);
  for (std::int64_t offset = place_.pages.start; offset < place_.pages.end;) {
    const PageHeader header = reader.read_header(offset);
    if (header.has_rows() && header.count > 0 && column_.leaf.lists.empty()) {
      starts.push_back({offset, std::exchange(row, row + header.count)});
    } else if (header.has_rows() && header.count > 0) {
      const Page page = reader.read_page(offset, 0);
      if (page.repetitions.front() == 0) starts.push_back({offset, row});
      row += std::ranges::count(page.repetitions, 0U);
    }
    offset += header.header_bytes + header.stored_bytes;
  }
  return starts;
}

PageCache::Loaded ColumnChunk::load_sections(PageReader& reader, const ReadContext& context) const {
  // A chunk this small comes in one read anyway.
  constexpr std::int64_t kSmallChunk = 4096;
  const ByteRange index = place_.offset_index;
  check_byte_limit(index.size());
  const std::vector<PageStart> starts =
      index.size() > 0 && place_.pages.size() > kSmallChunk
          ? parse_offset_index(column_.file->read_text(index.start, index.size(), context))
          : walk_pages(reader);
  if (starts.empty() || starts.front().row != 0 || starts.back().row > rows_ ||
      !std::ranges::is_sorted(starts, {}, &PageStart::row)) {
    throw DataError("its pages do not hold the rows that its footer counts");
  }
  auto sections = std::make_shared<Sections>(starts.size());
  for (std::size_t at = 0; at < starts.size(); ++at) (*sections)[at].start = starts[at];
  return {std::move(sections)};
}

PageCache::Loaded ColumnChunk::load_dictionary(PageReader& reader) const {
  const std::int64_t most_held = column_.leaf.dtype ? INT64_MAX : kSmallCellBytes * rows_;
  reader.expect(place_.pages);
  auto page = std::make_shared<Page>(reader.read_page(place_.pages.start, most_held));
  if (page->header.kind != PageHeader::kDictionary) throw DataError(kDamagedPage);
  // Numbers are copied out of it, so it need not stay.
  const std::int64_t rows = column_.leaf.dtype ? -1 : rows_;
  const std::size_t bytes = bytes_to_count(*page->values, page->extents.size(), rows);
  return {std::move(page), bytes};
}

PageCache::Loaded ColumnChunk::load_cells(PageReader& reader, PageStart start, PageStart end,
                                          const ReadContext& context) const {
  const std::int64_t rows = end.row - start.row;
  reader.expect({start.offset, end.offset});
  std::vector<std::int64_t> offsets;
  for (std::int64_t offset = start.offset; offset < end.offset;) {
    const PageHeader header = reader.read_header(offset);
    if (header.has_rows() && header.count > 0) offsets.push_back(offset);
    offset += header.header_bytes + header.stored_bytes;
  }
  if (offsets.size() > 1 && column_.leaf.lists.empty()) throw DataError(kDamagedPage);

  std::vector<std::uint32_t> repetitions;
  std::vector<std::uint32_t> definitions;
  SectionValues values(column_.leaf);
  std::shared_ptr<const Page> dictionary;
  for (const std::int64_t offset : offsets) {
    const Page page =
        reader.read_page(offset, offsets.size() == 1 ? kSmallCellBytes * rows : INT64_MAX);
    if (!page.values && !dictionary) {
      dictionary =
          get<Page>(dictionary_, context.waiting(), [&] { return load_dictionary(reader); });
    }
    check_byte_limit((definitions.size() + page.definitions.size()) * 2 * sizeof(Extent));
    repetitions.insert(repetitions.end(), page.repetitions.begin(), page.repetitions.end());
    definitions.insert(definitions.end(), page.definitions.begin(), page.definitions.end());
    values.add(page, dictionary.get());
  }

  auto cells =
      std::make_shared<Cells>(assemble(column_.leaf, repetitions, definitions, values.extents()));
  if (std::ssize(cells->extents) != rows) {
    throw DataError("its pages do not hold the rows that its footer counts");
  }
  cells->values = values.finish();
  if (cells->values->is_in_file()) cells->records = std::vector<ContentRecord>(rows);
  const bool shares = dictionary && cells->values == dictionary->values;
  const std::size_t bytes = bytes_to_count(*cells->values, rows, shares ? rows_ : rows);
  return {std::move(cells), bytes};
}

}  // namespace feedline::parquet
