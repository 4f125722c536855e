#pragma once

#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "feedline/choice.h"
#include "feedline/dtype.h"
#include "feedline/tensor.h"

namespace feedline {

/// What a field means, which decides what the ops do to it.
enum class Kind : std::uint8_t {
  /// An encoded file, or uint8 pixels of shape (height, width, 1 or 3).
  kImage,
  /// Class numbers that move with the first image: an encoded file, or integers of shape
  /// (height, width) or (masks, height, width). The source may give any integer type, and the batch
  /// has the field's.
  kMask,
  /// Float32 of shape (boxes, 4), as left, top, right, bottom in the first image's pixels.
  kBoxes,
  kLabel,  ///< Numbers; padded with -1 if their count varies.
  kArray,  ///< Numbers; padded with 0 if their count varies.
  kText,   ///< UTF-8. Stays on the host.
  kBytes,  ///< Stays on the host.
  /// Float32 of shape (3, 3), which the source leaves unset. The batch has the map from the upright
  /// image's (x, y, 1) to the delivered one's.
  kTransform,
  /// An encoded file, or pixels of shape (frames, height, width, 1 or 3). If there are numbers
  /// `<name>_start` or `<name>_end`, in seconds, only that part of the file is used.
  kVideo,
  /// An encoded file, or float32 of shape (samples) or (channels, samples). It takes a part of the
  /// file as a video does.
  kAudio,
  /// Float32 of shape (objects, points, 3) or (points, 3): x and y in the first image's pixels, and
  /// the visibility, which is 0 for a point that is not there.
  kKeypoints,
  /// Float32 of shape (boxes, 4, 2): the x and y of each corner, in the first image's pixels.
  kOrientedBoxes,
};
Spelling spelling(Kind);

constexpr bool is_string(Kind kind) {
  return kind == Kind::kText || kind == Kind::kBytes;
}

constexpr bool is_media(Kind kind) {
  return kind == Kind::kVideo || kind == Kind::kAudio;
}

/// An extent that differs from sample to sample.
inline constexpr std::int64_t kVarying = -1;

struct Field {
  std::string name;
  Kind kind = Kind::kArray;
  DType dtype = DType::kUInt8;
  /// Of one sample. The first extent of a label, an array, boxes or several masks may be kVarying:
  /// the batch is then padded, and has the true lengths in `<name>_count`.
  Shape shape = {};
  /// Whether its first axis has a row for each box, which is dropped with that box.
  bool per_box = false;
  /// For keypoints: the one that takes each one's place in a mirrored image. Empty if unknown.
  std::vector<int> flip_idx = {};

  static Field image(std::string name, Shape shape = {kVarying, kVarying, 3}) {
    return {std::move(name), Kind::kImage, DType::kUInt8, std::move(shape)};
  }
  static Field mask(std::string name, DType dtype = DType::kInt64,
                    Shape shape = {kVarying, kVarying}) {
    return {std::move(name), Kind::kMask, dtype, std::move(shape)};
  }
  static Field boxes(std::string name) {
    return {std::move(name), Kind::kBoxes, DType::kFloat32, {kVarying, 4}};
  }
  static Field keypoints(std::string name, std::int64_t points, std::vector<int> flip_idx = {}) {
    return {std::move(name), Kind::kKeypoints,   DType::kFloat32, {kVarying, points, 3},
            false,           std::move(flip_idx)};
  }
  static Field oriented_boxes(std::string name) {
    return {std::move(name), Kind::kOrientedBoxes, DType::kFloat32, {kVarying, 4, 2}};
  }
  static Field transform(std::string name) {
    return {std::move(name), Kind::kTransform, DType::kFloat32, {3, 3}};
  }
  static Field video(std::string name, Shape shape = {kVarying, kVarying, kVarying, 3}) {
    return {std::move(name), Kind::kVideo, DType::kUInt8, std::move(shape)};
  }
  static Field audio(std::string name, Shape shape = {kVarying}) {
    return {std::move(name), Kind::kAudio, DType::kFloat32, std::move(shape)};
  }
  static Field label(std::string name, DType dtype = DType::kInt64, Shape shape = {}) {
    return {std::move(name), Kind::kLabel, dtype, std::move(shape)};
  }
  static Field array(std::string name, DType dtype, Shape shape) {
    return {std::move(name), Kind::kArray, dtype, std::move(shape)};
  }
  static Field text(std::string name) { return {std::move(name), Kind::kText}; }
  static Field bytes(std::string name) { return {std::move(name), Kind::kBytes}; }

  /// A copy with `per_box` set.
  Field tied_to_boxes() const { return {name, kind, dtype, shape, true, flip_idx}; }

  bool operator==(const Field&) const = default;
};

using Schema = std::vector<Field>;

}  // namespace feedline
