#include "codecs/jpeg/thread_data.h"

#include <array>
#include <cstdint>

#include "codecs/jpeg/decompressor.h"

namespace feedline::jpeg {

// The data is its choice of SIMD code, which it makes as it starts on an image.
void allocate_thread_data() noexcept try {
  constexpr auto kHeaderOfOnePixel = std::to_array<std::uint8_t>({
      0xFF, 0xD8,                                      // The start.
      0xFF, 0xC0, 0, 11, 8, 0, 1, 0, 1,  1, 1, 17, 0,  // The frame.
      0xFF, 0xDA, 0, 8,  1, 1, 0, 0, 63, 0,            // The scan.
  });
  Decompressor state(kHeaderOfOnePixel);
  jpeg_decompress_struct& info = state.info;
  state.run([&] {
    jpeg_mem_src(&info, kHeaderOfOnePixel.data(), kHeaderOfOnePixel.size());
    jpeg_read_header(&info, TRUE);
    info.quant_tbl_ptrs[0] = jpeg_alloc_quant_table(reinterpret_cast<j_common_ptr>(&info));
    *info.quant_tbl_ptrs[0] = {};
    jpeg_start_decompress(&info);
  });
} catch (const std::exception&) {
  return;
}

}  // namespace feedline::jpeg
