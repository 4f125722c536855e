#include "deferred/step_runner.h"

#include <cstring>
#include <utility>

#include "kernels/blur.h"
#include "kernels/color.h"
#include "kernels/exact_warp.h"
#include "kernels/tensor_color.h"
#include "ops/color/adjust.h"
#include "scene/coordinates.h"

namespace feedline {
namespace {

/// Reads three channels in another order, or one as three, by choosing where each line goes.
class ChannelReader final : public RowReader {
 public:
  explicit ChannelReader(RowReader& inner) : inner_(inner) {}

  Size size() const override { return inner_.size(); }
  int channels() const override { return 3; }
  void start(Rect region) override {
    width_ = region.width;
    inner_.start(region);
  }
  void read_row(Planes<std::uint8_t> row) override {
    if (inner_.channels() == 3) return inner_.read_row({row[2], -row.stride, 3});
    inner_.read_row({row.data, row.stride, 1});
    std::memcpy(row[1], row[0], width_);
    std::memcpy(row[2], row[0], width_);
  }

 private:
  RowReader& inner_;
  std::size_t width_ = 0;
};

/// A window that lies inside another reader's image, so that its rows need no padding.
class WindowReader final : public RowReader {
 public:
  WindowReader(RowReader& inner, Rect window) : inner_(inner), window_(window) {}

  Size size() const override { return window_.size(); }
  int channels() const override { return inner_.channels(); }
  void start(Rect region) override {
    inner_.start(
        {window_.top + region.top, window_.left + region.left, region.height, region.width});
  }
  void read_row(Planes<std::uint8_t> row) override { inner_.read_row(row); }

 private:
  RowReader& inner_;
  Rect window_;
};

}  // namespace

void StepRunner::open(RowReader& reader) {
  chain_ = &reader;
  is_mirrored_ = false;
  readers_.clear();
  resizers_in_use_ = 0;
  scene_.reset();
}

void StepRunner::run(const detail::ImageStep& step) {
  std::visit([&](const auto& change) { apply(change); }, step.change);
}

void StepRunner::release_if_large() {
  scene_.release_if_large();
}

LiveScene& StepRunner::scene() {
  if (chain_ != nullptr) {
    const Orientation pending = {.flip_horizontal = std::exchange(is_mirrored_, false)};
    scene_.image.open(*std::exchange(chain_, nullptr), pending);
  }
  return scene_;
}

RowReader& StepRunner::chain() {
  if (chain_ != nullptr) return *chain_;
  const Pixels pixels = scene_.pixels();
  return append<MemoryReader>(pixels.data, pixels.size, pixels.channels);
}

template <typename Reader, typename... Arguments>
Reader& StepRunner::append(Arguments&&... arguments) {
  auto reader = std::make_unique<Reader>(std::forward<Arguments>(arguments)...);
  Reader& last = *reader;
  readers_.push_back(std::move(reader));
  chain_ = &last;
  return last;
}

void StepRunner::apply(const detail::step::Crop& crop) {
  RowReader& inner = chain();
  Rect window = crop.window;
  if (is_mirrored_) window.left = inner.size().width - window.left - window.width;
  if (is_inside(window, inner.size())) {
    append<WindowReader>(inner, window);
  } else {
    append<PaddedReader>(inner, window, crop.fill);
  }
}

void StepRunner::apply(const detail::step::Flip& flip) {
  if (chain_ != nullptr && !flip.vertical) {
    is_mirrored_ ^= flip.horizontal;
    return;
  }
  View view = View::whole(scene().size());
  view.flip_horizontal = flip.horizontal;
  view.flip_vertical = flip.vertical;
  scene().apply(view);
}

void StepRunner::apply(const detail::step::Resize& resize) {
  if (resize.interpolation == Interpolation::kNearest) {
    View view = View::whole(scene().size());
    view.size = resize.size;
    view.filter = {Interpolation::kNearest};
    return scene().apply(view);
  }
  if (resizers_in_use_ == resizers_.size()) resizers_.emplace_back();
  ExactResizer& resizer = resizers_[resizers_in_use_++];
  resizer.open(chain(), resize, is_mirrored_);
  chain_ = &resizer;
}

void StepRunner::apply(const detail::step::Transform& transform) {
  const auto [from, to] = image().redraw(transform.warp.size, image().channels());
  warp_as_pillow(from, transform.warp, warp_memory_, to);
  warp_memory_.release_if_large();
}

void StepRunner::apply(const detail::step::Lookup& lookup) {
  scene().apply(lookup.table);
}

void StepRunner::apply(const detail::step::Channels& channels) {
  if (chain_ == nullptr) return to_grayscale(scene_, channels.count);
  RowReader& inner = *chain_;
  if (channels.count == inner.channels()) return;
  if (channels.count == 1) return append<GrayReader>().open(inner);
  append<ChannelReader>(inner);
}

void StepRunner::apply(const detail::step::Permute& permute) {
  if (chain_ != nullptr && permute.sources == std::array{2, 1, 0}) {
    append<ChannelReader>(*chain_);
  } else {
    permute_channels(scene().pixels(), permute.sources);
  }
}

void StepRunner::apply(const detail::step::Adjust& adjust) {
  using enum detail::step::Adjustment;
  Scene& to = scene();
  const auto amount = static_cast<float>(adjust.amount);
  switch (adjust.kind) {
    case kBrightness: return enhance_brightness(to, amount);
    case kContrast: return enhance_contrast(to, amount);
    case kColor: return enhance_color(to, amount);
    case kSharpness: return enhance_sharpness(to, amount);
    case kHue: return shift_hue_as_pillow(to, static_cast<int>(amount));
    case kGaussianBlur: return blur_as_pillow(to, amount, amount);
    case kAutocontrast: return autocontrast(to);
    case kEqualize: return equalize(to);
    case kTensorSaturation: return saturate_as_torchvision(to.pixels(), adjust.amount);
    case kTensorHue: return turn_hue_as_torchvision(to.pixels(), adjust.amount);
    case kTensorGray: {
      const auto [color, gray] = to.redraw(1);
      return gray_as_torchvision(color, gray);
    }
  }
}

void StepRunner::apply(const detail::step::Blur& blur) {
  const BlurWeights across = gaussian_weights(blur.kernel.width, blur.sigma_across);
  const BlurWeights down = gaussian_weights(blur.kernel.height, blur.sigma_down);
  if (!across.empty() || !down.empty()) feedline::blur(scene().pixels(), across, down);
}

}  // namespace feedline
