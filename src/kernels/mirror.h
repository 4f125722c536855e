#pragma once

namespace feedline {

/// Any position, mirrored into the range from 0 to `length` without repeating the edge.
inline int mirrored(int position, int length) {
  while (length > 1 && (position < 0 || position >= length)) {
    position = position < 0 ? -position : 2 * (length - 1) - position;
  }
  return length > 1 ? position : 0;
}

}  // namespace feedline
