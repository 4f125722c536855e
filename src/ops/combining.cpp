#include "feedline/ops/combining.h"

#include <algorithm>
#include <cmath>
#include <vector>

#include "ops/arguments.h"
#include "ops/moves.h"

namespace feedline {
namespace {

template <typename Options>
void check_schedule(std::string_view op, const Options& options) {
  check_probability(op, options.p);
  check_within(op, "until_epoch", static_cast<double>(options.until_epoch.value_or(0)),
               {0, kUnbounded});
}

template <typename Options>
bool is_drawn(const Options& options, std::int64_t epoch, Rng& rng) {
  return rng.chance(options.p) && (!options.until_epoch || epoch < *options.until_epoch);
}

std::string describe_end(std::optional<std::int64_t> until_epoch) {
  return until_epoch ? concat(", until_epoch=", *until_epoch) : "";
}

bool has_kind(const Schema& schema, Kind kind) {
  return std::ranges::count(schema, kind, &Field::kind) > 0;
}

bool has_masks(const Schema& schema, bool per_box) {
  return std::ranges::any_of(schema, [&](const Field& field) {
    return field.kind == Kind::kMask && field.per_box == per_box;
  });
}

/// The largest size of the same shape as `image` that fits into `frame`.
Size fitted(Size image, Size frame) {
  const double scale = std::min(static_cast<double>(frame.height) / image.height,
                                static_cast<double>(frame.width) / image.width);
  return whole_size("an op", std::round(image.height * scale), std::round(image.width * scale));
}

Rect centred(Size inner, Size outer) {
  return {(outer.height - inner.height) / 2, (outer.width - inner.width) / 2, inner.height,
          inner.width};
}

/// Gives a partner the sample's size, without distorting it.
void letterbox(Scene& partner, Size size) {
  partner.apply(resized_view(partner.size(), fitted(partner.size(), size), {}));
  partner.apply(padded_view(centred(size, partner.size()), {114, 114, 114}));
}

float area_between(const Box& a, const Box& b) {
  return std::max(0.0F, std::min(a.right, b.right) - std::max(a.left, b.left)) *
         std::max(0.0F, std::min(a.bottom, b.bottom) - std::max(a.top, b.top));
}

}  // namespace

Mosaic::Mosaic(Size size, const MosaicOptions& options) : size_(size), options_(options) {
  check_size("Mosaic", size);
  check_schedule("Mosaic", options);
  check_fill("Mosaic", options.fill);
}

int Mosaic::partners(std::int64_t epoch, Rng& rng) const {
  return is_drawn(options_, epoch, rng) ? 3 : 0;
}

void Mosaic::combine(Group& group, Rng& rng) const {
  const Size whole = {2 * size_.height, 2 * size_.width};
  const auto y = static_cast<int>(size_.height * rng.uniform(0.5, 1.5));
  const auto x = static_cast<int>(size_.width * rng.uniform(0.5, 1.5));
  std::vector<Rect> places;
  for (std::size_t corner = 0; corner < group.size(); ++corner) {
    const Size tile = fitted(group[corner].size(), size_);
    const Rect around = {corner < 2 ? y - tile.height : y, corner % 2 == 0 ? x - tile.width : x,
                         tile.height, tile.width};
    places.push_back(group.size() == 1 ? centred(tile, whole) : around);
  }
  group.tile(whole, places, options_.fill);
}

void Mosaic::check(const Schema& schema) const {
  if (!has_kind(schema, Kind::kLabel) || has_kind(schema, Kind::kBoxes) ||
      has_kind(schema, Kind::kMask)) {
    return;
  }
  throw ConfigError(
      "Mosaic needs boxes or masks, since a label would stand for only one of its four images. For "
      "classification, use CutMix.");
}

std::optional<Size> Mosaic::output_size(std::optional<Size> /*input*/) const {
  return Size(2 * size_.height, 2 * size_.width);
}

std::string Mosaic::describe() const {
  return concat("Mosaic(", to_text(size_), ", p=", options_.p, describe_end(options_.until_epoch),
                ", ", describe_fill(options_.fill), ")");
}

DetectionMixUp::DetectionMixUp(const DetectionMixUpOptions& options) : options_(options) {
  check_schedule("DetectionMixUp", options);
  check_within("DetectionMixUp", "alpha", options.alpha, {1 / kLargestScale, kLargestScale});
}

int DetectionMixUp::partners(std::int64_t epoch, Rng& rng) const {
  return is_drawn(options_, epoch, rng) ? 1 : 0;
}

void DetectionMixUp::combine(Group& group, Rng& rng) const {
  if (group.size() == 1) return;
  letterbox(group[1], group[0].size());
  const auto share =
      static_cast<std::uint16_t>(std::lround(256 * rng.beta(options_.alpha, options_.alpha)));
  const Pixels own = group[0].pixels();
  std::transform(
      own.data, own.data + own.bytes(), group[1].pixels().data, own.data,
      [share](std::uint8_t first, std::uint8_t second) {
        return static_cast<std::uint16_t>(first * share + second * (256 - share) + 128) >> 8U;
      });
  group.merge(1);
}

void DetectionMixUp::check(const Schema& schema) const {
  if (!has_kind(schema, Kind::kBoxes)) {
    throw ConfigError("DetectionMixUp needs boxes. For classification, use MixUp.");
  }
  if (has_masks(schema, false)) {
    throw ConfigError(
        "DetectionMixUp blends two images, and a mask of classes has room for one class at each "
        "pixel. Use instance masks, or Mosaic.");
  }
}

std::string DetectionMixUp::describe() const {
  return concat("DetectionMixUp(p=", options_.p, ", alpha=", options_.alpha,
                describe_end(options_.until_epoch), ")");
}

CopyPaste::CopyPaste(const CopyPasteOptions& options) : options_(options) {
  check_schedule("CopyPaste", options);
  check_within("CopyPaste", "share", options.share, {0, 1});
  check_within("CopyPaste", "max_overlap", options.max_overlap, {0, 1});
}

int CopyPaste::partners(std::int64_t epoch, Rng& rng) const {
  return is_drawn(options_, epoch, rng) ? 1 : 0;
}

void CopyPaste::combine(Group& group, Rng& rng) const {
  if (group.size() == 1) return;
  letterbox(group[1], group[0].size());
  std::vector<std::uint8_t> taken;
  for (const Box& box : group[1].boxes()) {
    const auto hides = [&](const Box& own) {
      return area_between(box, own) > options_.max_overlap * area_between(own, own);
    };
    taken.push_back(rng.chance(options_.share) && area_between(box, box) > 0 &&
                    std::ranges::none_of(group[0].boxes(), hides));
  }
  group[1].keep_boxes(taken);
  if (!group[1].boxes().empty()) group.paste(1);
}

void CopyPaste::check(const Schema& schema) const {
  if (has_masks(schema, true)) return;
  throw ConfigError(
      R"(CopyPaste cuts objects out by their masks. Give the source masks="instance".)");
}

std::string CopyPaste::describe() const {
  return concat("CopyPaste(p=", options_.p, ", share=", options_.share,
                ", max_overlap=", options_.max_overlap, describe_end(options_.until_epoch), ")");
}

}  // namespace feedline
