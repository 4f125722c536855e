#pragma once

#include <curl/curl.h>

#include <memory>
#include <string>

#include "feedline/detail/mutex.h"

struct x509_store_st;

namespace feedline {

/// The authorities whose certificates are accepted. Left to itself, libcurl would parse them all
/// for each connection, which takes longer than a hundred reads. Thread-safe.
class Trust {
 public:
  /// A PEM file and a hashed folder. If both are empty, the system's.
  Trust(std::string file, std::string folder);

  /// Equal for two that accept the same.
  const std::string& name() const { return name_; }

  /// It must outlive the handle's next transfer. Throws StorageError if the file cannot be read.
  void apply_to(CURL* handle);

 private:
  x509_store_st* store();

  std::string file_;
  std::string folder_;
  std::string name_;
  Mutex mutex_;
  std::shared_ptr<x509_store_st> store_ GUARDED_BY(mutex_);  // Loaded on first use.
};

}  // namespace feedline
