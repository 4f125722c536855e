#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "feedline/source.h"

namespace feedline {

/// What PerObject needs to know of a box.
struct ObjectSummary {
  std::int64_t label = -1;     ///< Negative if unknown.
  std::int64_t keypoints = 0;  ///< How many of its points are there.
  bool is_crowd = false;
  bool is_empty = false;  ///< Whether its box has no area.
};

/// A second base for a source that knows its objects without reading a sample.
class ObjectLister {
 public:
  virtual ~ObjectLister() = default;

  /// One for each of the sample's boxes, in their order.
  virtual std::vector<ObjectSummary> objects(std::int64_t index) const = 0;
};

struct PerObjectOptions {
  /// If the source has keypoints, objects with fewer are left out.
  int min_keypoints = 1;
  /// Whether to keep the boxes that a field `crowd` or `iscrowd` marks.
  bool crowds = false;
};

/// A sample for each box of `source`: its whole image, with that one box and that one row of each
/// field that is tied to the boxes. Empty boxes are left out. Unless `source` is an ObjectLister,
/// or a Subset or Concat of such, the constructor reads each of its samples once.
class PerObject final : public NonBlockingSource {
 public:
  explicit PerObject(const AnySource& source, const PerObjectOptions& options = {});

  /// The same objects, from a source that gives the same samples.
  PerObject with_source(const AnySource& source) const;

  /// For each of its samples, the index in the source.
  const std::vector<std::int64_t>& indices() const;
  /// For each of its samples, the row among the boxes there.
  const std::vector<std::int64_t>& rows() const;

  std::int64_t size() const override { return std::ssize(indices()); }
  Schema schema() const override;
  ReadStatus try_read(std::int64_t index, Sample& sample,
                      const ReadContext& context) const override;
  SourceTraits traits() const override { return traits_; }
  void discard(std::int64_t index) const override { source_->discard(inner(index)); }
  std::string name(std::int64_t index) const override { return source_->name(inner(index)); }
  std::vector<std::string> classes() const override { return source_->classes(); }
  /// Each object's.
  std::vector<std::int64_t> labels() const override;
  std::uint64_t fingerprint() const override;

 private:
  struct Listing;

  std::int64_t inner(std::int64_t index) const;

  AnySource source_;
  SourceTraits traits_;
  std::shared_ptr<const Listing> listing_;
};

}  // namespace feedline
