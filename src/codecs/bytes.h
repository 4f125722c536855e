#pragma once

#include <cstdint>
#include <span>

namespace feedline {

using Bytes = std::span<const std::uint8_t>;

}  // namespace feedline
