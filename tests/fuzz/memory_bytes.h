#pragma once

#include <string_view>

#include "fuzz/target.h"
#include "io/byte_source.h"

namespace feedline::test {

class MemoryBytes final : public ByteSource {
 public:
  explicit MemoryBytes(std::string_view bytes) : bytes_(bytes) {}

  std::int64_t size() const override { return std::ssize(bytes_); }

  bool try_read(std::int64_t offset, std::span<std::byte> into,
                const ReadContext& /*context*/) const override {
    require(offset >= 0 && std::ssize(into) <= size() - offset, "a parser reads within its input");
    bytes_.copy(reinterpret_cast<char*>(into.data()), into.size(), offset);
    return true;
  }

 private:
  std::string_view bytes_;
};

}  // namespace feedline::test
