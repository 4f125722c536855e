#pragma once

#include <optional>
#include <string>
#include <vector>

#include "feedline/sources/array.h"
#include "sources/arrays/array_rows.h"

namespace feedline {

struct Array::Data {
  std::optional<ArrayRows> numbers;
  std::vector<std::string> strings = {};  ///< If there are no numbers.
};

}  // namespace feedline
