// Process-wide settings, changed for the length of a scope.
#pragma once

#include <cstdlib>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "feedline/error.h"

namespace feedline::test {

/// Sets variables, or unsets those given no value. Make it before any loader that it is to affect.
class ScopedVariables {
 public:
  using Values = std::map<std::string, std::optional<std::string>>;

  explicit ScopedVariables(Values values) : others_(std::move(values)) { exchange(); }
  ScopedVariables(const ScopedVariables&) = delete;
  ScopedVariables& operator=(const ScopedVariables&) = delete;
  ~ScopedVariables() { exchange(); }

 private:
  // NOLINTBEGIN(concurrency-mt-unsafe): no loader is running.
  void exchange() {
    for (auto& [name, value] : others_) {
      std::optional<std::string> old;
      if (const char* text = std::getenv(name.c_str())) old = text;
      value ? setenv(name.c_str(), value->c_str(), 1) : unsetenv(name.c_str());
      value = old;
    }
  }
  // NOLINTEND(concurrency-mt-unsafe)

  Values others_;
};

/// Collects the warnings that the test's own thread causes.
class Warnings {
 public:
  Warnings()
      : previous_(set_warning_handler([this](const std::string& text) { seen_.push_back(text); })) {
  }
  Warnings(const Warnings&) = delete;
  Warnings& operator=(const Warnings&) = delete;
  ~Warnings() { set_warning_handler(previous_); }

  /// Those since the last call.
  std::vector<std::string> take() { return std::exchange(seen_, {}); }

 private:
  std::vector<std::string> seen_;
  WarningHandler previous_;
};

}  // namespace feedline::test
