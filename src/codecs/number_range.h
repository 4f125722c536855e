#pragma once

#include <algorithm>
#include <functional>
#include <limits>
#include <optional>

#include "codecs/bytes.h"
#include "feedline/ops/decode.h"

namespace feedline {

/// Which of a file's numbers are black and white.
struct NumberRange {
  double black = 0;
  double white = 255;
  /// If it was, a number above white shows that the guess is wrong, and is a DataError.
  bool is_guessed = false;
};

/// The least and the greatest of some numbers.
struct Extremes {
  double least = std::numeric_limits<double>::infinity();
  double most = -std::numeric_limits<double>::infinity();

  void add(const Extremes& other) {
    least = std::min(least, other.least);
    most = std::max(most, other.most);
  }
};

/// How images of more than 8 bits become levels.
struct ImageReading {
  detail::Reading by = detail::Reading::kOurs;
  /// The user's, for every such image.
  std::optional<NumberRange> stated = {};
  /// Otherwise, for a 16-bit file, which seldom says how many of its bits are used. If this is
  /// empty, all are.
  std::function<NumberRange(Bytes file)> guess = {};
};

/// Throws the DataError for a number above a white that was guessed.
[[noreturn]] void refuse_above_white(double number, const NumberRange& range);

}  // namespace feedline
