#pragma once

#include <string>
#include <vector>

#include "core/text.h"
#include "feedline/op.h"

namespace feedline {

/// "[first, second]".
inline std::string describe_list(const std::vector<AnyOp>& ops) {
  std::vector<std::string> names;
  names.reserve(ops.size());
  for (const AnyOp& op : ops) names.push_back(op->describe());
  return concat("[", join(names), "]");
}

}  // namespace feedline
