// What a file's first bytes say that it is.
#pragma once

#include <cstdint>
#include <string_view>

namespace feedline {

/// So many of a file's first bytes are enough for refuse_if_other_format().
inline constexpr int kMagicBytes = 32;

enum class ImageFormat : std::uint8_t {
  kUnknown,
  kJpeg,
  kPng,
  kWebp,
  kBmp,
  kTiff,
  kGif,
  kPnm,
  kAvif,
  kHeic,
  kJxl
};

/// Chooses the decoder for a file that is meant to be an image. kUnknown also stands for formats
/// that are known and not decoded.
ImageFormat detect_image_format(std::string_view file);

/// Throws the DataError that says what a file of kUnknown format is.
[[noreturn]] void refuse_unknown_image(std::string_view file);

/// Whether a file that might be anything is an image, in a format that is decoded or not.
bool starts_as_image(std::string_view start);

/// Likewise for a container that usually holds a video, and for a format that holds only sound.
bool starts_as_video(std::string_view start);
bool starts_as_sound(std::string_view start);

/// Throws a DataError that names the format, if a file starts as those do that are often given by
/// mistake. `wanted` is what it should have been, such as "a tar".
void refuse_if_other_format(std::string_view start, std::string_view wanted);

}  // namespace feedline
