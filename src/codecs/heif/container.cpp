// The `meta` box describes items by their numbers: `pitm` names the primary one, `iinf` gives each
// its type, `iloc` its bytes, `iref` its links to others, and `iprp` its properties. Those boxes,
// but for the last, begin with a version and flags, which choose the widths of their numbers.
#include "codecs/heif/container.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <utility>
#include <vector>

#include "codecs/boxes.h"
#include "codecs/format.h"
#include "core/sample_limits.h"

namespace feedline::heif {
namespace {

using ItemId = std::uint32_t;

/// A box's numbers, one after another.
class BoxFields {
 public:
  BoxFields(ImageFormat format, const IsoBox& box) : format_(format), rest_(box.content) {}

  std::uint64_t take(std::size_t width) {
    if (width > rest_.size()) refuse_damaged(format_, "one of its boxes is too short");
    return ByteReader{std::exchange(rest_, rest_.subspan(width)), std::endian::big}.number(0,
                                                                                           width);
  }

  /// Passes over the flags.
  std::uint64_t take_version() { return take(4) >> 24U; }

  double take_fraction() {
    const auto numerator = static_cast<std::int32_t>(take(4));
    const std::uint64_t denominator = take(4);
    if (denominator == 0) refuse_damaged(format_, "its crop has a fraction over zero");
    return numerator / static_cast<double>(denominator);
  }

  Bytes rest() const { return rest_; }

 private:
  ImageFormat format_;
  Bytes rest_;
};

class Items {
 public:
  Items(ImageFormat format, Bytes boxes) : format_(format), boxes_(boxes) {
    const Bytes properties = box("iprp").content;
    for (Bytes rest = box_in(properties, "ipco").content; const auto each = take_box(rest);) {
      if (properties_.size() < kMostProperties) properties_.push_back(*each);
    }
    for (Bytes rest = properties; const auto each = take_box(rest);) {
      if (each->type == "ipma") read_associations(*each);
    }
  }

  ItemId primary() const {
    BoxFields fields(format_, box("pitm"));
    return fields.take(fields.take_version() == 0 ? 2 : 4);
  }

  std::string_view type_of(ItemId item) const {
    BoxFields list(format_, box("iinf"));
    list.take(list.take_version() == 0 ? 2 : 4);
    for (Bytes rest = list.rest(); const auto entry = take_box(rest);) {
      BoxFields fields(format_, *entry);
      if (fields.take(fields.take_version() < 3 ? 2 : 4) == item) {
        return as_text(slice(fields.rest(), 2, 4));
      }
    }
    refuse_damaged(format_, "its image is not among its items");
  }

  /// In the order in which they apply.
  std::vector<IsoBox> properties_of(ItemId item) const {
    std::vector<IsoBox> found;
    const auto numbers = associations_.find(item);
    if (numbers == associations_.end()) return found;
    for (const std::uint16_t number : numbers->second) found.push_back(properties_[number - 1]);
    return found;
  }

  /// Calls `visit(from, to)` for each link of a type.
  template <typename Visit>
  void visit_links(std::string_view type, Visit visit) const {
    const std::optional<IsoBox> links = find_box(boxes_, "iref");
    if (!links) return;
    BoxFields list(format_, *links);
    const std::size_t width = list.take_version() == 0 ? 2 : 4;
    for (Bytes rest = list.rest(); const auto link = take_box(rest);) {
      if (link->type != type) continue;
      BoxFields fields(format_, *link);
      const ItemId from = fields.take(width);
      for (auto left = fields.take(2); left > 0; --left) visit(from, ItemId(fields.take(width)));
    }
  }

  std::uint64_t end_of_data() const {
    BoxFields fields(format_, box("iloc"));
    const std::uint64_t version = fields.take_version();
    const std::uint64_t widths = fields.take(2);
    const std::size_t offset_width = widths >> 12U;
    const std::size_t length_width = widths >> 8U & 15U;
    const std::size_t index_width = version > 0 ? widths & 15U : 0;
    std::uint64_t end = 0;
    for (auto items = fields.take(version < 2 ? 2 : 4); items > 0; --items) {
      fields.take(version < 2 ? 2 : 4);
      const std::uint64_t method = version > 0 ? fields.take(2) & 15U : 0;
      const bool is_in_file = fields.take(2) == 0 && method == 0;
      const std::uint64_t base = fields.take(widths >> 4U & 15U);
      const std::uint64_t extents = fields.take(2);
      if (index_width + offset_width + length_width == 0) continue;
      for (auto left = extents; left > 0; --left) {
        fields.take(index_width);
        const std::uint64_t offset = base + fields.take(offset_width);
        const std::uint64_t length = fields.take(length_width);
        if (is_in_file) end = std::max(end, offset + length);
      }
    }
    return end;
  }

