#include "sources/coco/json_pieces.h"

#include <algorithm>
#include <cstring>
#include <span>
#include <string_view>
#include <utility>

#include "core/sample_limits.h"
#include "core/text.h"
#include "feedline/error.h"
#include "feedline/limits.h"
#include "io/ascii.h"

namespace feedline {
namespace {

using ascii::kByteOrderMark;

constexpr std::string_view kInfinity = "Infinity";

class Cutter {
 public:
  Cutter(const ByteSource& file, std::size_t piece_bytes)
      : file_(file), piece_bytes_(piece_bytes), max_depth_(limits().max_json_depth) {}

  void run(const std::function<void(JsonPiece&)>& take) {
    check_start();
    while (skip_to("\"[]{}NI")) {
      const char found = text_[at_++];
      if (found == '"') {
        skip_string();
      } else if (found == '[' || found == '{') {
        descend(found);
      } else if (found == ']' || found == '}') {
        if (--depth_ == 2 && in_array_ && at_ >= piece_bytes_) take(cut());
      } else {
        blank_out(found == 'N' ? "NaN" : kInfinity);
      }
    }
    if (depth_ > 0) throw DataError("it ends in the middle of its JSON, so it is cut short");
    piece_ = {std::move(text_), offset_};
    take(piece_);
  }

 private:
  /// Reads on until `count` bytes lie ahead, and says whether they do.
  bool has(std::size_t count) {
    constexpr std::int64_t kBlockBytes = 1 << 16;
    while (at_ + count > text_.size() && read_ < file_.size()) {
      const std::int64_t bytes =
          std::min({kBlockBytes, file_.size() - read_, static_cast<std::int64_t>(piece_bytes_)});
      check_byte_limit(text_.size());
      text_.resize(text_.size() + bytes);
      file_.read(read_, std::as_writable_bytes(std::span(text_)).last(bytes));
      read_ += bytes;
    }
    return at_ + count <= text_.size();
  }

  bool skip_to(const char* characters) {
    while (has(1)) {
      at_ += std::strcspn(text_.c_str() + at_, characters);
      if (at_ == text_.size()) continue;
      if (text_[at_] != '\0') return true;
      throw DataError("it has a zero byte, so it is not JSON in UTF-8. Save it as UTF-8.");
    }
    return false;
  }

  bool is_next(std::string_view word) {
    return has(word.size()) && std::string_view(text_).substr(at_).starts_with(word);
  }

  void check_start() {
    if (is_next(kByteOrderMark))
      text_.replace(0, kByteOrderMark.size(), kByteOrderMark.size(), ' ');
    if (is_next("\xFF\xFE") || is_next("\xFE\xFF"))
      throw DataError("it is UTF-16. Save it as UTF-8.");
    while (has(1) && std::string_view(" \t\r\n").find(text_[at_]) != std::string_view::npos) ++at_;
    if (is_next("{")) return;
    throw DataError(!has(1)        ? "it is empty"
                    : is_next("[") ? "it is a list, as a file of results is, and not a data set"
                                   : "it is not a JSON object");
  }

  void skip_string() {
    const std::size_t start = at_ - 1;
    while (skip_to("\"\\") && text_[at_++] == '\\') at_ += has(1) ? 1 : 0;
    if (depth_ == 1) key_ = text_.substr(start, at_ - start);
  }

  void descend(char bracket) {
    if (++depth_ == 2) in_array_ = bracket == '[';
    if (depth_ > max_depth_) {
      throw DataError(concat("its JSON is nested deeper than the limit of ", max_depth_));
    }
  }

  /// If `word` began at the last byte.
  void blank_out(std::string_view word) {
    if (!is_next(word.substr(1))) return;
    if (word == kInfinity && text_[at_ - 2] == '-') text_[at_ - 2] = ' ';
    text_.replace(at_ - 1, word.size(), std::string("\"\"").append(word.size() - 2, ' '));
    at_ += word.size() - 1;
  }

  JsonPiece& cut() {
    std::swap(piece_.text, text_);
    piece_.offset = offset_;
    text_.assign("{").append(key_).append(":[null");
    const std::size_t end = std::exchange(at_, text_.size());
    offset_ += static_cast<std::int64_t>(end) - std::ssize(text_);
    text_.append(piece_.text, end);
    piece_.text.replace(end, std::string::npos, "]}");
    return piece_;
  }

  const ByteSource& file_;
  std::size_t piece_bytes_;
  int max_depth_;
  std::int64_t read_ = 0;  // Of the file's bytes.

  std::string text_;  // The piece so far, and what has been read beyond `at_`.
  std::int64_t offset_ = 0;
  std::size_t at_ = 0;
  std::int64_t depth_ = 0;
  bool in_array_ = false;  // Whether the outermost object's current value is one.
  std::string key_;        // Of that value, with its quotes.
  JsonPiece piece_;
};

}  // namespace

void cut_json(const ByteSource& file, std::size_t piece_bytes,
              const std::function<void(JsonPiece&)>& take) {
  Cutter(file, piece_bytes).run(take);
}

}  // namespace feedline
