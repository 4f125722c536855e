#pragma once

#include <array>
#include <vector>

namespace feedline {

/// The tables for Fourier transforms of `size` real numbers. fft-inl.h does the work.
struct FftPlan {
  explicit FftPlan(int real_size);

  /// An even count of real numbers is transformed as half as many complex ones.
  bool is_packed() const { return size % 2 == 0; }
  int complex_size() const { return is_packed() ? size / 2 : size; }

  int size;
  std::vector<int> radices;                 ///< Their product is complex_size().
  std::vector<std::array<float, 2>> roots;  ///< The k-th is exp(-2 pi i k / size).
};

}  // namespace feedline
