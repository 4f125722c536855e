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
  claimed_fills_ = 0;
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
  if (keeps_axes(warp.to_input)) return zoom(warp, fill);
  const int width = size().width;
  spare_.resize(static_cast<std::size_t>(warp.size.height) * warp.size.width);
  warp_positions(size(), warp, spare_);
  for (int& place : spare_) {
    place = place < 0 ? fill : source_of(rows_[place / width], columns_[place % width]);
  }
  warped_.swap(spare_);
  reset_axes(warp.size);
}

/// Each axis is located by itself, on a line through the image.
void MaskMap::zoom(const Warp& warp, int fill) {
  const Matrix& map = warp.to_input;
  const auto move = [&](std::vector<int>& axis, const Warp& line, Size input) {
    spare_.resize(static_cast<std::size_t>(line.size.height) * line.size.width);
    warp_positions(input, line, spare_);
    for (int& place : spare_) place = place < 0 ? fill : axis[place];
    axis.swap(spare_);
  };
  const double middle = map[8] / 2;
  move(rows_, {{0, 0, middle, 0, map[4], map[5], 0, 0, map[8]}, {warp.size.height, 1}},
       {size().height, 1});
  move(columns_, {{map[0], 0, map[2], 0, 0, middle, 0, 0, map[8]}, {1, warp.size.width}},
       {1, size().width});
}

void MaskMap::hide(std::span<const std::uint8_t> flags, bool flag) {
  const int fill = add_fill(0);
  spare_.clear();
  for (const int row : rows_) {
    for (const int column : columns_) {
      spare_.push_back((flags[spare_.size()] != 0) == flag ? fill : source_of(row, column));
    }
  }
  warped_.swap(spare_);
  reset_axes(size());
}

template <typename From, typename To>
void MaskMap::write_as(const From* from, To* to, Uncovered uncovered) const {
  const auto write_slowly = [&](int row, std::size_t begin, std::size_t end) {
    for (std::size_t x = begin; x < end; ++x) {
      const int source = source_of(row, columns_[x]);
      if (source >= 0) {
        to[x] = narrowed<To>(from[source]);
      } else if (uncovered != Uncovered::kLeft || -1 - source < claimed_fills_) {
        to[x] = uncovered == Uncovered::kZero ? To{} : narrowed<To>(fills_[-1 - source]);
      }
    }
  };
  // Without a warp, the columns that show the mask usually lie together.
  const auto is_fill = [](int column) { return column < 0; };
  const auto first = std::ranges::find_if_not(columns_, is_fill);
  const auto last = std::find_if(first, columns_.end(), is_fill);
  const bool is_plain = warped_.empty() && std::all_of(last, columns_.end(), is_fill);
  const std::size_t width = columns_.size();
  const int* columns = columns_.data();
  for (std::size_t line = 0; line < rows_.size(); ++line, to += width) {
    const int row = rows_[line];
    if (line > 0 && row == rows_[line - 1] && uncovered != Uncovered::kLeft) {
      std::memcpy(to, to - width, width * sizeof(To));
    } else if (is_plain && row >= 0) {
      const std::size_t begin = first - columns_.begin();
      const std::size_t end = last - columns_.begin();
      if (uncovered == Uncovered::kZero) {
        std::fill(to, to + begin, To{});
        std::fill(to + end, to + width, To{});
      } else {
        write_slowly(row, 0, begin);
        write_slowly(row, end, width);
      }
      const From* input = from + static_cast<std::size_t>(row) * base_width_;
      To* const output = to;  // A store through `to` might change `to`, for all the compiler knows.
      for (std::size_t x = begin; x < end; ++x) output[x] = narrowed<To>(input[columns[x]]);
    } else {
      write_slowly(row, 0, width);
    }
  }
}

void MaskMap::write(const Value& masks, std::int64_t number, std::byte* to, DType to_type,
                    Uncovered uncovered) const {
  visit_integer_type(masks.dtype(), [&]<typename From>(From /*zero*/) {
    const From* from = reinterpret_cast<const From*>(masks.bytes().data()) +
                       number * masks.shape().end()[-2] * masks.shape().back();
    visit_integer_type(to_type, [&]<typename To>(To /*zero*/) {
      write_as(from, reinterpret_cast<To*>(to), uncovered);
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
