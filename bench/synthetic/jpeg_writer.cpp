#include "synthetic/jpeg_writer.h"

#include <algorithm>
#include <cstdio>
#include <cstdlib>

// It needs <cstdio> before it.
#include <jpeglib.h>

namespace feedline::synthetic {

std::string encode_jpeg(const Image& rgb, const JpegOptions& options) {
  jpeg_error_mgr errors = {};
  jpeg_compress_struct info = {};
  info.err = jpeg_std_error(&errors);
  jpeg_create_compress(&info);
  unsigned char* bytes = nullptr;
  unsigned long count = 0;
  jpeg_mem_dest(&info, &bytes, &count);

  info.image_height = rgb.size.height;
  info.image_width = rgb.size.width;
  info.input_components = 3;
  info.in_color_space = JCS_RGB;
  jpeg_set_defaults(&info);
  if (options.grey) jpeg_set_colorspace(&info, JCS_GRAYSCALE);
  jpeg_set_quality(&info, options.quality, TRUE);
  info.comp_info[0].v_samp_factor = options.luma_sampling.height;
  info.comp_info[0].h_samp_factor = options.luma_sampling.width;
  info.optimize_coding = options.optimize_tables ? TRUE : FALSE;
  info.restart_interval = options.restart_interval;
  if (options.progressive) jpeg_simple_progression(&info);
  std::vector<jpeg_scan_info> scans;
  for (const JpegScan& scan : options.scans) {
    scans.push_back({static_cast<int>(scan.components.size()),
                     {},
                     scan.first,
                     scan.last,
                     scan.refines ? scan.low_bit + 1 : 0,
                     scan.low_bit});
    std::ranges::copy(scan.components, scans.back().component_index);
    info.scan_info = scans.data();
    info.num_scans = static_cast<int>(scans.size());
  }

  jpeg_start_compress(&info, TRUE);
  while (info.next_scanline < info.image_height) {
    auto* row = const_cast<std::uint8_t*>(
        &rgb.pixels[std::size_t{3} * info.next_scanline * info.image_width]);
    jpeg_write_scanlines(&info, &row, 1);
  }
  jpeg_finish_compress(&info);
  jpeg_destroy_compress(&info);
  std::string file(bytes, bytes + count);
  std::free(bytes);
  return file;
}

}  // namespace feedline::synthetic
