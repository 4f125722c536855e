#include "plan/plan.h"

#include <algorithm>
#include <utility>

#include "core/text.h"
#include "feedline/ops/views.h"
#include "plan/schema_checks.h"

namespace feedline {
namespace {

/// A few bad samples at the start must not keep a SampleOp from seeing an example.
constexpr int kExampleAttempts = 8;

bool is_encoded_image(const Field& field, const Value& value) {
  return field.kind == Kind::kImage && value.form() == Value::Form::kBytes;
}

bool is_uint16_image(const Output& output) {
  return output.field.kind == Kind::kImage && output.field.dtype == DType::kUInt16;
}

/// Gives back what a huge sample took, however its run ends.
class Tidy {
 public:
  explicit Tidy(Workspace& workspace) : workspace_(workspace) {}
  Tidy(const Tidy&) = delete;
  Tidy& operator=(const Tidy&) = delete;
  ~Tidy() { workspace_.release_if_large(); }

 private:
  Workspace& workspace_;
};

}  // namespace

Plan::Plan(Schema schema, const std::vector<AnyOp>& ops, Layout layout, std::string gpus,
           IndexStore* indexes, const ExampleReader& read_example,
           const ExampleReader& read_surveyed)
    : schema_(std::move(schema)),
      white_guesser_(std::make_unique<WhiteGuesser>(schema_, read_surveyed)) {
  std::vector<AnyOp> flat = spliced(ops);
  DecodeOptions stated;
  if (const Decode* decode = flat.empty() ? nullptr : as<Decode>(flat.front())) {
    stated = decode->options();
    flat.erase(flat.begin());
  }
  check_schema("the source's", schema_);
  const Conventions conventions = survey(schema_, stated, read_surveyed);
  decoding_ = {conventions.decoding, {stated.reading}, indexes};
  decoding_.reading.guess = std::bind_front(&WhiteGuesser::range_for, white_guesser_.get());
  if (stated.white) decoding_.reading.stated = NumberRange{stated.black, *stated.white};
  StageInput input = {schema_, "the source's", decoding_, conventions.pairing};
  takes_decoded_images_ = !stated.downscale && stated.dtype == DType::kUInt8 &&
                          std::any_of(schema_.begin(), schema_.end(), [](const Field& field) {
                            return field.kind == Kind::kImage;
                          });
  std::vector<Step> steps = to_steps(flat);
  mixing_ = Mixing::take_from(steps);

  std::vector<Step> pending;
  bool has_views = false;  // From there on a SampleOp is misplaced, as the stage will say.
  for (Step& step : steps) {
    has_views = has_views || as<Views>(step.op) != nullptr;
    if (has_views || as<SampleOp>(step.op) == nullptr) {
      pending.push_back(std::move(step));
      continue;
    }
    Detour& detour = detours_.emplace_back(std::move(input), pending, std::move(step));
    learn_output(detour, read_example);
    input = detour.next_input();
    pending.clear();
  }
  last_stage_ = std::make_unique<Stage>(std::move(input), pending, Target{layout, std::move(gpus)});
  if (mixing_ && std::ranges::any_of(outputs(), is_uint16_image)) {
    throw ConfigError(concat(mixing_->describe(), " cannot mix uint16. Put Normalize before it."));
  }
  if (mixing_) mixing_->check(outputs());
  copies_rows_ = detours_.empty() && last_stage_->copies_rows();
}

void Plan::learn_output(Detour& detour, const ExampleReader& read_example) {
  for (int attempt = 0; read_example && attempt < kExampleAttempts; ++attempt) {
    Sample sample(schema_);
    Sample example(detour.given());
    try {
      if (!read_example(attempt, sample)) break;
      const auto workspace = std::make_unique<Workspace>();
      detour.prepare(run_detours(detours_.size() - 1, sample, attempt, *workspace), attempt,
                     *workspace, example);
    } catch (const StorageError&) {
      throw;
    } catch (const std::bad_alloc&) {
      throw;
    } catch (const std::exception&) {
      continue;  // It will be reported at its batch.
    }
    try {
      return detour.learn_output(&example);
    } catch (const StorageError&) {
      throw;
    } catch (const DataError&) {
      continue;
    }
  }
  detour.learn_output(nullptr);
}

void Plan::expect_batches_of(std::int64_t rows) const {
  const Op* op = last_stage_->size_drawn_by();
  if (op == nullptr || rows == 1) return;
  throw ConfigError(
      concat(op->describe(),
             " gives each image a size of its own, and a batch needs one size. Add "
             "Resize((height, width)), Letterbox or a crop after it, or use batch_size=1."));
}

void Plan::run(Sample& sample, std::uint64_t key, Workspace& workspace, RowSink& sink,
               DecodedImages decoded) const {
  const Tidy tidy(workspace);
  if (detours_.empty()) return last_stage_->run(sample, key, workspace, sink, decoded);
  Sample& replaced = run_detours(detours_.size(), sample, key, workspace, decoded);
  last_stage_->run(replaced, key, workspace, sink, {});
}

std::optional<std::vector<std::optional<DecodedImage>>> Plan::decode_images(
    Sample& sample, std::size_t most_bytes, Workspace& workspace) const {
  const Charge charge(Activity::kDecode);
  std::vector<std::optional<DecodedImage>> images(schema_.size());
  for (std::size_t position = 0; position < schema_.size(); ++position) {
    const Value& value = sample[position];
    if (!is_encoded_image(schema_[position], value)) continue;
    images[position] = DecodedImage::decode(file_in(value), most_bytes, workspace.decoding,
                                            decoding_.indexes, decoding_.reading);
    if (!images[position]) return std::nullopt;
    most_bytes -= images[position]->bytes();
  }
  return images;
}

void Plan::verify_images(Sample& sample, Workspace& workspace) const {
  const Charge charge(Activity::kDecode);
  for (std::size_t position = 0; position < schema_.size(); ++position) {
    if (is_encoded_image(schema_[position], sample[position])) {
      verify_image(file_in(sample[position]), workspace.decoding, decoding_.reading);
    }
  }
}

Sample& Plan::run_detours(std::size_t count, Sample& sample, std::uint64_t key,
                          Workspace& workspace, DecodedImages decoded) const {
  std::vector<Sample>& samples = workspace.samples;
  for (std::size_t next = samples.size() / 2; next < count; ++next) {
    samples.reserve(2 * count);  // So that both are added, or neither.
    Sample given(detours_[next].given());
    Sample returned(detours_[next].returned());
    samples.push_back(std::move(given));
    samples.push_back(std::move(returned));
  }
  Sample* current = &sample;
  for (std::size_t at = 0; at < count; ++at) {
    detours_[at].prepare(*current, key, workspace, samples[2 * at], std::exchange(decoded, {}));
    current = &samples[2 * at + 1];
    detours_[at].replace(samples[2 * at], key, *current);
  }
  return *current;
}

std::string Plan::explain() const {
  std::string text;
  for (const Detour& detour : detours_) text += detour.explain();
  text += last_stage_->explain("write into the batch");
  if (!mixing_) return text;
  const bool on_gpu = std::any_of(outputs().begin(), outputs().end(), [](const Output& output) {
    return output.device_finish.has_value();
  });
  return concat(text, "on the whole batch, on the ", on_gpu ? "GPU" : "CPU", ": ",
                mixing_->describe(), "\n  ", mixer()->label_field(),
                " becomes float32, with a share for each class\n");
}

}  // namespace feedline
