#include <bit>
#include <map>
#include <mutex>
#include <utility>

#include "feedline/detail/feed.h"
#include "feedline/detail/loader_access.h"
#include "running.h"

namespace feedline::python {
namespace {

using detail::Buffer;

/// Buffers from an allocator in Python. Each that our threads take is replaced on the consumer's
/// thread, so that after the first batches they find one waiting, and need no GIL.
class BufferStock {
 public:
  /// `allocate` gives an owner and an address for a number of bytes.
  explicit BufferStock(Callback allocate) : allocate_(std::move(allocate)) {}

  Buffer take(std::size_t bytes) {
    // Few sizes keep the stock small, and PyTorch's pinned allocator rounds like this anyway.
    const std::size_t size = std::bit_ceil(std::max(bytes, detail::kAlignment));
    std::unique_lock lock(mutex_);
    taken_.push_back(size);
    if (auto found = stock_.extract(size)) return std::move(found.mapped());
    lock.unlock();
    return allocate(size);
  }

  void refill() {
    std::unique_lock lock(mutex_);
    for (const std::size_t size : std::exchange(taken_, {})) {
      lock.unlock();
      Buffer buffer = allocate(size);
      lock.lock();
      stock_.emplace(size, std::move(buffer));
    }
  }

 private:
  Buffer allocate(std::size_t size) const {
    const GilHold gil;
    try {
      auto [owner, address] = nb::cast<std::tuple<nb::object, std::uintptr_t>>(allocate_(size));
      return {share(std::move(owner)), to_pointer<std::byte*>(address)};
    } catch (const DataError& error) {
      throw DeviceError("a batch's memory could not be allocated: " + error.cause());
    }
  }

  Callback allocate_;
  std::mutex mutex_;
  std::multimap<std::size_t, Buffer> stock_;
  std::vector<std::size_t> taken_;
};

struct StockedFeed : detail::Feed {
  std::weak_ptr<BufferStock> stock;  ///< Empty if the feed pools its own buffers.
};
using PyFeed = Running<StockedFeed>;

PyFeed make_feed(const AnySource& source, bool source_takes_gil, const std::vector<AnyOp>& ops,
                 std::int64_t batch_size, const nb::dict& engine,
                 std::optional<nb::object> allocate) {
  const LoaderOptions options = to_options(batch_size, engine);
  detail::Hooks hooks = {.read_guard = read_guard(source_takes_gil)};
  std::shared_ptr<BufferStock> stock;
  if (allocate) {
    stock = std::make_shared<BufferStock>(Callback(std::move(*allocate)));
    hooks.host_allocator = std::bind_front(&BufferStock::take, stock);
  }
  return PyFeed::start([&] { return StockedFeed{{source, ops, options, hooks}, stock}; });
}

void push(const PyFeed& feed, std::vector<std::int64_t> indices, std::vector<std::uint64_t> keys) {
  feed->pending();  // A forked child is refused before it can meet the stock's lock.
  if (const std::shared_ptr<BufferStock> stock = feed->stock.lock()) stock->refill();
  feed->push(std::move(indices), std::move(keys));
}

std::vector<std::uint64_t> row_keys(std::uint64_t key, std::size_t rows) {
  std::vector<std::uint64_t> keys(rows);
  for (std::size_t row = 0; row < rows; ++row) keys[row] = derive_key(key, row);
  return keys;
}

bool wait_for(const PyFeed& feed, double seconds) {
  const auto start = std::chrono::steady_clock::now();
  bool is_ready = false;
  wait_interruptibly([&](std::chrono::nanoseconds timeout) {
    is_ready = feed->wait_for(timeout);
    const std::chrono::duration<double> waited = std::chrono::steady_clock::now() - start;
    return is_ready || waited.count() >= seconds;
  });
  issue_warnings();
  return is_ready;
}

Batch pop(const PyFeed& feed) {
  wait_for_batch([&](std::chrono::nanoseconds timeout) { return feed->wait_for(timeout); });
  return with_warnings([&] { return feed->pop(); });
}

}  // namespace

void bind_feed(nb::module_& module) {
  nb::class_<PyFeed> type(module, "Feed");
  bind_running(type);
  type.def("push", push)
      .def("pop", pop)
      .def("wait", wait_for)
      .def("pending", [](const PyFeed& feed) { return feed->pending(); })
      .def("discard", [](const PyFeed& feed) { feed->discard(); });
  module.def("feed", make_feed);
  module.def("row_keys", row_keys);
  module.def("launcher_ranks", []() -> std::optional<std::tuple<int, int>> {
    return detail::LoaderAccess::launcher_ranks();
  });
}

}  // namespace feedline::python
