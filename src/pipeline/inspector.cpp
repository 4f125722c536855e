#include "pipeline/inspector.h"

#include "core/media_file.h"

namespace feedline {

void Inspector::inspect(Sample& sample, CheckReport& report) {
  std::int64_t bytes = 0;  // They are counted first, since masks are decoded in place.
  for (const Value& value : sample) bytes += MediaFile(value).size();
  pipeline_.run(sample, 0, workspace_, *this);
  report.bytes += bytes;
  for (std::size_t position = 0; position < sample.schema().size(); ++position) {
    const FieldProcessor& processor = pipeline_.last_stage().processor(position);
    auto& [shape, size, memory] = results_[processor.first_output()];
    processor.tally(sample[position], {memory.data(), size}, shape, report);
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
