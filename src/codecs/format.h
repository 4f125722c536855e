#pragma once

#include <cstdint>
#include <string_view>

#include "codecs/bytes.h"

namespace feedline {

enum class ImageFormat : std::uint8_t { kUnknown, kJpeg, kPng, kWebp, kBmp, kTiff, kGif, kPnm };

/// By content alone. kUnknown also stands for formats that are known and not decoded.
ImageFormat detect_format(Bytes file);

/// "JPEG".
std::string_view format_name(ImageFormat format);

/// Throws the DataError that says what a file of kUnknown format is.
[[noreturn]] void refuse_unknown_format(Bytes file);

[[noreturn]] void refuse_truncated(ImageFormat format, Bytes file);
/// Most libraries report a failed malloc as damage. So it throws std::bad_alloc instead if errno,
/// which is cleared as each file is opened, tells of one.
[[noreturn]] void refuse_damaged(ImageFormat format, std::string_view how);
/// `form` is such as "a BMP that holds a JPEG".
[[noreturn]] void refuse_form(std::string_view form);

}  // namespace feedline
