#include "plan/detour.h"

#include <algorithm>
#include <utility>

#include "core/text.h"
#include "feedline/detail/op_failure.h"

namespace feedline {
namespace {

/// A stage speaks of images as (channels, height, width), and a sample the other way round.
Shape sample_shape(const Field& field, Shape shape) {
  if (field.kind == Kind::kImage) std::rotate(shape.begin(), shape.begin() + 1, shape.end());
  return shape;
}

class SampleSink final : public RowSink {
 public:
  explicit SampleSink(Sample& sample) : sample_(sample) {}

  std::byte* reserve(std::size_t output, const Shape& shape) override {
    const Field& field = sample_.schema()[output];
    if (is_string(field.kind)) return sample_[output].allocate_bytes(shape[0]).data();
    return sample_[output].allocate(field.dtype, sample_shape(field, shape)).data();
  }

 private:
  Sample& sample_;
};

}  // namespace

Detour::Detour(StageInput input, const std::vector<Step>& steps, Step replace)
    : stage_(std::move(input), steps, {Layout::kNHWC}),
      step_(std::move(replace)),
      op_(*as<SampleOp>(step_.op)) {
  for (const Output& output : stage_.outputs()) {
    given_.push_back(output.field);
    given_.back().shape = sample_shape(output.field, output.field.shape);
  }
}

StageInput Detour::next_input() const {
  // Images that the op adds beside the only one are taken for copies wherever they have its shape.
  const bool had_several = std::ranges::count(given_, Kind::kImage, &Field::kind) > 1;
  return {
      returned_, op_.describe() + "'s", {}, had_several ? stage_.pairing() : Pairing::kAtOwnScale};
}

void Detour::prepare(Sample& sample, std::uint64_t key, Workspace& workspace, Sample& given,
                     DecodedImages decoded) const {
  SampleSink sink(given);
  stage_.run(sample, key, workspace, sink, decoded);
}

void Detour::replace(Sample& given, std::uint64_t key, Sample& returned) const {
  Rng rng(step_.key(key));
  const Charge charge(Activity::kOp, &op_);
  detail::run_op([&] { op_.apply(given, returned, rng); });
}

std::string Detour::explain() const {
  return concat(stage_.explain("write into a sample"), "on the whole sample",
                op_.takes_gil() ? ", holding Python's GIL: " : ": ", op_.describe(), "\n");
}

}  // namespace feedline
