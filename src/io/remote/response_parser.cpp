#include "io/remote/response_parser.h"

#include <algorithm>

#include "io/ascii.h"

namespace feedline {
namespace {

/// As libcurl allows.
constexpr std::size_t kMostLineBytes = 300 << 10;

/// `word` is in lower case.
bool spells(std::string_view text, std::string_view word) {
  return std::ranges::equal(text, word, {}, [](char letter) { return ascii::lower(letter); });
}

bool lists_word(std::string_view list, std::string_view word) {
  for (; !list.empty(); list = ascii::split(list, ',').second) {
    if (spells(ascii::trim(ascii::split(list, ',').first), word)) return true;
  }
  return false;
}

}  // namespace

bool ResponseParser::add(std::string_view bytes) {
  while (!bytes.empty() && !is_done()) {
    if (state_ == State::kBody || awaits_close()) {
      add_body(bytes);
      continue;
    }
    const std::size_t end = bytes.find('\n');
    std::string_view line = bytes.substr(0, end);
    bytes.remove_prefix(std::min(line.size() + 1, bytes.size()));
    line_bytes_ += line.size() + (end == std::string_view::npos ? 0 : 1);
    if (line_bytes_ > kMostLineBytes) return false;
    if (end == std::string_view::npos || !unfinished_line_.empty()) {
      line = unfinished_line_.append(line);
    }
    if (end == std::string_view::npos) break;
    if (line.ends_with('\r')) line.remove_suffix(1);
    if (!add_line(line)) return false;
    unfinished_line_.clear();
  }
  if (!bytes.empty()) keeps_alive_ = false;  // They answer no request.
  return true;
}

void ResponseParser::add_body(std::string_view& bytes) {
  const std::string_view piece = awaits_close() ? bytes : bytes.substr(0, left_);
  bytes.remove_prefix(piece.size());
  line_bytes_ = 0;
  if (!awaits_close()) {
    left_ -= std::ssize(piece);
    if (left_ == 0) state_ = is_chunked_ ? State::kChunkEnd : State::kDone;
  }
  listener_.take_body(piece);
}

bool ResponseParser::add_line(std::string_view line) {
  if (state_ == State::kStatus) return add_status(line);
  if (state_ == State::kHeaders) return add_header(line);
  if (state_ == State::kChunkSize) {
    left_ = ascii::parse_count(ascii::trim(ascii::split(line, ';').first), 16).value_or(-1);
    state_ = left_ > 0 ? State::kBody : State::kTrailers;
    return left_ >= 0;
  }
  if (state_ == State::kChunkEnd) {
    state_ = State::kChunkSize;
    return line.empty();
  }
  if (line.empty()) state_ = State::kDone;
  return true;
}

bool ResponseParser::add_status(std::string_view line) {
  const auto [version, rest] = ascii::split(line, ' ');
  status_ = ascii::parse_count(rest.substr(0, 3)).value_or(0);
  if (!version.starts_with("HTTP/1.") || status_ < 100) return false;
  keeps_alive_ = version != "HTTP/1.0";
  length_.reset();
  is_chunked_ = false;
  state_ = State::kHeaders;
  listener_.take_header(line);
  return true;
}

bool ResponseParser::add_header(std::string_view line) {
  if (line.empty()) {
    end_head();
    return true;
  }
  const std::string_view name = ascii::split(line, ':').first;
  const std::string_view value = ascii::trim(ascii::split(line, ':').second);
  if (spells(name, "content-length")) {
    const std::optional<std::int64_t> length = ascii::parse_count(value);
    if (!length || length_.value_or(*length) != length) return false;
    length_ = length;
  } else if (spells(name, "transfer-encoding")) {
    is_chunked_ |= lists_word(value, "chunked");
  } else if (spells(name, "connection")) {
    keeps_alive_ = !lists_word(value, "close") && (keeps_alive_ || lists_word(value, "keep-alive"));
  } else if (spells(name, "location") && status_ / 100 == 3) {
    location_ = value;
  }
  listener_.take_header(line);
  return true;
}

void ResponseParser::end_head() {
  if (status_ < 200) {
    state_ = State::kStatus;
  } else if (status_ == 204 || status_ == 304) {
    state_ = State::kDone;
  } else if (is_chunked_) {
    state_ = State::kChunkSize;
  } else if (length_) {
    left_ = *length_;
    state_ = left_ > 0 ? State::kBody : State::kDone;
  } else {
    state_ = State::kBodyUntilClose;
  }
}

}  // namespace feedline
