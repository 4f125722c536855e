// Any bytes as a Parquet file: a DataError, or cells that lie within their values, and are the same
// from a server.
#include <snappy-c.h>

#include "feedline/error.h"
#include "feedline/limits.h"
#include "fuzz/memory_bytes.h"
#include "sources/parquet/column_chunk.h"
#include "sources/parquet/columns.h"

namespace feedline::test {
namespace {

using namespace std::string_literals;

std::string varint_of(std::uint64_t number) {
  std::string bytes;
  for (; number >= 0x80; number >>= 7U) bytes += static_cast<char>(number | 0x80U);
  return bytes + static_cast<char>(number);
}

// Fields of Thrift's compact protocol, in the form that spells out each one's number.
std::string thrift_field(char type, int id, const std::string& value) {
  return type + varint_of(2UL * id) + value;
}
std::string number(int id, std::size_t value) {
  return thrift_field(5, id, varint_of(2 * value));
}
std::string text(int id, const std::string& value) {
  return thrift_field(8, id, varint_of(value.size()) + value);
}
std::string nested(int id, const std::string& fields) {
  return thrift_field(12, id, fields + '\0');
}
std::string list(int id, const std::vector<std::string>& structs) {
  std::string items = "\xfc"s.append(varint_of(structs.size()));
  for (const std::string& fields : structs) items += fields + '\0';
  return thrift_field(9, id, items);
}

std::string with_length(const std::string& bytes) {
  const auto length = static_cast<std::uint32_t>(bytes.size());
  return std::string(reinterpret_cast<const char*>(&length), sizeof(length)) + bytes;
}

std::string snappy_of(const std::string& plain) {
  std::string stored(snappy_max_compressed_length(plain.size()), '\0');
  std::size_t length = stored.size();
  snappy_compress(plain.data(), plain.size(), stored.data(), &length);
  return stored.substr(0, length);
}

/// A file of one column and three rows.
struct Seed {
  int type;
  int encoding;
  std::string values;
  std::string dictionary = {};  ///< Of two values.
  /// Or else each row has one value. With lists, the rows are [[a, b]], [] and [[c, d]].
  bool has_lists = false;

  std::string pages(bool is_snappy, bool is_version_2) const {
    const auto page = [&](int kind, const std::string& header, const std::string& levels,
                          const std::string& body) {
      const std::string stored = levels + (is_snappy ? snappy_of(body) : body);
      return number(1, kind) + number(2, levels.size() + body.size()) + number(3, stored.size()) +
             header + '\0' + stored;
    };
    const std::string first =
        dictionary.empty() ? "" : page(2, nested(7, number(1, 2)), "", dictionary);
    const std::string repetitions = has_lists ? "\x03\x08\x02" : "";
    const std::string definitions = has_lists ? "\x03\x8a\x02" : "\x06\x01";
    const std::string count = number(1, has_lists ? 5 : 3);
    if (is_version_2) {
      const std::string header = count + number(4, encoding) + number(5, definitions.size()) +
                                 number(6, repetitions.size());
      return first + page(3, nested(8, header), repetitions + definitions, values);
    }
    const std::string levels =
        (has_lists ? with_length(repetitions) : "") + with_length(definitions);
    return first + page(0, nested(5, count + number(2, encoding)), "", levels + values);
  }

  std::string file(bool is_snappy, bool is_version_2) const {
    const std::string chunk = pages(is_snappy, is_version_2);
    std::vector<std::string> schema = {text(4, "root") + number(5, 1)};
    if (has_lists) schema.push_back(number(3, 2) + text(4, "rows") + number(5, 1));
    schema.push_back(number(1, type) + number(3, has_lists ? 2 : 1) + text(4, "x"));
    const std::string place =
        nested(3, number(4, is_snappy ? 1 : 0) + number(7, chunk.size()) + number(9, 4));
    const std::string features =
        R"({"info":{"features":{"x":[{"_type":"ClassLabel","names":["a"]}]}}})";
    const std::string footer = list(2, schema) + list(4, {list(1, {place}) + number(3, 3)}) +
                               list(5, {text(1, "huggingface") + text(2, features)}) + '\0';
    return "PAR1" + chunk + footer + with_length(footer).substr(0, 4) + "PAR1";
  }
};

/// A server with no disk cache before it.
class DistantBytes final : public Input {
 public:
  explicit DistantBytes(const ByteSource& file) : file_(file) {}

