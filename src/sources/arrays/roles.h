// What each array of an Arrays source means, from its name, type and shape.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "feedline/schema.h"

namespace feedline {

struct StoredField {
  std::string name;
  std::optional<Kind> kind;  ///< If the user has said.
  DType dtype = DType::kUInt8;
  Shape shape = {};  ///< Of a row.
};

struct Role {
  Field field;
  DType dtype;  ///< What a row is read as.
  Shape shape;
};

/// One for each. Throws ConfigError for an array that cannot be what its name promises.
std::vector<Role> assign_roles(const std::vector<StoredField>& stored);

}  // namespace feedline
