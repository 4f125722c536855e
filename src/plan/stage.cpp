#include "plan/stage.h"

#include <algorithm>
#include <utility>

#include "core/array_traits.h"
#include "core/text.h"
#include "feedline/detail/field_names.h"
#include "feedline/ops/views.h"
#include "plan/opened_image.h"
#include "plan/schema_checks.h"

namespace feedline {
namespace {

bool is_views(const Step& step) {
  return as<Views>(step.op) != nullptr;
}

bool needs_boxes(const Step& step) {
  return step.scene != nullptr && step.scene->needs_boxes();
}

bool crops_or_resizes(const Step& step) {
  using Work = SceneOp::Work;
  return step.scene != nullptr &&
         (step.scene->work() == Work::kCrop || step.scene->work() == Work::kResize);
}

std::string describe_fields(const Schema& schema) {
  std::vector<std::string> names;
  for (const Field& field : schema) names.push_back(field.name);
  return join(names);
}

}  // namespace

Stage::Stage(StageInput input, const std::vector<Step>& steps, Target target)
    : input_(std::move(input)), target_(std::move(target)), annotations_(input_.schema) {
  const Schema& schema = input_.schema;
  check_schema(input_.owner, schema);
  for (std::size_t position = 0; position < schema.size(); ++position) {
    if (schema[position].kind == Kind::kImage) images_.push_back(plan_image(position, steps));
  }
  check_ops_suit_fields(steps);

  std::optional<ImageType> first_image;
  if (!images_.empty()) first_image = images_.front().branches.front().recipe().output();
  auto image = images_.begin();
  for (const Field& field : schema) {
    first_output_.push_back(outputs_.size());
    if (field.kind != Kind::kImage) {
      outputs_.push_back({Annotations::output_field(field, first_image)});
      continue;
    }
    for (const Branch& branch : (image++)->branches) outputs_.push_back(branch.output());
  }
  check_batch_names(outputs_);
}

Stage::Image Stage::plan_image(std::size_t position, const std::vector<Step>& steps) {
  const Field& field = input_.schema[position];
  const bool to_gray =
      input_.decoding.options.mode == ColorMode::kGray && field.dtype == DType::kUInt8;
  ImageType type = {{}, to_gray ? 1 : static_cast<int>(field.shape[2]), field.dtype};
  if (field.shape[0] != kVarying && field.shape[1] != kVarying) {
    type.size = packed_size(field.shape);
  }
  Image image = {position, type.channels, {}, {}};
  const bool follows = !images_.empty() && input_.pairing != Pairing::kNone && !steps.empty();
  if (follows) type.size.reset();
  const DType wanted = input_.decoding.options.dtype;
  if (field.dtype == DType::kUInt8 && wanted != DType::kUInt8) {
    const Recipe& whole = image.deep.emplace(steps, type);
    ImageType converted = whole.output();
    if (follows) converted.size.reset();
    if (whole.converter() == nullptr) converted.dtype = wanted;
    const std::vector<Step> rest(whole.value_steps().begin(), whole.value_steps().end());
    image.branches.emplace_back(field.name, Recipe(rest, converted), std::nullopt, target_);
    return image;
  }

  const auto views = std::find_if(steps.begin(), steps.end(), is_views);
  if (views == steps.end()) {
    Recipe recipe(steps, type);
    if (follows) recipe.forget_size();
    image.branches.emplace_back(field.name, std::move(recipe), std::nullopt, target_);
    return image;
  }
  views_place_ = views->place;
  const ImageType shared = image.trunk.emplace(std::vector(steps.begin(), views), type).output();
  if (shared.dtype != DType::kUInt8) {
    throw ConfigError("Views takes uint8 pixels. Move Normalize after it, or into its lists.");
  }
  for (const Views::Group& group : as<Views>(views->op)->groups()) {
    std::vector<AnyOp> ops = group.ops;
    std::for_each(views + 1, steps.end(), [&](const Step& step) { ops.push_back(step.op); });
    image.branches.emplace_back(group.name, Recipe(to_steps(ops), shared), group.count, target_);
  }
  return image;
}

void Stage::check_ops_suit_fields(const std::vector<Step>& steps) const {
  if (steps.empty()) return;
  if (images_.empty()) {
    throw ConfigError(concat(steps.front().op->describe(), " works on images, and ", input_.owner,
                             " fields (", describe_fields(schema()),
                             ") have none. Leave the ops out, or use Map."));
  }
  if (images_.front().trunk && (images_.size() > 1 || annotations_.follow_image())) {
    throw ConfigError(concat("Views takes one image, with no masks or boxes, and ", input_.owner,
                             " fields are ", describe_fields(schema()),
                             ". Use a source of images alone, or drop the rest in a Map."));
  }
  if (annotations_.have_boxes()) return;
  const auto unmoved = std::ranges::find_if(schema(), detail::may_be_boxes);
  if (unmoved != schema().end() && find_step(steps, crops_or_resizes) != nullptr) {
    throw ConfigError(
        concat(input_.owner, " field \"", unmoved->name,
               "\" seems to hold boxes, which would not move with the image. Call it "
               R"("boxes", or give it that kind in kinds=, and state its format with )"
               "Decode(box_format=...). To leave it as it is, rename it."));
  }
  const auto refuse_box_ops = [&](const Recipe& recipe) {
    const Step* step = find_step(recipe.scene_steps(), needs_boxes);
    if (step == nullptr) return;
    throw ConfigError(concat(step->op->describe(), " needs boxes, and ", input_.owner, " fields (",
                             describe_fields(schema()), ") have none. Leave it out."));
  };
  const Image& image = images_.front();
  refuse_box_ops(image.first_recipe());
  for (const Branch& branch : image.branches) refuse_box_ops(branch.recipe());
}

bool Stage::copies_rows() const {
  return images_.empty() && !annotations_.follow_image() &&
         std::all_of(outputs_.begin(), outputs_.end(), std::mem_fn(&Output::has_fixed_shape));
}

const Op* Stage::size_drawn_by() const {
  for (const Image& image : images_) {
    for (const Branch& branch : image.branches) {
      if (const Op* op = branch.recipe().output().size_drawn_by) return op;
    }
  }
  return nullptr;
}

void Stage::run(Sample& sample, std::uint64_t key, Workspace& workspace, RowSink& sink,
                DecodedImages decoded) const {
  for (std::size_t position = 0; position < schema().size(); ++position) {
    check_value(input_.owner, schema()[position], sample[position]);
  }
  const DecodeOptions& options = input_.decoding.options;
  AnnotationsOf annotations = annotations_.prepare(sample, options, workspace);
  if (images_.empty()) write_annotations(sample, workspace, sink);
  std::optional<Size> first_size;
  for (const Image& image : images_) {
    const bool is_first = &image == images_.data();
    if (!is_first) {
      // Later images get the boxes too, so that an op which looks at them draws alike for all.
      workspace.scene.annotate(annotations_.boxes(sample), {},
                               options.box_format.value_or(BoxFormat::kXyxy));
    }
    const bool is_decoded = !decoded.empty() && decoded[image.position];
    run_image(image, sample[image.position], is_decoded ? &*decoded[image.position] : nullptr,
              std::exchange(annotations, {}), first_size, key, workspace, sink);
    if (is_first) write_annotations(sample, workspace, sink);
  }
}

void Stage::move_image(const Image& image, std::optional<Size>& first_size, std::uint64_t key,
                       Workspace& workspace) const {
  const Recipe& recipe = image.first_recipe();
  LiveScene& scene = workspace.scene;
  const bool leads =
      &image == images_.data() && images_.size() > 1 && input_.pairing != Pairing::kNone;
  MoveLog& log = leads ? workspace.first_moves : workspace.later_moves;
  if (first_size && scale_between(*first_size, scene.size()).value_or(1) != 1) {
    repeat_moves(recipe, scene, key, workspace.first_moves, input_.pairing, log);
  } else if (leads || image.deep) {
    if (leads) first_size = scene.size();
    record_moves(recipe, scene, key, log);
  } else {
    recipe.run_scene_steps(scene, key);
  }
  if (image.deep) workspace.deep.apply(log);
}

void Stage::run_image(const Image& image, const Value& value, const DecodedImage* decoded,
                      const AnnotationsOf& annotations, std::optional<Size>& first_size,
                      std::uint64_t key, Workspace& workspace, RowSink& sink) const {
  const std::size_t output = first_output_[image.position];
  const Branch& branch = image.branches.front();
  const DecodeOptions& options = input_.decoding.options;
  const bool scales_boxes = options.normalized_boxes.value_or(false);
  if (schema()[image.position].dtype != DType::kUInt8) {
    check_annotated_size(packed_size(value.shape()), value, annotations.mask_size);
    if (scales_boxes) workspace.scene.box_list.scale_to(packed_size(value.shape()));
    return branch.write_floats(value, key, workspace, sink, output);
  }
  const bool needs_range = branch.output().field.dtype != DType::kUInt16;
  const OpenedImage opened(value, decoded, image.channels, needs_range, annotations,
                           input_.decoding, workspace);
  if (scales_boxes) workspace.scene.box_list.scale_to(workspace.scene.size());
  move_image(image, first_size, key, workspace);
  if (image.deep) {
    constexpr float kToUnit = 1 / 255.0F;
    const LevelMap plain = {options.dtype, {}, {kToUnit, kToUnit, kToUnit}};
    workspace.deep.write(image.deep->converter() != nullptr ? image.deep->levels() : plain,
                         workspace.spare);
    return branch.write_floats(workspace.spare, key, workspace, sink, output);
  }
  if (!image.trunk) return branch.write_scene(key, workspace, sink, output);

  const Pixels shared = workspace.scene.pixels();
  for (std::size_t group = 0; group < image.branches.size(); ++group) {
    image.branches[group].write_views(shared, derive_key(derive_key(key, views_place_), group),
                                      workspace, sink, output + group);
  }
}

void Stage::write_annotations(Sample& sample, Workspace& workspace, RowSink& sink) const {
  for (std::size_t position = 0; position < schema().size(); ++position) {
    const Field& field = schema()[position];
    if (field.kind == Kind::kImage) continue;
    Annotations::write(field, sample[position], workspace, sink, first_output_[position]);
  }
}

}  // namespace feedline
