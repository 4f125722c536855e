#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <stdexcept>
#include <string>

namespace feedline {

/// The base of all that Feedline throws. Thrown itself for a loader that is closed, or was
/// inherited through fork, and for an iteration that a newer one has replaced.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// A wrong argument. The message says how to fix the call.
class ConfigError : public Error {
 public:
  using Error::Error;
};

/// A missing GPU, a failed CUDA call, or a lack of memory or threads. No batch is lost.
class DeviceError : public Error {
 public:
  using Error::Error;
};

/// A bad sample. It is thrown in place of the batch that holds it, and the iteration goes on.
class DataError : public Error {
 public:
  /// For sources and ops, which give the cause alone: the loader adds which sample it was.
  explicit DataError(const std::string& cause);
  DataError(const std::string& name, std::int64_t index, const std::string& cause);

  /// The source's name for the sample; for a file, its path.
  const std::string& name() const noexcept { return details_->name; }
  std::int64_t index() const noexcept { return details_->index; }
  const std::string& cause() const noexcept { return details_->cause; }

 private:
  struct Details {
    std::string name;
    std::int64_t index;
    std::string cause;
  };
  std::shared_ptr<const Details> details_;  // Shared, so that copying cannot throw.
};

/// Storage that failed or stayed silent, or a lack of file descriptors: no fault of the sample's.
/// Its batch is neither skipped nor given a stand-in: the next call tries that batch again.
class StorageError : public DataError {
 public:
  using DataError::DataError;
};

using WarningHandler = std::function<void(const std::string&)>;

/// Redirects warnings from standard error, and returns the previous handler. An empty one restores
/// the default. It runs on the caller's thread: for a loader's own threads, on the consumer's.
WarningHandler set_warning_handler(WarningHandler handler);

}  // namespace feedline
