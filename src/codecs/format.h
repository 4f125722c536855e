// The image formats, and the words in which every decoder refuses a file.
#pragma once

#include <array>
#include <cerrno>

#include "codecs/bytes.h"
#include "core/file_formats.h"
#include "core/text.h"
#include "feedline/error.h"

namespace feedline {

inline ImageFormat detect_format(Bytes file) {
  return detect_image_format(as_text(file));
}

inline std::string_view format_name(ImageFormat format) {
  constexpr std::array kNames = {"unknown", "JPEG", "PNG",  "WebP", "BMP",    "TIFF",
                                 "GIF",     "PNM",  "AVIF", "HEIC", "JPEG XL"};
  return kNames.at(static_cast<std::size_t>(format));
}

[[noreturn]] inline void refuse_truncated(ImageFormat format, Bytes file) {
  throw DataError(concat("the ", format_name(format), " is truncated: its ", file.size(),
                         " bytes end before the image does"));
}

/// Most libraries report a failed malloc as damage. So it throws std::bad_alloc instead if errno,
/// which is cleared as each file is opened, tells of one.
[[noreturn]] inline void refuse_damaged(ImageFormat format, std::string_view how) {
  if (errno == ENOMEM) throw std::bad_alloc();
  throw DataError(concat("the ", format_name(format), " is damaged: ", how));
}

/// `form` is such as "a BMP that holds a JPEG".
[[noreturn]] inline void refuse_form(std::string_view form) {
  throw DataError(concat("it is ", form, ", which is not decoded"));
}

}  // namespace feedline
