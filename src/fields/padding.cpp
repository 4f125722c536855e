#include "fields/padding.h"

#include <utility>

#include "core/array_traits.h"
#include "core/text.h"
#include "feedline/error.h"

namespace feedline {
namespace {

std::string converted_level(int level, int channel, const LevelMap& conversion) {
  return visit_float_type(conversion.dtype, [&](auto zero) {
    return element_of(convert_level<decltype(zero)>(
        static_cast<std::uint8_t>(level), conversion.offset[channel], conversion.scale[channel]));
  });
}

}  // namespace

std::optional<BatchPadding> BatchPadding::take_from(std::vector<OpNode>& ops) {
  const bool ends_in_conversion = !ops.empty() && as<ConvertOp>(ops.back().op) != nullptr;
  const std::ptrdiff_t place = std::ssize(ops) - (ends_in_conversion ? 2 : 1);
  const auto* op = place >= 0 ? as<PadToLargest>(ops[place].op) : nullptr;
  if (op == nullptr) return std::nullopt;
  const BatchPadding padding(*op, ends_in_conversion);
  ops.erase(ops.begin() + place);
  return padding;
}

PicturePadding BatchPadding::for_images(int channels, const LevelMap& conversion,
                                        const Finish& host) const {
  const Fill& fill = op_.options().fill;
  const bool pads_levels = precedes_conversion_ || conversion.dtype == DType::kUInt8;
  if (!pads_levels && fill.levels != Fill(0).levels) {
    throw ConfigError(concat(describe(), " comes where the images are ",
                             Choice(conversion.dtype).name(),
                             ", which it pads only with 0. Put it before Normalize to pad with a "
                             R"(colour, or fill the masks alone, as in fill={"mask": 255}.)"));
  }
  PicturePadding padding = {op_.options().multiple, {}};
  for (int channel = 0; channel < channels; ++channel) {
    std::string element(size_of(host.levels.dtype), '\0');
    if (host.levels.dtype == DType::kUInt8) {
      element = element_of(static_cast<std::uint8_t>(fill.levels[channel]));
    } else if (pads_levels) {
      element = converted_level(fill.levels[channel], channel, conversion);
    }
    if (channel == 0 || !host.interleaved()) padding.pixels.emplace_back();
    padding.pixels.back() += element;
  }
  return padding;
}

PicturePadding BatchPadding::for_masks(const Field& field) const {
  // The padding belongs to no object, whatever class it is filled with.
  const int number = field.per_box ? 0 : op_.options().fill.mask;
  return visit_integer_type(field.dtype, [&]<typename Integer>(Integer /*zero*/) {
    if (!std::in_range<Integer>(number) || (field.dtype == DType::kBool && number > 1)) {
      throw ConfigError(concat(describe(), " fills masks with ", number, ", which the ",
                               Choice(field.dtype).name(), " of \"", field.name,
                               "\" cannot hold. Give the masks a wider type."));
    }
    return PicturePadding{op_.options().multiple, {element_of(static_cast<Integer>(number))}};
  });
}

}  // namespace feedline
