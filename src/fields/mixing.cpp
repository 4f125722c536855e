#include "fields/mixing.h"

#include <algorithm>
#include <iomanip>
#include <utility>

#include "core/array_traits.h"
#include "fields/host_mix.h"
#include "fields/numbers.h"

namespace feedline {
namespace {

/// Blends each row's shares with its partner's, in the measure that the first images are mixed.
class SoftLabelColumn final : public Column {
 public:
  SoftLabelColumn(const ColumnSpec& spec, const Mixing* mixing) : Column(spec), mixing_(*mixing) {}

  std::int64_t seal(const Columns& batch, std::uint64_t key) override {
    const Column& images = **std::ranges::find_if(
        batch, [](const auto& column) { return column->output().layout.has_value(); });
    mix_.clear();
    if (const std::optional<Mix> mix = mixing_.draw(picture_size(images.shape_of(0)), key)) {
      mix_.add_blend({address(0), rows_, DType::kFloat32, row_shape_}, mix->own_share);
    }
    return mix_.strips();
  }

  void complete(std::int64_t piece) noexcept override { mix_.run(piece); }

 private:
  const Mixing& mixing_;
  HostMix mix_;
};

/// Writes a label as what can be mixed: float32, with a share for each class.
class SoftLabelProcessor final : public FieldProcessor {
 public:
  SoftLabelProcessor(const StageSpec& stage, std::size_t position)
      : FieldProcessor(stage, position), op_(stage.mixing->op()) {
    const auto refuse = [&](const auto&... words) {
      throw ConfigError(concat(op_.describe(), ": the field \"", field_.name, "\" ", words...));
    };
    const Shape& shape = field_.shape;
    const bool is_real = holds_reals(field_);
    const bool is_number = shape.empty() && field_.dtype <= DType::kInt64;
    const bool is_vector = shape.size() == 1 && shape[0] > 0;
    if (!is_real || !(is_number || is_vector)) {
      refuse("must hold an integer class, or a share for each class, for each sample",
             is_real ? concat(", not ", Choice(field_.dtype).name(), " of shape ", to_text(shape))
                     : "",
             ". Name another with labels_getter, or convert it with a Map.");
    }
    if (is_number && op_.classes() < 1) refuse("holds class numbers, so pass num_classes.");
    if (is_vector && op_.classes() != 0 && op_.classes() != shape[0]) {
      refuse("has shares for ", shape[0], " classes, not ", op_.classes(),
             ". Leave num_classes out, or give one class number for each sample.");
    }
    classes_ = is_number ? op_.classes() : shape[0];
    add_output({field_.name, field_.kind, DType::kFloat32, {classes_}},
               column_of<SoftLabelColumn>(stage.mixing));
  }

  void write(const Value& value, RowContext& row) const override {
    const std::byte* given = value.bytes().data();
    row.workspace.shape = {classes_};
    auto* shares = reinterpret_cast<float*>(reserve(row));
    if (!field_.shape.empty()) {
      const std::size_t step = size_of(field_.dtype);
      for (std::int64_t label = 0; label < classes_; ++label) {
        shares[label] = static_cast<float>(load_real(given + label * step, field_.dtype));
      }
      return;
    }
    const double label = load_real(given, field_.dtype);
    if (label < 0 || label >= static_cast<double>(classes_)) {
      throw DataError(concat("its label is ", std::fixed, std::setprecision(0), label, ", but ",
                             op_.describe(), " takes labels from 0 to ", classes_ - 1,
                             ". Correct the label, or num_classes"));
    }
    std::fill_n(shares, classes_, 0.0F);
    shares[static_cast<std::int64_t>(label)] = 1;
  }

  std::string explain(const std::string& /*last_pass*/) const override {
    return describe(", with a share for each class");
  }

 private:
  const MixOp& op_;
  std::int64_t classes_ = 0;
};

}  // namespace

std::unique_ptr<const Mixing> Mixing::take_from(std::vector<OpNode>& ops) {
  const auto mixes = [](const OpNode& node) { return node.mix != nullptr; };
  if (ops.empty() || !any_part(ops.back(), mixes)) return nullptr;
  auto mixing = std::make_unique<const Mixing>(std::move(ops.back()));
  ops.pop_back();
  return mixing;
}

Mixing::Mixing(OpNode node) : node_(std::move(node)) {
  gather(node_);
  for (const MixOp* other : ops_) {
    if (other->classes() != op().classes() || other->label_field() != op().label_field()) {
      throw ConfigError(concat(describe(), " must use one num_classes and one label field"));
    }
  }
}

void Mixing::gather(const OpNode& node) {
  bool is_mixing = node.mix != nullptr || node.choice != nullptr;
  if (node.mix != nullptr) ops_.push_back(node.mix);
  for (const std::vector<OpNode>& alternative : node.alternatives) {
    is_mixing = is_mixing && alternative.size() <= 1;
    for (const OpNode& part : alternative) gather(part);
  }
  if (is_mixing) return;
  throw ConfigError(concat(describe(),
                           " is drawn once for a whole batch, so each of its choices must be a "
                           "single op that mixes rows. Move the rest before it."));
}

void Mixing::check_images(DType dtype) const {
  if (dtype == DType::kUInt16) {
    throw ConfigError(concat(describe(), " cannot mix uint16. Put Normalize before it."));
  }
  const auto blender = std::ranges::find_if(ops_, &MixOp::blends);
  if (blender == ops_.end() || dtype != DType::kUInt8) return;
  throw ConfigError(concat((*blender)->describe(), " blends floats. Put Normalize before it."));
}

void Mixing::refuse(std::string_view plural, const Field& field) const {
  throw ConfigError(concat(op().describe(), " mixes images, and cannot mix the ", plural, " in \"",
                           field.name,
                           "\" with them. Leave the op out, or drop that field with a Map."));
}

void Mixing::soften_labels(const StageSpec& stage,
                           std::vector<std::unique_ptr<FieldProcessor>>& processors) const {
  if (!stage.first_image)
    throw ConfigError(concat(describe(), " mixes images, and there are none"));
  const auto labels = std::ranges::find(stage.schema, op().label_field(), &Field::name);
  if (labels == stage.schema.end()) {
    throw ConfigError(concat(op().describe(), " mixes the labels in the field \"",
                             op().label_field(), "\", and there is none. The fields are: ",
                             stage.field_names(), ". Name the right one with labels_getter."));
  }
  const std::size_t position = labels - stage.schema.begin();
  processors[position] = std::make_unique<SoftLabelProcessor>(stage, position);
}

std::string Mixing::explain(const std::vector<Output>& outputs) const {
  const bool on_gpu = std::ranges::any_of(
      outputs, [](const Output& output) { return output.device_finish.has_value(); });
  return concat("on the whole batch, on the ", on_gpu ? "GPU" : "CPU", ": ", describe(), "\n");
}

std::optional<Mix> Mixing::draw(Size image, std::uint64_t key) const {
  std::optional<Mix> drawn;
  for_each_drawn({&node_, 1}, key, [&](const OpNode& node, Rng& rng) {
    const Mix& mix = drawn.emplace(node.mix->mix(image, rng));
    const bool is_possible = mix.box ? is_inside(*mix.box, image) : node.mix->blends();
    if (is_possible && mix.own_share >= 0 && mix.own_share <= 1) return;
    throw DataError(concat(node.op->describe(), " drew an impossible mix"));
  });
  return drawn;
}

}  // namespace feedline
