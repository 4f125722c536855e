#include "feedline/sources/parquet.h"

#include <algorithm>
#include <deque>

#include "core/file_formats.h"
#include "core/media_file.h"
#include "core/text.h"
#include "io/fetch.h"
#include "io/open.h"
#include "sources/arrays/numbers.h"
#include "sources/digest.h"
#include "sources/file_tree.h"
#include "sources/indexing.h"
#include "sources/packed_files.h"
#include "sources/parquet/column_chunk.h"
#include "sources/parquet/columns.h"
#include "sources/parquet/compression.h"

namespace feedline {
namespace parquet {
namespace {

/// The wanted leaves of one file. Its faults are DataErrors.
class TableFile {
 public:
  TableFile(std::shared_ptr<const Input> input, const Footer& footer,
            std::span<const std::string> leaves, const PerProcess<PageCache>& cache)
      : input_(std::move(input)), checksum_(footer.checksum) {
    for (const RowGroup& group : footer.groups) rows_.append(group.rows);
    const Input* remote = input_->local() == nullptr ? input_.get() : nullptr;
    for (const std::string& name : leaves) {
      const auto leaf = std::ranges::find(footer.leaves, name, &Leaf::name);
      if (leaf == footer.leaves.end()) throw DataError(concat("it has no column \"", name, '"'));
      columns_.push_back({input_.get(), remote, &cache, *leaf});
      for (const RowGroup& group : footer.groups) {
        const ChunkPlace& place = group.chunks[leaf - footer.leaves.begin()];
        check_codec(place.codec);
        chunks_.emplace_back(columns_.back(), place, group.rows);
      }
    }
  }

  const Input& input() const { return *input_; }
  std::uint64_t checksum() const { return checksum_; }
  std::int64_t rows() const { return rows_.size(); }
  const Leaf& leaf(std::size_t position) const { return columns_[position].leaf; }

  std::optional<Cell> find(std::size_t leaf, std::int64_t row, const ReadContext& context) const {
    const PartIndex::Place place = rows_.find(row);
    return chunks_[leaf * (chunks_.size() / columns_.size()) + place.part].find(place.index,
                                                                                context);
  }

  /// False if it would wait and the context may not.
  bool read(const Cell& cell, std::span<std::byte> into, const ReadContext& context) const {
    const Values& values = *cell.cells->values;
    if (!values.try_read(cell.extent().offset, into, cell.fetched, context)) return false;
    const std::optional<std::uint64_t> version = input_->check(context);
    if (version && values.is_in_file()) cell.cells->records[cell.row].check(*version, into);
    return version.has_value();
  }

  /// For a video or a sound. Returns false if it is small or compressed, and so must be read whole.
  bool locate_if_large(const Cell& cell, Value& value) const {
    const Values& values = *cell.cells->values;
    const auto [offset, size] = cell.extent();
    if (size <= kLargestWholeMedia || !values.is_plain_in_file()) return false;
    set_large_file(value, input_, values.stored_range(offset, size).start, size);
    return true;
  }

