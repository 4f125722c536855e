#pragma once

#include <cstddef>
#include <span>

#include "io/remote/response_head.h"

namespace feedline {

/// Takes the body of a successful response. What it throws ends the request, and is passed on.
class Receiver {
 public:
  virtual ~Receiver() = default;

  /// Called again for each new try, which starts from nothing.
  virtual void begin(const ResponseHead& head) = 0;
  /// False if it wants no more of the body, which costs the connection.
  virtual bool take(std::span<const std::byte> piece) = 0;
};

}  // namespace feedline
