#include "kernels/fft.h"

#include <cmath>
#include <numbers>

namespace feedline {

FftPlan::FftPlan(int real_size) : size(real_size) {
  int rest = complex_size();
  for (; rest % 4 == 0; rest /= 4) radices.push_back(4);
  for (int radix = 2; rest > 1; ++radix) {
    for (; rest % radix == 0; rest /= radix) radices.push_back(radix);
  }
  for (int k = 0; k < size; ++k) {
    const double angle = -2 * std::numbers::pi * k / size;
    roots.push_back({static_cast<float>(std::cos(angle)), static_cast<float>(std::sin(angle))});
  }
}

}  // namespace feedline
