// Small valid files of each format, in its several forms.
#pragma once

#include <string>
#include <vector>

namespace feedline::test {

using Files = std::vector<std::string>;

Files bmp_files();
Files pnm_files();
Files lossless_jpeg_files();
/// PNG, WebP, GIF and TIFF, each written by its library.
Files library_files();
/// AVIF and HEIC that hold no pixels: grids of 10 bits with alpha, a crop and orientation 6.
Files heif_files();
/// Containers that all state orientation 6, each in another way. They need hold no pixels.
Files oriented_files();

}  // namespace feedline::test
