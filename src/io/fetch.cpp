#include "io/fetch.h"

#include "core/text.h"
#include "feedline/error.h"
#include "io/file.h"

namespace feedline {

void fetch(Value& value) {
  const Location& location = value.location();
  const File file(location.path);
  const std::int64_t size = file.size();
  if (location.offset < 0 || location.offset > size || location.length.value_or(0) < 0 ||
      location.length.value_or(0) > size - location.offset) {
    throw DataError(concat("the file has ", size, " bytes, too few for ",
                           location.length.value_or(0), " at offset ", location.offset));
  }
  file.read(location.offset,
            value.allocate_bytes(location.length.value_or(size - location.offset)));
}

void fetch_located(Sample& sample) {
  for (std::size_t position = 0; position < sample.schema().size(); ++position) {
    try {
      if (sample[position].form() == Value::Form::kLocated) fetch(sample[position]);
    } catch (const StorageError&) {
      throw;
    } catch (const DataError& error) {
      if (position == 0) throw;  // The sample's own name says which file that is.
      throw DataError(concat("in its \"", sample.schema()[position].name, "\", ", error.cause()));
    }
  }
}

}  // namespace feedline