 private:
  std::shared_ptr<const Input> input_;
  std::uint64_t checksum_;
  PartIndex rows_;  // By row group.
  std::deque<ColumnInFile> columns_;
  std::deque<ColumnChunk> chunks_;  // Leaf by leaf.
};

bool hold_alike(const Leaf& a, const Leaf& b) {
  return a.dtype == b.dtype && a.lists.size() == b.lists.size() && a.unsupported == b.unsupported;
}

/// Throws DataError unless the field may have it.
Shape shape_of_cell(const Cell& cell, const Leaf& leaf, const Field& field) {
  if (cell.is_ragged()) {
    throw DataError(concat("its \"", field.name, "\" holds lists of differing lengths"));
  }
  if (leaf.lists.empty()) return {};
  Shape shape = {static_cast<std::int64_t>(cell.extent().size / leaf.width)};
  if (shape[0] == 0) {
    shape.insert(shape.end(), field.shape.begin() + 1, field.shape.end());
    std::ranges::replace(shape, kVarying, 0);
    return shape;
  }
  for (const std::uint32_t length : cell.inner_lengths(leaf.lists.size())) {
    shape.front() /= length;
    shape.push_back(length);
  }
  // Boxes may come as one flat list.
  if (field.kind == Kind::kBoxes && shape.size() == 1 && shape[0] % 4 == 0)
    return {shape[0] / 4, 4};
  return shape;
}

void set_numbers(std::span<std::byte> stored, const Leaf& leaf, DType dtype, const Shape& shape,
                 DType wanted, Value& value) {
  // Small integers are stored in 32 bits.
  const std::size_t count = stored.size() / leaf.width;
  for (std::size_t at = 0; size_of(dtype) < leaf.width && at < count; ++at) {
    std::memmove(&stored[at * size_of(dtype)], &stored[at * leaf.width], size_of(dtype));
  }
  stored = stored.first(count * size_of(dtype));
  if (wanted == dtype || !can_convert(dtype, wanted)) {
    std::ranges::copy(stored, value.allocate(dtype, shape).begin());
  } else {
    convert_numbers(dtype, stored, wanted, value.allocate(wanted, shape).data());
  }
}

}  // namespace
}  // namespace parquet

using parquet::Cell;

class Parquet::Table {
 public:
  Table(const std::vector<std::string>& patterns, const ParquetOptions& options)
      : store_(RemoteOptions::of(options)),
        places(
            find_packed_files(patterns, kParquetFormat, {options.config, options.split}, store_)),
        files(places.size()) {
    open_files(options);
    for (const auto& file : files) rows.append(file->rows());
    std::vector<parquet::Leaf> leaves;
    for (std::size_t at = 0; at < columns.size(); ++at) leaves.push_back(files[0]->leaf(at));
    schema = parquet::make_schema(columns, leaves, options,
                                  [&](std::size_t column) { return find_example(column); });
    for (std::size_t at = 0; at < columns.size(); ++at) {
      const std::string name = schema[at].name + "_rate";
      if (schema[at].kind != Kind::kAudio || columns[at].feature.sampling_rate <= 0 ||
          std::ranges::count(schema, name, &Field::name) > 0) {
        continue;
      }
      schema.push_back(Field::array(name, DType::kInt64, {}));
      rates.push_back(columns[at].feature.sampling_rate);
    }
    path_log_ = ContentLog(leaves_.size() > columns.size() ? rows.size() : 0);
  }

  /// False if it would wait and the context may not.
  bool read(std::size_t column, std::int64_t index, Value& value,
            const ReadContext& context) const {
    const auto [part, row] = rows.find(index);
    const parquet::TableFile& file = *files[part];
    const Field& field = schema[column];
    const std::optional<Cell> cell = file.find(column, row, context);
    if (!cell) return false;
    if (cell->is_null()) return read_from_path(column, index, value, context);
    const parquet::Leaf& leaf = file.leaf(column);
    if (is_media(field.kind) && file.locate_if_large(*cell, value)) return true;
    if (!leaf.dtype) return file.read(*cell, value.allocate_bytes(cell->extent().size), context);

    const Shape shape = parquet::shape_of_cell(*cell, leaf, field);
    std::vector<std::byte> stored(cell->extent().size);
    if (!file.read(*cell, stored, context)) return false;
    parquet::set_numbers(stored, leaf, *leaf.dtype, shape, field.dtype, value);
    return true;
  }

  /// The position of the column that has the classes.
  std::size_t label_column() const {
    const auto has_classes = [](const parquet::Column& each) {
      return !each.feature.classes.empty();
    };
    auto column = std::ranges::find(columns, "label", &parquet::Column::name);
    if (column == columns.end()) column = std::ranges::find_if(columns, has_classes);
    return column - columns.begin();
  }

