#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "feedline/source.h"

namespace feedline {

struct MixtureOptions {
  /// Each source's share of the rows, on any scale. By default they are the sources' sizes.
  std::vector<double> weights = {};
  /// The rows in an epoch, on all ranks together. By default, as many as the sources of positive
  /// weight have samples.
  std::optional<std::int64_t> length = {};
  /// If false, each pass is in its source's own order, unless the loader is told to shuffle.
  bool shuffle = true;
};

/// Interleaves several sources, so that each has its share, to within two samples, of the rows up
/// to any point of a run. Each goes through pass after pass of its own, whatever the epoch.
///
/// Its samples, indices and rules are those of a Concat, with one more field, `source`, which holds
/// the number of each sample's source. It decides a loader's order, so it must be the outermost
/// source.
class Mixture final : public NonBlockingSource {
 public:
  explicit Mixture(const std::vector<AnySource>& sources, const MixtureOptions& options = {});

  std::vector<AnySource> sources() const;
  /// The options of these names, with their defaults filled in.
  const std::vector<double>& weights() const;
  std::int64_t length() const;

  /// All the sources' samples, whatever length() is.
  std::int64_t size() const override;
  Schema schema() const override;
  ReadStatus try_read(std::int64_t index, Sample& sample,
                      const ReadContext& context) const override;
  SourceTraits traits() const override;
  bool try_read_rows(std::span<const std::int64_t> indices, std::span<std::byte* const> columns,
                     const ReadContext& context) const override;
  void discard(std::int64_t index) const override;
  std::string name(std::int64_t index) const override;
  std::vector<std::string> classes() const override;
  std::vector<std::int64_t> labels() const override;
  std::uint64_t fingerprint() const override;
  std::shared_ptr<const IndexSampler> sampler(bool shuffle) const override;

 private:
  struct Parts;
  std::shared_ptr<const Parts> parts_;
};

}  // namespace feedline
