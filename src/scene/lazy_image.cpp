#include "scene/lazy_image.h"

#include <utility>

#include "kernels/color.h"
#include "kernels/transpose.h"
#include "kernels/warp.h"
#include "scene/coordinates.h"

namespace feedline {
namespace {

View with_axes_swapped(View view) {
  std::swap(view.window.top, view.window.left);
  std::swap(view.window.height, view.window.width);
  std::swap(view.size.height, view.size.width);
  std::swap(view.flip_horizontal, view.flip_vertical);
  return view;
}

TimeKey current_time_key() {
  return Meter::running() != nullptr ? Meter::running()->key() : TimeKey();
}

}  // namespace

void LazyImage::open(RowReader& reader, Orientation orientation, bool downscale) {
  reader_ = &reader;
  geometry_.reset(reader.size());
  geometry_.flip(orientation.flip_horizontal, orientation.flip_vertical);
  transposed_ = orientation.transpose;
  table_.reset();
  pass_time_key_ = {};
  downscale_ = downscale;
  buffer_is_current_ = false;
}

void LazyImage::apply(const View& view) {
  if (table_) pixels();
  const View stored = transposed_ ? with_axes_swapped(view) : view;
  if (!try_pad_reader(stored)) {
    while (!geometry_.try_crop(stored.window, stored.padding_mode, stored.fill)) evaluate_views();
  }
  while (!geometry_.try_resize(stored.size, stored.filter)) evaluate_views();
  geometry_.flip(stored.flip_horizontal, stored.flip_vertical);
  if (view.size != view.window.size() || !geometry_.is_resized())
    pass_time_key_ = current_time_key();
  buffer_is_current_ = false;
}

void LazyImage::resize(Size size, Margins rows, Margins columns) {
  if (table_) pixels();
  if (transposed_) std::swap(rows, columns);
  size = Orientation{.transpose = transposed_}.applied_to(size);
  while (!geometry_.try_resize(size, {}, rows, columns)) evaluate_views();
  pass_time_key_ = current_time_key();
  buffer_is_current_ = false;
}

bool LazyImage::shows(const RowReader& reader) const {
  return reads(reader) && geometry_.changes_nothing() && !transposed_ && !table_;
}

void LazyImage::hand_over(LazyImage& other) {
  other.failure_flag = failure_flag;
  if ((buffer_reader_ && reader_ == &*buffer_reader_) ||
      (padded_reader_ && reader_ == &*padded_reader_)) {
    const Pixels held = pixels();
    std::swap(buffers_.at(current_), other.buffers_.at(1 - other.current_));
    other.open(*reader_);
    return other.adopt(held);
  }
  other.open(*reader_, {.transpose = transposed_}, downscale_);
  other.geometry_ = geometry_;
  other.table_ = table_;
}

bool LazyImage::try_pad_reader(const View& view) {
  constexpr int kWidestToCopy = 96;  // The copier pads short rows sooner than a reader does.
  const bool suits = view.padding_mode == PaddingMode::kConstant &&
                     !is_inside(view.window, geometry_.size()) &&
                     view.window.width > kWidestToCopy && geometry_.changes_nothing() &&
                     !(padded_reader_ && reader_ == &*padded_reader_);
  if (!suits) return false;
  check_pixel_limit(view.window.size());
  reader_ = &padded_reader_.emplace(*reader_, view.window, view.fill);
  geometry_.reset(view.window.size());
  return true;
}

void LazyImage::apply(const Warp& warp) {
  constexpr Matrix kTransposition = {0, 1, 0, 1, 0, 0, 0, 0, 1};
  if (warp.to_input == kTransposition && warp.size == Size(size().width, size().height)) {
    transposed_ = !transposed_;
    return;
  }
  const auto [from, to] = redraw(warp.size, channels());
  warp_pixels(from, warp, to);
}

void LazyImage::apply(const LevelTable& table) {
  table_time_key_ = current_time_key();
  if (!table_) {
    table_ = table;
    return;
  }
  for (int channel = 0; channel < channels(); ++channel) {
    for (std::uint8_t& level : (*table_)[channel]) level = table[channel][level];
  }
}

Pixels LazyImage::pixels() {
  if (!buffer_is_current_) evaluate_views();
  Pixels current = {buffers_.at(current_).data(), geometry_.size(), channels()};
  if (transposed_) {
    const Pixels upright = take_spare_buffer(size(), channels());
    transpose(current.data, current.size.height, current.size.width, channels(), upright.data);
    adopt(current = upright);
    transposed_ = false;
  }
  if (table_) {
    const ScopedTimer timer(table_time_key_);
    map_levels(current, *table_);
  }
  table_.reset();
  return current;
}

Scene::Redraw LazyImage::redraw(Size size, int channels) {
  const Pixels from = pixels();
  const Pixels to = take_spare_buffer(size, channels);
  adopt(to);
  return {from, to};
}

Pixels LazyImage::take_spare_buffer(Size size, int channels) {
  check_held_size(size);
  Pixels buffer = {nullptr, size, channels};
  buffer.data = buffers_.at(1 - current_).take(buffer.bytes() + kLineSlack);
  return buffer;
}

void LazyImage::adopt(Pixels buffer) {
  current_ = 1 - current_;
  reader_ = &buffer_reader_.emplace(buffer.data, buffer.size, buffer.channels);
  geometry_.reset(buffer.size);
  downscale_ = false;
  pass_time_key_ = {};
  buffer_is_current_ = true;
}

void LazyImage::evaluate_views() {
  const Pixels buffer = take_spare_buffer(geometry_.size(), channels());
  render(reinterpret_cast<std::byte*>(buffer.data), {.levels = {}, .layout = Layout::kNHWC}, true);
  adopt(buffer);
}

void LazyImage::write(std::byte* destination, const Finish& finish, bool read_soon) {
  if (transposed_ || table_) pixels();
  render(destination, finish, read_soon);
}

void LazyImage::render(std::byte* destination, const Finish& finish, bool read_soon) try {
  const ScopedTimer timer(pass_time_key_);
  renderer_.canvas.begin(destination, geometry_.size(), channels(), finish, read_soon);
  if (downscale_) geometry_.shrink_input(*reader_);
  geometry_.render(*reader_, renderer_);
} catch (...) {
  if (failure_flag != nullptr) *failure_flag = true;
  throw;
}

void LazyImage::release_if_large() {
  for (Scratch<std::uint8_t>& buffer : buffers_) buffer.release_if_large();
  if (!geometry_.was_long()) return;
  geometry_ = Geometry();
  renderer_ = Renderer();
}

}  // namespace feedline
