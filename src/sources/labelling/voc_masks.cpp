#include "sources/labelling/voc_masks.h"

#include <algorithm>
#include <array>

#include "core/text.h"
#include "feedline/detail/mask_file.h"
#include "feedline/error.h"

namespace feedline {
namespace {

constexpr int kVocOutline = 255;

template <typename T>
std::span<const T> numbers_in(const Value& value) {
  return {reinterpret_cast<const T*>(value.bytes().data()), value.bytes().size() / sizeof(T)};
}

/// Another tool may number the objects in another order, which their boxes then show.
void check_numbering(std::span<const std::uint8_t> pixels, Size size,
                     std::span<const float> boxes) {
  const std::size_t objects = boxes.size() / 4;
  std::array<std::int64_t, kVocOutline> surplus_inside = {};
  const std::uint8_t* pixel = pixels.data();
  for (int y = 0; y < size.height; ++y) {
    for (int x = 0; x < size.width; ++x, ++pixel) {
      if (*pixel == 0 || *pixel == kVocOutline) continue;
      if (*pixel > objects) {
        throw DataError(concat("it has object ", +*pixel, ", and its XML file has ", objects));
      }
      const std::span box = boxes.subspan(4 * (*pixel - std::size_t{1}), 4);
      const bool is_inside =
          x + 1.0 >= box[0] && y + 1.0 >= box[1] && x <= double{box[2]} && y <= double{box[3]};
      surplus_inside[*pixel] += is_inside ? 1 : -1;
    }
  }
  const auto* worst = std::ranges::min_element(surplus_inside);
  if (*worst >= 0) return;
  throw DataError(concat("most of its object ", worst - surplus_inside.data(),
                         " lies outside that object's box, so its XML file has another order"));
}

}  // namespace

void write_voc_masks(std::span<const std::byte> file, Size size, CocoMasks masks, Sample& sample) {
  Value decoded;
  try {
    detail::decode_mask_file(file, decoded);
  } catch (const DataError& error) {
    // Its advice is for Decode, which has no say here.
    throw DataError(error.cause().substr(0, error.cause().find(". ")) +
                    ". It must number the objects by a palette or by greys");
  }
  if (decoded.dtype() != DType::kUInt8 || decoded.shape() != Shape{size.height, size.width}) {
    throw DataError(
        concat("it must have 8 bits and the image's size, ", size.width, "x", size.height));
  }
  const std::span pixels = numbers_in<std::uint8_t>(decoded);
  const std::span labels = numbers_in<std::int64_t>(sample["labels"]);
  check_numbering(pixels, size, numbers_in<float>(sample["boxes"]));
  if (masks == CocoMasks::kInstance) {
    auto to = sample["masks"]
                  .allocate<std::uint8_t>({std::ssize(labels), size.height, size.width})
                  .begin();
    for (std::size_t number = 1; number <= labels.size(); ++number) {
      const auto is_object = [&](std::uint8_t each) {
        return each == number && each != kVocOutline;
      };
      to = std::ranges::transform(pixels, to, is_object).out;
    }
    return;
  }
  std::ranges::transform(pixels,
                         sample["mask"].allocate<std::int32_t>({size.height, size.width}).begin(),
                         [&](std::uint8_t each) {
                           const bool is_object = each != 0 && each != kVocOutline;
                           return static_cast<std::int32_t>(is_object ? labels[each - 1] : each);
                         });
}

}  // namespace feedline
