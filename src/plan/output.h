// What a plan gives to those who run it.
#pragma once

#include <algorithm>
#include <cstddef>
#include <optional>
#include <string>

#include "core/finish.h"
#include "feedline/op.h"
#include "feedline/schema.h"

namespace feedline {

/// What workers write for one field.
struct Output {
  /// As written on the host. Whatever its layout, an image's shape is (channels, height, width), or
  /// (views, channels, height, width) with the views one after another. The height and width of an
  /// image or a mask may be kVarying, and must then agree within each batch.
  Field field;
  Finish host_finish = {};
  /// What the GPU still has to do. The host then writes planar uint8.
  std::optional<Finish> device_finish = {};
  /// The most patches that one view may leave to the GPU.
  int deferred_patches = 0;

  bool is_string() const { return feedline::is_string(field.kind); }
  bool is_picture() const { return field.kind == Kind::kImage || field.kind == Kind::kMask; }
  bool has_fixed_shape() const {
    return !is_string() && std::count(field.shape.begin(), field.shape.end(), kVarying) == 0;
  }
  /// Padded to the batch's longest row, with a companion that holds the true lengths.
  bool is_ragged() const {
    return field.shape.size() > (is_picture() ? 2 : 0) && field.shape[0] == kVarying;
  }
  std::string count_name() const { return field.name + "_count"; }
};

/// Where one sample's results go.
class RowSink {
 public:
  virtual ~RowSink() = default;

  /// Memory for the given output at this shape; a string's shape is its length.
  virtual std::byte* reserve(std::size_t output, const Shape& shape) = 0;
  /// For an output with a device_finish: a patch to write after it, and after the earlier ones.
  virtual void defer(std::size_t /*output*/, int /*view*/, const Patch& /*patch*/) {}
};

}  // namespace feedline
