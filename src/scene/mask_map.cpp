#include "scene/mask_map.h"

#include <cstring>
#include <numeric>
#include <utility>

#include "core/array_traits.h"
#include "core/scratch.h"
#include "core/text.h"
#include "feedline/error.h"
#include "kernels/warp.h"
#include "scene/coordinates.h"
#include "scene/geometry.h"

namespace feedline {
namespace {

[[noreturn]] void refuse_number(const std::string& number, DType dtype) {
  throw DataError(concat("its mask needs the number ", number, ", which ", Choice(dtype).name(),
                         " cannot hold. Give the masks a wider type"));
}

template <typename To, typename From>
To narrowed(From number) {
  if (!std::in_range<To>(number)) refuse_number(std::to_string(number), dtype_of<To>());
  return static_cast<To>(number);
}

}  // namespace

void MaskMap::open(Size size) {
  check_held_size(size);
  warped_.clear();
  fills_.clear();
  reset_axes(size);
}

void MaskMap::reset_axes(Size size) {
  rows_.resize(size.height);
  columns_.resize(size.width);
  std::iota(rows_.begin(), rows_.end(), 0);
  std::iota(columns_.begin(), columns_.end(), 0);
  base_width_ = size.width;
}

int MaskMap::add_fill(int number) {
  fills_.push_back(number);
  return -static_cast<int>(fills_.size());
}

void MaskMap::apply(const View& view) {
  const int fill = add_fill(view.mask_fill);
  const Rect& window = view.window;
  move_axis(rows_, window.top, window.height, view.size.height, view.flip_vertical,
            view.padding_mode, fill);
  move_axis(columns_, window.left, window.width, view.size.width, view.flip_horizontal,
            view.padding_mode, fill);
}

void MaskMap::move_axis(std::vector<int>& axis, int start, int length, int resized, bool flipped,
                        PaddingMode mode, int fill) {
  spare_.resize(resized);
  std::iota(spare_.begin(), spare_.end(), 0);
  nearest_.compute({length, resized, {Interpolation::kNearest}}, spare_);
  for (int output = 0; output < resized; ++output) {
    const int position = start + nearest_.begin() + nearest_.runs()[output].first;
    const int source = padded_source(position, static_cast<int>(axis.size()), mode);
    spare_[flipped ? resized - 1 - output : output] = source == kFill ? fill : axis[source];
  }
  axis.swap(spare_);
  if (resized > kLongSide) nearest_ = Taps();
}

void MaskMap::apply(const Warp& warp) {
  const int fill = add_fill(warp.mask_fill);
  const int width = size().width;
  spare_.resize(static_cast<std::size_t>(warp.size.height) * warp.size.width);
  warp_positions(size(), warp, spare_);
  for (int& place : spare_) {
    place = place < 0 ? fill : source_of(rows_[place / width], columns_[place % width]);
  }
  warped_.swap(spare_);
  reset_axes(warp.size);
}

template <typename From, typename To>
void MaskMap::write_as(const From* from, To* to, bool use_fills) const {
  const auto number_at = [&](int source) {
    if (source >= 0) return narrowed<To>(from[source]);
    return use_fills ? narrowed<To>(fills_[-1 - source]) : To{};
  };
  const std::size_t width = columns_.size();
  const bool is_plain = warped_.empty() &&
                        std::none_of(columns_.begin(), columns_.end(), [](int c) { return c < 0; });
  const int* columns = columns_.data();
  for (std::size_t line = 0; line < rows_.size(); ++line, to += width) {
    const int row = rows_[line];
    if (line > 0 && row == rows_[line - 1]) {
      std::memcpy(to, to - width, width * sizeof(To));
    } else if (is_plain && row >= 0) {
      const From* input = from + static_cast<std::size_t>(row) * base_width_;
      for (std::size_t x = 0; x < width; ++x) to[x] = narrowed<To>(input[columns[x]]);
    } else {
      for (std::size_t x = 0; x < width; ++x) to[x] = number_at(source_of(row, columns[x]));
    }
  }
}

void MaskMap::write(const std::byte* from, DType from_type, std::byte* to, DType to_type,
                    bool use_fills) const {
  visit_integer_type(from_type, [&]<typename From>(From /*zero*/) {
    visit_integer_type(to_type, [&]<typename To>(To /*zero*/) {
      write_as(reinterpret_cast<const From*>(from), reinterpret_cast<To*>(to), use_fills);
    });
  });
  if (to_type != DType::kBool) return;
  std::byte* end = to + rows_.size() * columns_.size();
  const std::byte largest = *std::max_element(to, end);
  if (largest > std::byte{1}) refuse_number(std::to_string(static_cast<int>(largest)), to_type);
}

void MaskMap::release_if_large() {
  for (std::vector<int>* items : {&rows_, &columns_, &warped_, &spare_}) {
    feedline::release_if_large(*items);
  }
}

}  // namespace feedline
