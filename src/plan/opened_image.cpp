#include "plan/opened_image.h"

#include <algorithm>

#include "codecs/format.h"
#include "core/array_traits.h"
#include "core/text.h"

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

Orientation choose_orientation(const Value& value, int exif, Size stored, AnnotationsOf annotations,
                               const DecodeOptions& options) {
  const Orientation upright = Orientation::from_exif(exif);
  if (upright.changes_nothing()) return {};
  if (!annotations.mask_size) annotations.mask_size = value.expected_size();
  std::optional<bool> orients = options.orient;
  if (options.reading == detail::Reading::kPillows) {
    orients = detect_format(file_in(value)) == ImageFormat::kTiff;  // It turns no other format.
  }
  // Annotations belong to the orientation that has their size, whichever was asked for.
  if (!orients || (annotations.mask_size && upright.applied_to(stored) != stored)) {
    orients = annotations.fit_upright(stored, upright);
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

}  // namespace

std::optional<bool> AnnotationsOf::fit_upright(Size stored, Orientation upright) const {
  if (upright.changes_nothing()) return std::nullopt;
  const Size turned = upright.applied_to(stored);
  if (mask_size && turned != stored) return mask_size != stored;
  if (is_mask_turned) return true;
  const auto holds_boxes = [&](Size size) {
    return std::ranges::all_of(boxes, [&](const Box& box) {
      return box.right <= static_cast<float>(size.width + 1) &&
             box.bottom <= static_cast<float>(size.height + 1);
    });
  };
  if (holds_boxes(turned) == holds_boxes(stored)) return std::nullopt;
  return holds_boxes(turned);
}

OpenedImage::OpenedImage(const Value& value, const DecodedImage* decoded, int channels,
                         bool needs_range, const AnnotationsOf& annotations,
                         const Decoding& decoding, Workspace& workspace) {
  const Bytes bytes = file_in(value);
  const bool is_file = value.form() == Value::Form::kBytes;
  const bool is_deep = decoding.options.dtype != DType::kUInt8;
  RowReader* reader = nullptr;
  if (is_deep) {
    const Charge charge(Activity::kDecode);
    workspace.deep.open(value, channels, decoding.reading, needs_range, workspace.decoding);
    decoder_ = std::make_unique<BlankReader>(workspace.deep.size(), channels);
    reader = decoder_.get();
  } else if (is_file) {
    const Charge charge(Activity::kDecode);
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

}  // namespace feedline
