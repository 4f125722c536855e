#pragma once

#include "fields/processor.h"

namespace feedline {

/// Numbers that are copied as they are, less the rows of any boxes that were dropped.
class ArrayProcessor : public FieldProcessor {
 public:
  /// For `padding`, see Column.
  ArrayProcessor(const StageSpec& stage, std::size_t position, const std::string& padding = {});

  void write(const Value& value, RowContext& row) const override;
};

}  // namespace feedline
