// What the ops did to a sample's first image, so that another picture can do the same: a copy of
// the scene at another scale, or an image of more than 8 bits.
#pragma once

#include <cstdint>
#include <optional>
#include <variant>
#include <vector>

#include "scene/image_ops.h"

namespace feedline {

/// How a sample's later images relate to its first.
enum class Pairing : std::uint8_t {
  kNone,          ///< Each runs the ops by itself, with the same draws.
  kAtOwnScale,    ///< A crop of 16 pixels is one of 64 in an image four times as large.
  kAtFirstsSize,  ///< It is the same part, resized to 16, since the scale differs among samples.
};

struct Move {
  Size input;
  std::variant<View, Warp> change;
};

/// What one op did.
struct OpMoves {
  std::vector<Move> moves;
  bool reads_pixels = false;
};
using MoveLog = std::vector<OpMoves>;

/// As ImageOps::run_scene_ops, and overwrites `log` with an entry for each op that ran.
void record_moves(const ImageOps& ops, Scene& scene, std::uint64_t key, MoveLog& log);

/// As record_moves(), but gives `follower` the moves of `first`, scaled to its size. An op that
/// resizes gives it the size that it gave the first image, and one that reads pixels runs anew.
void repeat_moves(const ImageOps& ops, Scene& follower, std::uint64_t key, const MoveLog& first,
                  Pairing pairing, MoveLog& log);

/// How many times larger `other` is. Nothing unless it has the same shape, to within a pixel of the
/// smaller. Such a remainder is taken to lie at the right and the bottom.
std::optional<double> scale_between(Size first, Size other);

}  // namespace feedline
