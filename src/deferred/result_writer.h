#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "core/scratch.h"
#include "deferred/step_runner.h"
#include "feedline/detail/deferred.h"
#include "kernels/table_formula.h"

namespace feedline {

/// Writes what the steps have made into its destination, through its table. One thread reuses it.
class ResultWriter {
 public:
  void write(StepRunner& runner, const detail::DeferredRenderer::Destination& to);
  void release_if_large() { levels_.release_if_large(); }

 private:
  /// One for each channel of a table of floats, or none.
  std::span<const TableFormula> formulas_for(std::span<const std::byte> table);
  void write_rows(RowReader& reader, bool is_mirrored, std::span<const TableFormula> formulas,
                  float* output);

  struct Fitted {
    std::vector<std::byte> table;
    std::vector<TableFormula> formulas;
    bool has_tried = false;
  };

  Scratch<std::uint8_t> levels_;
  Fitted latest_;
};

}  // namespace feedline
