#pragma once

#include <concepts>
#include <memory>
#include <type_traits>
#include <utility>

#include "feedline/error.h"

namespace feedline {

/// Any implementation of `Interface`, immutable and shared. It converts from a value, so that
/// sources and ops can be written in place, and from a shared_ptr. Never null.
template <typename Interface>
class Shared {
 public:
  template <std::derived_from<Interface> T>
  Shared(T value) : pointer_(std::make_shared<const T>(std::move(value))) {}

  template <std::derived_from<Interface> T>
  Shared(std::shared_ptr<T> pointer) : pointer_(std::move(pointer)) {
    if (!pointer_) throw ConfigError("a source, an op or a sampler was given as a null pointer");
  }

  const Interface& operator*() const { return *pointer_; }
  const Interface* operator->() const { return pointer_.get(); }

 private:
  std::shared_ptr<const Interface> pointer_;
};

}  // namespace feedline
