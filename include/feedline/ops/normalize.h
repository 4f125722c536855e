#pragma once

#include <initializer_list>
#include <iterator>
#include <string>
#include <utility>
#include <vector>

#include "feedline/op.h"

namespace feedline {

/// A number for each channel, or one for all, from a braced list or any container.
struct PerChannel {
  PerChannel(double all) : values{all} {}
  PerChannel(std::initializer_list<double> numbers) : values(numbers) {}
  template <typename Range, typename = decltype(std::begin(std::declval<const Range&>()))>
  PerChannel(const Range& numbers) : values(std::begin(numbers), std::end(numbers)) {}

  std::vector<double> values;
};

/// Gives (level / 255 - mean) / std, as "float32", "float16" or "bfloat16".
class Normalize final : public ConvertOp {
 public:
  Normalize(PerChannel mean, PerChannel std, Choice<DType> dtype = DType::kFloat32);

  Conversion conversion() const override;
  std::string describe() const override;

 private:
  std::vector<double> mean_;
  std::vector<double> std_;
  Choice<DType> dtype_;
};

}  // namespace feedline
