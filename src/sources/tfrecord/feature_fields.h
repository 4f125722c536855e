// Which field each feature becomes.
#pragma once

#include "feedline/sources/tf_records.h"
#include "sources/tfrecord/example.h"

namespace feedline::tfrecord {

struct FeatureField {
  Field field;
  std::string key;

  /// Throws DataError.
  void read(std::span<const Feature> features, Value& value) const;
};

/// The wanted fields, or else the usual ones, as some of the records show them. Throws ConfigError.
std::vector<FeatureField> choose_feature_fields(std::vector<TFRecordField> wanted,
                                                std::span<const std::string> records);

}  // namespace feedline::tfrecord
