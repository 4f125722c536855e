#include "pipeline/inspector.h"

namespace feedline {

void Inspector::inspect(Sample& sample, CheckReport& report) {
  std::int64_t bytes = 0;  // They are counted first, since masks are decoded in place.
  for (const Value& value : sample) bytes += std::ssize(value.bytes());
  pipeline_.run(sample, 0, workspace_, *this);
  report.bytes += bytes;
  for (std::size_t position = 0; position < results_.size(); ++position) {
    auto& [shape, size, memory] = results_[position];
    pipeline_.last_stage().processor(position).tally(sample[position], {memory.data(), size}, shape,
                                                     report);
    memory.release_if_large();
  }
}

std::byte* Inspector::reserve(std::size_t output, const Shape& shape) {
  Result& result = results_[output];
  result.shape = shape;
  result.bytes = bytes_of(pipeline_.outputs()[output].field.dtype, shape);
  return result.memory.take(result.bytes);
}

}  // namespace feedline
