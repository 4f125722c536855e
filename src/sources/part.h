// What the sources that are made of other sources have in common.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>
#include <vector>

#include "core/text.h"
#include "feedline/source.h"

namespace feedline {

/// The traits of a source that becomes a part of `whole`. Throws ConfigError if it cannot.
inline SourceTraits traits_of_part(std::string_view whole, const Source& part) {
  if (part.sampler(true) == nullptr) return part.traits();
  throw ConfigError(concat(whole, " cannot take a source that has an order of its own, such as a ",
                           "Mixture, since that order would be lost. Apply ", whole,
                           " to the sources inside it instead."));
}

/// One of several sources that make up another.
struct SourcePart {
  SourcePart(std::string_view whole, const AnySource& part)
      : source(part), schema(part->schema()), traits(traits_of_part(whole, *part)) {}

  /// Fills the values of `sample` from position `first` on. While the caller holds the GIL, a part
  /// that does not need it is left for later, since any wait of its own would stop all of Python.
  ReadStatus try_read(std::int64_t index, Sample& sample, std::size_t first,
                      const ReadContext& context) const {
    if (context.holds_gil() && !traits.takes_gil()) return ReadStatus::kWouldWait;
    Sample own = sample.part(first, schema);
    return source->try_read(index, own, context);
  }

  AnySource source;
  Schema schema;
  SourceTraits traits;
};

/// Source::labels() for a Subset, a Concat or a Zip. However many subsets of one source it has,
/// at whatever depth, that source is asked once.
std::vector<std::int64_t> combined_labels(const Source& combination);

}  // namespace feedline