  /// The bytes by which items name their crops, rotations and mirrors. Zeros there name nothing.
  const std::vector<Bytes>& transform_names() const { return transform_names_; }

 private:
  static constexpr std::size_t kMostProperties = 1 << 15;  // No item can name a later one.

  IsoBox box(std::string_view type) const { return box_in(boxes_, type); }

  IsoBox box_in(Bytes boxes, std::string_view type) const {
    const std::optional<IsoBox> found = find_box(boxes, type);
    if (!found) refuse_damaged(format_, concat("it has no ", type, " box"));
    return *found;
  }

  void read_associations(const IsoBox& associations) {
    constexpr std::size_t kMostOfItem = 255;
    BoxFields fields(format_, associations);
    const std::uint64_t version_and_flags = fields.take(4);
    const bool is_wide = (version_and_flags & 1U) != 0;
    for (auto items = fields.take(4); items > 0; --items) {
      const ItemId item = fields.take(version_and_flags >> 24U == 0 ? 2 : 4);
      for (auto left = fields.take(1); left > 0; --left) {
        const Bytes name = slice(fields.rest(), 0, is_wide ? 2 : 1);
        // The highest bit says whether a reader must know the property.
        const std::uint16_t number = is_wide ? fields.take(2) & 0x7fffU : fields.take(1) & 0x7fU;
        std::vector<std::uint16_t>& numbers = associations_[item];
        if (number > properties_.size() || numbers.size() == kMostOfItem) {
          refuse_damaged(format_, "an item's properties are invalid");
        }
        if (number == 0) continue;
        numbers.push_back(number);
        const std::string_view type = properties_[number - 1].type;
        if (type == "clap" || type == "irot" || type == "imir") transform_names_.push_back(name);
      }
    }
  }

  ImageFormat format_;
  Bytes boxes_;
  std::vector<IsoBox> properties_;
  std::map<ItemId, std::vector<std::uint16_t>> associations_;  // They count from 1.
  std::vector<Bytes> transform_names_;
};

/// What stands the stored pixels upright: a transposition, and then flips.
struct Turn {
  bool transposes = false;
  bool flips_sides = false;
  bool flips_ends = false;

  void rotate_anticlockwise() { *this = {!transposes, flips_ends, !flips_sides}; }

