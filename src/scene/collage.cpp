#include "scene/collage.h"

#include <algorithm>
#include <cmath>
#include <utility>

namespace feedline {
namespace {

/// The first pixel whose centre lies at `edge` or after it.
int pixel_from(double edge) {
  return static_cast<int>(std::ceil(edge - 0.5));
}

std::size_t pixels_in(Rect area) {
  return static_cast<std::size_t>(area.height) * area.width;
}

Matrix shift_by(double x, double y) {
  return {1, 0, x, 0, 1, y, 0, 0, 1};
}

/// The part of the input that a warp's filter reads, but at least a pixel.
Rect area_read_by(const Warp& warp, Size input) {
  constexpr double kReach = 3;  // Of the widest filter, and a pixel for rounding.
  const Matrix& map = warp.to_input;
  Point least = {INFINITY, INFINITY};
  Point most = {-INFINITY, -INFINITY};
  for (const double y : {0, warp.size.height}) {
    for (const double x : {0, warp.size.width}) {
      if (map[6] * x + map[7] * y + map[8] <= 0) return View::whole(input).window;
      const Point from = map_point(map, {x, y});
      least = {std::min(least.x, from.x), std::min(least.y, from.y)};
      most = {std::max(most.x, from.x), std::max(most.y, from.y)};
    }
  }
  const auto within = [](double position, int low, int high) {
    return static_cast<int>(std::clamp<double>(position, low, high));
  };
  const int top = within(least.y - kReach, 0, input.height - 1);
  const int left = within(least.x - kReach, 0, input.width - 1);
  return {top, left, within(most.y + kReach, top + 1, input.height) - top,
          within(most.x + kReach, left + 1, input.width) - left};
}

}  // namespace

Collage::Area Collage::Area::of(Rect pixels) {
  const auto [top, left, height, width] = pixels;
  return {{1.0 * top, 1.0 * top + height}, {1.0 * left, 1.0 * left + width}};
}

Collage::Area Collage::Area::within(Size frame) const {
  const auto cut = [](Stretch stretch, double side) {
    return Stretch{std::clamp(stretch.begin, 0.0, side), std::clamp(stretch.end, 0.0, side)};
  };
  return {cut(rows, frame.height), cut(columns, frame.width)};
}

void Collage::open(Size size, Color fill, std::span<LazyImage* const> images,
                   std::span<const Rect> places) {
  size_ = size;
  channels_ = images.front()->channels();
  images.front()->hand_over(first_);
  const Area whole = Area::of(View::whole(size).window);
  tiles_ = {{nullptr, fill, whole, whole}};
  for (std::size_t at = 0; at < images.size(); ++at) {
    const Area place = Area::of(places[at]);
    tiles_.push_back({at == 0 ? &first_ : images[at], {}, place, place.within(size)});
  }
}

void Collage::warp(LazyImage& image, const Warp& warp) {
  if (image.shows(*this) && try_zoom(warp)) return image.open(*this);
  warped_.open(image, warp);
  image.open(warped_);
}

bool Collage::try_zoom(const Warp& warp) {
  const Matrix map = forward_map(warp);
  if (!keeps_axes(map) || map[8] != 1 || map[0] <= 0 || map[4] <= 0) return false;
  const auto moved = [&](Area area) {
    const Point first = map_point(map, {area.columns.begin, area.rows.begin});
    const Point last = map_point(map, {area.columns.end, area.rows.end});
    return Area{{first.y, last.y}, {first.x, last.x}};
  };
  const auto stays_near = [&](const Tile& tile) {
    const auto [rows, columns] = moved(tile.place);
    return std::max({-rows.begin, rows.end, -columns.begin, columns.end}) < kMaxSide;
  };
  if (!std::ranges::all_of(tiles_, stays_near)) return false;

  size_ = warp.size;
  for (Tile& tile : tiles_) {
    tile.place = moved(tile.place);
    tile.shown = moved(tile.shown).within(size_);
  }
  if (tiles_.front().color == warp.fill) tiles_.erase(tiles_.begin());
  const Area whole = Area::of(View::whole(size_).window);
  tiles_.insert(tiles_.begin(), {nullptr, warp.fill, whole, whole});
  return true;
}

void Collage::start(Rect region) {
  check_held_size(region.size());
  std::uint8_t* free = pieces_.take(pixels_in(region) * channels_);  // Tiles do not overlap.
  for (Tile& tile : tiles_) {
    const auto& [rows, columns] = tile.shown;
    const int top = std::max(region.top, pixel_from(rows.begin));
    const int left = std::max(region.left, pixel_from(columns.begin));
    const Rect part = {top, left, std::min(region.top + region.height, pixel_from(rows.end)) - top,
                       std::min(region.left + region.width, pixel_from(columns.end)) - left};
    tile.piece = {};
    if (part.height <= 0 || part.width <= 0) continue;
    tile.piece = {top - region.top, left - region.left, part.height, part.width};
    if (tile.image == nullptr) continue;
    render(tile, part, free);
    tile.pixels = std::exchange(free, free + pixels_in(part) * channels_);
  }
  row_ = 0;
}

/// The image is resized to the pixels of its place, with margins for the fractions at the edges.
void Collage::render(const Tile& tile, Rect part, std::uint8_t* to) {
  const auto margins = [](Stretch place, int samples) {
    const double step = samples / (place.end - place.begin);
    return Margins{(pixel_from(place.begin) - place.begin) * step,
                   (place.end - pixel_from(place.end)) * step};
  };
  const auto& [rows, columns] = tile.place;
  const int top = pixel_from(rows.begin);
  const int left = pixel_from(columns.begin);
  LazyImage& image = *tile.image;
  image.resize({pixel_from(rows.end) - top, pixel_from(columns.end) - left},
               margins(rows, image.size().height), margins(columns, image.size().width));
  image.apply(View::crop({part.top - top, part.left - left, part.height, part.width}));
  image.write(reinterpret_cast<std::byte*>(to), {.levels = {}, .layout = Layout::kNCHW}, true);
}

void Collage::read_row(Planes<std::uint8_t> row) {
  for (const Tile& tile : tiles_) {
    const Rect& piece = tile.piece;
    if (row_ < piece.top || row_ >= piece.top + piece.height) continue;
    for (int channel = 0; channel < channels_; ++channel) {
      std::uint8_t* to = row[channel] + piece.left;
      const std::size_t line = static_cast<std::size_t>(channel) * piece.height + row_ - piece.top;
      if (tile.image == nullptr) {
        std::fill_n(to, piece.width, tile.color[channel]);
      } else {
        std::copy_n(tile.pixels + line * piece.width, piece.width, to);
      }
    }
  }
  ++row_;
}

void Collage::release_if_large() {
  first_.release_if_large();
  warped_.input.release_if_large();
  pieces_.release_if_large();
}

void Collage::WarpedReader::open(LazyImage& image, const Warp& warp) {
  warp_ = warp;
  channels_ = image.channels();
  image.hand_over(input);
}

void Collage::WarpedReader::start_packed(Rect region) {
  Warp part = warp_;
  part.size = region.size();
  part.to_input = compose(shift_by(region.left, region.top), part.to_input);
  const Rect seen = area_read_by(part, input.size());
  part.to_input = compose(part.to_input, shift_by(-seen.left, -seen.top));
  input.apply(View::crop(seen));
  input.apply(part);
  rest_ = input.pixels();
}

const std::uint8_t* Collage::WarpedReader::next_packed_row() {
  return std::exchange(rest_.data, rest_.data + rest_.row_bytes());
}

}  // namespace feedline
