#include "device/select.h"

#include <algorithm>
#include <atomic>
#include <charconv>
#include <cstdlib>

#include "core/launch.h"
#include "core/text.h"
#include "device/driver_library.h"
#include "device/gpu.h"
#include "feedline/error.h"

namespace feedline {
namespace {

constinit std::atomic<const detail::Framework*> installed_framework = nullptr;

// Values of CUresult.
constexpr int kStubLibrary = 34;
constexpr int kNoDevice = 100;

/// CUDA_VISIBLE_DEVICES is empty, or starts with an index such as -1.
bool are_gpus_hidden() {
  const char* visible = std::getenv("CUDA_VISIBLE_DEVICES");  // NOLINT(concurrency-mt-unsafe)
  return visible != nullptr && (*visible == '\0' || *visible == '-');
}

/// Zero only if the process has no GPU at all.
int count_usable_gpus() {
  const GpuCount gpus = count_gpus();
  if (gpus.is_fault) {
    throw DeviceError(concat("a GPU is present but cannot be used: ", gpus.why_none,
                             R"(. To run without it, pass device="cpu".)"));
  }
  return gpus.count;
}

/// The GPU that the trainer has set or has put its tensors on.
std::optional<int> trainers_gpu(const detail::FrameworkState& framework) {
  if (!framework.current_gpu) return current_gpu();
  // GPU 0 is current by default, so that alone does not show that anybody chose it.
  if (framework.current_gpu != 0) return framework.current_gpu;
  if (framework.busiest_gpu) return framework.busiest_gpu;
  return current_gpu() == 0 ? framework.current_gpu : std::nullopt;
}

std::optional<int> ranks_gpu(const detail::FrameworkState& framework, int count) {
  const std::optional<Launch> launch = detect_launch();
  const std::optional<int> rank =
      launch && launch->local_rank ? launch->local_rank : framework.rank;
  return rank ? std::optional(*rank % count) : std::nullopt;
}

std::optional<int> gpu_with_context(int preferred, int count) {
  if (preferred < count && has_context(preferred)) return preferred;
  for (int index = 0; index < count; ++index) {
    if (has_context(index)) return index;
  }
  return std::nullopt;
}

int emptiest_gpu(int count) {
  const std::vector<GpuInfo> all = describe_gpus(count);
  return std::max_element(
             all.begin(), all.end(),
             [](const GpuInfo& a, const GpuInfo& b) { return a.free_bytes < b.free_bytes; })
      ->device.index;
}

int choose_gpu(int count, int last_choice) {
  const detail::FrameworkState framework = framework_state();
  const std::optional<int> trainers = trainers_gpu(framework);
  if (trainers.value_or(0) != 0) return *trainers;
  // The rank comes before GPU 0, which every rank may have touched before it set its own.
  if (const std::optional<int> ranks = ranks_gpu(framework, count)) return *ranks;
  if (trainers) return *trainers;
  if (const std::optional<int> open = gpu_with_context(last_choice, count)) return *open;
  // Some releases of PyTorch open no context for set_device(0).
  return framework.current_gpu ? *framework.current_gpu : emptiest_gpu(count);
}

Device select_automatically() {
  static std::atomic<int> last_choice = 0;
  const int count = count_usable_gpus();
  if (count == 0) return {};
  if (count == 1) return {0};
  return {last_choice = choose_gpu(count, last_choice)};
}

int select_current() {
  const std::optional<int> frameworks = framework_state().current_gpu;
  return frameworks ? *frameworks : current_gpu().value_or(0);
}

/// N of "cuda:N", or -1.
int parse_ordinal(std::string_view name) {
  constexpr std::string_view kPrefix = "cuda:";
  if (!name.starts_with(kPrefix)) return -1;
  int ordinal = -1;
  const char* end = name.data() + name.size();
  return std::from_chars(name.data() + kPrefix.size(), end, ordinal).ptr == end ? ordinal : -1;
}

Device select_named(const std::string& name) {
  if (name == "cpu") return {};
  const int ordinal = parse_ordinal(name);
  if (name != "cuda" && ordinal < 0) {
    throw ConfigError(concat(R"(device must be "cpu", "cuda", "cuda:N", "auto", or a list of )",
                             R"(devices other than "auto", not ")", name, "\""));
  }
  const GpuCount gpus = count_gpus();
  if (gpus.count == 0) {
    throw DeviceError(concat(
        "device=\"", name, "\" needs a GPU, but ", gpus.why_none, R"(. Pass device="cpu")",
        gpus.is_fault ? " to run without it." : R"(, or "auto" to use a GPU where there is one.)"));
  }
  if (ordinal >= gpus.count) {
    throw DeviceError(concat("there is no ", name,
                             ": the visible GPUs end at cuda:", gpus.count - 1,
                             ". CUDA_VISIBLE_DEVICES numbers those it lists from 0."));
  }
  return {ordinal < 0 ? select_current() : ordinal};
}

}  // namespace

void detail::set_framework(const Framework* framework) noexcept {
  installed_framework = framework;
}

detail::FrameworkState framework_state() {
  const detail::Framework* framework = installed_framework;
  return framework != nullptr ? framework->state() : detail::FrameworkState{};
}

bool release_framework_cache() {
  const detail::Framework* framework = installed_framework;
  if (framework != nullptr) framework->release_cache();
  return framework != nullptr;
}

bool is_gpu_present(const std::filesystem::path& control_node) {
  if (are_gpus_hidden()) return false;
  const DriverLibrary driver("libcuda.so.1");
  const int status = DriverLibrary::Function<unsigned>(driver, "cuInit")(0);
  if (status >= 0 && status != kStubLibrary) return status != kNoDevice;
  std::error_code unknown;
  return std::filesystem::exists(control_node, unknown);
}

std::vector<GpuInfo> devices() {
  return describe_gpus(count_usable_gpus());
}

std::vector<Device> select_devices(const DeviceChoice& choice) {
  const std::vector<std::string>& names = choice.names();
  if (names.empty()) throw ConfigError("the list of devices is empty");
  if (names.size() == 1 && names[0] == "auto") return {select_automatically()};
  const auto cpus = std::count(names.begin(), names.end(), "cpu");
  if (cpus != 0 && cpus != std::ssize(names)) {
    throw ConfigError(concat("a list of devices cannot mix the CPU with others: ", join(names)));
  }
  std::vector<Device> selected(names.size());
  std::transform(names.begin(), names.end(), selected.begin(), select_named);
  return selected;
}

}  // namespace feedline