  int as_exif() const {
    return (transposes ? 4 : 0) + (flips_ends ? (flips_sides ? 3 : 4) : (flips_sides ? 2 : 1));
  }
};

/// A crop is stated in terms of the picture as it has been turned so far.
Picture::Crop read_crop(BoxFields fields, Turn turn) {
  const auto take_side = [&] { return std::llround(std::max(0.0, fields.take_fraction())); };
  auto width = take_side();
  auto height = take_side();
  double right = fields.take_fraction() * (turn.flips_sides ? -1 : 1);
  double down = fields.take_fraction() * (turn.flips_ends ? -1 : 1);
  if (turn.transposes) {
    std::swap(width, height);
    std::swap(right, down);
  }
  return {checked_image_size(height, width), down, right};
}

Size read_extent(BoxFields fields) {
  fields.take_version();
  const std::uint64_t width = fields.take(4);
  return checked_image_size(fields.take(4), width);
}

void read_geometry(const std::vector<IsoBox>& properties, Picture& picture) {
  Turn turn;
  for (const IsoBox& property : properties) {
    BoxFields fields(picture.format, property);
    if (property.type == "ispe") {
      picture.coded = read_extent(fields);
    } else if (property.type == "clap") {
      if (picture.crop) refuse_form("a HEIF image with two crops");
      picture.crop = read_crop(fields, turn);
    } else if (property.type == "irot") {
      for (auto quarters = fields.take(1) % 4; quarters > 0; --quarters)
        turn.rotate_anticlockwise();
    } else if (property.type == "imir") {
      bool& flips = fields.take(1) % 2 == 0 ? turn.flips_ends : turn.flips_sides;
      flips = !flips;
    }
  }
  if (picture.coded.width <= 0) refuse_damaged(picture.format, "it states no size");
  picture.orientation = turn.as_exif();
}

/// From the decoder's configuration, which every coded image has.
void read_depth(const std::vector<IsoBox>& properties, Picture& picture) {
  const bool is_av1 = picture.format == ImageFormat::kAvif;
  const auto found = std::ranges::find(properties, is_av1 ? "av1C" : "hvcC", &IsoBox::type);
  if (found == properties.end()) refuse_damaged(picture.format, "it does not say how it is coded");
  const ByteReader fields = {found->content, std::endian::big};
  if (is_av1) {
    const unsigned flags = fields.u8(2);
    picture.bits = (flags & 0x40U) == 0 ? 8 : (flags & 0x20U) == 0 ? 10 : 12;
    picture.is_grey = (flags & 0x10U) != 0;
  } else {
    picture.bits = 8 + static_cast<int>(fields.u8(17) % 8);
    picture.is_grey = fields.u8(16) % 4 == 0;
  }
}

/// Depth maps and gain maps are linked to their image in the same way.
bool is_alpha_plane(const std::vector<IsoBox>& properties) {
  constexpr std::array kNames = {"urn:mpeg:mpegB:cicp:systems:auxiliary:alpha",
                                 "urn:mpeg:hevc:2015:auxid:1", "urn:mpeg:avc:2015:auxid:1"};
  const auto kind = std::ranges::find(properties, "auxC", &IsoBox::type);
  return kind != properties.end() &&
         std::ranges::any_of(kNames, [&](auto name) { return has_at(kind->content, 4, name); });
}

ImageFormat format_of_coding(std::string_view type) {
  if (type == "av01") return ImageFormat::kAvif;
  if (type == "hvc1") return ImageFormat::kHeic;
  const bool is_legible = std::ranges::all_of(type, [](char c) { return c >= ' ' && c <= '~'; });
  refuse_form(concat("a HEIF image of the type \"", is_legible ? type : "?", "\""));
}

/// Old versions of libheif would leave the rest of the picture as its memory was.
void check_cover(const Picture& picture, const std::vector<IsoBox>& of_tile, std::int64_t tiles) {
  const auto extent = std::ranges::find(of_tile, "ispe", &IsoBox::type);
  if (extent == of_tile.end()) refuse_damaged(picture.format, "its tiles state no size");
  const Size tile = read_extent({picture.format, *extent});
  const std::int64_t rows = (picture.coded.height - 1) / tile.height + 1;
  const std::int64_t columns = (picture.coded.width - 1) / tile.width + 1;
  if (tiles < rows * columns) refuse_damaged(picture.format, "its tiles do not cover it");
}

Picture describe_primary(const Items& items) {
  const ItemId primary = items.primary();
  ItemId coded = primary;
  std::int64_t tiles = 0;
  if (items.type_of(primary) == "grid") {
    items.visit_links("dimg", [&](ItemId from, ItemId tile) {
      if (from == primary && tiles++ == 0) coded = tile;
    });
  }
  Picture picture;
  picture.format = format_of_coding(items.type_of(coded));
  read_geometry(items.properties_of(primary), picture);
  read_depth(items.properties_of(coded), picture);
  if (tiles > 0) check_cover(picture, items.properties_of(coded), tiles);
  items.visit_links("auxl", [&](ItemId from, ItemId to) {
    picture.has_alpha |=
        (to == primary || to == coded) && is_alpha_plane(items.properties_of(from));
  });
  items.visit_links("prem",
                    [&](ItemId from, ItemId) { picture.is_premultiplied |= from == primary; });
  picture.end = items.end_of_data();
  return picture;
}

}  // namespace

RasterHeader Picture::header() const {
  return {.size = size(),
          .channels = is_grey ? 1 : 3,
          .dtype = bits > 8 ? DType::kUInt16 : DType::kUInt8,
          .white = (1 << bits) - 1,
          .has_alpha = has_alpha,
          .is_lossy = true};  // The container does not say if it is not.
}

Rect Picture::locate(Rect region, Size decoded) const {
  if (!crop) {
    if (decoded != coded) refuse_damaged(format, "its image has another size than it states");
    return region;
  }
  const auto start_of = [&](int whole, int part, double shift) {
    const double start = std::floor((whole - part) / 2.0 + shift);
    if (start < 0 || start + part > whole)
      refuse_damaged(format, "its crop lies outside its image");
    return static_cast<int>(start);
  };
  region.top += start_of(decoded.height, crop->size.height, crop->down);
  region.left += start_of(decoded.width, crop->size.width, crop->right);
  return region;
}

std::optional<Picture> find_picture(Bytes start) {
  const std::optional<IsoBox> meta = find_box(start, "meta");
  if (!meta || !meta->is_whole) return std::nullopt;
  return describe_primary(Items(detect_format(start), slice(meta->content, 4)));
}

Picture read_picture(Bytes file) {
  const std::optional<Picture> picture = find_picture(file);
  if (!picture && find_box(file, "moov")) refuse_form("a HEIF sequence with no still image");
  if (!picture || picture->end > file.size()) refuse_truncated(detect_format(file), file);
  return *picture;
}

std::vector<std::uint8_t> without_transforms(Bytes file) {
  std::vector<std::uint8_t> copy(file.begin(), file.end());
  const Items items(detect_format(file),
                    slice(find_box(file, "meta").value_or(IsoBox()).content, 4));
  for (const Bytes name : items.transform_names()) {
    std::fill_n(copy.begin() + (name.data() - file.data()), name.size(), 0);
  }
  return copy;
}

}  // namespace feedline::heif
