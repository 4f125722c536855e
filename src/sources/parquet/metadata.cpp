// The numbers of the fields are those of the format's parquet.thrift.
#include "sources/parquet/metadata.h"

#include <array>

#include "core/file_formats.h"
#include "core/sample_limits.h"
#include "sources/digest.h"
#include "sources/parquet/thrift.h"

namespace feedline::parquet {
namespace {

constexpr const char* kDamagedFooter = "its footer is damaged";
constexpr std::int64_t kMostRows = std::int64_t{1} << 40U;
constexpr std::int64_t kMostOffset = std::int64_t{1} << 60U;

/// What a logical type, or the older converted one, says that a node of the schema means.
struct Meaning {
  enum Kind : std::uint8_t { kPlain, kText, kList, kInteger, kHalf, kUnsupported };

  Kind kind = kPlain;
  const char* unsupported = "";
  int bits = 0;
  bool is_signed = true;
};

struct SchemaNode {
  enum Repetition : std::uint8_t { kRequired, kOptional, kRepeated };

  std::string_view name;
  std::optional<Type> type;
  std::int64_t width = 0;
  std::int64_t children = 0;
  std::int64_t repetition = kRequired;
  Meaning meaning;
};

Meaning converted_meaning(std::int64_t number) {
  if (number == 0 || number == 4 || number == 19) return {Meaning::kText};
  if (number == 3) return {Meaning::kList};
  if (number == 1 || number == 2) return {Meaning::kUnsupported, "maps"};
  if (number == 5) return {Meaning::kUnsupported, "decimals"};
  if (number <= 10 || number == 21) return {Meaning::kUnsupported, "dates or times"};
  if (number <= 18) return {Meaning::kInteger, "", 8 << (number - 11) % 4, number >= 15};
  return {};
}

Meaning read_logical_type(ThriftReader& in) {
  Meaning meaning;
  in.fields([&](int id) {
    if (id == 1 || id == 4 || id == 12) meaning = {Meaning::kText};
    if (id == 2) meaning = {Meaning::kUnsupported, "maps"};
    if (id == 3) meaning = {Meaning::kList};
    if (id == 5) meaning = {Meaning::kUnsupported, "decimals"};
    if (id >= 6 && id <= 8) meaning = {Meaning::kUnsupported, "dates or times"};
    if (id == 11) meaning = {Meaning::kUnsupported, "only nulls"};
    if (id == 15) meaning = {Meaning::kHalf};
    if (id != 10) return;
    meaning = {Meaning::kInteger};
    in.fields([&](int member) {
      if (member == 1) meaning.bits = static_cast<int>(in.count());
      if (member == 2) meaning.is_signed = in.boolean();
    });
  });
  return meaning;
}

SchemaNode read_schema_node(ThriftReader& in) {
  SchemaNode node;
  in.fields([&](int id) {
    if (id == 1) node.type = static_cast<Type>(in.count(static_cast<int>(Type::kFixedBytes)));
    if (id == 2) node.width = in.count();
    if (id == 3) node.repetition = in.count(SchemaNode::kRepeated);
    if (id == 4) node.name = in.string();
    if (id == 5) node.children = in.count();
    if (id == 6) node.meaning = converted_meaning(in.count());
    if (id == 10) node.meaning = read_logical_type(in);
  });
  return node;
}

DType integer_dtype(const Meaning& meaning, int stored_bits) {
  const int bits =
      meaning.kind == Meaning::kInteger ? std::min(meaning.bits, stored_bits) : stored_bits;
  if (bits <= 8) return meaning.is_signed ? DType::kInt8 : DType::kUInt8;
  if (bits <= 16) return meaning.is_signed ? DType::kInt16 : DType::kUInt16;
  if (bits <= 32) return meaning.is_signed ? DType::kInt32 : DType::kUInt32;
  return meaning.is_signed ? DType::kInt64 : DType::kUInt64;
}

void describe_values(const SchemaNode& node, Type type, Leaf& leaf) {
  constexpr std::array<std::size_t, 7> kWidths = {1, 4, 8, 12, 4, 8, 0};
  leaf.type = type;
  leaf.width = type == Type::kFixedBytes ? node.width : kWidths.at(static_cast<int>(type));
  leaf.is_text = node.meaning.kind == Meaning::kText;
  switch (type) {
    case Type::kBoolean: leaf.dtype = DType::kBool; break;
    case Type::kInt32: leaf.dtype = integer_dtype(node.meaning, 32); break;
    case Type::kInt64: leaf.dtype = integer_dtype(node.meaning, 64); break;
    case Type::kInt96: leaf.unsupported = "dates or times"; break;
    case Type::kFloat: leaf.dtype = DType::kFloat32; break;
    case Type::kDouble: leaf.dtype = DType::kFloat64; break;
    case Type::kBytes: break;
    case Type::kFixedBytes:
      if (leaf.width == 0) throw DataError(kDamagedFooter);
      if (node.meaning.kind == Meaning::kHalf && leaf.width == 2) leaf.dtype = DType::kFloat16;
  }
  if (leaf.unsupported.empty() && !leaf.dtype && !leaf.lists.empty()) {
    leaf.unsupported = "lists of strings";
  }
}

/// Adds the leaves under the first of `nodes`, and takes all its nodes off. `leaf` has what its
/// parents say. The two nodes that only spell out a list add nothing to the name: `unnamed` of them
/// are left.
// NOLINTNEXTLINE(misc-no-recursion)
void add_leaves(std::span<const SchemaNode>& nodes, Leaf leaf, int unnamed, int depth,
                std::vector<Leaf>& leaves) {
  constexpr int kDeepest = 32;
  constexpr std::size_t kLongestName = 1024;
  if (nodes.empty() || depth > kDeepest) throw DataError(kDamagedFooter);
  const SchemaNode& node = nodes.front();
  nodes = nodes.subspan(1);
  if (unnamed == 0)
    leaf.name.append(leaf.name.empty() ? "" : ".").append(node.name.substr(0, kLongestName));
  if (node.repetition != SchemaNode::kRequired) ++leaf.defined;
  if (node.repetition == SchemaNode::kRepeated) leaf.lists.push_back(leaf.defined);
  if (node.meaning.kind == Meaning::kUnsupported) leaf.unsupported = node.meaning.unsupported;
  if (node.children == 0 && node.type) {
    describe_values(node, *node.type, leaf);
    return leaves.push_back(std::move(leaf));
  }
  // In older files, a list's repeated node is itself the item.
  const bool wraps_item =
      unnamed == 2 && node.children == 1 && node.name != "array" && !node.name.ends_with("_tuple");
  const int below = node.meaning.kind == Meaning::kList ? 2 : static_cast<int>(wraps_item);
  for (std::int64_t child = 0; child < node.children; ++child) {
    add_leaves(nodes, leaf, below, depth + 1, leaves);
  }
}

std::vector<Leaf> read_schema(ThriftReader& in) {
  constexpr std::size_t kMostNodes = 100'000;
  std::vector<SchemaNode> nodes;
  in.items([&] {
    if (nodes.size() == kMostNodes) throw DataError("it is over the limit of 100,000 columns");
    nodes.push_back(read_schema_node(in));
  });
  std::vector<Leaf> leaves;
  if (nodes.empty()) return leaves;
  for (auto rest = std::span<const SchemaNode>(nodes).subspan(1); !rest.empty();) {
    add_leaves(rest, {}, 0, 0, leaves);
  }
  return leaves;
}

ChunkPlace read_chunk_place(ThriftReader& in, std::int64_t file_bytes) {
  ChunkPlace place;
  std::int64_t bytes = 0;
  std::int64_t index_bytes = 0;
  std::int64_t dictionary = 0;
  in.fields([&](int id) {
    if (id == 1 && !in.string().empty()) throw DataError("its columns lie in other files");
    if (id == 4) place.offset_index.start = in.count(kMostOffset);
    if (id == 5) index_bytes = in.count();
    if (id == 8) throw DataError("it is encrypted");
    if (id != 3) return;
    in.fields([&](int member) {
      if (member == 4) place.codec = static_cast<Codec>(in.count(UINT8_MAX));
      if (member == 7) bytes = in.count(kMostOffset);
      if (member == 9) place.pages.start = in.count(kMostOffset);
      if (member == 11) dictionary = in.count(kMostOffset);
    });
  });
  // Some writers give an offset of zero for a page that is not there.
  if (dictionary > 0 && (dictionary < place.pages.start || place.pages.start == 0)) {
    place.pages.start = dictionary;
  }
  place.pages.end = place.pages.start + bytes;
  place.offset_index.end = place.offset_index.start + index_bytes;
  if (std::max(place.pages.end, place.offset_index.end) > file_bytes)
    throw DataError(kDamagedFooter);
  return place;
}

RowGroup read_row_group(ThriftReader& in, std::size_t leaves, std::int64_t file_bytes) {
  RowGroup group;
  in.fields([&](int id) {
    if (id == 3) group.rows = in.count(kMostRows);
    if (id != 1) return;
    in.items([&] {
      if (group.chunks.size() == leaves) throw DataError(kDamagedFooter);
      group.chunks.push_back(read_chunk_place(in, file_bytes));
    });
  });
  if (group.chunks.size() != leaves) throw DataError(kDamagedFooter);
  return group;
}

/// One read is enough for most.
std::string read_footer_bytes(const ByteSource& file, const ReadContext& context) {
  constexpr std::int64_t kUsualBytes = 64 << 10;
  constexpr std::int64_t kTrailerBytes = 8;
  const std::string tail =
      file.read_text(std::max<std::int64_t>(file.size() - kUsualBytes, 0), kUsualBytes, context);
  if (tail.ends_with("PARE")) throw DataError("it is encrypted");
  if (!tail.ends_with("PAR1") || tail.size() < kTrailerBytes) {
    const std::string start = file.read_text(0, kMagicBytes, context);
    if (start.starts_with("PAR1")) throw DataError("it is cut short, and has no footer");
    refuse_if_other_format(start, "a Parquet file");
    throw DataError("it is not a Parquet file");
  }
  const std::size_t end = tail.size() - kTrailerBytes;
  const auto length =
      ByteCursor(std::string_view(tail).substr(end), kDamagedFooter).fixed<std::uint32_t>();
  if (length <= end) return tail.substr(end - length, length);
  if (length > file.size() - kTrailerBytes) throw DataError(kDamagedFooter);
  check_byte_limit(length);
  return file.read_text(file.size() - kTrailerBytes - length, length, context);
}

Encoding read_encoding(ThriftReader& in) {
  return static_cast<Encoding>(in.count(UINT8_MAX));
}

}  // namespace

Footer read_footer(const ByteSource& file, const ReadContext& context) {
  const std::string bytes = read_footer_bytes(file, context);
  Footer footer;
  footer.checksum = Digest().add(bytes).value();
  std::int64_t rows = 0;
  ThriftReader in(bytes, kDamagedFooter);
  const auto read_key_and_value = [&] {
    std::string_view key;
    in.fields([&](int id) {
      if (id == 1) key = in.string();
      if (id == 2 && key == "huggingface") footer.features = in.string();
    });
  };
  const auto add_group = [&] {
    RowGroup group = read_row_group(in, footer.leaves.size(), file.size());
    if ((rows += group.rows) > kMostRows) throw DataError(kDamagedFooter);
    if (group.rows > 0) footer.groups.push_back(std::move(group));
  };
  in.fields([&](int id) {
    if (id == 2 && footer.groups.empty()) footer.leaves = read_schema(in);
    if (id == 4) in.items(add_group);
    if (id == 5) in.items(read_key_and_value);
  });
  return footer;
}

PageHeader parse_page_header(std::string_view bytes) {
  constexpr const char* kDamaged = "a page's header is damaged";
  PageHeader header;
  ThriftReader in(bytes, kDamaged);
  const auto read_version_1 = [&](int id) {
    if (id == 1) header.count = in.count();
    if (id == 2) header.encoding = read_encoding(in);
    if (id == 3 && header.has_rows()) header.definition_encoding = read_encoding(in);
    if (id == 4) header.repetition_encoding = read_encoding(in);
  };
  const auto read_version_2 = [&](int id) {
    if (id == 1) header.count = in.count();
    if (id == 4) header.encoding = read_encoding(in);
    if (id == 5) header.definition_bytes = in.count();
    if (id == 6) header.repetition_bytes = in.count();
    if (id == 7) header.is_compressed = in.boolean();
  };
  in.fields([&](int id) {
    if (id == 1) header.kind = static_cast<PageHeader::Kind>(in.count(PageHeader::kDataV2));
    if (id == 2) header.plain_bytes = in.count();
    if (id == 3) header.stored_bytes = in.count();
    if (id == 4) header.crc = in.bits();
    if (id == 5 || id == 7) in.fields(read_version_1);
    if (id == 8) in.fields(read_version_2);
  });
  header.header_bytes = std::ssize(bytes) - std::ssize(in.rest());
  const std::int64_t level_bytes = header.repetition_bytes + header.definition_bytes;
  if (level_bytes > std::min(header.stored_bytes, header.plain_bytes)) throw DataError(kDamaged);
  return header;
}

std::vector<PageStart> parse_offset_index(std::string_view bytes) {
  std::vector<PageStart> starts;
  ThriftReader in(bytes, "its index of pages is damaged");
  in.fields([&](int id) {
    if (id != 1) return;
    in.items([&] {
      PageStart& start = starts.emplace_back();
      in.fields([&](int member) {
        if (member == 1) start.offset = in.count(kMostOffset);
        if (member == 3) start.row = in.count(kMostRows);
      });
    });
  });
  return starts;
}

}  // namespace feedline::parquet
