#include "sources/list/line_reader.h"

#include <algorithm>
#include <utility>

#include "core/text.h"
#include "feedline/error.h"
#include "io/ascii.h"
#include "sources/list/faults.h"

namespace feedline {
namespace {

using ascii::kByteOrderMark;

constexpr std::int64_t kPieceBytes = 64 << 10;
constexpr std::size_t kLongestLine = 64U << 20U;

std::string marked_encoding(std::string_view start) {
  if (start == std::string_view("\xff\xfe\0\0", 4)) return "UTF-32LE";
  if (start == std::string_view("\0\0\xfe\xff", 4)) return "UTF-32BE";
  if (start.starts_with("\xff\xfe")) return "UTF-16LE";
  return start.starts_with("\xfe\xff") ? "UTF-16BE" : "";
}

}  // namespace

LineReader::LineReader(const ByteSource& bytes, std::string encoding)
    : bytes_(&bytes), encoding_(std::move(encoding)) {
  if (encoding_.empty()) encoding_ = marked_encoding(bytes.read_text(0, 4));
  if (encoding_.empty()) return;
  iconv_t converter = iconv_open("UTF-8", encoding_.c_str());
  if (reinterpret_cast<std::intptr_t>(converter) == -1) {
    throw ConfigError(concat("this system does not know the encoding ", quote(encoding_)));
  }
  converter_.reset(converter);
}

std::optional<std::string_view> LineReader::next() {
  std::size_t length = 0;
  while (true) {
    const std::string_view rest = std::string_view(text_).substr(start_);
    const auto is_end = [](char letter) { return letter == '\n' || letter == '\r' || letter == 0; };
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
  while (line.starts_with(kByteOrderMark)) line.remove_prefix(kByteOrderMark.size());
  return line;
}

bool LineReader::fill() {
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
void LineReader::convert(std::string& piece) {
  constexpr std::size_t kLargestGrowth = 4;
  char* from = piece.data();
  std::size_t unread = piece.size();
  std::size_t room = kLargestGrowth * piece.size();
  text_.resize(text_.size() + room);
  char* to = text_.data() + text_.size() - room;
  iconv(converter_.get(), &from, &unread, &to, &room);
  text_.resize(text_.size() - room);
  if (unread == piece.size()) refuse_line(number_ + 1, concat("is not valid ", encoding_));
  offset_ += from - piece.data();
}

}  // namespace feedline
