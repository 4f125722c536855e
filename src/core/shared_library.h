// Libraries that are loaded on first use, so that only those who read their formats need them, and
// their size and licences stay out of the wheel.
#pragma once

#include <span>
#include <string>
#include <string_view>

#include "feedline/error.h"

namespace feedline {

/// It is no fault of the sample's, so the sample is neither skipped nor given a stand-in.
class MissingLibrary : public ConfigError {
 public:
  using ConfigError::ConfigError;
};

/// It is never unloaded. What cannot be found is a MissingLibrary that says what to install.
class SharedLibrary {
 public:
  /// All point to static storage.
  struct Description {
    const char* format;                  ///< What needs it, as in "an AVIF".
    const char* name;                    ///< With the versions that will do.
    std::span<const char* const> files;  ///< The first that loads is taken.
    const char* debian_package;
    const char* conda_package;
  };

  /// Looks where the system does, and then beside the running program, as conda installs them.
  explicit SharedLibrary(const Description& description);

  /// Which of the description's files it is.
  std::string_view file() const { return file_; }

  template <typename Signature>
  Signature* find(const char* name) const {
    Signature* function = find_if_present<Signature>(name);
    if (function == nullptr) refuse(std::string("it is too old to have ") + name);
    return function;
  }

  template <typename Signature>
  Signature* find_if_present(const char* name) const {
    return reinterpret_cast<Signature*>(address_of(name));
  }

  [[noreturn]] void refuse(const std::string& cause) const;

 private:
  void* address_of(const char* name) const;

  Description description_;
  void* handle_ = nullptr;
  std::string_view file_;
};

}  // namespace feedline
