#pragma once

#include <csetjmp>
#include <cstdio>

// It needs <cstdio> before it.
#include <jpeglib.h>

#include "codecs/bytes.h"

namespace feedline::jpeg {

/// libjpeg's state, with its errors turned into DataError. One is made for each image: a reused one
/// would lend its tables to a file that has none, and the result would depend on what came before.
class Decompressor {
 public:
  explicit Decompressor(Bytes file);
  Decompressor(const Decompressor&) = delete;
  Decompressor& operator=(const Decompressor&) = delete;
  ~Decompressor() { jpeg_destroy_decompress(&info); }

  /// libjpeg leaves `calls` by longjmp, so it must hold nothing that has a destructor.
  template <typename Calls>
  void run(Calls calls) {
    if (setjmp(escape_) != 0) fail();
    calls();
  }

  jpeg_decompress_struct info = {};

 private:
  Decompressor() = default;

  [[noreturn]] static void escape(j_common_ptr common);
  static void on_message(j_common_ptr common, int level);
  static void limit_scans(j_common_ptr common);
  [[noreturn]] void fail();

  Bytes file_;
  jpeg_error_mgr errors_ = {};
  jpeg_progress_mgr progress_ = {};
  std::jmp_buf escape_ = {};
};

}  // namespace feedline::jpeg
