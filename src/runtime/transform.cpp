#include "feedline/transform.h"

#include <algorithm>
#include <array>
#include <atomic>

#include "core/tensors.h"
#include "core/text.h"
#include "feedline/detail/framework.h"
#include "feedline/detail/mutex.h"
#include "io/disk_index.h"
#include "io/fetch.h"
#include "pipeline/pipeline.h"

namespace feedline {
namespace {

using Fields = std::vector<std::pair<std::string, Tensor>>;

/// Unlike a batch's, a result's memory should stay with the allocator: the next call needs as much,
/// and fresh pages would take longer than the ops.
Buffer allocate_on_heap(std::size_t bytes) {
  const std::shared_ptr<std::byte[]> memory(new std::byte[bytes + detail::kAlignment]);
  const std::size_t past = reinterpret_cast<std::uintptr_t>(memory.get()) % detail::kAlignment;
  return {memory, memory.get() + detail::kAlignment - past};
}

class TensorSink final : public RowSink {
 public:
  explicit TensorSink(const std::vector<Output>& outputs)
      : outputs_(outputs), tensors_(outputs.size()) {}

  std::byte* reserve(std::size_t position, const Shape& shape) override {
    const Output& output = outputs_[position];
    if (is_string(output.field.kind)) {
      throw ConfigError(concat("a Transform gives only numbers, and \"", output.field.name,
                               "\" is text or bytes. Drop that field."));
    }
    const Buffer buffer = allocate_on_heap(bytes_of(output.field.dtype, shape));
    tensors_[position] = output.tensor(buffer, shape);
    return buffer.get();
  }

  Fields take() {
    Fields fields;
    for (std::size_t at = 0; at < outputs_.size(); ++at) {
      fields.emplace_back(outputs_[at].field.name, std::move(tensors_[at].value()));
    }
    return fields;
  }

 private:
  const std::vector<Output>& outputs_;
  std::vector<std::optional<Tensor>> tensors_;
};

void load(const Transform::Image& image, Value& value) {
  if (const auto* path = std::get_if<std::filesystem::path>(&image)) {
    value.locate({path->native()});
    fetch(value);
  } else if (const auto* pixels = std::get_if<Pixels>(&image)) {
    const Shape shape = {pixels->size.height, pixels->size.width, pixels->channels};
    const std::span<std::uint8_t> copy = value.allocate<std::uint8_t>(shape);
    std::copy_n(pixels->data, copy.size(), copy.begin());
  } else {
    const auto bytes = std::get<std::span<const std::byte>>(image);
    std::copy(bytes.begin(), bytes.end(), value.allocate_bytes(bytes.size()).begin());
  }
}

}  // namespace

/// Grey and colour images each need a pipeline, made when the first one comes, since the ops may
/// suit only one of them and a SampleOp learns its fields from an example.
class Transform::Runner {
 public:
  Runner(const std::vector<AnyOp>& ops, const TransformOptions& options)
      : ops_(spliced(ops)),
        options_(options),
        index_(options.seek_index ? std::make_unique<ForkableIndex>() : nullptr) {
    if (const Op* op = find_batch_op(ops_)) {
      throw ConfigError(concat(op->describe(),
                               " works on a whole batch or on several samples, and a Transform has "
                               "one image. Leave it out."));
    }
    const auto replaces = [](const AnyOp& op) { return as<SampleOp>(op) != nullptr; };
    if (std::none_of(ops_.begin(), ops_.end(), replaces)) any_pipeline();
  }

  std::unique_ptr<const Pipeline> any_pipeline() const {
    try {
      return make_pipeline(3, nullptr);
    } catch (const ConfigError&) {
      const std::exception_ptr for_color = std::current_exception();
      try {
        return make_pipeline(1, nullptr);
      } catch (const ConfigError&) {
        std::rethrow_exception(for_color);
      }
    }
  }

  Fields run(const Image& image, std::optional<std::uint64_t> seed) {
    const auto* pixels = std::get_if<Pixels>(&image);
    const int channels = pixels != nullptr ? pixels->channels : 3;
    if (channels != 1 && channels != 3) {
      throw ConfigError(concat("an image has 1 or 3 channels, not ", channels));
    }
    std::unique_ptr<CallState> state = take_state(channels, image);
    load(image, state->sample[0]);
    TensorSink sink(state->pipeline->outputs());
    state->pipeline->run(state->sample, key_for(seed), state->workspace, sink);
    state->sample[0].clear();
    Fields fields = sink.take();

    const MutexLock lock(mutex_);
    idle_.at(channels / 3).push_back(std::move(state));
    return fields;
  }

 private:
  /// What one call works with. The next call reuses it.
  struct CallState {
    explicit CallState(std::unique_ptr<const Pipeline> given)
        : pipeline(std::move(given)), sample(pipeline->schema()) {}

    std::unique_ptr<const Pipeline> pipeline;
    Sample sample;
    Workspace workspace;
  };

  std::uint64_t key_for(std::optional<std::uint64_t> seed) {
    if (seed) return scramble(*seed);
    return options_.seed ? derive_key(*options_.seed, calls_++) : scramble(detail::draw_seed());
  }

  std::unique_ptr<const Pipeline> make_pipeline(int channels, const Image* example) const {
    const auto read_example = [&](std::int64_t attempt, Sample& sample) {
      if (example == nullptr || attempt > 0) return false;
      load(*example, sample[0]);
      return true;
    };
    return std::make_unique<const Pipeline>(
        Schema{Field::image("image", {kVarying, kVarying, channels})}, ops_, options_.layout, "",
        index_.get(), read_example);
  }

  std::unique_ptr<CallState> take_state(int channels, const Image& image) {
    MutexLock lock(mutex_);
    std::vector<std::unique_ptr<CallState>>& idle = idle_.at(channels / 3);
    if (idle.empty()) {
      lock.unlock();  // Making a pipeline may run a user's op.
      return std::make_unique<CallState>(make_pipeline(channels, &image));
    }
    std::unique_ptr<CallState> state = std::move(idle.back());
    idle.pop_back();
    return state;
  }

  std::vector<AnyOp> ops_;
  TransformOptions options_;
  std::unique_ptr<ForkableIndex> index_;
  std::atomic<std::uint64_t> calls_ = 0;
  Mutex mutex_;
  // Those for grey images, and those for colour.
  std::array<std::vector<std::unique_ptr<CallState>>, 2> idle_ GUARDED_BY(mutex_);
};

Transform::Transform(const std::vector<AnyOp>& ops, const TransformOptions& options)
    : runner_(std::make_shared<Runner>(ops, options)) {}

Tensor Transform::operator()(const Image& image, std::optional<std::uint64_t> seed) const {
  Fields all = fields(image, seed);
  if (all.size() == 1) return std::move(all.front().second);
  throw ConfigError(concat("the ops give ", all.size(), " fields. Call fields() for them."));
}

Fields Transform::fields(const Image& image, std::optional<std::uint64_t> seed) const {
  const Unmetered unmetered;  // A loader's own op may be calling.
  try {
    return runner_->run(image, seed);
  } catch (const DataError& error) {
    const auto* path = std::get_if<std::filesystem::path>(&image);
    if (path == nullptr) throw;
    std::throw_with_nested(DataError(path->native(), -1, error.cause()));
  }
}

std::string Transform::explain() const {
  return runner_->any_pipeline()->explain();
}

}  // namespace feedline
