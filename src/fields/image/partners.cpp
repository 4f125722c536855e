#include "fields/image/partners.h"

#include <algorithm>

#include "feedline/detail/field_names.h"
#include "feedline/detail/op_failure.h"

namespace feedline {
namespace {

bool overlap(Rect a, Rect b) {
  const auto meet = [](std::int64_t first, int length, std::int64_t other, int other_length) {
    return first < other + other_length && other < first + length;
  };
  return meet(a.top, a.height, b.top, b.height) && meet(a.left, a.width, b.left, b.width);
}

/// The Group that ops are given. It checks what they ask for.
class LiveGroup final : public Group {
 public:
  explicit LiveGroup(RowContext& row) : row_(row), scenes_{&row.workspace.scene} {}

  void add(LiveScene& partner) { scenes_.push_back(&partner); }

  std::size_t size() const override { return scenes_.size(); }
  LiveScene& operator[](std::size_t position) override {
    if (position < size() && scenes_[position] != nullptr) return *scenes_[position];
    throw DataError(concat("an op asked for scene ", position,
                           " of its group, which is not there or has been used up"));
  }

  void tile(Size size, std::span<const Rect> places, const Fill& fill) override {
    if (places.size() != this->size()) {
      throw DataError(concat("an op gave ", places.size(), " places for ", this->size(), " tiles"));
    }
    std::vector<LiveScene*> tiles;
    for (const Rect& place : places) {
      if (std::ranges::any_of(places.first(tiles.size()), std::bind_front(overlap, place))) {
        throw DataError("an op gave its tiles places that overlap");
      }
      tiles.push_back(tiles.empty() ? scenes_.front() : &use_up(tiles.size()));
    }
    scenes_.front()->tile(size, tiles, places, fill, row_.partners->take_collage());
  }

  void merge(std::size_t partner) override { scenes_.front()->merge(use_up_alike(partner)); }

  void paste(std::size_t partner) override {
    LiveScene& own = *scenes_.front();
    LiveScene& other = use_up_alike(partner);
    const std::vector<std::uint8_t> covered = cover_of(other);
    const Pixels from = other.pixels();
    const Pixels to = own.pixels();
    for (std::size_t at = 0; at < covered.size(); ++at) {
      if (covered[at] == 0) continue;
      std::copy_n(from.data + at * to.channels, to.channels, to.data + at * to.channels);
    }
    own.objects.hide_keypoints(covered, own.size());
    for (MaskLayer& layer : own.masks) layer.map.hide(covered, true);
    for (MaskLayer& layer : other.masks) layer.map.hide(covered, false);
    own.merge(other);
  }

 private:
  LiveScene& use_up(std::size_t partner) {
    LiveScene& scene = (*this)[partner];
    if (partner == 0 || scene.channels() != scenes_.front()->channels()) {
      throw DataError("an op combined a sample with itself, or grey pixels with colours");
    }
    scenes_[partner] = nullptr;
    return scene;
  }

  LiveScene& use_up_alike(std::size_t partner) {
    LiveScene& scene = use_up(partner);
    if (scene.size() == scenes_.front()->size()) return scene;
    throw DataError(concat("an op combined images of the sizes ", to_text(scenes_.front()->size()),
                           " and ", to_text(scene.size())));
  }

  /// Returns a flag for each pixel, which says whether one of the scene's objects covers it.
  std::vector<std::uint8_t> cover_of(const LiveScene& scene) const {
    const Schema& schema = row_.sample.schema();
    const auto field = std::ranges::find_if(
        schema, [](const Field& each) { return each.kind == Kind::kMask && each.per_box; });
    if (field == schema.end()) throw DataError("an op pasted objects that have no instance masks");
    const std::size_t pixels = static_cast<std::size_t>(scene.size().height) * scene.size().width;
    std::vector<std::uint8_t> covered(pixels);
    std::vector<std::uint8_t> mask(pixels);
    for (const auto [sample, box] : scene.objects.origins()) {
      scene.layer_of(sample).write(field - schema.begin(), box,
                                   reinterpret_cast<std::byte*>(mask.data()), DType::kUInt8,
                                   MaskMap::Uncovered::kZero);
      std::ranges::transform(covered, mask, covered.begin(), std::bit_or());
    }
    return covered;
  }

