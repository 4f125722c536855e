#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "feedline/source.h"

namespace feedline {

struct ZipOptions {
  /// If any, one for each source, to put before the names of its fields.
  std::vector<std::string> prefixes = {};
};

/// Sources of one length, side by side: a sample has the fields of them all.
class Zip final : public NonBlockingSource {
 public:
  /// Throws ConfigError if two fields have one name.
  explicit Zip(const std::vector<AnySource>& sources, const ZipOptions& options = {});

  std::vector<AnySource> sources() const;

  std::int64_t size() const override;
  Schema schema() const override;
  ReadStatus try_read(std::int64_t index, Sample& sample,
                      const ReadContext& context) const override;
  SourceTraits traits() const override;
  void discard(std::int64_t index) const override;
  bool try_read_rows(std::span<const std::int64_t> indices, std::span<std::byte* const> columns,
                     const ReadContext& context) const override;
  /// All the names that the sources have for it.
  std::string name(std::int64_t index) const override;
  /// Both are those of the first source that has any.
  std::vector<std::string> classes() const override;
  std::vector<std::int64_t> labels() const override;
  std::uint64_t fingerprint() const override;

 private:
  struct Join;
  std::shared_ptr<const Join> join_;
};

}  // namespace feedline
