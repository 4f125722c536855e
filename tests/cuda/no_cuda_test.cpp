// A build without CUDA, on a machine that has the driver.
#include <gtest/gtest.h>

#include "cuda/stand_in/fake_cuda.h"
#include "device/select.h"
#include "support/environment.h"
#include "support/throws.h"

namespace feedline::test {
namespace {

TEST(WithoutCuda, AutoRefusesToPassOverAGpuAndTakesTheCpuIfThereIsNone) {
  const ScopedVariables all_visible(ScopedVariables::Values{{"CUDA_VISIBLE_DEVICES", {}}});
  fake::reset({});
  EXPECT_REFUSED(DeviceError, "cannot be used: this Feedline was built without CUDA",
                 select_devices("auto"));
  EXPECT_EQ(select_devices("cpu"), std::vector{Device()});
  fake::reset({.visible = {}});
  EXPECT_EQ(select_devices("auto"), std::vector{Device()});
}

}  // namespace
}  // namespace feedline::test
