#pragma once

namespace feedline {

template <typename T>
constexpr T divide_up(T count, T parts) {
  return (count + parts - 1) / parts;
}

}  // namespace feedline
