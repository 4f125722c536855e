// The built-in ops. Names, arguments, defaults and distributions are those of
// torchvision.transforms.v2, except in namespace albumentations. A constructor throws ConfigError
// for a wrong argument.
//
// Optional arguments are a struct, in Python's order, unless there is only one. Name its members,
// as in {.scale = {0.2, 1.0}}. A later release may append more.
#pragma once

#include "feedline/ops/albumentations/geometry.h"
#include "feedline/ops/albumentations/pixels.h"
#include "feedline/ops/albumentations/warps.h"
#include "feedline/ops/audio.h"
#include "feedline/ops/boxes.h"
#include "feedline/ops/buckets.h"
#include "feedline/ops/clip.h"
#include "feedline/ops/color.h"
#include "feedline/ops/combining.h"
#include "feedline/ops/compose.h"
#include "feedline/ops/decode.h"
#include "feedline/ops/fill.h"
#include "feedline/ops/geometry.h"
#include "feedline/ops/mixing.h"
#include "feedline/ops/normalize.h"
#include "feedline/ops/object_crop.h"
#include "feedline/ops/padding.h"
#include "feedline/ops/policies.h"
#include "feedline/ops/random_resize.h"
#include "feedline/ops/timm.h"
#include "feedline/ops/views.h"
#include "feedline/ops/warps.h"
#include "feedline/ops/width_height.h"
