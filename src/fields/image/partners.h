// Runs the ops that combine a sample with others. Which keys its partners have follows from its
// own key alone, so a loader can read them ahead. Each is then opened in a workspace of its own.
#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "fields/image/decoding.h"
#include "scene/collage.h"

namespace feedline {

struct Partner {
  explicit Partner(const Schema& schema) : spare(schema) {}

  /// Calls `work`, and takes the blame if that throws.
  template <typename Work>
  // NOLINTNEXTLINE(misc-no-recursion): a partner may have partners.
  void answer_for(const Work& work) try {
    work();
  } catch (...) {
    has_failed = true;
    throw;
  }

  // The loader sets these. It may read into `spare`.
  std::uint64_t key = 0;
  Sample* sample = nullptr;
  DecodedImages decoded;
  Sample spare;

  bool has_failed = false;
  Workspace workspace;
  std::optional<RowContext> row;  ///< At the stage that combines it.
  std::optional<OpenedImage> image;
};

/// The partners of one row, and theirs. One thread reuses it for row after row.
class Partners {
 public:
  /// `schema` is the source's, and must outlive this.
  explicit Partners(const Schema& schema) : schema_(schema) {}

  /// `keys` are what Pipeline::partner_keys() gave.
  void begin(std::span<const std::uint64_t> keys, std::int64_t epoch);
  /// Closes the images, and gives back what huge ones took. culprit() stays as it is.
  void end();

  std::int64_t epoch() const { return epoch_; }
  std::size_t size() const { return count_; }
  Partner& operator[](std::size_t position) { return all_[position]; }
  /// Throws DataError if there is none, since an op has changed its mind.
  Partner& find(std::uint64_t key);
  /// The position of the one that made the row fail, if any did.
  std::optional<std::size_t> culprit() const;

  /// It stays in use until end().
  Collage& take_collage();

 private:
  const Schema& schema_;
  std::int64_t epoch_ = 0;
  std::deque<Partner> all_;
  std::size_t count_ = 0;
  std::deque<Collage> collages_;
  std::size_t collages_taken_ = 0;
};

/// Returns the first op that combines samples, or null.
const OpNode* find_combining(std::span<const OpNode> nodes);

/// Gives each of the stage's CombineOps its earlier ops. Throws ConfigError if the fields cannot be
/// combined.
void plan_combining(StageSpec& stage);

/// Appends the keys of the partners that `nodes` take under `key`, each before those of its own.
void list_partners(std::span<const OpNode> nodes, std::uint64_t key, std::int64_t epoch,
                   std::vector<std::uint64_t>& keys);

/// Opens a partner's image in its scene.
using PartnerOpener = std::function<void(Partner&)>;

/// As ImageOps::run_scene_ops(), on a row whose partners have their rows prepared.
void run_combining(std::span<const OpNode> nodes, RowContext& row, const PartnerOpener& open);

}  // namespace feedline
