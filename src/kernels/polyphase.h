// Changes a sound's rate with a Kaiser-windowed sinc. It is flat up to 90% of the lower rate's
// highest frequency, and damps all above that frequency by 96 dB.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace feedline {

/// Gives `up` samples for every `down`. Each result depends only on the inputs around it, and its
/// terms are added in one order on every instruction set.
class PolyphaseFilter {
 public:
  /// The two have no common factor.
  PolyphaseFilter(std::int64_t up, std::int64_t down);

  /// Result n is made of taps() inputs, from this one on. It may be negative.
  std::int64_t first_input(std::int64_t n) const { return scaled(n, down_, up_) - reach_ + 1; }
  std::int64_t taps() const { return 2 * reach_; }

  /// Gives the results from `first` on. `inputs` points to first_input(first).
  void run(const float* inputs, std::int64_t first, std::span<float> results) const;

  /// n * times / over, rounded down, without overflow on the way.
  static std::int64_t scaled(std::int64_t n, std::int64_t times, std::int64_t over) {
    return n / over * times + n % over * times / over;
  }

 private:
  std::int64_t up_;
  std::int64_t down_;
  std::int64_t reach_;
  /// Row p of the table is for a result that lies p / phases_ after an input. If that is not
  /// `up_`, the table would be too large, and neighbouring rows are blended.
  std::int64_t phases_;
  std::vector<float> table_;
};

}  // namespace feedline
