#pragma once

#include <span>
#include <vector>

#include "feedline/sources/tar_shards.h"
#include "sources/tar/shard.h"

namespace feedline {

/// The extension that stands for a sample's key.
inline constexpr std::string_view kKeyExtension = "__key__";

/// The wanted fields, or else the usual ones, each with its extensions and its kind. Removes from
/// the shards the keys that are no samples, such as a README's, and warns of what it leaves out.
/// Throws ConfigError.
std::vector<TarField> choose_fields(std::span<const TarField> wanted, Shards& shards);

}  // namespace feedline
