#pragma once

#include <span>

#include "feedline/sources/tar_shards.h"
#include "sources/tar/shard.h"

namespace feedline {

/// An index groups members by what precedes the first dot of their names. This splits the groups
/// that hold several samples: where further dots belong to the name, as in cat.17.jpg, and where a
/// key recurs. Throws ConfigError if that is ambiguous and `wanted` does not settle it.
void separate_samples(std::span<const TarField> wanted, Shards& shards);

}  // namespace feedline
