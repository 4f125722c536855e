#include "fields/image/decoding.h"

#include <algorithm>
#include <bit>

#include "codecs/format.h"
#include "core/array_traits.h"

namespace feedline {
namespace {

class BlankReader final : public RowReader {
 public:
  BlankReader(Size size, int channels) : size_(size), channels_(channels) {}

  Size size() const override { return size_; }
  int channels() const override { return channels_; }
  void start(Rect region) override { width_ = region.width; }
  void read_row(Planes<std::uint8_t> row) override {
    for (int channel = 0; channel < channels_; ++channel) std::fill_n(row[channel], width_, 0);
  }

 private:
  Size size_;
  int channels_;
  int width_ = 0;
};

Orientation choose_orientation(const Value& value, int exif, Size stored, Annotations annotations,
                               const DecodeOptions& options) {
  const Orientation upright = Orientation::from_exif(exif);
  if (upright.changes_nothing()) return {};
  if (!annotations.mask_size) annotations.mask_size = value.expected_size();
  std::optional<bool> orients = options.orient;
  if (!orients && value.expects_upright()) orients = true;
  if (options.reading == detail::Reading::kPillows) {
    orients = detect_format(file_in(value)) == ImageFormat::kTiff;  // It turns no other format.
  }
  // Annotations belong to the orientation that has their size, whichever was asked for.
  if (!orients || (annotations.mask_size && upright.applied_to(stored) != stored)) {
    orients = fit_upright(annotations, {stored, upright});
  }
  if (!orients && annotations.has_any) {
    throw DataError(
        concat("its EXIF orientation is ", exif,
               ", and nothing shows whether its annotations were drawn on the upright "
               "picture or on the stored pixels. Begin the ops with Decode(orient=True) "
               "for the first, or Decode(orient=False) for the second"));
  }
  return orients.value_or(true) ? upright : Orientation();
}

[[noreturn]] void refuse_range(const char* whose, const Extremes& found) {
  throw DataError(
      concat(whose, " only the numbers from ", found.least, " to ", found.most,
             " of 16 bits, so there is no telling which is white. Begin the ops with "
             R"(Decode(white=..., black=...), or keep the numbers with dtype="uint16")"));
}

}  // namespace

StoredSize read_stored_size(Bytes file, DecodeMemory& memory) {
  return {open_image(file, memory, nullptr, {.stated = NumberRange()})->size(),
          Orientation::from_exif(exif_orientation(file))};
}

std::optional<bool> fit_upright(const Annotations& annotations, StoredSize image) {
  if (image.orientation.changes_nothing()) return std::nullopt;
  const Size stored = image.size;
  const Size turned = image.upright();
  if (annotations.mask_size && turned != stored) return annotations.mask_size != stored;
  if (annotations.is_mask_turned) return true;
  const auto holds_boxes = [&](Size size) {
    return std::ranges::all_of(annotations.boxes, [&](const Box& box) {
      return box.right <= static_cast<float>(size.width + 1) &&
             box.bottom <= static_cast<float>(size.height + 1);
    });
  };
  if (holds_boxes(turned) == holds_boxes(stored)) return std::nullopt;
  return holds_boxes(turned);
}

OpenedImage::OpenedImage(const Value& value, const DecodedImage* decoded, int channels,
                         bool needs_range, const Annotations& annotations, const Decoding& decoding,
                         Workspace& workspace) {
  const Bytes bytes = file_in(value);
  const bool is_file = value.form() == Value::Form::kBytes;
  const bool is_deep = decoding.options.dtype != DType::kUInt8;
  RowReader* reader = nullptr;
  if (is_deep) {
    const ScopedTimer timer(Activity::kDecode);
    workspace.deep.open(value, channels, decoding.reading, needs_range, workspace.decoding);
    decoder_ = std::make_unique<BlankReader>(workspace.deep.size(), channels);
    reader = decoder_.get();
  } else if (is_file) {
    const ScopedTimer timer(Activity::kDecode);
    decoder_ = decoded != nullptr
                   ? decoded->open()
                   : open_image(bytes, workspace.decoding, decoding.indexes, decoding.reading);
    reader = Meter::running() != nullptr ? &metered_.emplace(*decoder_) : decoder_.get();
  } else {
    const Shape& shape = value.shape();
    reader = &pixels_.emplace(bytes.data(), packed_size(shape), static_cast<int>(shape[2]));
  }
  Orientation orientation;
  if (is_file) {
    const int exif = decoded != nullptr ? decoded->exif_orientation() : exif_orientation(bytes);
    orientation = choose_orientation(value, exif, reader->size(), annotations, decoding.options);
  }
  check_annotated_size(orientation.applied_to(reader->size()), value, annotations.mask_size);
  claim_.emplace(reader->size());
  if (is_deep) workspace.deep.apply(orientation);
  if (channels < reader->channels()) {
    workspace.gray.open(*reader);
    reader = &workspace.gray;
  }
  workspace.scene.image.open(*reader, orientation, decoding.options.downscale);
}

void check_annotated_size(Size size, const Value& image, std::optional<Size> masks) {
  const auto check = [&](std::optional<Size> expected, const char* what) {
    if (expected.value_or(size) == size) return;
    throw DataError(concat("its image is ", size.width, "x", size.height, ", but ", what,
                           expected->width, "x", expected->height));
  };
  check(image.expected_size(), "was annotated at ");
  check(masks, "its mask is ");
}

NumberRange WhiteGuesser::range_for(Bytes file) {
  constexpr NumberRange kAllBits = {0, 65535};
  const std::optional<Extremes> found = measure_examples();
  if (!found) {
    // One image alone may just be dark, so no white is guessed for it but the two likeliest.
    const auto memory = std::make_unique<DecodeMemory>();
    const Extremes own = measure_16_bit_image(file, *memory).value_or(Extremes());
    if (own.most > 255 && own.most < 4096) refuse_range("it uses", own);
    return own.most <= 255 ? NumberRange() : kAllBits;
  }
  const int bits = static_cast<int>(std::bit_width(static_cast<unsigned>(found->most)));
  if (bits > 14) return kAllBits;
  const double white = (1 << std::max(bits, 8)) - 1;
  // Sensors have an even number of bits, and a picture needs some levels between its extremes.
  const bool is_flat = (found->most - found->least) * 16 < white;
  if (bits > 8 && (bits % 2 != 0 || is_flat)) refuse_range("the data set's images use", *found);
  return {0, white, true};
}

std::optional<Extremes> WhiteGuesser::measure_examples() {
  const MutexLock lock(mutex_);
  if (is_measured_) return extremes_;
  std::optional<Extremes> all;
  const auto memory = std::make_unique<DecodeMemory>();
  examples_([&](Sample& sample) {
    for (const std::size_t position : encoded_images_in(sample)) {
      const auto own = measure_16_bit_image(file_in(sample[position]), *memory);
      if (own) (all ? *all : all.emplace()).add(*own);
    }
  });
  is_measured_ = true;
  return extremes_ = all;
}

}  // namespace feedline
