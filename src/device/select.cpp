#include "device/select.h"

#include <algorithm>
#include <charconv>

#include "core/launch.h"
#include "core/text.h"
#include "device/gpu.h"
#include "feedline/error.h"

namespace feedline {
namespace {

Device select_automatically() {
  const GpuCount gpus = count_gpus();
  if (gpus.is_fault) warn("device=\"auto\" falls back to the CPU: " + gpus.why_none);
  if (gpus.count == 0) return {};
  if (gpus.count == 1) return {0};
  // The rank comes first: by free memory, all ranks would choose the same GPU.
  if (const std::optional<Launch> launch = detect_launch(); launch && launch->local_rank) {
    return {*launch->local_rank % gpus.count};
  }
  const std::vector<GpuInfo> all = devices();
  return std::max_element(
             all.begin(), all.end(),
             [](const GpuInfo& a, const GpuInfo& b) { return a.free_bytes < b.free_bytes; })
      ->device;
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
    throw DeviceError(concat("device=\"", name, "\" needs a GPU, but ", gpus.why_none,
                             R"(. Pass device="cpu", or "auto" to use a GPU where there is one.)"));
  }
  if (ordinal >= gpus.count) {
    throw DeviceError(concat("there is no ", name,
                             ": the visible GPUs end at cuda:", gpus.count - 1,
                             ". CUDA_VISIBLE_DEVICES numbers those it lists from 0."));
  }
  return {ordinal < 0 ? current_gpu() : ordinal};
}

}  // namespace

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
