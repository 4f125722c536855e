// Sources outlive a fork, as in PyTorch's workers, while the parent's threads are in mid-read.
#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <utility>

#include "core/process.h"

namespace feedline {

/// Makes fork() wait while it lives, so that no child inherits a held lock of libcurl's or
/// OpenSSL's. It must not be nested, nor live through a wait.
class ForkDelay {
 public:
  ForkDelay();
  ForkDelay(const ForkDelay&) = delete;
  ForkDelay& operator=(const ForkDelay&) = delete;
  ~ForkDelay();
};

/// An object that is made on first use, and again in each forked child. The child leaks the one
/// that it inherited, whose locks and sockets are the parent's. Thread-safe.
template <typename T>
class PerProcess {
 public:
  explicit PerProcess(std::function<T()> make = [] { return T(); }) : make_(std::move(make)) {}
  PerProcess(const PerProcess&) = delete;
  PerProcess& operator=(const PerProcess&) = delete;
  ~PerProcess() {
    if (is_ours(held_)) delete held_.load();
  }

  T& operator*() const {
    Held* held = held_;
    if (is_ours(held)) return held->value;
    std::unique_ptr<Held> fresh(new Held{make_()});
    return held_.compare_exchange_strong(held, fresh.get()) ? fresh.release()->value : held->value;
  }
  T* operator->() const { return &**this; }

 private:
  struct Held {
    T value;
    ForkDetector origin = {};
  };

  static bool is_ours(const Held* held) { return held != nullptr && !held->origin.forked(); }

  std::function<T()> make_;
  mutable std::atomic<Held*> held_ = nullptr;
};

}  // namespace feedline
