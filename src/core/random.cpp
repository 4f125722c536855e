#include "feedline/random.h"

namespace feedline {

double Rng::uniform(double low, double high) {
  const double unit = static_cast<double>(bits() >> 11U) * 0x1p-53;
  return low + unit * (high - low);
}

std::int64_t Rng::integer(std::int64_t low, std::int64_t high) {
  // Scaling 64 bits instead of rejecting leaves a bias of count / 2^64, and takes exactly one draw.
  const auto first = static_cast<std::uint64_t>(low);
  const __uint128_t count = __uint128_t{static_cast<std::uint64_t>(high) - first} + 1;
  return static_cast<std::int64_t>(first + static_cast<std::uint64_t>((bits() * count) >> 64U));
}

}  // namespace feedline
