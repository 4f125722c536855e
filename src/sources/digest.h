#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>

#include "feedline/random.h"
#include "feedline/source.h"

namespace feedline {

/// Builds a fingerprint. Saved states depend on its exact values.
class Digest {
 public:
  Digest& add(std::uint64_t number) {
    value_ = derive_key(value_, number);
    return *this;
  }
  Digest& add(std::span<const std::byte> bytes);
  Digest& add(std::string_view text) { return add(std::as_bytes(std::span(text))); }
  Digest& add(const Source& source) { return add(source.size()).add(source.fingerprint()); }

  std::uint64_t value() const { return value_; }

 private:
  std::uint64_t value_ = 0;
};

}  // namespace feedline
