#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "core/index_store.h"
#include "plan/output.h"
#include "plan/recipe.h"
#include "plan/workspace.h"

namespace feedline {

/// Where a plan's results are bound.
struct Target {
  Layout layout = Layout::kNCHW;
  std::string gpus = {};  ///< Their names; empty for the host.
};

/// The way from an image to one output. Immutable.
class Branch {
 public:
  /// With `views`, the output has that many results of the recipe for each sample.
  Branch(std::string name, Recipe recipe, std::optional<int> views, const Target& target);

  const Recipe& recipe() const { return recipe_; }
  const Output& output() const { return output_; }

  /// Each writes the output numbered `output`. The first takes `workspace.scene`, on which the
  /// scene steps have run.
  void write_scene(std::uint64_t key, Workspace& workspace, RowSink& sink,
                   std::size_t output) const;
  void write_views(Pixels image, std::uint64_t key, Workspace& workspace, RowSink& sink,
                   std::size_t output) const;
  void write_floats(const Value& image, std::uint64_t key, Workspace& workspace, RowSink& sink,
                    std::size_t output) const;

 private:
  std::byte* reserve(Size size, int channels, Workspace& workspace, RowSink& sink,
                     std::size_t output) const;
  void finish(LazyImage& image, std::byte* destination, std::uint64_t key, RowSink& sink,
              std::size_t output, int view) const;
  void run_value_steps(std::byte* image, Size size, std::uint64_t key, RowSink& sink,
                       std::size_t output, int view) const;

  Recipe recipe_;
  std::optional<int> views_;
  Output output_;
};

}  // namespace feedline
