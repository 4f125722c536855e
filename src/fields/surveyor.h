// How a kind of field takes part in the survey of a data set: see pipeline/survey.h.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "codecs/codecs.h"
#include "feedline/ops/decode.h"
#include "scene/coordinates.h"
#include "scene/moves.h"

namespace feedline {

/// What a sample's masks and boxes say of its first image.
struct Annotations {
  bool has_any = false;  ///< Whether there is a mask, or a box in any unit.
  std::optional<Size> mask_size = {};
  bool is_mask_turned = false;      ///< Whether its own EXIF orientation has turned it.
  std::span<const Box> boxes = {};  ///< Empty unless they are in pixels.
};

/// A picture's size as it is stored, and its EXIF orientation.
struct StoredSize {
  Size size;
  Orientation orientation = {};

  Size upright() const { return orientation.applied_to(size); }
};

/// What the surveyors have seen of one sample.
struct Observation {
  std::vector<StoredSize> images;
  std::optional<Size> stated_size;  ///< Value::expected_size() of the first image.
  Annotations annotations;
};

struct Conventions {
  DecodeOptions decoding;
  Pairing pairing = Pairing::kNone;
};

/// Gathers evidence from all the fields of one kind. A DataError skips the sample.
class Surveyor {
 public:
  virtual ~Surveyor() = default;

  virtual void observe(const Value& value, Observation& sample) = 0;
  /// Follows once all the fields of a sample are observed, if it has an image.
  virtual void weigh(const Observation& /*sample*/) {}
  /// Fills in what the user left unset. Throws ConfigError if the user must state it.
  virtual void conclude(Conventions& found) const = 0;
};

}  // namespace feedline