 private:
  void open_files(const ParquetOptions& options) {
    ProgressLine progress("opening Parquet files", places.size());
    opening(places[0], [&] { open_file(0, &options, {}); });
    for_each_file(places, progress, [&](std::size_t at, const ReadContext& context) {
      if (at > 0) open_file(at, nullptr, context);
    });
  }

  /// The first file is given the options, and settles the columns.
  void open_file(std::size_t at, const ParquetOptions* options, const ReadContext& context) {
    auto input = open_input(places[at], InputUse::kRandomReads, store_, context);
    const parquet::Footer footer = parquet::read_footer(*input, context);
    if (options != nullptr) {
      columns = parquet::choose_columns(footer, *options);
      features_ = footer.features;
      for (const parquet::Column& column : columns) leaves_.push_back(column.leaf);
      for (const parquet::Column& column : columns) {
        if (column.path_leaf) leaves_.push_back(*column.path_leaf);
      }
    }
    files[at] = std::make_unique<parquet::TableFile>(std::move(input), footer, leaves_, cache_);
    for (std::size_t leaf = 0; leaf < leaves_.size(); ++leaf) {
      const bool has_other_classes =
          leaf < columns.size() && footer.features != features_ &&
          parquet::find_feature(footer.features, columns[leaf].name).classes !=
              columns[leaf].feature.classes;
      if (has_other_classes || !parquet::hold_alike(files[at]->leaf(leaf), files[0]->leaf(leaf))) {
        throw DataError(concat("its column \"", leaves_[leaf], "\" has ",
                               has_other_classes ? "other classes" : "another type", " than in ",
                               shown_path(places[0])));
      }
    }
  }

  parquet::Example find_example(std::size_t column) const {
    constexpr std::int64_t kRowsTried = 10'000;
    for (std::int64_t index = 0; index < std::min(rows.size(), kRowsTried); ++index) {
      const auto [part, row] = rows.find(index);
      const parquet::TableFile& file = *files[part];
      const std::int64_t row_in_file = row;
      const Cell cell =
          opening(places[part], [&] { return file.find(column, row_in_file, {}).value(); });
      if (cell.is_null() || cell.is_ragged() || cell.extent().size == 0) continue;
      const auto lengths = cell.inner_lengths(file.leaf(column).lists.size());
      const std::int64_t count = std::min<std::int64_t>(cell.extent().size, kMagicBytes);
      return {opening(places[part],
                      [&] { return cell.cells->values->read_text(cell.extent().offset, count); }),
              {lengths.begin(), lengths.end()}};
    }
    return {};
  }

  /// For a null cell. Hugging Face's struct may name the file that has its bytes.
  bool read_from_path(std::size_t column, std::int64_t index, Value& value,
                      const ReadContext& context) const {
    const auto [part, row] = rows.find(index);
    const Kind kind = schema[column].kind;
    if (columns[column].path_leaf &&
        (kind == Kind::kImage || kind == Kind::kMask || is_media(kind))) {
      const std::size_t leaf =
          std::ranges::find(leaves_, columns[column].path_leaf) - leaves_.begin();
      const std::optional<Cell> cell = files[part]->find(leaf, row, context);
      if (!cell) return false;
      if (!cell->is_null()) {
        std::string path(cell->extent().size, '\0');
        if (!files[part]->read(*cell, std::as_writable_bytes(std::span(path)), context))
          return false;
        auto record =
            leaf == columns.size() ? path_log_.share(index) : std::make_shared<ContentRecord>();
        return ImageRoot::of_list("", places[part], store_,
                                  Medium::of(is_media(kind) ? kind : Kind::kImage))
                   .read(path, value, std::move(record), context) == ReadStatus::kDone;
      }
    }
    throw DataError(concat("its \"", schema[column].name, "\" is null, or holds a null"));
  }

