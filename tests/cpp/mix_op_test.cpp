// A user's own ops for the last stage.
#include <gtest/gtest.h>

#include <stdexcept>

#include "support/last_stage.h"
#include "support/throws.h"

namespace feedline::test {
namespace {

class FixedMix final : public MixOp {
 public:
  explicit FixedMix(std::optional<Mix> mix) : mix_(mix) {}

  Mix mix(Size /*image*/, Rng& /*rng*/) const override {
    if (!mix_) throw std::runtime_error("no idea");
    return *mix_;
  }
  int classes() const override { return 3; }

 private:
  std::optional<Mix> mix_;
};

Batch mixed_by(std::optional<Mix> mix) {
  Loader loader(Scenes(3, 4), {normalize_to(DType::kFloat32), FixedMix(mix)},
                {.batch_size = 3, .world_size = 1});
  return loader.epoch().next().value();
}

TEST(MixOp, ItsShareGoesToTheRowsOwnLabel) {
  const Tensor labels = mixed_by(Mix{0.75F})["label"];
  EXPECT_EQ(std::vector(labels.data<float>(), labels.data<float>() + labels.elements()),
            (std::vector<float>{0.75, 0, 0.25, 0.25, 0.75, 0, 0, 0.25, 0.75}));
}

TEST(MixOp, ItsFailureIsADataError) {
  EXPECT_REFUSED(DataError, "its batch could not be completed: no idea", mixed_by(std::nullopt));
  EXPECT_THROW(mixed_by(Mix{0.5F, Rect{2, 2, 3, 3}}), DataError);
}

}  // namespace
}  // namespace feedline::test
