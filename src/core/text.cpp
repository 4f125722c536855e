#include "core/text.h"

#include <iomanip>
#include <system_error>
#include <vector>

namespace feedline {

std::string to_text(const Shape& shape) {
  std::vector<std::string> extents;
  for (const std::int64_t extent : shape) extents.push_back(extent < 0 ? "?" : concat(extent));
  return concat("(", join(extents), ")");
}

std::string to_text(Size size) {
  return concat("(", size.height, ", ", size.width, ")");
}

std::string bytes_text(std::size_t bytes) {
  if (bytes < 1000) return concat(bytes, " bytes");
  double amount = static_cast<double>(bytes) / 1000;
  const char* prefix = "kMGTPE";
  for (; amount >= 1000; amount /= 1000) ++prefix;
  return concat(std::fixed, std::setprecision(1), amount, " ", *prefix, "B");
}

std::string system_message(int error) {
  return std::generic_category().message(error);
}

}  // namespace feedline
