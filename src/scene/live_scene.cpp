#include "scene/live_scene.h"

#include <algorithm>
#include <cstdlib>
#include <iterator>

#include "core/text.h"
#include "scene/collage.h"
#include "scene/coordinates.h"

namespace feedline {
namespace {

void check_view(const View& view) {
  const auto is_start = [](int start) { return std::llabs(start) <= 2LL * kMaxSide; };
  const Rect& window = view.window;
  if (is_start(window.top) && is_start(window.left) && is_possible(window.size()) &&
      is_possible(view.size)) {
    return;
  }
  throw DataError(concat("an op asked for an impossible view: a window of ", to_text(window.size()),
                         " at ", to_text(Size(window.top, window.left)), ", resized to ",
                         to_text(view.size)));
}

}  // namespace

void MaskLayer::write(std::size_t position, std::int64_t number, std::byte* to, DType to_type,
                      MaskMap::Uncovered uncovered) const try {
  map.write((*sample)[position], number, to, to_type, uncovered);
} catch (...) {
  if (failure_flag != nullptr) *failure_flag = true;
  throw;
}

void LiveScene::reset() {
  objects.clear();
  masks.resize(1);
  has_masks_ = false;
  collage_ = nullptr;
  transform = kIdentity;
}

void LiveScene::open_masks(Size size, Sample& sample) {
  masks.front().sample = &sample;
  masks.front().failure_flag = image.failure_flag;
  masks.front().map.open(size);
  has_masks_ = true;
}

const MaskLayer& LiveScene::layer_of(const Sample* sample) const {
  return *std::ranges::find(masks, sample, &MaskLayer::sample);
}

template <typename Move>
void LiveScene::move_annotations(const Move& change, const Matrix& forward) {
  objects.move(forward, change.size);
  if (has_masks_) {
    for (MaskLayer& layer : masks) layer.map.apply(change);
  }
  transform = compose(transform, forward);
}

void LiveScene::tile(Size size, std::span<LiveScene* const> scenes, std::span<const Rect> places,
                     const Fill& fill, Collage& collage) {
  std::vector<LazyImage*> images;
  for (LiveScene* scene : scenes) {
    const Rect place = places[images.size()];
    check_view({place, size});
    const View resize = {View::whole(scene->size()).window, place.size()};
    View pad = View::crop({-place.top, -place.left, size.height, size.width});
    pad.mask_fill = fill.mask;
    scene->masks.front().map.claim_fills();
    for (const View& view : {resize, pad}) scene->move_annotations(view, forward_map(view));
    if (scene != this) merge(*scene);
    images.push_back(&scene->image);
  }
  const auto level = [&](int channel) {
    return static_cast<std::uint8_t>(fill.levels.at(channel));
  };
  collage.open(size, {level(0), level(1), level(2)}, images, places);
  image.open(collage);
  collage_ = &collage;
}

void LiveScene::merge(LiveScene& other) {
  objects.append(other.objects);
  if (has_masks_) std::ranges::move(other.masks, std::back_inserter(masks));
}

void LiveScene::apply(const View& view) {
  const bool changes_nothing = view.window == View::whole(size()).window && view.size == size() &&
                               !view.flip_horizontal && !view.flip_vertical;
  if (changes_nothing) return;
  check_view(view);
  image.apply(view);
  move_annotations(view, forward_map(view));
}

void LiveScene::apply(const Warp& warp) {
  if (!is_possible(warp.size)) {
    throw DataError(concat("an op asked for a warp to the impossible size ", to_text(warp.size)));
  }
  if (warp.interpolation == Interpolation::kLanczos) {
    throw DataError(R"(an op asked for a warp with "lanczos", which only resizes take)");
  }
  const Matrix forward = forward_map(warp);
  if (collage_ != nullptr && image.reads(*collage_)) {
    collage_->warp(image, warp);
  } else {
    image.apply(warp);
  }
  move_annotations(warp, forward);
}

Scene::Redraw LiveScene::redraw(int channels) {
  if (channels != 1 && channels != 3) {
    throw DataError(concat("an op asked for an image of ", channels, " channels, not 1 or 3"));
  }
  return image.redraw(channels);
}

void LiveScene::release_if_large() {
  image.release_if_large();
  objects.release_if_large();
  masks.resize(1);
  masks.front().map.release_if_large();
}

}  // namespace feedline
