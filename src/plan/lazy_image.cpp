#include "plan/lazy_image.h"

#include <cstdlib>

#include "core/sample_limits.h"

namespace feedline {
namespace {

void check_view(const View& view) {
  const auto is_length = [](int length) { return length >= 1 && length <= kMaxSide; };
  const auto is_start = [](int start) { return std::llabs(start) <= 2LL * kMaxSide; };
  const Rect& window = view.window;
  if (is_start(window.top) && is_start(window.left) && is_length(window.height) &&
      is_length(window.width) && is_length(view.size.height) && is_length(view.size.width)) {
    return;
  }
  throw DataError(concat("an op asked for an impossible view: a window of ", to_text(window.size()),
                         " at ", to_text(Size(window.top, window.left)), ", resized to ",
                         to_text(view.size)));
}

}  // namespace

void LazyImage::open(RowReader& reader, bool downscale) {
  reader_ = &reader;
  downscale_ = downscale;
  geometry_.reset(reader.size());
  stage_is_current_ = false;
}

void LazyImage::apply(const View& view) {
  check_view(view);
  while (!geometry_.try_crop(view.window, view.padding_mode, view.fill)) evaluate();
  while (!geometry_.try_resize(view.size, view.filter)) evaluate();
  geometry_.flip(view.flip_horizontal, view.flip_vertical);
  stage_is_current_ = false;
}

Pixels LazyImage::pixels() {
  if (!stage_is_current_) evaluate();
  stage_is_current_ = true;
  return {stages_.at(stage_).data(), size(), reader_->channels()};
}

void LazyImage::evaluate() {
  const Size size = this->size();
  const int channels = reader_->channels();
  check_pixel_limit(size);
  stage_ = 1 - stage_;
  std::uint8_t* packed =
      stages_.at(stage_).take(static_cast<std::size_t>(size.height) * size.width * channels);
  render(reinterpret_cast<std::byte*>(packed), {.levels = {}, .layout = Layout::kNHWC}, true);
  open(stage_reader_.emplace(packed, size, channels));
}

void LazyImage::write(std::byte* destination, const Finish& finish, bool read_soon) {
  render(destination, finish, read_soon);
  for (Scratch<std::uint8_t>& stage : stages_) stage.release_if_large();
}

void LazyImage::render(std::byte* destination, const Finish& finish, bool read_soon) {
  canvas_.begin(destination, size(), reader_->channels(), finish, read_soon);
  if (downscale_) geometry_.shrink_input(*reader_);
  geometry_.render(*reader_, resampler_, canvas_);
}

}  // namespace feedline
