#include "scene/live_scene.h"

#include <cstdlib>

#include "core/text.h"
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

void LiveScene::reset() {
  objects.clear();
  has_masks_ = false;
  transform = kIdentity;
}

void LiveScene::open_masks(Size size) {
  mask_map.open(size);
  has_masks_ = true;
}

template <typename Move>
void LiveScene::move(const Move& change) {
  const Matrix forward = forward_map(change);
  image.apply(change);
  objects.move(forward, change.size);
  if (has_masks_) mask_map.apply(change);
  transform = compose(transform, forward);
}

void LiveScene::apply(const View& view) {
  const bool changes_nothing = view.window == View::whole(size()).window && view.size == size() &&
                               !view.flip_horizontal && !view.flip_vertical;
  if (changes_nothing) return;
  check_view(view);
  move(view);
}

void LiveScene::apply(const Warp& warp) {
  if (!is_possible(warp.size)) {
    throw DataError(concat("an op asked for a warp to the impossible size ", to_text(warp.size)));
  }
  if (warp.interpolation == Interpolation::kLanczos) {
    throw DataError(R"(an op asked for a warp with "lanczos", which only resizes take)");
  }
  move(warp);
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
  mask_map.release_if_large();
}

}  // namespace feedline
