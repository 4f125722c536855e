// The whole public API.
#pragma once

#include "feedline/batch.h"
#include "feedline/cache.h"
#include "feedline/check.h"
#include "feedline/device.h"
#include "feedline/error.h"
#include "feedline/limits.h"
#include "feedline/loader.h"
#include "feedline/op.h"
#include "feedline/ops.h"
#include "feedline/source.h"
#include "feedline/sources/image_folder.h"
#include "feedline/transform.h"
