#include "fields/image/plan.h"

#include <algorithm>
#include <utility>

#include "feedline/ops/views.h"
#include "fields/image/partners.h"

namespace feedline {

ImagePlan::ImagePlan(const StageSpec& stage, const Field& field, const ImageType& input,
                     const Shape& axes, bool follows)
    : stage_(stage), field_(field) {
  const auto views = std::ranges::find_if(
      stage.ops, [](const OpNode& node) { return as<Views>(node.op) != nullptr; });
  if (views != stage.ops.end()) {
    plan_views(views, input, axes);
  } else {
    ImageOps ops(stage.ops, input);
    if (follows) ops.forget_size();
    outputs_.emplace_back(stage, field.name, field.kind, std::move(ops), axes);
  }
  check_boxes_exist(stage, first_ops());
  for (const ImageOutput& output : outputs_) check_boxes_exist(stage, output.ops());
}

ImagePlan::ImagePlan(const StageSpec& stage, const Field& field, ImageOutput only)
    : stage_(stage), field_(field), outputs_{std::move(only)} {}

void ImagePlan::plan_views(std::vector<OpNode>::const_iterator views, const ImageType& input,
                           const Shape& axes) {
  if (stage_.count(FieldRole::kRunsOps) + stage_.count(FieldRole::kFollows) > 1) {
    throw ConfigError(concat("Views takes one image, with no masks or boxes, and ", stage_.owner,
                             " fields are ", stage_.field_names(),
                             ". Use a source of images alone, or drop the rest in a Map."));
  }
  views_place_ = views->place;
  const ImageType shared =
      shared_ops_.emplace(std::vector(stage_.ops.begin(), views), input).output();
  if (shared.dtype != DType::kUInt8) {
    throw ConfigError("Views takes uint8 pixels. Move Normalize after it, or into its lists.");
  }
  for (const Views::Group& group : as<Views>(views->op)->groups()) {
    std::vector<AnyOp> ops = group.ops;
    std::for_each(views + 1, stage_.ops.end(), [&](const OpNode& node) { ops.push_back(node.op); });
    const std::vector<OpNode> nodes = to_nodes(ops);
    if (find_combining(nodes) != nullptr) {
      throw ConfigError("an op that takes partners must come before Views, in the main list");
    }
    outputs_.emplace_back(stage_, group.name, field_.kind, ImageOps(nodes, shared),
                          with_rows(group.count, axes));
  }
}

void ImagePlan::check_boxes_exist(const StageSpec& stage, const ImageOps& ops) {
  const OpNode* found = find_node(ops.scene_ops(), [](const OpNode& node) {
    return node.scene != nullptr && node.scene->needs_boxes();
  });
  if (found == nullptr || stage.count(Kind::kBoxes) > 0) return;
  throw ConfigError(concat(found->op->describe(), " needs boxes, and ", stage.owner, " fields (",
                           stage.field_names(), ") have none. Leave it out."));
}

void ImagePlan::write(LiveScene& scene, std::uint64_t key, std::span<Pictures> to,
                      int place) const {
  if (!shared_ops_) return outputs_.front().write(scene.image, key, to.front(), place);
  const Pixels shared = scene.pixels();
  for (std::size_t group = 0; group < outputs_.size(); ++group) {
    const std::uint64_t group_key = derive_key(derive_key(key, views_place_), group);
    const Shape& shape = outputs_[group].output().field.shape;
    const auto frames = static_cast<int>(views_of(shape) / shape[0]);
    for (int view = 0; view < shape[0]; ++view) {
      outputs_[group].write_view(shared, derive_key(group_key, view), to[group],
                                 view * frames + place);
    }
  }
}

std::string ImagePlan::explain(std::string decoding, const std::string& last_pass) const {
  const auto indented = [](const std::vector<std::string>& lines) {
    return concat("  ", join(lines, "\n  "), "\n");
  };
  std::string text;
  if (shared_ops_) {
    text = concat(field_.name, ": shared by its views\n", std::exchange(decoding, ""),
                  indented(shared_ops_->explain("keep for the views", "")));
  }
  for (const ImageOutput& image : outputs_) {
    const Output& output = image.output();
    text += concat(
        output.field.name, ": ", Choice(image.ops().levels().dtype).name(), " ",
        to_text(output.field.shape), " in ", Choice(stage_.layout).name(),
        output.channels_before_frames ? ", viewed with the channels first" : "", "\n", decoding,
        indented(image.ops().explain(last_pass, output.device_finish ? stage_.gpus : "")));
    if (!stage_.padding) continue;
    text += concat("  on the whole batch: ", stage_.padding->describe(),
                   stage_.padding->precedes_conversion() ? ", as if before the conversion" : "",
                   ", with the true sizes in ", output.size_name(), "\n");
  }
  return text;
}

}  // namespace feedline
