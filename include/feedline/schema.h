#pragma once

#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "feedline/dtype.h"
#include "feedline/tensor.h"

namespace feedline {

/// What a field means, which decides what the ops do to it.
enum class Kind : std::uint8_t {
  kImage,  ///< An encoded file, or uint8 pixels of shape (height, width, 1 or 3).
  kMask,   ///< Reserved: the loader refuses it, since no op moves masks.
  kBoxes,  ///< Reserved, as kMask is.
  kLabel,  ///< Numbers; padded with -1 if their count varies.
  kArray,  ///< Numbers; padded with 0 if their count varies.
  kText,   ///< UTF-8. Stays on the host.
  kBytes,  ///< Stays on the host.
};

constexpr bool is_string(Kind kind) {
  return kind == Kind::kText || kind == Kind::kBytes;
}

/// An extent that differs from sample to sample.
inline constexpr std::int64_t kVarying = -1;

struct Field {
  std::string name;
  Kind kind = Kind::kArray;
  DType dtype = DType::kUInt8;
  /// Of one sample. The first extent of a label or an array may be kVarying: the batch is then
  /// padded, and has the true lengths in `<name>_count`.
  Shape shape = {};

  static Field image(std::string name, Shape shape = {kVarying, kVarying, 3}) {
    return {std::move(name), Kind::kImage, DType::kUInt8, std::move(shape)};
  }
  static Field label(std::string name, DType dtype = DType::kInt64, Shape shape = {}) {
    return {std::move(name), Kind::kLabel, dtype, std::move(shape)};
  }
  static Field array(std::string name, DType dtype, Shape shape) {
    return {std::move(name), Kind::kArray, dtype, std::move(shape)};
  }
  static Field text(std::string name) { return {std::move(name), Kind::kText}; }
  static Field bytes(std::string name) { return {std::move(name), Kind::kBytes}; }
};

using Schema = std::vector<Field>;

}  // namespace feedline
