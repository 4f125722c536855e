// Ops on several samples, such as Mosaic.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "feedline/error.h"
#include "feedline/op.h"
#include "feedline/ops/fill.h"

namespace feedline {

/// A sample's scene, at position 0, and its partners'. Each of the last three methods brings
/// partners' annotations into the first scene, which uses those partners up. Other fields stay the
/// sample's own. Throws DataError. Not for deriving from.
class Group {
 public:
  Group() = default;
  Group(const Group&) = delete;
  Group& operator=(const Group&) = delete;
  virtual ~Group() = default;

  virtual std::size_t size() const = 0;
  virtual Scene& operator[](std::size_t position) = 0;

  /// Makes an image of `size`, in which each scene is resized to its place. The places may reach
  /// outside it, but not overlap. Only what later crops and warps keep is ever decoded.
  virtual void tile(Size size, std::span<const Rect> places, const Fill& fill) = 0;
  /// Takes the objects of a partner of the same size, and leaves the pixels to the caller.
  virtual void merge(std::size_t partner) = 0;
  /// As merge(), and lays the pixels of their instance masks over the image. Masks lose what is
  /// covered, and keypoints there become hidden.
  virtual void paste(std::size_t partner) = 0;
};

/// Combines a sample with partners, which the loader draws from the whole data set. Each partner
/// has been through the ops before this one, with draws of its own.
class CombineOp : public SceneOp {
 public:
  static constexpr int kMostPartners = 64;

  /// How many a sample gets, perhaps none. It is also asked ahead, to read them in time, and must
  /// give the same answer for the same arguments.
  virtual int partners(std::int64_t epoch, Rng& rng) const = 0;
  virtual void combine(Group& group, Rng& rng) const = 0;

  /// Throws ConfigError if it does not suit samples with these fields.
  virtual void check(const Schema& /*schema*/) const {}

  void run(Scene& /*scene*/, Rng& /*rng*/) const final {
    throw ConfigError(describe() + " takes several samples, so it must be one of a Loader's ops");
  }
};

}  // namespace feedline
