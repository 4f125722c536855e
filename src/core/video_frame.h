#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>

#include "feedline/view.h"

namespace feedline {

/// A decoded picture, in planes. Copies share the memory.
struct VideoFrame {
  enum class Model : std::uint8_t { kYuv, kGray, kRgb };

  std::int64_t tag = 0;  ///< That of its packet.
  bool is_intra = false;

  Size size;
  Model model = Model::kYuv;
  std::array<const std::byte*, 3> planes = {};
  std::array<std::ptrdiff_t, 3> strides = {};
  int depth = 8;  ///< A deeper sample takes the low bits of two bytes.
  /// The second and third planes are smaller by these powers of two.
  int shift_x = 0;
  int shift_y = 0;
  bool is_full_range = false;
  /// The shares of red and blue in luma.
  double red_share = 0;
  double blue_share = 0;

  std::shared_ptr<const void> owner;
};

}  // namespace feedline
