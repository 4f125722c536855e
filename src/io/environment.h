#pragma once

#include <cstdlib>
#include <initializer_list>
#include <string>

namespace feedline {

/// The first of these environment variables that is not empty.
std::string variable(const auto*... names) {
  for (const char* name : {names...}) {
    const char* value = std::getenv(name);  // NOLINT(concurrency-mt-unsafe): we never set any.
    if (value != nullptr && *value != '\0') return value;
  }
  return "";
}

/// Reads a leading "~/" as a shell does, since no shell expands it in a program or a Dockerfile.
inline std::string expand_home(const std::string& path) {
  const std::string home = path.starts_with("~/") ? variable("HOME") : "";
  return home.empty() ? path : home + path.substr(1);
}

}  // namespace feedline
