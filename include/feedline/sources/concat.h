#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "feedline/source.h"

namespace feedline {

/// The samples of several sources, one source after another. They must have the same fields, in
/// any order, though images, masks and boxes may differ in size. Those that name their classes must
/// name the same ones.
class Concat final : public NonBlockingSource {
 public:
  explicit Concat(const std::vector<AnySource>& sources);

  std::vector<AnySource> sources() const;

  std::int64_t size() const override;
  Schema schema() const override;
  ReadStatus try_read(std::int64_t index, Sample& sample,
                      const ReadContext& context) const override;
  SourceTraits traits() const override;
  void discard(std::int64_t index) const override;
  bool try_read_rows(std::span<const std::int64_t> indices, std::span<std::byte* const> columns,
                     const ReadContext& context) const override;
  std::string name(std::int64_t index) const override;
  std::vector<std::string> classes() const override;
  /// None unless all the sources have them.
  std::vector<std::int64_t> labels() const override;
  std::uint64_t fingerprint() const override;

 private:
  struct Chain;
  std::shared_ptr<const Chain> chain_;
};

}  // namespace feedline
