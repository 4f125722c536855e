// Which GPU a loader takes, and what it says when there is none.
#include <thread>

#include "cuda/fixture.h"
#include "cuda/stand_in/world.h"
#include "device/select.h"
#include "support/environment.h"

namespace feedline::test {
namespace {

using fake::kGiB;

class Selection : public CudaTest {
 protected:
  void SetUp() override {
    // CUDA's order is not the bus's, and the GPU with most free memory is hidden.
    fake::reset({.free_bytes = {30 * kGiB, 70 * kGiB, 10 * kGiB, 20 * kGiB}, .visible = {3, 0, 2}});
  }

  static std::string chosen_by(const DeviceChoice& device) {
    return Job().on(device).device().name();
  }

  static void use_on_another_thread(int device) { std::thread(fake_set_device, device).join(); }

  ScopedVariables alone{{{"WORLD_SIZE", "1"}, {"LOCAL_RANK", {}}, {"CUDA_VISIBLE_DEVICES", {}}}};
  Warnings warnings;
};

TEST_F(Selection, DevicesListsTheVisibleGpusAndCreatesNoContext) {
  std::vector<std::string> lines;
  for (const GpuInfo& gpu : devices()) {
    EXPECT_EQ(gpu.total_bytes, fake::kTotalBytes);
    lines.push_back(gpu.device.name() + ", " + gpu.name + ", " +
                    std::to_string(gpu.free_bytes / kGiB));
  }
  EXPECT_EQ(lines, (std::vector<std::string>{"cuda:0, Stand-in 3, 20", "cuda:1, Stand-in 0, 30",
                                             "cuda:2, Stand-in 2, 10"}));
  EXPECT_TRUE(fake::usage().contexts.empty());
  EXPECT_EQ(fake_calls("nvmlInit"), 1);
  EXPECT_EQ(fake_calls("nvmlShutdown"), 1);
}

TEST_F(Selection, AutoTakesTheVisibleGpuWithMostFreeMemory) {
  EXPECT_EQ(chosen_by("auto"), "cuda:1");
  EXPECT_EQ(fake::usage().contexts, std::vector{1});
  EXPECT_TRUE(warnings.take().empty());
}

TEST_F(Selection, TheLocalRankBeatsFreeMemoryAndANamedDeviceBeatsBoth) {
  const ScopedVariables third({{"WORLD_SIZE", "8"}, {"LOCAL_RANK", "2"}});
  EXPECT_EQ(chosen_by("auto"), "cuda:2");
  EXPECT_EQ(chosen_by("cuda:0"), "cuda:0");
  const ScopedVariables beyond_the_gpus({{"WORLD_SIZE", "8"}, {"LOCAL_RANK", "3"}});
  EXPECT_EQ(chosen_by("auto"), "cuda:0");
}

TEST_F(Selection, AutoKeepsItsChoiceWhenAnotherGpuIsEmptierOrHasAContextToo) {
  const auto fill_gpu_1 = [] {
    const fake::Lock lock = fake::lock_world();
    fake::world().machine.free_bytes[0] = kGiB;
  };
  EXPECT_EQ(chosen_by("auto"), "cuda:1");
  fill_gpu_1();
  EXPECT_EQ(chosen_by("auto"), "cuda:1");
  EXPECT_EQ(fake::usage().contexts, std::vector{1});
  use_on_another_thread(0);
  EXPECT_EQ(chosen_by("auto"), "cuda:1");
}

TEST_F(Selection, AutoTakesTheGpuThatTheProcessAlreadyUses) {
  use_on_another_thread(2);
  EXPECT_EQ(chosen_by("auto"), "cuda:2");
  EXPECT_EQ(fake::usage().contexts, std::vector{2});
}

TEST_F(Selection, ALaterRankOrCurrentDeviceBeatsAnEarlierChoice) {
  FakeFramework framework;
  EXPECT_EQ(chosen_by("auto"), "cuda:1");
  framework.state.rank = 5;
  EXPECT_EQ(chosen_by("auto"), "cuda:2");
  framework.state.rank.reset();
  for (const int device : {0, 1}) {
    fake_set_device(device);
    EXPECT_EQ(chosen_by("auto"), Device{device}.name());
  }
}

TEST_F(Selection, TheLocalRankBeatsAContextOnGpuZeroButNotAnotherCurrentDevice) {
  FakeFramework framework;
  framework.state.rank = 7;
  const ScopedVariables third({{"WORLD_SIZE", "8"}, {"LOCAL_RANK", "2"}});
  fake_set_device(0);
  EXPECT_EQ(chosen_by("auto"), "cuda:2");
  fake_set_device(1);
  EXPECT_EQ(chosen_by("auto"), "cuda:1");
}

TEST_F(Selection, AutoFollowsTheFrameworksDeviceAndThenItsTensors) {
  FakeFramework framework;
  framework.state = {.current_gpu = 0, .busiest_gpu = {}, .rank = {}};
  EXPECT_EQ(chosen_by("auto"), "cuda:0");
  fake_set_device(0);
  framework.state.busiest_gpu = 2;
  EXPECT_EQ(chosen_by("auto"), "cuda:2");
  framework.state.current_gpu = 1;
  EXPECT_EQ(chosen_by("auto"), "cuda:1");
}

TEST_F(Selection, AFrameworkThatHasOnlyStartedDoesNotUndoTheChoice) {
  FakeFramework framework;
  EXPECT_EQ(chosen_by("auto"), "cuda:1");
  framework.state.current_gpu = 0;
  EXPECT_EQ(chosen_by("auto"), "cuda:1");
  fake_set_device(0);
  EXPECT_EQ(chosen_by("auto"), "cuda:0");
}

TEST_F(Selection, WithoutNvmlsAnswerAutoTakesTheFirstGpu) {
  for (const char* call :
       {"nvmlInit", "nvmlDeviceGetHandleByPciBusId", "nvmlDeviceGetMemoryInfo"}) {
    fake::reset({});
    fake::fail(call, cudaErrorUnknown, 0, 100);
    EXPECT_EQ(devices().at(2).free_bytes, 0) << call;
    EXPECT_EQ(chosen_by("auto"), "cuda:0") << call;
  }
}

TEST_F(Selection, CudaIsTheCallersCurrentDevice) {
  fake_set_device(2);
  EXPECT_EQ(chosen_by("cuda"), "cuda:2");
  EXPECT_EQ(fake::usage().contexts, std::vector{2});
}

TEST_F(Selection, CudaIsTheFrameworksCurrentDeviceWhereCudasOwnDiffers) {
  FakeFramework framework;
  fake_set_device(2);
  framework.state = {.current_gpu = 0, .busiest_gpu = 2, .rank = 1};
  EXPECT_EQ(chosen_by("cuda"), "cuda:0");
}

TEST_F(Selection, TheCpuMakesNoCudaCall) {
  EXPECT_EQ(Job().on_cpu(2).size(), 6);
  EXPECT_EQ(fake_calls(""), 0);
}

TEST_F(Selection, AGpuThatIsNotThereIsRefusedBeforeAnyContextIsMade) {
  EXPECT_REFUSED(DeviceError, "no cuda:3: the visible GPUs end at cuda:2",
                 chosen_by({"cuda:0", "cuda:3"}));
  EXPECT_THROW(chosen_by({"cuda:0", "cpu"}), ConfigError);
  EXPECT_THROW(chosen_by({"cuda:0", "auto"}), ConfigError);
  EXPECT_TRUE(fake::usage().contexts.empty());
}

TEST_F(Selection, WithoutAGpuAutoQuietlyTakesTheCpuAndCudaSaysWhy) {
  for (const auto& [machine, reason] :
       {std::pair(fake::Machine{.driver_version = 0}, "no NVIDIA driver"),
        {fake::Machine{.visible = {}}, "CUDA_VISIBLE_DEVICES"}}) {
    fake::reset(machine);
    EXPECT_TRUE(devices().empty());
    EXPECT_EQ(chosen_by("auto"), "cpu");
    EXPECT_TRUE(throws<DeviceError>([] { chosen_by("cuda"); }, reason));
    EXPECT_EQ(fake::thread_state(), fake::ThreadState());
  }
  EXPECT_TRUE(warnings.take().empty());
}

TEST_F(Selection, AnOldDriverIsAnErrorThatNamesItAlsoForAuto) {
  fake::reset({.driver_version = 11080});
  EXPECT_REFUSED(DeviceError, "the driver supports CUDA 11.8", chosen_by("cuda"));
  EXPECT_REFUSED(DeviceError, "the driver supports CUDA 11.8", chosen_by("auto"));
  EXPECT_REFUSED(DeviceError, "the driver supports CUDA 11.8", devices());
  EXPECT_EQ(chosen_by("cpu"), "cpu");
}

TEST_F(Selection, ABrokenDriverIsAnErrorAlsoForAuto) {
  fake::fail("cudaGetDeviceCount", cudaErrorSystemDriverMismatch);
  fake::fail("cuInit", cudaErrorSystemDriverMismatch);
  EXPECT_REFUSED(DeviceError, "present but cannot be used: the driver does not work",
                 chosen_by("auto"));
}

TEST_F(Selection, AnOldDriverIsNoErrorIfThereIsNoGpuOrItIsHidden) {
  fake::reset({.visible = {}, .driver_version = 11080});
  EXPECT_EQ(chosen_by("auto"), "cpu");
  fake::reset({.driver_version = 11080});
  for (const char* hiding : {"", "-1"}) {
    const ScopedVariables hidden(ScopedVariables::Values{{"CUDA_VISIBLE_DEVICES", hiding}});
    EXPECT_EQ(chosen_by("auto"), "cpu");
  }
}

TEST_F(Selection, WithoutTheDriversLibraryItsDeviceNodeShowsAGpu) {
  fake::fail("cuInit", cudaErrorStubLibrary, 0, 2);
  EXPECT_TRUE(is_gpu_present("/dev/null"));
  EXPECT_FALSE(is_gpu_present("/dev/null/absent"));
}

}  // namespace
}  // namespace feedline::test
