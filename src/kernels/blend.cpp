#include "kernels/blend.h"

#include "core/edits.h"
#include "kernels/simd.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/blend.cpp"
#include <hwy/foreach_target.h>

#include <hwy/cache_control.h>

#include "kernels/narrow-inl.h"

HWY_BEFORE_NAMESPACE();
namespace feedline::HWY_NAMESPACE {

template <typename T>
void blend_as(std::byte* own_bytes, const std::byte* partner_bytes,
              [[maybe_unused]] const std::byte* upcoming, std::size_t bytes, float own_share) {
  T* own = reinterpret_cast<T*>(own_bytes);
  const T* partner = reinterpret_cast<const T*>(partner_bytes);
  const std::size_t count = bytes / sizeof(T);
  std::size_t x = 0;
#if HWY_TARGET != HWY_SCALAR
  constexpr std::size_t kLanes = hn::MaxLanes(DF());
  for (; x + kLanes <= count; x += kLanes) {
    hwy::Prefetch(upcoming + x * sizeof(T));
    store_narrowed(hn::Add(hn::Mul(load_widened(partner + x), hn::Set(DF(), 1 - own_share)),
                           hn::Mul(load_widened(own + x), hn::Set(DF(), own_share))),
                   own + x);
  }
#endif
  for (; x < count; ++x) own[x] = blend(own[x], partner[x], own_share);
}

void blend_any(std::byte* own, const std::byte* partner, const std::byte* upcoming,
               std::size_t bytes, DType dtype, float own_share) {
  visit_float_type(dtype, [&](auto zero) {
    blend_as<decltype(zero)>(own, partner, upcoming, bytes, own_share);
  });
}

}  // namespace feedline::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace feedline {

HWY_EXPORT(blend_any);

void blend_values(std::byte* own, const std::byte* partner, const std::byte* upcoming,
                  std::size_t bytes, DType dtype, float own_share) {
  HWY_DYNAMIC_DISPATCH(blend_any)(own, partner, upcoming, bytes, dtype, own_share);
}

}  // namespace feedline
#endif
