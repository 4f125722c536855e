// Ops' arguments, as Python would take them.
#pragma once

#include <string>
#include <vector>

#include "feedline/op.h"
#include "feedline/ops/fill.h"

namespace feedline {

/// `interpolation="bilinear"`, and `antialias=False` after it if that is so.
std::string describe_filter(Choice<Interpolation> interpolation, bool antialias = true);
/// `fill=114`.
std::string describe_fill(const Fill& fill);
/// `[first, second]`.
std::string describe_list(const std::vector<AnyOp>& ops);

}  // namespace feedline
