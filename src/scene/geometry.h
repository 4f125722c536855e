#pragma once

#include <optional>
#include <vector>

#include "feedline/view.h"
#include "kernels/copier.h"
#include "kernels/resampler.h"

namespace feedline {

/// Which of `length` samples shows at `position`, which may be outside them; or kFill.
int padded_source(int position, int length, PaddingMode mode);

/// How many samples a resize leaves out at either end of an axis. They may be fractions, and
/// negative by up to half a sample of the result.
struct Margins {
  double head = 0;
  double tail = 0;

  bool operator==(const Margins&) const = default;
};

/// The kernels that run a Geometry, with their memory.
struct Renderer {
  Resampler resampler;
  Copier copier;
  Canvas canvas;
};

/// One axis of a Geometry.
class Axis {
 public:
  void reset(int length);
  int length() const { return length_; }
  /// Whether its length has ever passed kLongSide. It outlasts reset().
  bool was_long() const { return was_long_; }

  /// `start` and `start + length` may lie outside.
  void crop(int start, int length, PaddingMode mode);
  void flip();
  bool is_padded() const { return !listed_.empty(); }
  bool is_whole() const { return !is_padded() && !is_flipped() && length_ == scaling_.input; }
  bool is_flipped() const { return step_ < 0; }
  /// Only for an axis that is neither padded nor resized already.
  void resize(int length, Filter filter, Margins margins);

  /// Whether the resize would still have a sample for each result if its input were shrunk.
  bool can_shrink(int factor) const;
  /// Makes it read an input that is shrunk so.
  void shrink(int factor);

  /// Valid until the next change.
  AxisJob job();

 private:
  void set_length(int length);
  int at(int position) const { return is_padded() ? listed_[position] : first_ + position * step_; }

  int offset_ = 0;
  Scaling scaling_;
  // The picks are first_, first_ + step_ and so on, until padding makes it necessary to list them.
  int length_ = 0;
  int first_ = 0;
  int step_ = 1;
  std::vector<int> listed_;
  std::vector<int> spare_;
  bool was_long_ = false;
};

/// As many crops, flips and paddings as follow one another, with at most one resize among them,
/// in the form that one pass of the Resampler runs. Filter taps stop at the edge of a crop that
/// comes before the resize, and reach past one that comes after, as they would unfused.
class Geometry {
 public:
  void reset(Size image);
  Size size() const { return {rows_.length(), columns_.length()}; }

  bool changes_nothing() const { return !resized_ && rows_.is_whole() && columns_.is_whole(); }
  bool is_resized() const { return resized_; }
  bool was_long() const { return rows_.was_long() || columns_.was_long(); }

  /// These return false, and change nothing, if the step needs the pixels that the earlier ones
  /// give. Straight after reset() both succeed.
  bool try_crop(Rect window, PaddingMode mode, Color fill);
  bool try_resize(Size size, Filter filter, Margins rows = {}, Margins columns = {});
  void flip(bool horizontal, bool vertical);

  /// Asks `reader` to shrink its image as far as the resize allows. Only render() may follow.
  void shrink_input(RowReader& reader);

  void render(RowReader& reader, Renderer& renderer);

 private:
  Axis rows_;
  Axis columns_;
  bool resized_ = false;
  std::optional<Color> fill_;
};

}  // namespace feedline
