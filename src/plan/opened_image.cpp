#include "plan/opened_image.h"

#include "codecs/format.h"
#include "core/array_traits.h"
#include "core/text.h"

namespace feedline {

OpenedImage::OpenedImage(const Value& value, const DecodedImage* decoded, int channels,
                         std::optional<Size> annotated, const DecodeOptions& options,
                         IndexStore* indexes, Workspace& workspace) {
  const Bytes bytes = file_in(value);
  RowReader* reader = nullptr;
  Orientation orientation;
  if (value.form() == Value::Form::kBytes) {
    const Charge charge(Activity::kDecode);
    decoder_ = decoded != nullptr ? decoded->open()
                                  : open_image(bytes, workspace.decoding, indexes, options.reading);
    reader = Meter::running() != nullptr ? &metered_.emplace(*decoder_) : decoder_.get();
    const Orientation upright = Orientation::from_exif(
        decoded != nullptr ? decoded->exif_orientation() : exif_orientation(bytes));
    // Annotations belong to the orientation that has their size, whichever was asked for.
    const std::optional<Size> expected = annotated ? annotated : value.expected_size();
    const bool size_decides = expected && upright.applied_to(reader->size()) != reader->size();
    // Pillow turns a TIFF upright as it loads it, and no other format.
    const bool orients = options.reading == detail::Reading::kPillows
                             ? detect_format(bytes) == ImageFormat::kTiff
                             : options.orient;
    if (size_decides ? expected != reader->size() : orients) orientation = upright;
  } else {
    const Shape& shape = value.shape();
    reader = &pixels_.emplace(bytes.data(), packed_size(shape), static_cast<int>(shape[2]));
  }
  check_annotated_size(orientation.applied_to(reader->size()), value, annotated);
  claim_.emplace(reader->size());
  if (channels < reader->channels()) {
    workspace.gray.open(*reader);
    reader = &workspace.gray;
  }
  workspace.scene.image.open(*reader, orientation, options.downscale);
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
