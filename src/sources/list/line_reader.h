#pragma once

#include <iconv.h>

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "io/byte_source.h"

namespace feedline {

/// The lines of a text, read piece by piece. They end with LF, CRLF or CR.
class LineReader {
 public:
  /// Without an encoding or a byte-order mark, bytes pass unchanged, since a path need not be
  /// UTF-8. `bytes` must outlive the reader.
  LineReader(const ByteSource& bytes, std::string encoding);

  /// Valid until the next call. Throws ConfigError for what is not text.
  std::optional<std::string_view> next();

  /// Of the last line given, from 1.
  std::int64_t number() const { return number_; }

 private:
  /// Adds a piece to text_, and returns false if there is none left.
  bool fill();
  void convert(std::string& piece);

  const ByteSource* bytes_;
  std::string encoding_;
  std::unique_ptr<void, int (*)(iconv_t)> converter_ = {nullptr, iconv_close};
  std::int64_t offset_ = 0;
  std::string text_;
  std::size_t start_ = 0;  // Of the next line, in text_.
  std::int64_t number_ = 0;
};

}  // namespace feedline
