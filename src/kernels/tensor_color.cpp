// Each operation on floats stands for one of PyTorch's on a whole tensor. Where PyTorch fuses a
// multiply-add, as its AVX2 and NEON code does, so does this.
#include "kernels/tensor_color.h"

#include <cstring>

#include "kernels/planar_runs.h"

#define FEEDLINE_AVX512
#include "kernels/simd.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/tensor_color.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace feedline::HWY_NAMESPACE {
namespace tensor_color {

namespace hn = hwy::HWY_NAMESPACE;

using Floats = hn::CappedTag<float, 16>;
using Ints = hn::Rebind<std::int32_t, Floats>;
using Bytes = hn::Rebind<std::uint8_t, Floats>;
using Vector = hn::Vec<Floats>;

HWY_INLINE Vector all(double number) {
  return hn::Set(Floats(), static_cast<float>(number));
}

/// `change` takes three channels' levels. What it leaves in them is cut to the range and truncated.
template <typename Change>
HWY_INLINE void change_levels(Planes<std::uint8_t> rgb, std::size_t count, Change change) {
  for (std::size_t x = 0; x < count; x += hn::MaxLanes(Floats())) {
    const auto load = [&](int channel) HWY_ATTR {
      return hn::ConvertTo(Floats(), hn::PromoteTo(Ints(), hn::LoadU(Bytes(), rgb[channel] + x)));
    };
    const auto store = [&](Vector levels, int channel) HWY_ATTR {
      hn::StoreU(hn::DemoteTo(Bytes(), hn::ConvertTo(Ints(), levels)), Bytes(), rgb[channel] + x);
    };
    Vector red = load(0);
    Vector green = load(1);
    Vector blue = load(2);
    change(red, green, blue);
    store(red, 0);
    store(green, 1);
    store(blue, 2);
  }
}

HWY_INLINE Vector gray(Vector red, Vector green, Vector blue) {
  return hn::Floor(hn::MulAdd(blue, all(0.114), hn::MulAdd(green, all(0.587), red * all(0.2989))));
}

HWY_INLINE Vector fraction(Vector number) {
  return number - hn::Floor(number);
}

/// Takes and gives channels from 0 to 1.
HWY_INLINE void turn(Vector& red, Vector& green, Vector& blue, Vector turns) {
  const Vector one = all(1);
  const Vector value = hn::Max(hn::Max(red, green), blue);
  const Vector range = value - hn::Min(hn::Min(red, green), blue);
  const auto is_gray = range == all(0);
  const Vector saturation = range / hn::IfThenElse(is_gray, one, value);
  const auto pick = [&](Vector if_red, Vector if_green, Vector if_blue) HWY_ATTR {
    return hn::IfThenElse(value == red, if_red, hn::IfThenElse(value == green, if_green, if_blue));
  };
  const Vector divisor = hn::IfThenElse(is_gray, one, range);
  const Vector ahead = (value - pick(blue, red, green)) / divisor;
  const Vector behind = (value - pick(green, blue, red)) / divisor;
  const Vector sixths = ahead + pick(all(0), all(2), all(4)) - behind;
  const Vector hue = fraction(fraction(sixths * all(1.0 / 6) + one) + turns) * all(6);

  const Vector sector = hn::Floor(hue);  // 6, which rounding can give, counts as 0.
  const Vector part = saturation * (hue - sector);
  const Vector least = (one - saturation) * value;
  const Vector falling = (one - part) * value;
  const Vector rising = hn::Min((part + (one - saturation)) * value, one);
  const auto channel = [&](double first_least) HWY_ATTR {
    Vector place = sector - all(first_least);
    place = hn::IfThenElse(place < all(0), place + all(6), place);
    const Vector high = hn::IfThenElse(place == all(5), falling, value);
    return hn::IfThenElse(place < all(2), least, hn::IfThenElse(place == all(2), rising, high));
  };
  red = channel(2);
  green = channel(4);
  blue = channel(6);
}

}  // namespace tensor_color

void tensor_gray(Planes<std::uint8_t> rgb, std::size_t count) {
  using namespace tensor_color;  // NOLINT(google-build-using-namespace)
  change_levels(rgb, count, [](Vector& red, Vector& green, Vector& blue) HWY_ATTR {
    red = gray(red, green, blue);
  });
}

void tensor_saturation(Planes<std::uint8_t> rgb, std::size_t count, double factor) {
  using namespace tensor_color;  // NOLINT(google-build-using-namespace)
  change_levels(rgb, count, [=](Vector& red, Vector& green, Vector& blue) HWY_ATTR {
    const Vector base = gray(red, green, blue);
    for (Vector* level : {&red, &green, &blue}) {
      *level = hn::MulAdd(base, all(1 - factor), *level * all(factor));
    }
  });
}

void tensor_hue(Planes<std::uint8_t> rgb, std::size_t count, double turns) {
  using namespace tensor_color;  // NOLINT(google-build-using-namespace)
  change_levels(rgb, count, [=](Vector& red, Vector& green, Vector& blue) HWY_ATTR {
    for (Vector* level : {&red, &green, &blue}) *level = *level * all(1.0 / 255);
    turn(red, green, blue, all(turns));
    for (Vector* level : {&red, &green, &blue}) *level = *level * all(255.999);
  });
}

}  // namespace feedline::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace feedline {

HWY_EXPORT(tensor_gray);
HWY_EXPORT(tensor_saturation);
HWY_EXPORT(tensor_hue);

void gray_as_torchvision(Pixels from, Pixels to) {
  read_runs(from, [&](Planes<std::uint8_t> planes, std::size_t first, std::size_t count) {
    HWY_DYNAMIC_DISPATCH(tensor_gray)(planes, count);
    std::memcpy(to.data + first, planes[0], count);
  });
}

void saturate_as_torchvision(Pixels pixels, double factor) {
  change_runs(pixels, [&](Planes<std::uint8_t> planes, std::size_t count) {
    HWY_DYNAMIC_DISPATCH(tensor_saturation)(planes, count, factor);
  });
}

void turn_hue_as_torchvision(Pixels pixels, double turns) {
  change_runs(pixels, [&](Planes<std::uint8_t> planes, std::size_t count) {
    HWY_DYNAMIC_DISPATCH(tensor_hue)(planes, count, turns);
  });
}

}  // namespace feedline
#endif
