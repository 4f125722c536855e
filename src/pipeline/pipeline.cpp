#include "pipeline/pipeline.h"

#include <algorithm>
#include <utility>

#include "core/failures.h"
#include "feedline/detail/op_failure.h"
#include "feedline/ops/clip.h"
#include "feedline/ops/views.h"
#include "fields/audio/field.h"
#include "fields/audio/ops.h"
#include "fields/image/decoding.h"
#include "fields/image/partners.h"
#include "fields/mixing.h"

namespace feedline {
namespace {

/// A few bad samples at the start must not keep a SampleOp from seeing an example.
constexpr int kExampleAttempts = 8;

/// An output's pixels are (channels, height, width), and a sample's are (height, width, channels).
Shape sample_shape(const Output& output, Shape shape) {
  if (output.layout) std::rotate(shape.end() - 3, shape.end() - 2, shape.end());
  return shape;
}

/// Takes out a Clip that comes before any SampleOp. The stage will refuse any other.
std::optional<OpNode> take_clip(std::vector<OpNode>& nodes) {
  const auto found = std::ranges::find_if(nodes, [](const OpNode& node) {
    return as<Clip>(node.op) != nullptr || as<SampleOp>(node.op) != nullptr;
  });
  if (found == nodes.end() || as<Clip>(found->op) == nullptr) return std::nullopt;
  std::optional<OpNode> clip = std::move(*found);
  nodes.erase(found);
  return clip;
}

class SampleSink final : public RowSink {
 public:
  /// It writes the values from the one at `first` on.
  SampleSink(const std::vector<Output>& outputs, Sample& sample, std::size_t first = 0)
      : outputs_(outputs), sample_(sample), first_(first) {}

  std::byte* reserve(std::size_t position, const Shape& shape) override {
    const Output& output = outputs_[position];
    Value& value = sample_[first_ + position];
    if (is_string(output.field.kind)) return value.allocate_bytes(shape[0]).data();
    return value.allocate(output.field.dtype, sample_shape(output, shape)).data();
  }

 private:
  const std::vector<Output>& outputs_;
  Sample& sample_;
  std::size_t first_;
};

bool has_partners(const OpNode& node) {
  const auto* replacing = as<SampleOp>(node.op);
  return node.combine != nullptr || (replacing != nullptr && replacing->partners() != 0);
}

/// Returns a partner's row, for the same sink and batch as `row`.
RowContext row_of(Partner& partner, const RowContext& row, RowSink& sink) {
  partner.workspace.set_planned_size(row.workspace.scene.planned);
  return {*partner.sample, partner.key, partner.workspace, sink, partner.decoded, row.partners};
}

/// Gives back the memory that a huge sample took, however its run ends.
class WorkspaceScope {
 public:
  explicit WorkspaceScope(Workspace& workspace) : workspace_(workspace) {}
  WorkspaceScope(const WorkspaceScope&) = delete;
  WorkspaceScope& operator=(const WorkspaceScope&) = delete;
  ~WorkspaceScope() { workspace_.release_if_large(); }

 private:
  Workspace& workspace_;
};

}  // namespace

/// A stage whose outputs go to a SampleOp, and not into the batch.
struct Pipeline::SampleStage {
  SampleStage(StageSpec spec, OpNode last)
      : stage(std::move(spec)), node(std::move(last)), op(*as<SampleOp>(node.op)) {
    for (const Output& output : stage.outputs()) {
      given.push_back(output.field);
      given.back().shape = sample_shape(output, output.field.shape);
    }
    if (partners < 0 || partners > CombineOp::kMostPartners) {
      throw ConfigError(concat(op.describe(), " may have from 0 to ", CombineOp::kMostPartners,
                               " partners, not ", partners));
    }
    const Schema own = given;
    for (int partner = 0; partner < partners; ++partner) {
      for (const Field& field : own) {
        given.emplace_back(field).name = concat("partner", partner, "/", field.name);
      }
    }
  }

  /// The op's own generator counts from the same key, so these count from its inverse.
  std::uint64_t partner_key(std::uint64_t key, int partner) const {
    return derive_key(~node.key(key), partner);
  }

  StageSpec next_spec() const {
    // If there was one image, those that the op adds in its shape count as scaled copies.
    const bool had_several = stage.spec().count(FieldRole::kRunsOps) > 1;
    return {returned,
            op.describe() + "'s",
            {},
            had_several ? stage.spec().pairing : Pairing::kAtOwnScale};
  }

