#pragma once

#include <string>
#include <vector>

#include "synthetic/photo.h"

namespace feedline::synthetic {

/// It brings the bits from `low_bit` up, or with `refines` only that one.
struct JpegScan {
  std::vector<int> components;
  int first = 0;
  int last = 0;
  int low_bit = 0;
  bool refines = false;
};

struct JpegOptions {
  int quality = 90;
  Size luma_sampling = {1, 1};  ///< (1, 1) is 4:4:4, (1, 2) is 4:2:2 and (2, 2) is 4:2:0.
  bool progressive = false;
  bool optimize_tables = false;
  bool grey = false;
  int restart_interval = 0;          ///< In MCUs.
  std::vector<JpegScan> scans = {};  ///< A progression in place of the usual one.
};

std::string encode_jpeg(const Image& rgb, const JpegOptions& options = {});

}  // namespace feedline::synthetic
