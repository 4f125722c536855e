#pragma once

#include <cstdint>
#include <deque>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "feedline/sources/image_list.h"
#include "sources/listing.h"

namespace feedline {

inline bool is_real(DType dtype) {
  return dtype == DType::kFloat32 || dtype == DType::kFloat64;
}

/// A list's labels, row after row.
struct Labels {
  DType dtype = DType::kInt64;
  std::vector<std::string> classes;
  std::deque<std::int64_t> values;  ///< The bits of doubles, for a real dtype.

  /// Writes as many values as fit `into`, from number `first` on.
  void copy(std::int64_t first, std::span<std::byte> into) const;
};

/// Turns cells into labels. Faults are ConfigErrors that name the line.
class LabelParser {
 public:
  /// Unless `as_names`, it expects numbers. `options` must outlive it.
  LabelParser(const ImageListOptions& options, bool as_names, bool decimal_commas);

  /// False if the cell shows that the labels are names: the list must then be read again.
  bool add(std::string_view cell, std::int64_t line);

  /// Forgets the label that was added last, but not what it showed of the classes and the type.
  void drop_last() { labels_.values.pop_back(); }

  Labels finish() &&;

 private:
  /// The first cell of some kind.
  struct Example {
    std::string text;
    std::int64_t line = 0;

    void note(std::string_view cell, std::int64_t at) {
      if (line == 0) *this = {std::string(cell), at};
    }
    explicit operator bool() const { return line > 0; }
  };

  bool add_number(std::string_view cell, std::int64_t line);
  void add_name(std::string_view cell, std::int64_t line);
  void add_integer(std::int64_t value, std::int64_t line);
  void check_names() const;
  void sort_names();

  const ImageListOptions* options_;
  bool as_names_;
  bool decimal_commas_;
  Labels labels_;
  TextMap<std::int64_t> names_;
  Example decimal_comma_;
  Example decimal_point_;
  bool points_may_be_thousands_ = true;
  // Among what is taken for names:
  Example number_;
  Example formatted_number_;
  Example gap_;
  Example word_;
};

}  // namespace feedline
