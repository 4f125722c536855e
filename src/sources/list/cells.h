// What the text of a cell means, whatever format the list has.
#pragma once

#include "sources/list/rows.h"
#include "sources/listing.h"
#include "sources/plain_text.h"

namespace feedline {

/// Whether it is blank, or a mark that programs write for a missing value, such as NA.
bool is_missing(std::string_view cell);

/// The same for spellings that differ only in case, in width, or in how they join words.
std::string fold_spelling(std::string_view text);

/// Appends the pieces that lie between any of `separators` and are not blank.
void split_cell(std::string_view cell, std::string_view separators,
                std::vector<std::string>& parts);

/// Appends the items of a list as JSON, Python or NumPy writes it. False if the cell is no list.
bool split_list(std::string_view cell, std::vector<std::string>& parts);

/// The different texts in a column of labels, and what they show as a whole.
struct LabelTexts {
  /// Whether they are captions. Throws ConfigError if so, and the column was meant to have labels.
  bool are_captions() const;
  /// Whether `separator` joins several of `classes`, or of any labels. In doubt it throws
  /// ConfigError, if it may.
  bool are_joined_by(char separator, const TextMap<std::int64_t>& classes, bool may_throw) const;

  std::vector<std::string> texts;
  const ChosenColumns& columns;
  bool are_unique;  ///< Most rows have a text of their own.
  bool are_many = are_unique && texts.size() >= 16;
};

/// Throws ConfigError if two classes look like spellings of one name.
void check_spellings(std::span<const std::string> classes);

}  // namespace feedline
