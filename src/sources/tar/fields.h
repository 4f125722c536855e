#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "feedline/sources/tar_shards.h"
#include "sources/tar/shard.h"

namespace feedline {

/// The extension that stands for a sample's key.
inline constexpr std::string_view kKeyExtension = "__key__";

/// Whether it is an image's, such as "jpg". One with a dot in it, such as "seg.png", is not.
bool is_image_extension(std::string_view extension);

/// What follows the last dot, if there is one.
inline std::string_view last_part(std::string_view extension) {
  return extension.substr(extension.rfind('.') + 1);
}

/// As an index spells what a user wrote.
std::string plain_extension(std::string_view given);

/// The wanted fields, or else the usual ones, each with its extensions and its kind. Removes from
/// the shards the keys that are no samples, such as a README's. Throws ConfigError, also if the
/// usual fields would leave data out.
std::vector<TarField> choose_fields(const TarShardsOptions& options, Shards& shards);

}  // namespace feedline