  RowContext& row_;
  std::vector<LiveScene*> scenes_;  // Null once it is used up.
};

std::vector<std::uint64_t> draw_partners(const CombineOp& op, std::int64_t epoch, Rng& rng) {
  const int count = op.partners(epoch, rng);
  if (count < 0 || count > CombineOp::kMostPartners) {
    throw ConfigError(concat(op.describe(), " asked for ", count, " partners, and may have up to ",
                             CombineOp::kMostPartners));
  }
  std::vector<std::uint64_t> keys(count);
  for (std::uint64_t& key : keys) key = rng.bits();
  return keys;
}

/// Within a choice, an op's earlier ones are those before the choice and those before it there.
// NOLINTNEXTLINE(misc-no-recursion): it goes no deeper than the ops are nested.
void link_earlier(std::vector<OpNode>& nodes, std::vector<OpNode> earlier, std::size_t first_place,
                  const Schema& schema) {
  for (OpNode& node : nodes) {
    const std::size_t place = first_place + node.place;
    for (auto& alternative : node.alternatives) link_earlier(alternative, earlier, place, schema);
    if (node.combine != nullptr) {
      node.combine->check(schema);
      node.earlier = earlier;
    }
    earlier.push_back(node);
    earlier.back().place = place;
  }
}

/// Says why a field cannot take in those of other samples, if it cannot.
std::optional<std::string> find_obstacle(const Field& field, const StageSpec& stage) {
  const FieldRole role = traits_of(field.kind).role;
  if (role == FieldRole::kRunsOps) {
    if (field.kind != Kind::kImage) return "is no image";
    if (stage.count(role) > 1) return "is one of several images";
    const bool has_levels =
        field.dtype == DType::kUInt8 && stage.decoding.options.dtype == field.dtype;
    if (!has_levels) return "has more than 8 bits";
  }
  const bool has_objects =
      detail::is_points(field.kind) ||
      (field.kind == Kind::kMask && field.shape.size() == 3 && field.shape[0] == kVarying);
  if (has_objects && !field.per_box) return "has objects that are not tied to boxes";
  return std::nullopt;
}

}  // namespace

void Partners::begin(std::span<const std::uint64_t> keys, std::int64_t epoch) {
  epoch_ = epoch;
  count_ = 0;
  while (all_.size() < keys.size()) all_.emplace_back(schema_);
  for (const std::uint64_t key : keys) {
    Partner& partner = all_[count_++];
    partner.key = key;
    partner.sample = &partner.spare;
    partner.decoded = {};
    partner.has_failed = false;
    partner.workspace.scene.image.failure_flag = &partner.has_failed;
  }
}

void Partners::end() {
  for (std::size_t position = 0; position < count_; ++position) {
    Partner& partner = all_[position];
    partner.image.reset();
    partner.row.reset();
    partner.workspace.release_if_large();
    for (Value& value : partner.spare) value.clear();
  }
  while (collages_taken_ > 0) collages_[--collages_taken_].release_if_large();
}

Partner& Partners::find(std::uint64_t key) {
  for (std::size_t position = 0; position < count_; ++position) {
    if (all_[position].key == key) return all_[position];
  }
  throw DataError("an op asked for other partners than it had announced");
}

/// A partner fails with its own partners, which come after it.
std::optional<std::size_t> Partners::culprit() const {
  for (std::size_t position = count_; position-- > 0;) {
    if (all_[position].has_failed) return position;
  }
  return std::nullopt;
}

Collage& Partners::take_collage() {
  if (collages_taken_ == collages_.size()) collages_.emplace_back();
  return collages_[collages_taken_++];
}

const OpNode* find_combining(std::span<const OpNode> nodes) {
  return find_node(nodes, [](const OpNode& node) { return node.combine != nullptr; });
}

void plan_combining(StageSpec& stage) {
  const OpNode* found = find_combining(stage.ops);
  if (found == nullptr) return;
  for (const Field& field : stage.schema) {
    if (const std::optional<std::string> obstacle = find_obstacle(field, stage)) {
      throw ConfigError(concat(found->op->describe(), " combines samples of one 8-bit image, and ",
                               stage.owner, " field \"", field.name, "\" ", *obstacle,
                               ". A Map with partners can combine any fields."));
    }
  }
  link_earlier(stage.ops, {}, 0, stage.schema);
}

// NOLINTNEXTLINE(misc-no-recursion): each call has fewer ops.
void list_partners(std::span<const OpNode> nodes, std::uint64_t key, std::int64_t epoch,
                   std::vector<std::uint64_t>& keys) {
  // NOLINTNEXTLINE(misc-no-recursion)
  for_each_drawn(nodes, key, [&](const OpNode& node, Rng& rng) {
    if (node.combine == nullptr) return;
    for (const std::uint64_t partner : draw_partners(*node.combine, epoch, rng)) {
      keys.push_back(partner);
      list_partners(node.earlier, partner, epoch, keys);
    }
  });
}

// NOLINTBEGIN(misc-no-recursion): each call has fewer ops.
void run_combining(std::span<const OpNode> nodes, RowContext& row, const PartnerOpener& open) {
  for_each_drawn(nodes, row.key, [&](const OpNode& node, Rng& rng) {
    if (node.combine == nullptr) return run_scene_op(node, row.workspace.scene, rng);
    LiveGroup group(row);
    for (const std::uint64_t key : draw_partners(*node.combine, row.partners->epoch(), rng)) {
      Partner& partner = row.partners->find(key);
      partner.answer_for([&] {
        open(partner);
        run_combining(node.earlier, *partner.row, open);
      });
      group.add(partner.workspace.scene);
    }
    detail::run_op([&] { node.combine->combine(group, rng); });
  });
}
// NOLINTEND(misc-no-recursion)

}  // namespace feedline
