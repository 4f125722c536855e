#pragma once

#include "feedline/scene.h"

namespace feedline {

/// Replaces each level with its entry in `table`.
void map_levels(Pixels pixels, const LevelTable& table);

}  // namespace feedline
