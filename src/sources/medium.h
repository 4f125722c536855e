#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "feedline/schema.h"

namespace feedline {

/// Images, videos or sounds: how a source that reads one of these knows its files, and speaks of
/// them.
struct Medium {
  /// `kind` is that of an image, a video or a sound.
  static const Medium& of(Kind kind);
  /// The one that a file's extension tells, or null.
  static const Medium* of_name(std::string_view file);
  /// The video or sound that a column's cell is, going by its first bytes, or null. A video is
  /// taken for its sound if the column's name says so.
  static const Medium* of_cell(std::string_view column, std::string_view start);

  Field field(std::string field_name) const;
  /// Whether a file that a list names is taken for one by its name. A video may stand for its
  /// sound.
  bool is_listed_as_one(std::string_view file) const;
  /// Whether it is named as one in a format that is not decoded; for sounds, also as a video.
  bool is_doubtful(std::string_view file) const;
  bool starts_as_one(std::string_view start) const;
  /// Above this size, a file is read piece by piece.
  std::int64_t largest_whole() const;

  Kind kind;
  const char* name;          ///< Of its field.
  std::string_view title;    ///< As in ImageFolder.
  std::string_view one;      ///< "an image".
  std::string_view plural;   ///< "images".
  std::string_view formats;  ///< Those to convert to.
  /// Those of the formats that are decoded, with their dots. The commonest comes first.
  std::vector<std::string> extensions;
};

}  // namespace feedline
