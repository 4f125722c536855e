#include "sources/arrays/npy.h"

#include <algorithm>
#include <charconv>
#include <utility>

#include "core/text.h"
#include "feedline/error.h"
#include "sources/arrays/numbers.h"

namespace feedline {
namespace {

constexpr std::string_view kMagic = "\x93NUMPY";

[[noreturn]] void damaged() {
  throw DataError("its .npy header is damaged");
}

/// Reads the few Python literals that a header holds.
class Literals {
 public:
  explicit Literals(std::string_view text) : rest_(text) {}

  bool accept(std::string_view token) {
    skip_spaces();
    if (!rest_.starts_with(token)) return false;
    rest_.remove_prefix(token.size());
    return true;
  }

  void expect(std::string_view token) {
    if (!accept(token)) damaged();
  }

  /// Calls `item` for each of those between the brackets. A comma may follow the last.
  template <typename Item>
  void each(std::string_view open, std::string_view close, Item item) {
    expect(open);
    while (!accept(close)) {
      item();
      if (!accept(",")) return expect(close);
    }
  }

  std::string_view string() {
    const std::string_view quote = accept("\"") ? "\"" : "'";
    if (quote == "'") expect(quote);
    const std::size_t end = rest_.find(quote);
    if (end == std::string_view::npos) damaged();
    return std::exchange(rest_, rest_.substr(end + 1)).substr(0, end);
  }

  bool boolean() {
    if (accept("True")) return true;
    expect("False");
    return false;
  }

  std::int64_t count() {
    skip_spaces();
    std::int64_t number = -1;
    const char* end = std::from_chars(rest_.data(), rest_.data() + rest_.size(), number).ptr;
    if (number < 0) damaged();
    rest_.remove_prefix(end - rest_.data());
    accept("L");  // As Python 2 wrote it.
    return number;
  }

 private:
  void skip_spaces() {
    rest_.remove_prefix(std::min(rest_.find_first_not_of(" \t\r\n"), rest_.size()));
  }

  std::string_view rest_;
};

DType parse_dtype(std::string_view code) {
  constexpr std::pair<std::string_view, DType> kCodes[] = {
      {"b1", DType::kBool},      {"u1", DType::kUInt8},      {"u2", DType::kUInt16},
      {"u4", DType::kUInt32},    {"u8", DType::kUInt64},     {"i1", DType::kInt8},
      {"i2", DType::kInt16},     {"i4", DType::kInt32},      {"i8", DType::kInt64},
      {"f2", DType::kFloat16},   {"f4", DType::kFloat32},    {"f8", DType::kFloat64},
      {"c8", DType::kComplex64}, {"c16", DType::kComplex128}};
  for (const auto& [known, dtype] : kCodes) {
    if (code == known) return dtype;
  }
  if (code.starts_with('O')) {
    throw DataError("it holds pickled Python objects, which are never loaded. Save numbers.");
  }
  if (code.starts_with('U') || code.starts_with('S')) {
    throw DataError("it holds strings. Pass numpy.load(path) in place of its path.");
  }
  throw DataError(concat("its type \"", code, "\" is none of the plain numeric types"));
}

void parse_descr(Literals& literals, ArrayFormat& format) {
  if (literals.accept("[")) {
    throw DataError("it holds records. Pass each field, as numpy.load(path, \"r\")[name].");
  }
  std::string_view code = literals.string();
  format.big_endian = code.starts_with('>');
  if (code.find_first_of("<>|=") == 0) code.remove_prefix(1);
  format.dtype = parse_dtype(code);
}

ArrayFormat parse_dict(std::string_view text) {
  Literals literals(text);
  ArrayFormat format;
  std::optional<bool> fortran_order;
  bool has_descr = false;
  bool has_shape = false;
  literals.each("{", "}", [&] {
    const std::string_view key = literals.string();
    literals.expect(":");
    if (key == "descr" && !std::exchange(has_descr, true)) {
      parse_descr(literals, format);
    } else if (key == "shape" && !std::exchange(has_shape, true)) {
      literals.each("(", ")", [&] { format.shape.push_back(literals.count()); });
    } else if (key == "fortran_order" && !fortran_order) {
      fortran_order = literals.boolean();
    } else {
      damaged();
    }
  });
  if (!has_descr || !has_shape || !fortran_order) damaged();
  format.strides = dense_strides(format.dtype, format.shape, *fortran_order);
  return format;
}

}  // namespace

std::optional<NpyHeader> parse_npy_header(std::string_view bytes) {
  if (!bytes.starts_with(kMagic)) return std::nullopt;
  const auto byte_at = [&](std::size_t offset) -> std::size_t {
    if (offset >= bytes.size()) damaged();
    return static_cast<unsigned char>(bytes[offset]);
  };
  const std::size_t version = byte_at(kMagic.size());
  if (version < 1 || version > 3) {
    throw DataError(concat("it has version ", version, " of the .npy format, and 1 to 3 are read"));
  }
  const std::size_t length_at = kMagic.size() + 2;
  const std::size_t start = length_at + (version == 1 ? 2 : 4);
  std::size_t length = 0;
  for (std::size_t end = start; end > length_at; --end) length = length * 256 + byte_at(end - 1);
  if (length > bytes.size() - start) damaged();
  return NpyHeader{parse_dict(bytes.substr(start, length)),
                   static_cast<std::int64_t>(start + length)};
}

}  // namespace feedline
