#pragma once

#include <concepts>
#include <string>
#include <utility>

namespace feedline {

/// A number of bytes, or text such as "8GB" or "1.5 GiB".
class ByteSize {
 public:
  template <std::integral Integer>
  ByteSize(Integer bytes) : text_(std::to_string(bytes)) {}
  ByteSize(const char* text) : text_(text) {}
  ByteSize(std::string text) : text_(std::move(text)) {}

  const std::string& text() const { return text_; }

 private:
  std::string text_;
};

}  // namespace feedline