  RemoteStore store_;
  PerProcess<parquet::PageCache> cache_;
  std::vector<std::string> leaves_;  // Those of the columns, and then their paths.
  std::string features_;             // Of the first file.
  ContentLog path_log_;              // Of the files that the first of those paths names.

 public:
  std::vector<std::string> places;
  std::vector<std::unique_ptr<parquet::TableFile>> files;
  std::vector<parquet::Column> columns;
  Schema schema;
  std::vector<std::int64_t> rates;  ///< The values of the fields that follow the columns.
  PartIndex rows;                   ///< By file.
};

Parquet::Parquet(const std::vector<std::string>& files, const ParquetOptions& options)
    : table_(std::make_shared<Table>(files, options)) {}

std::vector<std::string> Parquet::files() const {
  std::vector<std::string> names;
  for (const std::string& place : table_->places) names.push_back(shown_path(place));
  return names;
}

std::int64_t Parquet::size() const {
  return table_->rows.size();
}

Schema Parquet::schema() const {
  return table_->schema;
}

ReadStatus Parquet::try_read(std::int64_t index, Sample& sample, const ReadContext& context) const {
  for (std::size_t at = 0; at < table_->rates.size(); ++at) {
    sample[table_->columns.size() + at].set(table_->rates[at]);
  }
  for (std::size_t column = 0; column < table_->columns.size(); ++column) {
    if (!table_->read(column, index, sample[column], context)) return ReadStatus::kWouldWait;
  }
  return ReadStatus::kDone;
}

SourceTraits Parquet::traits() const {
  return {.is_slow = std::ranges::any_of(
              table_->files, [](const auto& file) { return file->input().local() == nullptr; })};
}

void Parquet::discard(std::int64_t index) const try {
  const auto [part, row] = table_->rows.find(index);
  const parquet::TableFile& file = *table_->files[part];
  for (std::size_t column = 0; file.input().local() == nullptr && column < table_->columns.size();
       ++column) {
    const std::optional<Cell> cell = file.find(column, row, ReadContext().waiting(false));
    if (!cell || cell->is_null() || cell->is_ragged() || !cell->cells->values->is_in_file())
      continue;
    const parquet::ByteRange range =
        cell->cells->values->stored_range(cell->extent().offset, cell->extent().size);
    file.input().discard(range.start, range.size());
  }
} catch (const DataError&) {
  return;  // Nothing of it was read.
}

std::string Parquet::name(std::int64_t index) const {
  const auto [part, row] = table_->rows.find(index);
  return concat(shown_path(table_->places[part]), ':', row);
}

std::vector<std::string> Parquet::classes() const {
  const std::size_t column = table_->label_column();
  return column < table_->columns.size() ? table_->columns[column].feature.classes
                                         : std::vector<std::string>();
}

std::vector<std::int64_t> Parquet::labels() const {
  const std::size_t column = table_->label_column();
  if (column == table_->columns.size() ||
      table_->schema[column] != Field::label(table_->schema[column].name)) {
    return {};
  }
  std::vector<std::int64_t> starts = {0};
  for (const auto& file : table_->files) starts.push_back(starts.back() + file->rows());
  std::vector<std::int64_t> labels(size(), -1);
  ProgressLine progress("reading labels", table_->places.size());
  for_each_file(table_->places, progress, [&](std::size_t part, const ReadContext& context) {
    Value value;
    for (std::int64_t index = starts[part]; index < starts[part + 1]; ++index) {
      try {
        table_->read(column, index, value, context);
        std::memcpy(&labels[index], value.bytes().data(), sizeof(std::int64_t));
      } catch (const StorageError&) {
        throw;
      } catch (const DataError&) {
        continue;  // A bad sample is reported at its batch.
      }
    }
  });
  return labels;
}

std::uint64_t Parquet::fingerprint() const {
  Digest digest;
  for (const auto& file : table_->files) digest.add(file->checksum());
  return digest.value();
}

}  // namespace feedline
