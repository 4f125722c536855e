#include "fields/pixels/deep_image.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/array_traits.h"
#include "core/scratch.h"
#include "fields/pixels/decoded_image.h"
#include "scene/coordinates.h"
#include "scene/geometry.h"

namespace feedline {

template <typename NumberAt>
void DeepImage::redraw(Size size, int channels, NumberAt number_at) {
  check_held_size(size);
  const std::size_t count = std::size_t{1} * size.height * size.width * channels;
  check_byte_limit(count * sizeof(float));
  spare_.resize(count);
  float* next = spare_.data();
  for (int y = 0; y < size.height; ++y) {
    for (int x = 0; x < size.width; ++x) {
      for (int channel = 0; channel < channels; ++channel) *next++ = number_at(y, x, channel);
    }
  }
  image_.values.swap(spare_);
  image_.size = size;
  image_.channels = channels;
}

void DeepImage::open(const Value& value, int channels, const ImageReading& reading,
                     bool needs_range, DecodeMemory& memory) {
  const Bytes bytes = file_in(value);
  if (value.form() == Value::Form::kBytes) {
    range_ = read_numbers(bytes, memory, reading, needs_range, image_);
  } else {
    range_ = {};
    image_.size = packed_size(value.shape());
    image_.channels = static_cast<int>(value.shape()[2]);
    image_.values.assign(bytes.begin(), bytes.end());
  }
  if (channels == image_.channels) return;
  redraw(size(), channels, [&](int y, int x, int /*channel*/) {
    const float* from = pixel(y, x);
    return channels == 3 ? from[0] : 0.299F * from[0] + 0.587F * from[1] + 0.114F * from[2];
  });
}

void DeepImage::apply(Orientation orientation) {
  move(View{View::whole(size()).window, size(), orientation.flip_horizontal,
            orientation.flip_vertical});
  if (!orientation.transpose) return;
  redraw(orientation.applied_to(size()), image_.channels,
         [&](int y, int x, int channel) { return pixel(x, y)[channel]; });
}

void DeepImage::apply(const MoveLog& log) {
  for (const OpMoves& op : log) {
    if (op.reads_pixels) {
      throw DataError(
          "an op changes its colours, which needs 8-bit levels. Leave that op out, or Decode's "
          "dtype=");
    }
    for (const Move& each : op.moves)
      std::visit([this](const auto& change) { this->move(change); }, each.change);
  }
}

void DeepImage::move(const View& view) {
  const Rect& window = view.window;
  if (window != View::whole(size()).window) {
    redraw(window.size(), image_.channels, [&](int y, int x, int channel) {
      const int row = padded_source(window.top + y, size().height, view.padding_mode);
      const int column = padded_source(window.left + x, size().width, view.padding_mode);
      return row == kFill || column == kFill ? number_of(view.fill[channel])
                                             : pixel(row, column)[channel];
    });
  }
  if (view.size.width != size().width) resize_axis(false, view.size.width, view.filter);
  if (view.size.height != size().height) resize_axis(true, view.size.height, view.filter);
  if (!view.flip_horizontal && !view.flip_vertical) return;
  redraw(size(), image_.channels, [&](int y, int x, int channel) {
    return pixel(view.flip_vertical ? size().height - 1 - y : y,
                 view.flip_horizontal ? size().width - 1 - x : x)[channel];
  });
}

void DeepImage::resize_axis(bool is_vertical, int length, Filter filter) {
  std::vector<int> wanted(length);
  std::iota(wanted.begin(), wanted.end(), 0);
  taps_.compute({is_vertical ? size().height : size().width, length, filter}, wanted);
  const Size result = is_vertical ? Size(length, size().width) : Size(size().height, length);
  redraw(result, image_.channels, [&](int y, int x, int channel) {
    const int entry = is_vertical ? y : x;
    const Taps::Run run = taps_.runs()[entry];
    const std::int16_t* weights = taps_.weights(entry);
    double sum = 0;
    double total = 0;  // The fixed-point weights may miss 1 by more than a deep number's last bit.
    for (int tap = 0; tap < run.count; ++tap) {
      const int at = taps_.begin() + run.first + tap;
      sum += weights[tap] * double{(is_vertical ? pixel(at, x) : pixel(y, at))[channel]};
      total += weights[tap];
    }
    return static_cast<float>(sum / total);
  });
}

void DeepImage::move(const Warp& warp) {
  const Size input = size();
  const auto clamped = [&](double y, double x, int channel) {
    return double{pixel(std::clamp(static_cast<int>(y), 0, input.height - 1),
                        std::clamp(static_cast<int>(x), 0, input.width - 1))[channel]};
  };
  redraw(warp.size, image_.channels, [&](int y, int x, int channel) {
    const Point from = map_point(warp.to_input, {x + 0.5, y + 0.5});
    const bool is_in = from.x >= 0 && from.x < input.width && from.y >= 0 && from.y < input.height;
    if (!is_in) return number_of(warp.fill[channel]);
    if (warp.interpolation == Interpolation::kNearest)
      return static_cast<float>(clamped(from.y, from.x, channel));
    const double top = std::floor(from.y - 0.5);
    const double left = std::floor(from.x - 0.5);
    const auto along = [&](double row) {
      return std::lerp(clamped(row, left, channel), clamped(row, left + 1, channel),
                       from.x - 0.5 - left);
    };
    return static_cast<float>(std::lerp(along(top), along(top + 1), from.y - 0.5 - top));
  });
}

float DeepImage::number_of(std::uint8_t level) const {
  return static_cast<float>(std::lerp(range_.black, range_.white, level / 255.0));
}

void DeepImage::write(const LevelMap& levels, Value& into) const {
  const Shape shape = {size().height, size().width, image_.channels};
  if (levels.dtype == DType::kUInt16) {
    std::ranges::transform(
        image_.values, into.allocate<std::uint16_t>(shape).begin(), [](float number) {
          return static_cast<std::uint16_t>(number > 0 ? std::min(std::round(number), 65535.0F)
                                                       : 0);
        });
    return;
  }
  const double step = 255 / (range_.white - range_.black);
  visit_float_type(levels.dtype, [&](auto zero) {
    using Float = decltype(zero);
    auto* next = reinterpret_cast<Float*>(into.allocate(levels.dtype, shape).data());
    for (std::size_t at = 0; at < image_.values.size(); ++at) {
      const std::size_t channel = at % image_.channels;
      const double level = (image_.values[at] - range_.black) * step;
      const auto value =
          static_cast<float>((level - levels.offset[channel]) * levels.scale[channel]);
      *next++ = narrow<Float>(std::isnan(value) ? 0 : value);
    }
  });
}

void DeepImage::release_if_large() {
  feedline::release_if_large(image_.values);
  feedline::release_if_large(spare_);
}

}  // namespace feedline
