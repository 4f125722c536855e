#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "feedline/sample.h"
#include "feedline/schema.h"
#include "feedline/shared.h"

namespace feedline {

class IndexSampler;

enum class [[nodiscard]] ReadStatus : std::uint8_t{kDone, kWouldWait};

/// What reading a source takes, so that a loader can choose the threads for it.
struct SourceTraits {
  /// Its samples lie on a server. They are read far ahead, even beside a part that takes the GIL.
  bool is_slow = false;
  /// Null unless reading takes Python's GIL. It calls `reads` with the GIL held, since one turn for
  /// a whole batch is far quicker than one for each sample.
  void (*with_gil)(const std::function<void()>& reads) = nullptr;

  bool takes_gil() const { return with_gil != nullptr; }

  /// Adds the traits of another part of the same source.
  SourceTraits& operator|=(const SourceTraits& part) {
    is_slow |= part.is_slow;
    if (part.takes_gil()) with_gil = part.with_gil;
    return *this;
  }
};

/// A data set with random access. A loader calls its methods from many threads at once, in any
/// order, and ahead of the consumer; an index must always give the same sample.
class Source {
 public:
  virtual ~Source() = default;

  virtual std::int64_t size() const = 0;
  virtual Schema schema() const = 0;

  /// Sets every field of `sample`, however long that takes. An exception becomes a DataError at
  /// that sample's batch. A long wait should heed `sample.context()`.
  virtual void read(std::int64_t index, Sample& sample) const = 0;

  /// What a loader calls; by default, it calls read(). Only if the context may not wait can it
  /// return kWouldWait. It is then called again on another thread, and finds in the sample the
  /// values that it has set or none of them.
  virtual ReadStatus try_read(std::int64_t index, Sample& sample, const ReadContext& context) const;

  virtual SourceTraits traits() const { return {}; }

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
  /// What a loader calls; by default, it calls read_rows(). It returns false if it would have to
  /// wait and the context may not.
  virtual bool try_read_rows(std::span<const std::int64_t> indices,
                             std::span<std::byte* const> columns,
                             const ReadContext& /*context*/) const {
    return read_rows(indices, columns);
  }

  /// Called when a sample has proved bad, so that a source can drop what it has cached of it.
  virtual void discard(std::int64_t /*index*/) const {}
};

/// The base of a source that can tell when a read would wait, as the built-in ones can. It defines
/// try_read() and perhaps try_read_rows(), and gets the plain forms from here.
class NonBlockingSource : public Source {
 public:
  ReadStatus try_read(std::int64_t index, Sample& sample,
                      const ReadContext& context) const override = 0;
  bool try_read_rows(std::span<const std::int64_t> /*indices*/,
                     std::span<std::byte* const> /*columns*/,
                     const ReadContext& /*context*/) const override {
    return false;
  }

  void read(std::int64_t index, Sample& sample) const final {
    static_cast<void>(try_read(index, sample, sample.context()));
  }
  /// It never waits for a server, since nothing could cancel that, and read() is there for it.
  bool read_rows(std::span<const std::int64_t> indices,
                 std::span<std::byte* const> columns) const final {
    return try_read_rows(indices, columns, ReadContext().waiting(!traits().is_slow));
  }
};

using AnySource = Shared<Source>;

}  // namespace feedline
