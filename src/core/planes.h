#pragma once

#include <cstddef>

namespace feedline {

/// Kernels work in whole vectors, so they may read, and write scratch lines, this many elements
/// past a line's end.
inline constexpr std::size_t kLineSlack = 64;

/// One row of an image, with a line for each channel.
template <typename T>
struct Planes {
  T* data;
  std::ptrdiff_t stride;
  int channels;

  T* operator[](int channel) const { return data + channel * stride; }
  operator Planes<const T>() const { return {data, stride, channels}; }
};

}  // namespace feedline
