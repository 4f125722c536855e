#include "codecs/mask.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <set>
#include <span>
#include <type_traits>

#include "codecs/raster.h"
#include "core/memory_budget.h"
#include "core/sample_limits.h"
#include "core/text.h"
#include "feedline/detail/mask_file.h"

namespace feedline {
namespace {

/// More values than this in an alpha channel are the blend along a brush's edge, and no classes.
constexpr std::size_t kMostAlphaClasses = 8;

/// Starts the raster, and sets each class to what `class_of(pixel, row, column)` gives.
template <typename Class, typename Number, typename ClassOf>
std::span<Class> classify(Raster& raster, DecodeMemory& memory, Value& into, ClassOf class_of) {
  const RasterHeader& header = raster.header();
  const auto [height, width] = header.size;
  const std::span<Class> classes = into.allocate<Class>({height, width});
  raster.start(View::whole(header.size).window, memory.rows);
  Class* next = classes.data();
  const int channels = header.channels;
  for (int y = 0; y < height; ++y) {
    const auto* pixel = reinterpret_cast<const Number*>(raster.next_row());
    for (int x = 0; x < width; ++x, pixel += channels) *next++ = class_of(pixel, y, x);
  }
  return classes;
}

template <typename Number>
std::string describe_colour(const Number* pixel, int y, int x) {
  return concat("row ", y, ", column ", x, " is (", +pixel[0], ", ", +pixel[1], ", ", +pixel[2],
                ")");
}

int nearest_class(const std::map<Color, int>& palette, Color colour) {
  const auto distance = [&](const auto& entry) {
    int sum = 0;
    for (int channel = 0; channel < 3; ++channel)
      sum += std::abs(entry.first[channel] - colour[channel]);
    return sum;
  };
  return std::ranges::min_element(palette, {}, distance)->second;
}

void read_by_palette(Raster& raster, const std::map<Color, int>& palette, DecodeMemory& memory,
                     Value& into) {
  const RasterHeader& header = raster.header();
  if (header.dtype != DType::kUInt8) throw DataError("a palette needs a file of 8-bit colours");
  std::optional<Color> last;  // A mask has long runs of one colour.
  int last_class = 0;
  classify<std::int32_t, std::uint8_t>(
      raster, memory, into, [&](const std::uint8_t* pixel, int y, int x) {
        Color colour = {pixel[0], pixel[0], pixel[0]};
        if (header.channels == 3) colour = {pixel[0], pixel[1], pixel[2]};
        if (pixel[0] < header.palette.size()) colour = header.palette[pixel[0]];
        if (last == colour) return last_class;
        const auto found = palette.find(colour);
        if (found == palette.end() && !header.is_lossy) {
          throw DataError(
              concat(describe_colour(colour.data(), y, x), ", a colour that palette= lacks"));
        }
        last = colour;
        return last_class = found != palette.end() ? found->second : nearest_class(palette, colour);
      });
}

template <typename Number>
void read_by_threshold(Raster& raster, double threshold, std::optional<int> channel,
                       DecodeMemory& memory, Value& into) {
  const int channels = raster.header().channels;
  Number most = 0;
  classify<std::uint8_t, Number>(raster, memory, into, [&](const Number* pixel, int, int) {
    const Number number = channel ? pixel[*channel] : *std::max_element(pixel, pixel + channels);
    most = std::max(most, number);
    return number > threshold;
  });
  if (most > 0 && most <= threshold) {
    throw DataError(concat("its numbers end at ", +most, ", so mask_threshold=", threshold,
                           " would leave it empty. Lower that"));
  }
}

template <typename Class>
bool has_more_values(std::span<Class> classes, std::size_t count) {
  std::set<Class> values;
  for (std::size_t at = 0; at < classes.size() && values.size() <= count; ++at) {
    if (at == 0 || classes[at] != classes[at - 1]) values.insert(classes[at]);
  }
  return values.size() > count;
}

/// Whether each block of 8x8 has one number. A JPEG rings only where a block has an edge.
template <typename Class>
bool has_flat_blocks(std::span<Class> classes, std::size_t width) {
  for (std::size_t at = 0; at < classes.size(); ++at) {
    if (classes[at] != classes[at - at / width % 8 * width - at % width % 8]) return false;
  }
  return true;
}

template <typename Number>
void read_as_stored(Raster& raster, std::optional<int> channel, bool is_alpha, DecodeMemory& memory,
                    Value& into) {
  using Class = std::conditional_t<std::is_integral_v<Number>, Number, std::int32_t>;
  const RasterHeader& header = raster.header();
  const auto number_of = [offset = channel.value_or(0)](const Number* pixel, int y, int x) {
    const Number number = pixel[offset];
    if constexpr (!std::is_integral_v<Number>) {
      if (number != std::floor(number) || std::abs(number) > (1 << 24)) {
        throw DataError(concat("row ", y, ", column ", x, " is ", number,
                               ", which is no class number. Pass Decode(mask_threshold=...)"));
      }
    }
    return static_cast<Class>(number);
  };
  const auto grey_of = [&](const Number* pixel, int y, int x) {
    if (pixel[0] == pixel[1] && pixel[0] == pixel[2]) return number_of(pixel, y, x);
    throw DataError(
        concat("the mask holds colours, not class numbers: ", describe_colour(pixel, y, x),
               ". Give each colour's class with Decode(palette=...), or name the "
               "channel that has the numbers with mask_channel="));
  };
  const std::span<Class> classes = header.channels == 1 || channel
                                       ? classify<Class, Number>(raster, memory, into, number_of)
                                       : classify<Class, Number>(raster, memory, into, grey_of);
  if (header.is_lossy && !is_alpha && has_more_values(classes, 2) &&
      !has_flat_blocks(classes, header.size.width)) {
    throw DataError(
        "a JPEG or other lossy file does not keep class numbers. For two classes pass "
        "Decode(mask_threshold=127), and for colours or several greys palette=");
  }
  if (is_alpha && std::ranges::max(classes) == header.white &&
      has_more_values(classes, kMostAlphaClasses)) {
    throw DataError(
        "its shape is in its alpha channel, with soft edges. Pass Decode(mask_threshold=127)");
  }
}

/// Whether every pixel is `wanted`, or else as the first one is. It stops at the first that is not.
bool is_uniform(Raster& raster, DecodeMemory& memory, std::optional<std::uint8_t> wanted) {
  const RasterHeader& header = raster.header();
  const std::size_t bytes = header.channels * size_of(header.dtype);
  std::vector<std::uint8_t> first(wanted ? bytes : 0, wanted.value_or(0));
  raster.start(View::whole(header.size).window, memory.rows);
  for (int y = 0; y < header.size.height; ++y) {
    const std::uint8_t* row = raster.next_row();
    if (first.empty()) first.assign(row, row + bytes);
    if (!std::equal(first.begin(), first.end(), row) ||
        std::memcmp(row, row + bytes, bytes * (header.size.width - 1)) != 0) {
      return false;
    }
  }
  return true;
}

}  // namespace

MaskShape find_shape(Bytes file, DecodeMemory& memory) {
  std::unique_ptr<Raster> raster = open_raster(file);
  if (!raster || !raster->header().has_alpha) return MaskShape::kInColours;
  const MemoryClaim claim(raster->header().size);
  if (!is_uniform(*raster, memory, std::nullopt)) return MaskShape::kInColours;
  raster = open_any_raster(file, memory.rows);
  raster->select_alpha();
  return is_uniform(*raster, memory, 0xff) ? MaskShape::kEither : MaskShape::kInAlpha;
}

void decode_mask(Bytes file, const DecodeOptions& options, DecodeMemory& memory, Value& into) {
  const bool wants_alpha = options.mask_channel && *options.mask_channel == MaskChannel::kAlpha;
  const std::unique_ptr<Raster> raster = open_any_raster(file, memory.rows);
  const RasterHeader& header = raster->header();
  check_byte_limit(size_of(header.dtype) * header.size.height * header.size.width);
  const bool is_alpha =
      header.has_alpha &&
      (options.mask_channel
           ? wants_alpha
           : options.palette.empty() && find_shape(file, memory) == MaskShape::kInAlpha);
  if (wants_alpha && !is_alpha)
    throw DataError("it has no alpha channel, for mask_channel=\"alpha\"");
  if (is_alpha) raster->select_alpha();

  const MemoryClaim claim(header.size);
  if (!options.palette.empty()) return read_by_palette(*raster, options.palette, memory, into);
  std::optional<int> channel;
  if (options.mask_channel && header.channels == 3) {
    channel = static_cast<int>(static_cast<MaskChannel>(*options.mask_channel));
  }
  visit_number_type(header, [&](auto zero) {
    using Number = decltype(zero);
    if (options.mask_threshold) {
      return read_by_threshold<Number>(*raster, *options.mask_threshold, channel, memory, into);
    }
    read_as_stored<Number>(*raster, channel, is_alpha, memory, into);
  });
}

void detail::decode_mask_file(std::span<const std::byte> file, Value& into) {
  DecodeMemory memory;
  decode_mask({reinterpret_cast<const std::uint8_t*>(file.data()), file.size()}, {}, memory, into);
}

}  // namespace feedline
