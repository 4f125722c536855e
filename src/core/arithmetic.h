#pragma once

namespace feedline {

template <typename T>
constexpr T divide_up(T count, T parts) {
  return (count + parts - 1) / parts;
}

/// The least multiple of `step` that is at least `value`.
template <typename T>
constexpr T round_up(T value, T step) {
  return (value + step - 1) / step * step;
}

}  // namespace feedline
