#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <string_view>

namespace feedline {

/// What an option is called, and the names of its enumerators in order. Each enum that is used
/// in a Choice has an overload of `spelling` beside it.
struct Spelling {
  std::string_view option;
  std::span<const std::string_view> names;

  /// The position of `name`; a ConfigError that lists the choices if there is none.
  std::size_t find(std::string_view name) const;
};

/// An option that is given either as an enumerator or by the name it has in Python:
/// `.layout = "NHWC"` or `.layout = Layout::kNHWC`.
template <typename Enum>
class Choice {
 public:
  constexpr Choice(Enum value) : value_(value) {}
  Choice(std::string_view name) : value_(static_cast<Enum>(spelling(Enum{}).find(name))) {}
  Choice(const char* name) : Choice(std::string_view(name)) {}
  Choice(const std::string& name) : Choice(std::string_view(name)) {}

  constexpr operator Enum() const { return value_; }
  std::string_view name() const { return spelling(value_).names[static_cast<std::size_t>(value_)]; }

 private:
  Enum value_;
};

}  // namespace feedline
