#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "fields/image/output.h"

namespace feedline {

/// The way from an opened image, or from each frame of a video, to its outputs. There is one, or
/// one for each group of Views. Immutable.
class ImagePlan {
 public:
  using Pictures = ImageOutput::Pictures;

  /// Plans the stage's ops. `axes` counts a video's clips and frames. If the image `follows`
  /// another, no op can promise its size. Throws ConfigError.
  ImagePlan(const StageSpec& stage, const Field& field, const ImageType& input,
            const Shape& axes = {}, bool follows = false);
  ImagePlan(const StageSpec& stage, const Field& field, ImageOutput only);

  const std::vector<ImageOutput>& outputs() const { return outputs_; }
  /// Those whose scene ops run on the opened image.
  const ImageOps& first_ops() const { return shared_ops_ ? *shared_ops_ : outputs_.front().ops(); }

  /// Takes a scene on which those have run with `key`, and writes it as the frame numbered `place`.
  /// `to` has an element for each output.
  void write(LiveScene& scene, std::uint64_t key, std::span<Pictures> to, int place = 0) const;

  /// `decoding` has the lines that come before the first pass.
  std::string explain(std::string decoding, const std::string& last_pass) const;

  /// Throws ConfigError if one of `ops` needs boxes, and the stage has none.
  static void check_boxes_exist(const StageSpec& stage, const ImageOps& ops);

 private:
  void plan_views(std::vector<OpNode>::const_iterator views, const ImageType& input,
                  const Shape& axes);

  const StageSpec& stage_;
  const Field& field_;
  std::vector<ImageOutput> outputs_;
  std::optional<ImageOps> shared_ops_;  // With Views: the ops before it.
  std::size_t views_place_ = 0;
};

}  // namespace feedline
