#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "feedline/source.h"

namespace feedline {

/// The samples of `source` at `indices`, in that order. An index may recur.
class Subset final : public NonBlockingSource {
 public:
  Subset(AnySource source, std::vector<std::int64_t> indices);

  const AnySource& source() const { return source_; }
  const std::vector<std::int64_t>& indices() const { return *indices_; }

  std::int64_t size() const override { return std::ssize(*indices_); }
  Schema schema() const override { return source_->schema(); }
  ReadStatus try_read(std::int64_t index, Sample& sample,
                      const ReadContext& context) const override;
  SourceTraits traits() const override { return traits_; }
  void discard(std::int64_t index) const override { source_->discard(inner(index)); }
  bool try_read_rows(std::span<const std::int64_t> indices, std::span<std::byte* const> columns,
                     const ReadContext& context) const override;
  std::string name(std::int64_t index) const override { return source_->name(inner(index)); }
  std::vector<std::string> classes() const override { return source_->classes(); }
  std::vector<std::int64_t> labels() const override;
  std::uint64_t fingerprint() const override { return fingerprint_; }

 private:
  std::int64_t inner(std::int64_t index) const;

  AnySource source_;
  SourceTraits traits_;
  std::shared_ptr<const std::vector<std::int64_t>> indices_;
  std::uint64_t fingerprint_;
};

/// Deals the samples at random into parts that share none, such as {0.9, 0.1} for training and
/// validation. `fractions` add up to 1, or are counts that add up to the source's size. Each part
/// keeps the source's order. The parts depend on that size, `fractions` and `seed` alone.
std::vector<Subset> split(const AnySource& source, const std::vector<double>& fractions,
                          std::uint64_t seed = 0);

}  // namespace feedline
