#pragma once

#include <cstdint>

namespace feedline::detail {

/// For when the user gives none: the next of the seed source's, or else a random one. A forked
/// child's are always random, since it would repeat its siblings'. Safe from any thread.
std::uint64_t draw_seed();

/// Lets a framework's generator decide the seeds. Null goes back to random ones.
void set_seed_source(std::uint64_t (*source)());

}  // namespace feedline::detail
