#include "pipeline/stage.h"

#include <utility>

#include "feedline/ops/clip.h"
#include "fields/audio/field.h"
#include "fields/image/partners.h"
#include "fields/mixing.h"

namespace feedline {

Stage::Stage(StageSpec spec) : spec_(std::move(spec)), processors_(spec_.schema.size()) {
  const Schema& schema = spec_.schema;
  if (schema.empty()) throw ConfigError(concat(spec_.owner, " schema has no fields"));
  if ((spec_.padding || !spec_.ops.empty()) && spec_.count(FieldRole::kRunsOps) == 0) {
    const std::string op = spec_.padding ? spec_.padding->describe() : spec_.ops[0].op->describe();
    throw ConfigError(concat(op, " works on images, and ", spec_.owner, " fields (",
                             spec_.field_names(), ") have none. Leave the ops out, or use Map."));
  }
  if (spec_.clip && spec_.count(Kind::kVideo) == 0) {
    throw ConfigError(
        concat(spec_.clip->op->describe(), " works on videos, and ", spec_.owner, " fields (",
               spec_.field_names(), ") have none. If one holds videos, say so, ",
               R"(as in kinds={"video": "video"}, or TarShards' fields=["video", "label"].)"));
  }
  if (!spec_.audio_ops.empty() && spec_.count(Kind::kAudio) == 0 &&
      !(spec_.clip && as<Clip>(spec_.clip->op)->options().audio)) {
    throw ConfigError(
        concat(spec_.audio_ops[0].op->describe(), " works on sounds, and ", spec_.owner,
               " fields (", spec_.field_names(),
               R"() have none. Give a field the kind "audio", or a Clip audio=True.)"));
  }

  plan_combining(spec_);

  // Fields are written as the first image has left the scene, before a later image takes it over.
  for (std::size_t position = 0; position < schema.size(); ++position) {
    const FieldRole role = traits_of(schema[position].kind).role;
    if (role == FieldRole::kFollows) followers_.push_back(position);
    if (role == FieldRole::kRunsOps) write_order_.push_back(position);
  }
  auto next = write_order_.begin() + (write_order_.empty() ? 0 : 1);
  for (std::size_t position = 0; position < schema.size(); ++position) {
    if (traits_of(schema[position].kind).role == FieldRole::kRunsOps) continue;
    next = write_order_.insert(next, position) + 1;
  }

  for (const std::size_t position : write_order_) {
    processors_[position] = make_sound_detail(spec_, position);
    if (processors_[position]) continue;
    processors_[position] = traits_of(schema[position].kind).make_processor(spec_, position);
  }
  if (spec_.mixing != nullptr) spec_.mixing->soften_labels(spec_, processors_);
  for (const auto& processor : processors_) processor->list_outputs(outputs_);
}

void Stage::check(Sample& sample) const {
  auto value = sample.begin();
  for (const auto& processor : processors_) processor->check(*value++);
}

void Stage::prepare(RowContext& row) const {
  check(row.sample);
  row.workspace.scene.reset();
  row.workspace.objects.clear();
  const auto values = row.sample.begin();
  for (const auto position : followers_) processors_[position]->prepare(values[position], row);
  row.workspace.scene.objects = row.workspace.objects;
}

void Stage::run(RowContext& row) const {
  prepare(row);
  const auto values = row.sample.begin();
  for (const auto position : write_order_) processors_[position]->write(values[position], row);
}

std::string Stage::explain(const std::string& last_pass) const {
  std::string text;
  for (const auto& processor : processors_) text += processor->explain(last_pass);
  return spec_.mixing != nullptr ? text + spec_.mixing->explain(outputs_) : text;
}

}  // namespace feedline
