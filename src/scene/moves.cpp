#include "scene/moves.h"

#include <algorithm>
#include <cmath>

#include "scene/coordinates.h"

namespace feedline {
namespace {

class RecordingScene final : public Scene {
 public:
  RecordingScene(Scene& scene, OpMoves& record) : scene_(scene), record_(record) {}

  Size size() const override { return scene_.size(); }
  int channels() const override { return scene_.channels(); }
  std::optional<Size> planned_size() const override { return scene_.planned_size(); }
  void apply(const View& view) override { move(view); }
  void apply(const Warp& warp) override { move(warp); }
  void apply(const LevelTable& table) override { for_pixels().apply(table); }
  Pixels pixels() override { return for_pixels().pixels(); }
  Redraw redraw(int channels) override { return for_pixels().redraw(channels); }
  std::span<Box> boxes() override { return scene_.boxes(); }
  std::span<const float> box_visibility() const override { return scene_.box_visibility(); }
  std::span<Keypoint> keypoints() override { return scene_.keypoints(); }
  void keep_boxes(std::span<const std::uint8_t> keep) override { scene_.keep_boxes(keep); }

 private:
  template <typename Change>
  void move(const Change& change) {
    record_.moves.push_back({size(), change});
    scene_.apply(change);
  }

  Scene& for_pixels() {
    record_.reads_pixels = true;
    return scene_;
  }

  Scene& scene_;
  OpMoves& record_;
};

int scaled_length(int length, double scale) {
  return static_cast<int>(std::clamp(std::round(length * scale), -2e9, 2e9));
}

/// Scales a window along one axis. What was inside the image stays inside.
void scale_span(int& start, int& length, int side, int own_side, double scale) {
  const bool was_inside = is_inside(start, length, side);
  length = std::max(1, scaled_length(length, scale));
  start = scaled_length(start, scale);
  if (!was_inside) return;
  length = std::min(length, own_side);
  start = std::min(start, own_side - length);
}

void repeat(const Move& move, bool resizes, Scene& scene) {
  const Size own = scene.size();
  const double scale = scale_between(move.input, own).value_or(1);
  if (const View* first = std::get_if<View>(&move.change)) {
    View view = *first;
    scale_span(view.window.top, view.window.height, move.input.height, own.height, scale);
    scale_span(view.window.left, view.window.width, move.input.width, own.width, scale);
    if (!resizes && first->size == first->window.size()) view.size = view.window.size();
    return scene.apply(view);
  }
  Warp warp = std::get<Warp>(move.change);
  const auto zoom = [](double factor) { return Matrix{factor, 0, 0, 0, factor, 0, 0, 0, 1}; };
  warp.to_input = compose(compose(zoom(1 / scale), warp.to_input), zoom(scale));
  warp.size = {std::max(1, scaled_length(warp.size.height, scale)),
               std::max(1, scaled_length(warp.size.width, scale))};
  scene.apply(warp);
}

bool is_crop(const Move& move) {
  const View* view = std::get_if<View>(&move.change);
  return view != nullptr && view->size != move.input;
}

}  // namespace

void record_moves(const ImageOps& ops, Scene& scene, std::uint64_t key, MoveLog& log) {
  log.clear();
  for_each_drawn(ops.scene_ops(), key, [&](const OpNode& node, Rng& rng) {
    RecordingScene recording(scene, log.emplace_back());
    run_scene_op(node, recording, rng);
  });
}

void repeat_moves(const ImageOps& ops, Scene& follower, std::uint64_t key, const MoveLog& first,
                  Pairing pairing, MoveLog& log) {
  log.clear();
  for_each_drawn(ops.scene_ops(), key, [&](const OpNode& node, Rng& rng) {
    const OpMoves& op = first.at(log.size());
    RecordingScene scene(follower, log.emplace_back());
    if (op.reads_pixels) return run_scene_op(node, scene, rng);
    const bool is_resize = node.scene != nullptr && node.scene->work() == SceneOp::Work::kResize;
    for (const Move& move : op.moves) {
      repeat(move, is_resize || (pairing == Pairing::kAtFirstsSize && is_crop(move)), scene);
    }
  });
}

std::optional<double> scale_between(Size first, Size other) {
  const bool is_larger = other.width > first.width;
  const Size small = is_larger ? first : other;
  const Size large = is_larger ? other : first;
  const auto fits = [&](double factor) {
    return std::abs(large.height / factor - small.height) < 1 &&
           std::abs(large.width / factor - small.width) < 1;
  };
  double factor = static_cast<double>(large.width + large.height) / (small.width + small.height);
  if (fits(std::round(factor))) factor = std::round(factor);
  if (!fits(factor)) return std::nullopt;
  return is_larger ? factor : 1 / factor;
}

}  // namespace feedline