  Stage stage;
  OpNode node;
  const SampleOp& op;
  const int partners = op.partners();
  Schema given;     ///< The op's input.
  Schema returned;  ///< Its output, once learn_output() has run.
};

Pipeline::Pipeline(Schema schema, const std::vector<AnyOp>& ops, Layout layout, std::string gpus,
                   IndexStore* indexes, const ExampleReader& read_example,
                   const ExampleReader& read_surveyed, Purpose purpose)
    : schema_(std::move(schema)),
      survey_(schema_, read_surveyed),
      white_guesser_(
          std::make_unique<WhiteGuesser>(std::bind_front(&Survey::for_each_example, &survey_))) {
  std::vector<AnyOp> flat = spliced(ops);
  DecodeOptions stated;
  if (const Decode* decode = flat.empty() ? nullptr : as<Decode>(flat.front())) {
    stated = decode->options();
    flat.erase(flat.begin());
  }
  const Conventions conventions = survey_.conventions(stated);
  decoding_ = {conventions.decoding, {stated.reading}, indexes};
  decoding_.reading.guess = std::bind_front(&WhiteGuesser::range_for, white_guesser_.get());
  if (stated.white) decoding_.reading.stated = NumberRange{stated.black, *stated.white};
  std::vector<OpNode> nodes = to_nodes(flat);
  std::vector<OpNode> audio_nodes = take_audio_ops(nodes);
  takes_partners_ = find_node(nodes, has_partners) != nullptr;
  mixing_ = Mixing::take_from(nodes);
  const std::optional<BatchPadding> padding = BatchPadding::take_from(nodes);
  if (padding && mixing_) {
    throw ConfigError(concat(mixing_->op().describe(),
                             " needs images of one size, and would mix in the padding of "
                             "PadToLargest. Leave one of them out."));
  }

  StageSpec spec = {schema_, "the source's", decoding_, conventions.pairing};
  spec.inspects = purpose == Purpose::kInspection;
  spec.clip = take_clip(nodes);
  const bool channels_first = spec.clip && as<Clip>(spec.clip->op)->options().channels_first;
  const auto end_stage_at = [&](std::size_t place) {
    const auto end = std::ranges::lower_bound(audio_nodes, place, {}, &OpNode::place);
    spec.audio_ops = {audio_nodes.begin(), end};
    audio_nodes.erase(audio_nodes.begin(), end);
    if (!sample_stages_.empty()) return;
    survey_sounds(spec, place < flat.size(), std::bind_front(&Survey::for_each_example, &survey_));
  };
  bool has_views = false;  // From there on a SampleOp is misplaced, as the stage will say.
  for (OpNode& node : nodes) {
    has_views = has_views || as<Views>(node.op) != nullptr;
    if (has_views || as<SampleOp>(node.op) == nullptr) {
      spec.ops.push_back(std::move(node));
      continue;
    }
    end_stage_at(node.place);
    spec.layout = Layout::kNHWC;
    sample_stages_.push_back(std::make_unique<SampleStage>(std::move(spec), std::move(node)));
    learn_output(*sample_stages_.back(), read_example);
    spec = sample_stages_.back()->next_spec();
  }
  end_stage_at(flat.size());
  spec.layout = layout;
  spec.channels_before_frames = channels_first;
  spec.gpus = std::move(gpus);
  spec.mixing = mixing_.get();
  spec.padding = padding;
  copies_rows_ =
      sample_stages_.empty() && spec.count(FieldRole::kIndependent) == std::ssize(schema_);
  last_stage_.emplace(std::move(spec));
  copies_rows_ &= std::ranges::all_of(outputs(), &Output::has_fixed_shape);
  batch_outputs_ = batch_outputs_for(outputs());
}

Pipeline::~Pipeline() = default;

void Pipeline::learn_output(SampleStage& last, const ExampleReader& read_example) const {
  for (int attempt = 0; read_example && attempt < kExampleAttempts; ++attempt) {
    Sample sample(schema_);
    Sample example(last.given);
    try {
      if (!read_example(attempt, sample)) break;
      // An example's partners are copies of itself.
      const std::size_t at = sample_stages_.size() - 1;
      std::vector<std::uint64_t> keys;
      list_for_input(at, attempt, 0, keys);
      Partners partners(schema_);
      partners.begin(keys, 0);
      for (std::size_t each = 0; each < keys.size(); ++each)
        read_example(attempt, partners[each].spare);
      const auto workspace = std::make_unique<Workspace>();
      SampleSink sink(last.stage.outputs(), example);
      write_input(at,
                  {sample, static_cast<std::uint64_t>(attempt), *workspace, sink, {}, &partners},
                  example);
    } catch (const std::exception&) {
      if (!is_fault_of_sample(std::current_exception())) throw;
      continue;  // It will be reported at its batch.
    }
    try {
      last.returned = last.op.output_schema(last.given, &example);
      return;
    } catch (const DataError&) {
      if (!is_fault_of_sample(std::current_exception())) throw;
    }
  }
  last.returned = last.op.output_schema(last.given, nullptr);
}

void Pipeline::expect_batches_of(std::int64_t rows) const {
  for (const Output& output : outputs()) {
    if (output.size_drawn_by == nullptr || rows == 1) continue;
    throw ConfigError(concat(output.size_drawn_by->describe(),
                             " gives each image a size of its own, and a batch needs one size. Add "
                             "Resize((height, width)), Letterbox, a crop or PadToLargest after it, "
                             "or use batch_size=1."));
  }
}

void Pipeline::run(Sample& sample, std::uint64_t key, Workspace& workspace, RowSink& sink,
                   DecodedImages decoded, Partners* partners) const {
  const WorkspaceScope scope(workspace);
  run_stage(sample_stages_.size(), {sample, key, workspace, sink, decoded, partners});
}

const Stage& Pipeline::stage(std::size_t at) const {
  return at < sample_stages_.size() ? sample_stages_[at]->stage : *last_stage_;
}

// NOLINTBEGIN(misc-no-recursion): each round goes back one stage.
RowContext Pipeline::reach_stage(std::size_t at, const RowContext& row) const {
  if (at == 0) return row;
  auto& samples = row.workspace.samples;
  for (std::size_t next = samples.size(); next < at; ++next) {
    samples.emplace_back(sample_stages_[next]->given, sample_stages_[next]->returned);
  }
  const SampleStage& last = *sample_stages_[at - 1];
  Sample& input = samples[at - 1].first;
  Sample& output = samples[at - 1].second;
  write_input(at - 1, row, input);
  Rng rng(last.node.key(row.key));
  const ScopedTimer timer(Activity::kOp, &last.op);
  detail::run_op([&] { last.op.apply(input, output, rng); });
  return {output, row.key, row.workspace, row.sink, {}, row.partners};
}

void Pipeline::run_stage(std::size_t at, const RowContext& row) const {
  RowContext reached = reach_stage(at, row);
  std::vector<std::uint64_t> keys;
  if (takes_partners_) list_partners(stage(at).spec().ops, row.key, row.partners->epoch(), keys);
  for (const std::uint64_t key : keys) {
    Partner& partner = row.partners->find(key);
    partner.answer_for([&] {
      stage(at).prepare(partner.row.emplace(reach_stage(at, row_of(partner, row, row.sink))));
    });
  }
  stage(at).run(reached);
}

void Pipeline::write_input(std::size_t at, const RowContext& row, Sample& input) const {
  const SampleStage& next = *sample_stages_[at];
  const std::vector<Output>& outputs = next.stage.outputs();
  SampleSink own(outputs, input);
  run_stage(at, {row.sample, row.key, row.workspace, own, row.decoded, row.partners});
  for (int number = 0; number < next.partners; ++number) {
    Partner& partner = row.partners->find(next.partner_key(row.key, number));
    SampleSink sink(outputs, input, (number + 1) * outputs.size());
    partner.answer_for([&] { run_stage(at, row_of(partner, row, sink)); });
  }
}

std::vector<std::uint64_t> Pipeline::partner_keys(std::uint64_t key, std::int64_t epoch) const {
  std::vector<std::uint64_t> keys;
  list_for_stage(sample_stages_.size(), key, epoch, keys);
  return keys;
}

void Pipeline::list_for_stage(std::size_t at, std::uint64_t key, std::int64_t epoch,
                              std::vector<std::uint64_t>& keys) const {
  const std::size_t first = keys.size();
  list_partners(stage(at).spec().ops, key, epoch, keys);
  if (at == 0) return;
  for (std::size_t each = first, end = keys.size(); each < end; ++each) {
    list_for_input(at - 1, keys[each], epoch, keys);
  }
  list_for_input(at - 1, key, epoch, keys);
}

void Pipeline::list_for_input(std::size_t at, std::uint64_t key, std::int64_t epoch,
                              std::vector<std::uint64_t>& keys) const {
  list_for_stage(at, key, epoch, keys);
  for (int number = 0; number < sample_stages_[at]->partners; ++number) {
    keys.push_back(sample_stages_[at]->partner_key(key, number));
    list_for_stage(at, keys.back(), epoch, keys);
  }
}
// NOLINTEND(misc-no-recursion)

std::string Pipeline::explain() const {
  std::string text;
  for (const auto& each : sample_stages_) {
    text +=
        concat(each->stage.explain("write into a sample"), "on the whole sample",
               each->op.takes_gil() ? ", holding Python's GIL: " : ": ", each->op.describe(), "\n");
  }
  return text + last_stage_->explain("write into the batch");
}

const Op* find_batch_op(const std::vector<AnyOp>& ops) {
  const std::vector<OpNode> nodes = to_nodes(ops);
  const OpNode* found = find_node(nodes, [](const OpNode& node) {
    return node.mix != nullptr || as<PadToLargest>(node.op) != nullptr || has_partners(node);
  });
  return found != nullptr ? &*found->op : nullptr;
}

}  // namespace feedline
