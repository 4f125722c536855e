// Checks against the limits. Each is made before the memory is allocated.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>

#include "core/text.h"
#include "feedline/error.h"
#include "feedline/limits.h"
#include "feedline/view.h"

namespace feedline {

/// Of any image, window or padding. It keeps sums of a few such lengths within an int.
inline constexpr int kMaxSide = 1 << 28;

/// A worker gives back scratch memory above this, so that one huge sample costs nothing after it.
inline constexpr std::size_t kScratchKeptBytes = std::size_t{8} << 20U;

bool within_pixel_limit(Size size);
bool within_byte_limit(std::size_t bytes);

/// These throw DataError. The first takes sides as a file's header gives them, however absurd.
Size checked_image_size(std::uint64_t height, std::uint64_t width);
void check_pixel_limit(Size size);
void check_byte_limit(std::size_t bytes);

/// "250 megapixels".
std::string pixel_limit_text();
/// "1 GiB".
std::string byte_limit_text();

}  // namespace feedline
