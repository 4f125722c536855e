#pragma once

#include <string>
#include <vector>

#include "plan/recipe.h"

namespace feedline {

/// A line for each pass that a recipe makes over the pixels. `last_pass` says where the result
/// goes, and `gpus` names the devices that convert, unless the last pass does.
std::vector<std::string> narrate(const Recipe& recipe, const std::string& last_pass,
                                 const std::string& gpus);

}  // namespace feedline
