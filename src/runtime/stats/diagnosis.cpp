#include "runtime/stats/diagnosis.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <iomanip>
#include <vector>

#include "core/text.h"

namespace feedline {
namespace {

/// A trainer that waits less than this share of its time is the limit itself.
constexpr double kNegligibleWait = 0.05;
/// Busy workers that get less than this share of a core each are being kept from running.
constexpr double kFairCpuShare = 0.75;

std::string percent(double share) {
  return concat(std::lround(100 * share), "%");
}

/// Of the CPU time that the busy workers could have had.
double cpu_share(const Vitals& recent, const Circumstances& loader) {
  const double possible =
      std::min(recent.workers_busy - recent.workers_in_python, recent.elapsed * loader.cores);
  return possible > 0 ? recent.workers_on_cpu / possible : 1;
}

/// Whether threads stand in line for a source or a Map for much of the time.
bool has_line(double waiting, const Vitals& recent) {
  return waiting > recent.elapsed / 3;
}

std::string advise_on_python(const Vitals& recent, const Circumstances& loader) {
  constexpr const char* kDoLess =
      "Use built-in ops where they exist, and have a source return encoded bytes or paths.";
  constexpr const char* kUseWorkers =
      "To spread it over several cores, pass workers=N to fl.Loader. ";
  const bool source_has_line = has_line(recent.waiting_for_source, recent);
  const bool is_map =
      source_has_line ? recent.waiting_for_op > recent.waiting_for_source
                      : recent.workers_in_python > recent.feeder_in_python + recent.readers_on_cpu;
  const std::string culprit =
      concat("Python code in ", is_map ? "a Map" : "the source", " sets the pace, ");
  if (loader.python_workers > 0) {
    return concat(culprit, "even with workers=", loader.python_workers,
                  loader.python_workers < loader.cores
                      ? concat(". Raise workers: this process may use ", loader.cores, " cores. ")
                      : ". Give the job more cores, or raise workers if the code waits. ",
                  kDoLess);
  }
  if (is_map ? !has_line(recent.waiting_for_op, recent) : !source_has_line) {
    return concat(culprit, "since only one thread holds the GIL at a time. ", kUseWorkers, kDoLess);
  }
  return concat(culprit, "and is called by one thread at a time. If it is safe to call from ",
                "several at once, ",
                is_map ? "pass thread_safe=True to the Map" : "set thread_safe = True in its class",
                ", so that calls which wait or release the GIL overlap. ", kUseWorkers, kDoLess);
}

std::string advise_on_reads(const Circumstances& loader) {
  std::vector<std::string> ways;
  if (!loader.has_cache) ways.emplace_back("keep samples in RAM with cache=\"8GB\"");
  if (loader.is_shuffled_globally)
    ways.emplace_back("read neighbours together with shuffle=\"blocks\"");
  ways.emplace_back("raise reads_in_flight or read_ahead if the storage has more to give");
  ways.emplace_back(loader.is_remote ? "or move the data closer"
                                     : "or copy the data to a local SSD");
  return concat("Reads are too slow, at ", std::setprecision(3), 1e3 * loader.read_latency,
                " ms each. You can ", join(ways, "; "), ".");
}

std::string advise_on_cpu(const Circumstances& loader) {
  std::string text = concat("All ", loader.threads, " decoding threads are busy");
  if (!loader.costliest.empty()) {
    text += concat(", ", percent(loader.costliest_share), " of the time with ", loader.costliest);
  }
  text += loader.threads < loader.cores
              ? concat(". Raise threads: this process may use ", loader.cores, " cores.")
              : ". Give the job more cores.";
  if (loader.costliest != "decoding") return text;
  return concat(text, " To decode less, try Decode(downscale=True) for large photographs",
                loader.has_cache ? "." : ", or a cache that holds the whole set decoded.");
}

}  // namespace

Spelling spelling(Bottleneck /*tag*/) {
  static constexpr std::array<std::string_view, 6> kNames = {
      "none", "read", "cpu", "cpu_contention", "python", "transfer"};
  return {"bottleneck", kNames};
}

Vitals Vitals::operator-(const Vitals& earlier) const {
  Vitals difference = *this;
  for (double Vitals::*member :
       {&Vitals::elapsed, &Vitals::consumer_waiting, &Vitals::workers_busy, &Vitals::workers_on_cpu,
        &Vitals::workers_without_reads, &Vitals::workers_in_python, &Vitals::feeder_in_python,
        &Vitals::readers_on_cpu, &Vitals::waiting_for_copies, &Vitals::waiting_for_trainer,
        &Vitals::waiting_for_source, &Vitals::waiting_for_op}) {
    difference.*member = std::max(0.0, this->*member - earlier.*member);
  }
  return difference;
}

Bottleneck find_bottleneck(const Vitals& recent, const Circumstances& loader) {
  if (recent.consumer_waiting <= kNegligibleWait * recent.elapsed) return Bottleneck::kNone;

  // Each suspect's share of the time, whether it is one thread's or all workers'.
  const double reading = recent.workers_without_reads / loader.threads;
  const bool reads_compute_in_python =
      loader.source_is_python &&
      recent.readers_on_cpu > std::min(1.0, cpu_share(recent, loader)) * recent.elapsed / 3;
  const bool python_limits_reads =
      reads_compute_in_python || has_line(recent.waiting_for_source, recent);
  const std::array<std::pair<double, Bottleneck>, 6> suspects = {{
      {(recent.workers_busy - recent.workers_in_python) / loader.threads, Bottleneck::kCpu},
      {recent.workers_in_python / loader.threads, Bottleneck::kPython},
      {recent.feeder_in_python, Bottleneck::kPython},
      {reading, python_limits_reads ? Bottleneck::kPython : Bottleneck::kRead},
      {recent.waiting_for_copies, Bottleneck::kTransfer},
      // A trainer that never synchronises runs ahead of its GPU, and then waits for that in next().
      {recent.waiting_for_trainer, Bottleneck::kNone},
  }};
  const Bottleneck worst = std::max_element(suspects.begin(), suspects.end())->second;
  const bool is_kept_from_running = cpu_share(recent, loader) < kFairCpuShare;
  return worst == Bottleneck::kCpu && is_kept_from_running ? Bottleneck::kCpuContention : worst;
}

std::string advise(Bottleneck bottleneck, const Vitals& recent, const Circumstances& loader) {
  switch (bottleneck) {
    case Bottleneck::kNone: return "The loader keeps up: the trainer sets the pace.";
    case Bottleneck::kRead: return advise_on_reads(loader);
    case Bottleneck::kCpu: return advise_on_cpu(loader);
    case Bottleneck::kCpuContention:
      return concat(
          "The decoding threads get only ", percent(cpu_share(recent, loader)),
          " of the CPU time that they ask for. Other processes, the trainer's own threads "
          "or a CPU quota take the rest. Stop or limit those (OMP_NUM_THREADS), or raise "
          "the quota.");
    case Bottleneck::kPython: return advise_on_python(recent, loader);
    case Bottleneck::kTransfer:
      return concat("The copies to the GPU are too slow. ",
                    loader.sends_floats
                        ? "Move your own ops before Normalize, so that uint8 crosses "
                          "the bus. "
                        : "",
                    "Check the PCIe link, and that this process runs on the GPU's NUMA node.");
  }
  return {};
}

}  // namespace feedline
