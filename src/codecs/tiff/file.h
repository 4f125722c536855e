#pragma once

#include <tiffio.h>

#include <array>
#include <cstdarg>
#include <memory>

#include "codecs/bytes.h"

namespace feedline::tiff {

/// libtiff's state for the first page of a file in memory, with its complaints turned into
/// DataError. The handlers are this file's alone: the process-wide ones, which Pillow and others
/// rely on, are neither changed nor called.
class File {
 public:
  /// Refuses a file that lacks any of the page's strips or tiles. Borrows `bytes`.
  explicit File(Bytes bytes);
  File(const File&) = delete;
  File& operator=(const File&) = delete;

  TIFF* get() const { return tiff_.get(); }

  /// T must be the type that libtiff uses for the tag.
  template <typename T>
  T field(std::uint32_t tag, T absent = {}) const {
    TIFFGetFieldDefaulted(get(), tag, &absent);
    return absent;
  }

  /// Call it after each call that decodes. libtiff's decoders make up pixels after much damage, and
  /// say so only in a message.
  void check(bool succeeded) const;

 private:
  struct Close {
    void operator()(TIFF* tiff) const { TIFFClose(tiff); }
  };

  static tmsize_t read(thandle_t self, void* into, tmsize_t count);
  static toff_t seek(thandle_t self, toff_t offset, int whence);
  static int on_error(TIFF*, void* self, const char* module, const char* format, va_list arguments);
  static int on_warning(TIFF*, void* self, const char* module, const char* format,
                        va_list arguments);
  void open(bool mapped);

  Bytes bytes_;
  std::uint64_t position_ = 0;
  bool ran_out_ = false;
  bool lacked_memory_ = false;            // libtiff then drops a tag, with only a warning.
  std::array<char, 200> complaint_ = {};  // The first.
  std::unique_ptr<TIFF, Close> tiff_;
};

}  // namespace feedline::tiff
