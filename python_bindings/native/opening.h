// What the bindings of the built-in sources share. Paths and names arrive as bytes, since they need
// not be UTF-8.
#pragma once

#include <nanobind/ndarray.h>

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "bindings.h"
#include "feedline/remote_options.h"
#include "interpreter.h"

namespace feedline::python {

using Names = std::vector<nb::bytes>;
using Integers = nb::ndarray<const std::int64_t, nb::ndim<1>, nb::c_contig, nb::device::cpu>;

inline std::string_view view_of(const nb::bytes& bytes) {
  return {bytes.c_str(), bytes.size()};
}

inline std::string to_string(const nb::bytes& bytes) {
  return std::string(view_of(bytes));
}

inline std::vector<std::string> to_strings(const Names& names) {
  std::vector<std::string> strings;
  strings.reserve(names.size());
  for (const nb::bytes& name : names) strings.push_back(to_string(name));
  return strings;
}

/// cache_dir, cache_limit and timeout.
using Remote = std::tuple<nb::bytes, std::optional<std::string>, std::optional<double>>;

template <typename Options>
Options with_remote(Options options, const Remote& remote) {
  const auto& [cache_dir, cache_limit, timeout] = remote;
  options.cache_dir = to_string(cache_dir);
  options.cache_limit = cache_limit;
  options.timeout = timeout;
  return options;
}

inline nb::list decode_each(const std::vector<std::string>& texts) {
  nb::list decoded;
  for (const std::string& text : texts) decoded.append(decode(text));
  return decoded;
}

/// For work that reads files, or that calls a source which may be written in Python.
template <typename Work>
auto slowly(Work work) {
  return with_warnings([&] { return without_gil(work); });
}

/// The arguments are evaluated first, with the GIL.
template <typename T, typename... Arguments>
T open(const Arguments&... arguments) {
  return slowly([&] { return T(arguments...); });
}

}  // namespace feedline::python