  std::int64_t size() const override { return file_.size(); }
  bool try_read(std::int64_t offset, std::span<std::byte> into,
                const ReadContext& context) const override {
    return context.may_wait() && file_.try_read(offset, into, context);
  }
  std::optional<std::uint64_t> check(const ReadContext& /*context*/) const override { return 1; }
  std::shared_ptr<const ByteSource> scan(const ReadContext& /*context*/) const override {
    return nullptr;
  }
  std::string identity() const override { return ""; }
  FileStamp stamp() const override { return {}; }

 private:
  const ByteSource& file_;
};

std::vector<std::string> read_chunk(const parquet::ColumnChunk& chunk, std::int64_t rows) {
  std::vector<std::string> cells;
  for (std::int64_t step = 0; step < std::min<std::int64_t>(rows, 8); ++step) {
    const parquet::Cell cell = chunk.find(rows <= 8 ? step : rows / 8 * step, {}).value();
    if (cell.is_null() || cell.is_ragged()) continue;
    const auto [offset, size] = cell.extent();
    const parquet::Values& values = *cell.cells->values;
    require(std::int64_t{offset} + size <= values.size(), "a cell lies within its values");
    const std::span into = std::as_writable_bytes(std::span(cells.emplace_back(size, '\0')));
    require(values.try_read(offset, into, cell.fetched, {}), "a read that may wait is done");
  }
  return cells;
}

void read_all(std::string_view bytes) {
  const MemoryBytes file(bytes);
  const DistantBytes distant(file);
  const parquet::Footer footer = parquet::read_footer(file, {});
  for (std::size_t leaf = 0; leaf < footer.leaves.size(); ++leaf) {
    parquet::find_feature(footer.features, footer.leaves[leaf].name);
    for (const parquet::RowGroup& group : footer.groups) {
      const PerProcess<parquet::PageCache> cache;
      const parquet::ColumnInFile near = {&file, nullptr, &cache, footer.leaves[leaf]};
      const parquet::ColumnInFile far = {&distant, &distant, &cache, footer.leaves[leaf]};
      const parquet::ColumnChunk local(near, group.chunks[leaf], group.rows);
      const parquet::ColumnChunk remote(far, group.chunks[leaf], group.rows);
      require(read_chunk(local, group.rows) == read_chunk(remote, group.rows),
              "a server gives the cells that a disk does");
    }
  }
}

}  // namespace

std::vector<std::string> fuzz_seeds() {
  const std::string wide = with_length(std::string(200, 'a'));
  const std::string deltas = "\x08\x01\x03\x04\x00\x01\x02"s;  // Of 2, 2 and 3.
  const std::vector<Seed> seeds = {{0, 0, "\x05"},
                                   {0, 3, with_length("\x06\x01")},
                                   {1, 0, "aaaabbbbccccdddd", "", true},
                                   {1, 8, "\x01\x03\x05", "aaaabbbb", true},
                                   {2, 5, deltas},
                                   {4, 9, "abcabcabcabc"},
                                   {6, 0, wide + with_length("") + wide},
                                   {6, 8, "\x01\x03\x05", wide + wide},
                                   {6, 6, deltas + "aabbccc"},
                                   {6, 7, "\x08\x01\x03\x00\x00\x01\x02"s + deltas + "aabbccc"}};
  std::vector<std::string> files;
  for (const Seed& seed : seeds) {
    for (int form = 0; form < 4; ++form)
      read_all(files.emplace_back(seed.file(form % 2 == 1, form >= 2)));
  }
  return files;
}

}  // namespace feedline::test

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) try {
  feedline::Limits limits;
  limits.max_sample_bytes = 1 << 20;
  feedline::set_limits(limits);
  feedline::test::read_all({reinterpret_cast<const char*>(data), size});
  return 0;
} catch (const feedline::DataError&) {
  return 0;
}
