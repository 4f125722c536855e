// The built-in ops. Names, arguments, defaults and distributions are those of
// torchvision.transforms.v2. A constructor throws ConfigError for a wrong argument.
#pragma once

#include "feedline/ops/decode.h"
#include "feedline/ops/geometry.h"
#include "feedline/ops/normalize.h"
