#pragma once

#include <string>

#include "synthetic/photo.h"

namespace feedline::synthetic {

struct JpegOptions {
  int quality = 90;
  Size luma_sampling = {1, 1};  ///< (1, 1) is 4:4:4, (1, 2) is 4:2:2 and (2, 2) is 4:2:0.
  bool progressive = false;
  bool optimize_tables = false;
  bool grey = false;
  int restart_interval = 0;  ///< In MCUs.
};

std::string encode_jpeg(const Image& rgb, const JpegOptions& options = {});

}  // namespace feedline::synthetic
