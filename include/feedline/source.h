#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "feedline/sample.h"
#include "feedline/schema.h"
#include "feedline/shared.h"

namespace feedline {

class IndexSampler;

/// A data set with random access. A loader calls its methods from many threads at once, in any
/// order, and ahead of the consumer; an index must always give the same sample.
class Source {
 public:
  virtual ~Source() = default;

  virtual std::int64_t size() const = 0;
  virtual Schema schema() const = 0;

  /// Sets every field of `sample`. An exception becomes a DataError at that sample's batch.
  virtual void read(std::int64_t index, Sample& sample) const = 0;

  /// What messages call a sample.
  virtual std::string name(std::int64_t /*index*/) const { return {}; }

  /// The names of the labels, in order; none if they have no names.
  virtual std::vector<std::string> classes() const { return {}; }

  /// Each sample's class number, if that is known without reading the samples; else none.
  virtual std::vector<std::int64_t> labels() const { return {}; }

  /// Lets a saved state refuse another data set of the same size. It should ignore the root path
  /// and file times, so that a copy of the data resumes.
  virtual std::uint64_t fingerprint() const { return 0; }

  /// The order that a loader takes unless it is given a sampler. Null leaves it to the options.
  virtual std::shared_ptr<const IndexSampler> sampler(bool /*shuffle*/) const { return nullptr; }

  /// A faster way for small rows, tried first when every field is a label or an array of fixed
  /// shape. Writes the samples one after another from `columns[field]` on, and returns true.
  /// After false or an exception, the loader reads them one by one.
  virtual bool read_rows(std::span<const std::int64_t> /*indices*/,
                         std::span<std::byte* const> /*columns*/) const {
    return false;
  }

  /// Called when a sample has proved bad, so that a source can drop what it has cached of it.
  virtual void discard(std::int64_t /*index*/) const {}
};

using AnySource = Shared<Source>;

}  // namespace feedline
