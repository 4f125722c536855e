// Which field each column of a Parquet file becomes.
#pragma once

#include <functional>
#include <optional>

#include "feedline/sources/parquet.h"
#include "sources/parquet/metadata.h"

namespace feedline::parquet {

/// What Hugging Face's features say of a column.
struct Feature {
  std::optional<Kind> file_kind;  ///< That of an image, a video or a sound.
  std::vector<std::string> classes;
  Shape shape;            ///< With kVarying for a list of no fixed length.
  int sampling_rate = 0;  ///< That which a sound is to have, if any.

  bool operator==(const Feature&) const = default;
};

struct Column {
  std::string name;  ///< Its field's.
  std::string leaf;
  /// Beside the `bytes` of Hugging Face's struct: where the file is if they are null.
  std::optional<std::string> path_leaf;
  Feature feature;
};

/// Nothing is known of a column that `features` do not describe.
Feature find_feature(const std::string& features, const std::string& name);

/// Those that the options ask for, or else all that can be served, with a warning for the others.
/// Throws ConfigError.
std::vector<Column> choose_columns(const Footer& footer, const ParquetOptions& options);

/// What the first cell of a column that is neither null nor empty shows.
struct Example {
  std::string start;  ///< Of a string's bytes.
  Shape inner_lengths;
};

/// `leaves` are those of the columns. `find_example` is called with the position of a column whose
/// footer says too little. Throws ConfigError.
Schema make_schema(std::span<const Column> columns, std::span<const Leaf> leaves,
                   const ParquetOptions& options,
                   const std::function<Example(std::size_t)>& find_example);

}  // namespace feedline::parquet
