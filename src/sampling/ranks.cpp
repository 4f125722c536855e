#include "sampling/ranks.h"

#include "core/launch.h"
#include "core/text.h"
#include "feedline/error.h"

namespace feedline {
namespace {

Ranks from_launcher(const std::optional<Launch>& launch) {
  if (!launch) {
    warn("distributed=True found no process group and no launcher: this is rank 0 of 1");
    return {};
  }
  if (!launch->rank && launch->world_size > 1) {
    throw ConfigError(concat(launch->size_variable, " is ", launch->world_size,
                             ", but no variable gives the rank. Pass rank and world_size."));
  }
  return {launch->rank.value_or(0), launch->world_size};
}

Ranks from_options(const LoaderOptions& options, const std::optional<Launch>& launch) {
  const bool silent = !options.rank && !options.world_size && !options.distributed;
  if (silent && launch && launch->world_size > 1) {
    throw ConfigError(
        concat("this process is one of ", launch->world_size, " ranks (", launch->size_variable,
               "), and each would get the same rows. Pass distributed=True to share the data among "
               "them, or rank=0, world_size=1 to give all of it to each."));
  }
  if (!options.rank && options.world_size.value_or(1) > 1) {
    throw ConfigError("world_size needs rank too, or every process would be rank 0");
  }
  return {options.rank.value_or(0), options.world_size.value_or(1)};
}

}  // namespace

Ranks resolve_ranks(const LoaderOptions& options) {
  const bool distributed = options.distributed.value_or(false);
  if (distributed && (options.rank || options.world_size)) {
    throw ConfigError("give either distributed=True, or rank and world_size, but not both");
  }
  const std::optional<Launch> launch = detect_launch();
  const Ranks ranks = distributed ? from_launcher(launch) : from_options(options, launch);
  if (ranks.world_size < 1) {
    throw ConfigError(concat("world_size must be at least 1, not ", ranks.world_size));
  }
  if (ranks.rank < 0 || ranks.rank >= ranks.world_size) {
    throw ConfigError(concat("rank must be from 0 to world_size - 1, but rank is ", ranks.rank,
                             " and world_size is ", ranks.world_size));
  }
  return ranks;
}

}  // namespace feedline
