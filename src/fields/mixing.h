#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "fields/processor.h"

namespace feedline {

/// The op that mixes a batch's rows: a MixOp, or a choice among them. Each column of images mixes
/// itself as draw() says, and so does that of the labels. Immutable.
class Mixing {
 public:
  /// Takes that op off the end of `ops`. Returns null if it is not there. Throws ConfigError.
  static std::unique_ptr<const Mixing> take_from(std::vector<OpNode>& ops);
  explicit Mixing(OpNode node);

  /// Throws ConfigError unless every one of the ops can mix images that are delivered as `dtype`.
  void check_images(DType dtype) const;
  /// Throws ConfigError for a field that would no longer fit the images. `plural` names its kind.
  [[noreturn]] void refuse(std::string_view plural, const Field& field) const;
  /// Replaces the processor of the label field with one that writes a share for each class.
  void soften_labels(const StageSpec& stage,
                     std::vector<std::unique_ptr<FieldProcessor>>& processors) const;

  /// Returns a batch's mix, unless a choice skips it. All fields pass the same key, so that each
  /// gets the same draw at its own size.
  std::optional<Mix> draw(Size image, std::uint64_t key) const;

  /// Returns one of the ops, which all agree on classes and label field.
  const MixOp& op() const { return *ops_.front(); }
  std::string explain(const std::vector<Output>& outputs) const;

 private:
  void gather(const OpNode& node);
  std::string describe() const { return node_.op->describe(); }

  OpNode node_;
  std::vector<const MixOp*> ops_;
};

}  // namespace feedline
