#include "feedline/random.h"

#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <cmath>
#include <numbers>

#include "core/text.h"
#include "feedline/detail/framework.h"
#include "feedline/error.h"

namespace feedline {
namespace {

std::atomic<std::uint64_t (*)()> seed_source = nullptr;
std::atomic<pid_t> seed_source_process = 0;

}  // namespace

std::uint64_t detail::draw_seed() {
  const auto source = seed_source.load();
  if (source != nullptr && seed_source_process == getpid()) return source();
  std::uint64_t seed = 0;
  if (getentropy(&seed, sizeof(seed)) == 0) return seed;
  throw ConfigError("the system gives no random seed (" + system_message(errno) + "). Pass seed=.");
}

void detail::set_seed_source(std::uint64_t (*source)()) {
  seed_source_process = getpid();
  seed_source = source;
}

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

double Rng::normal() {
  const double radius = std::sqrt(-2 * std::log(1 - uniform()));
  return radius * std::cos(uniform(0, 2 * std::numbers::pi));
}

double Rng::beta(double alpha, double beta) {
  const double first = log_of_gamma(alpha);
  return 1 / (1 + std::exp(log_of_gamma(beta) - first));
}

/// Marsaglia and Tsang's method, for one shape higher and then stepped down, so that it suits any.
/// The logarithm is kept because a small shape's draw would underflow.
double Rng::log_of_gamma(double shape) {
  const double mode = shape + 2.0 / 3;
  while (true) {
    const double x = normal();
    const double root = 1 + x / std::sqrt(9 * mode);
    const double cube = root * root * root;
    if (cube > 0 && std::log(1 - uniform()) < x * x / 2 + mode * (1 - cube + std::log(cube))) {
      return std::log(mode * cube) + std::log(1 - uniform()) / shape;
    }
  }
}

}  // namespace feedline
