// A list's lines, and the errors that point at them.
#pragma once

#include <iconv.h>

#include <algorithm>
#include <memory>
#include <utility>

#include "core/text.h"
#include "feedline/error.h"
#include "io/ascii.h"
#include "io/byte_source.h"
#include "io/remote/address.h"

namespace feedline {

/// These throw ConfigError. The caller adds the file's name.
[[noreturn]] void refuse_list(const auto&... fault) {
  throw ConfigError(concat(fault...));
}
[[noreturn]] void refuse_line(std::int64_t line, const auto&... fault) {
  refuse_list("line ", line, " ", fault...);
}
[[noreturn]] inline void refuse_encoding(std::int64_t line, std::string_view what) {
  refuse_line(line, "has ", what, " that is not UTF-8. Save the list as UTF-8, or name its ",
              R"(encoding, as in encoding="cp1252".)");
}

/// Some of a list's text, in quotes, without credentials, and cut short if it is long.
inline std::string quote(std::string_view text) {
  constexpr std::size_t kShown = 120;
  const std::string clean = without_credentials(text);
  return concat('"', clean.substr(0, kShown), clean.size() > kShown ? "...\"" : "\"");
}

/// The lines of a text, read piece by piece. They end with LF, CRLF or CR.
class LineReader {
 public:
  /// Without an encoding or a byte-order mark, bytes pass unchanged, since a path need not be
  /// UTF-8. `bytes` must outlive the reader.
  LineReader(const ByteSource& bytes, std::string encoding)
      : bytes_(&bytes), encoding_(std::move(encoding)) {
    if (encoding_.empty()) encoding_ = marked_encoding(bytes.read_text(0, 4));
    if (encoding_.empty()) return;
    iconv_t converter = iconv_open("UTF-8", encoding_.c_str());
    if (reinterpret_cast<std::intptr_t>(converter) == -1) {
      refuse_list("this system does not know the encoding ", quote(encoding_));
    }
    converter_.reset(converter);
  }

  /// Valid until the next call. Throws ConfigError for what is not text.
  std::optional<std::string_view> next() {
    std::size_t length = 0;
    while (true) {
      const std::string_view rest = std::string_view(text_).substr(start_);
      const auto is_end = [](char c) { return c == '\n' || c == '\r' || c == 0; };
      length = std::find_if(rest.begin() + length, rest.end(), is_end) - rest.begin();
      // One more byte must be there, since an LF may follow a CR.
      if (length + 1 < rest.size() || !fill()) break;
      if (length > kLongestLine) refuse_line(number_ + 1, "is longer than 64 MiB");
    }
    const std::string_view rest = std::string_view(text_).substr(start_);
    if (rest.empty()) return std::nullopt;
    ++number_;
    const std::string_view ending = rest.substr(length, 2);
    if (ending.starts_with('\0')) {
      refuse_line(number_,
                  "has a zero byte. Save a spreadsheet as CSV, and unpack a compressed list. For "
                  R"(UTF-16 without a byte-order mark, pass encoding="UTF-16LE".)");
    }
    start_ += length + (ending == "\r\n" ? 2 : std::min<std::size_t>(ending.size(), 1));
    std::string_view line = rest.substr(0, length);
    // On any line, because lists get joined with cat.
    while (line.starts_with(ascii::kByteOrderMark))
      line = line.substr(ascii::kByteOrderMark.size());
    return line;
  }

  /// Of the last line given, from 1.
  std::int64_t number() const { return number_; }

 private:
  static constexpr std::int64_t kPieceBytes = 64 << 10;
  static constexpr std::size_t kLongestLine = 64U << 20U;

  static std::string marked_encoding(std::string_view start) {
    if (start == std::string_view("\xff\xfe\0\0", 4)) return "UTF-32LE";
    if (start == std::string_view("\0\0\xfe\xff", 4)) return "UTF-32BE";
    if (start.starts_with("\xff\xfe")) return "UTF-16LE";
    return start.starts_with("\xfe\xff") ? "UTF-16BE" : "";
  }

  /// Adds a piece to text_, and returns false if there is none left.
  bool fill() {
    if (offset_ == bytes_->size()) return false;
    text_.erase(0, std::exchange(start_, 0));
    std::string piece = bytes_->read_text(offset_, kPieceBytes);
    if (converter_) {
      convert(piece);
    } else {
      text_ += piece;
      offset_ += std::ssize(piece);
    }
    return true;
  }

  /// A character that the piece's end cuts, or a wrong one, is left to start the next piece.
  void convert(std::string& piece) {
    constexpr std::size_t kLargestGrowth = 4;
    char* from = piece.data();
    std::size_t unread = piece.size();
    std::size_t room = kLargestGrowth * piece.size();
    text_.resize(text_.size() + room);
    char* to = text_.data() + text_.size() - room;
    iconv(converter_.get(), &from, &unread, &to, &room);
    text_.resize(text_.size() - room);
    if (unread == piece.size()) refuse_line(number_ + 1, "is not valid ", encoding_);
    offset_ += from - piece.data();
  }

  const ByteSource* bytes_;
  std::string encoding_;
  std::unique_ptr<void, int (*)(iconv_t)> converter_ = {nullptr, iconv_close};
  std::int64_t offset_ = 0;
  std::string text_;
  std::size_t start_ = 0;  // Of the next line, in text_.
  std::int64_t number_ = 0;
};

/// Text in memory, for a LineReader. It borrows the text.
class TextBytes final : public ByteSource {
 public:
  explicit TextBytes(std::string_view text) : text_(text) {}

  std::int64_t size() const override { return std::ssize(text_); }
  bool try_read(std::int64_t offset, std::span<std::byte> into,
                const ReadContext& /*context*/) const override {
    text_.copy(reinterpret_cast<char*>(into.data()), into.size(), offset);
    return true;
  }

 private:
  std::string_view text_;
};

}  // namespace feedline
