#include "plan/inspector.h"

#include <algorithm>

#include "codecs/format.h"
#include "core/array_traits.h"
#include "core/tensors.h"
#include "plan/integer_types.h"

namespace feedline {
namespace {

using Counts = std::map<std::int64_t, std::int64_t>;

/// By runs, which in a mask are long.
template <typename Integer>
void count(std::span<const std::byte> bytes, Counts& counts) {
  const auto* at = reinterpret_cast<const Integer*>(bytes.data());
  const Integer* const end = at + bytes.size() / sizeof(Integer);
  while (at != end) {
    const Integer* other = std::find_if(at, end, [at](Integer number) { return number != *at; });
    counts[static_cast<std::int64_t>(+*at)] += other - at;
    at = other;
  }
}

void count_image(const Value& value, const Shape& decoded, CheckReport& report) {
  ++report.sizes[{static_cast<int>(decoded[1]), static_cast<int>(decoded[2])}];
  if (value.form() != Value::Form::kBytes) {
    ++report.formats["pixels"];
    return;
  }
  const Bytes file = file_in(value);
  ++report.formats[std::string(format_name(detect_format(file)))];
  if (exif_orientation(file) != 1) ++report.oriented;
}

}  // namespace

Inspector::Inspector(const Plan& plan) : plan_(plan), results_(plan.outputs().size()) {
  for (std::size_t output = 0; output < results_.size(); ++output) {
    const Field& field = plan.outputs()[output].field;
    if (!is_integer(field.dtype)) continue;
    const bool is_classes = field.shape.empty() || field.shape == Shape{kVarying};
    if (!labels_ && field.kind == Kind::kLabel && is_classes) labels_ = output;
    if (!mask_ && field.kind == Kind::kMask && field.shape.size() == 2) mask_ = output;
  }
}

void Inspector::inspect(Sample& sample, CheckReport& report) {
  std::int64_t bytes = 0;  // First, since the plan decodes masks in place.
  for (const Value& value : sample) bytes += std::ssize(value.bytes());
  plan_.run(sample, 0, workspace_, *this);
  report.bytes += bytes;
  for (std::size_t field = 0; field < plan_.schema().size(); ++field) {
    if (plan_.schema()[field].kind == Kind::kImage) {
      count_image(sample[field], results_[field].shape, report);
    }
  }
  if (labels_) count_integers(*labels_, report.labels);
  if (mask_) count_integers(*mask_, report.mask_pixels);
  for (Result& result : results_) result.memory.release_if_large();
}

std::byte* Inspector::reserve(std::size_t output, const Shape& shape) {
  results_[output].shape = shape;
  return results_[output].memory.take(bytes_of(plan_.outputs()[output].field.dtype, shape));
}

void Inspector::count_integers(std::size_t output, Counts& counts) {
  const DType dtype = plan_.outputs()[output].field.dtype;
  Result& result = results_[output];
  const std::span<const std::byte> bytes(result.memory.data(), bytes_of(dtype, result.shape));
  visit_integer_type(dtype, [&](auto zero) { count<decltype(zero)>(bytes, counts); });
}

}  // namespace feedline
