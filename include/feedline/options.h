#pragma once

#include <concepts>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "feedline/byte_size.h"
#include "feedline/choice.h"
#include "feedline/device.h"
#include "feedline/tensor.h"

namespace feedline {

class Sampler;

/// `true` or "global" for a new permutation each epoch; `false` or "none" for the source's order;
/// "blocks" for runs of neighbouring samples, shuffled and mixed, which suit storage that seeks
/// slowly. It is a type of its own because a bool would take any string as true.
class Shuffle {
 public:
  enum class Mode : std::uint8_t { kNone, kGlobal, kBlocks };

  template <std::same_as<bool> Bool>
  constexpr Shuffle(Bool on) : mode_(on ? Mode::kGlobal : Mode::kNone) {}
  Shuffle(const char* name) : mode_(name) {}
  Shuffle(const std::string& name) : mode_(name) {}
  Shuffle(std::nullptr_t) = delete;  // Or `.shuffle = 0` would be a null string.

  Choice<Mode> mode() const { return mode_; }

 private:
  Choice<Mode> mode_;
};
Spelling spelling(Shuffle::Mode);

/// What to do when the samples left in an epoch cannot fill every rank's batch.
enum class LastBatch : std::uint8_t {
  kShort,  ///< Deal them out. Only a rank that would get no row gets an invalid one.
  kDrop,
  kPad,  ///< Fill the batches with invalid rows.
};
Spelling spelling(LastBatch);

/// What to do about a sample that cannot be read or processed.
enum class OnError : std::uint8_t {
  kRaise,    ///< A DataError takes the place of its batch.
  kReplace,  ///< A good sample takes its row, which is marked invalid.
};
Spelling spelling(OnError);

/// Written with designated initialisers, in this order, which is also Python's.
struct LoaderOptions {
  std::int64_t batch_size = 0;  ///< Rows per batch on this rank. Required.
  Shuffle shuffle = false;
  /// Keys the order and every augmentation. If it is unset one is drawn, and a restored state
  /// brings its own. Ranks that shuffle must all be given the same.
  std::optional<std::uint64_t> seed = {};
  /// If not empty, one for each sample. An epoch is then as many draws with replacement, in
  /// proportion to them, whatever `shuffle` says.
  std::vector<double> weights = {};
  Choice<LastBatch> last_batch = LastBatch::kShort;

  /// This process's share. Under a launcher that started several ranks, one of these three must
  /// be set, or every rank would get the same rows.
  std::optional<int> rank = {};
  std::optional<int> world_size = {};
  /// Take both from the variables of torchrun, srun or mpirun.
  std::optional<bool> distributed = {};

  DeviceChoice device = "cpu";
  Choice<Layout> layout = Layout::kNCHW;

  /// By default as few as keep up, within this rank's share of the cores that the affinity mask and
  /// the cgroup allow.
  std::optional<int> threads = {};
  /// Batches made ready ahead of the consumer. By default a few, and more if they come unevenly.
  std::optional<int> prefetch = {};

  Choice<OnError> on_error = OnError::kRaise;
  /// With more replacements than this in an epoch, their batches become DataErrors after all. By
  /// default 1% of this rank's epoch, and at least 10.
  std::optional<std::int64_t> max_errors = {};

  /// RAM for keeping samples: decoded if the whole set fits so, else as they are read. It never
  /// changes a batch.
  ByteSize cache = 0;
  /// For slow storage: the most reads at once, and the most bytes read ahead of the decoders. The
  /// loader uses what the latency calls for. With no reads in flight, decoding threads do them all.
  std::optional<int> reads_in_flight = {};
  ByteSize read_ahead = "512MB";

  /// Remember where each JPEG's rows and columns start, and from then on decode only the crop.
  /// It never changes a batch.
  bool seek_index = true;
  /// Where that index is kept: see cache.h.
  std::filesystem::path cache_dir = {};

  /// Decides what each batch holds, in place of `shuffle` and `weights`: see sampler.h.
  std::shared_ptr<const Sampler> sampler = {};
};

}  // namespace feedline
