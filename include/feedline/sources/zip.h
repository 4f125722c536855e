#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "feedline/source.h"

namespace feedline {

/// Sources of one length, side by side: a sample has the fields of them all.
class Zip final : public Source {
 public:
  /// Names must not clash. `prefixes`, if any, has one for each source, to put before its names.
  explicit Zip(const std::vector<AnySource>& sources,
               const std::vector<std::string>& prefixes = {});

  std::int64_t size() const override;
  Schema schema() const override;
  void read(std::int64_t index, Sample& sample) const override;
  bool read_rows(std::span<const std::int64_t> indices,
                 std::span<std::byte* const> columns) const override;
  /// All the names that the sources have for it.
  std::string name(std::int64_t index) const override;
  /// Those of the first source that has any.
  std::vector<std::string> classes() const override;
  std::uint64_t fingerprint() const override;

 private:
  struct Join;
  std::shared_ptr<const Join> join_;
};

}  // namespace feedline
