#include "device/buffer_pool.h"

#include <algorithm>
#include <bit>
#include <boost/lockfree/queue.hpp>

#include "core/scratch.h"

namespace feedline {
namespace {

// Small buffers are cut from slabs of this size. A loop that keeps every batch's labels then
// costs their bytes, and few calls to the allocator.
constexpr std::size_t kSlabBytes = std::size_t{64} << 10U;

// An idle buffer serves a request this many times smaller. Otherwise a field whose size varies
// widely, such as instance masks, would grow a whole ring in every size class.
constexpr std::size_t kMostOversize = 8;

// No allocator gives this much, and rounding it up cannot overflow.
constexpr std::size_t kImpossibleBytes = std::size_t{1} << 62U;

std::size_t aligned(std::size_t bytes) {
  return round_up(std::clamp<std::size_t>(bytes, 1, kImpossibleBytes), detail::kAlignment);
}

}  // namespace

/// Buffers of one size. Only the return of a buffer may happen without the pool's lock.
class BufferPool::SizeClass : public std::enable_shared_from_this<SizeClass> {
 public:
  explicit SizeClass(std::size_t bytes)
      : bytes_(bytes), per_slab_(std::max<std::size_t>(kSlabBytes / bytes, 1)) {}
  SizeClass(const SizeClass&) = delete;
  SizeClass& operator=(const SizeClass&) = delete;
  ~SizeClass() { shrink_to(0); }

  Buffer acquire(const Allocator& allocator) {
    while (true) {
      if (Buffer idle = try_acquire()) return idle;
      grow_to(count_ + 1, allocator);
    }
  }

  Buffer try_acquire() {
    Buffer* block = nullptr;
    if (!idle_.pop(block)) return nullptr;
    return {block->get(), [block, owner = weak_from_this()](std::byte* /*data*/) {
              const std::shared_ptr<SizeClass> size_class = owner.lock();
              if (!size_class || !size_class->idle_.bounded_push(block)) delete block;
            }};
  }

  void grow_to(std::size_t count, const Allocator& allocator) {
    while (count_ < count) {
      const Buffer slab = allocator(bytes_ * per_slab_);
      for (std::size_t place = 0; place < per_slab_; ++place) {
        // A node for each block, and a spare for a pop under way, so that no return allocates.
        for (; nodes_ < count_ + 2; ++nodes_) idle_.reserve(1);
        idle_.bounded_push(new Buffer(slab, slab.get() + place * bytes_));
        ++count_;
      }
    }
  }

  void shrink_to(std::size_t count) {
    Buffer* block = nullptr;
    for (; count_ > round_up(count, per_slab_) && idle_.pop(block); --count_) delete block;
  }

 private:
  std::size_t bytes_;
  std::size_t per_slab_;
  std::size_t count_ = 0;  // Idle and held.
  std::size_t nodes_ = 0;
  // It owns the blocks in it, and a lease owns its own. The queue can hold only trivial types.
  boost::lockfree::queue<Buffer*> idle_{0};
};

void BufferPool::reserve(std::size_t bytes, std::size_t count) {
  const MutexLock lock(mutex_);
  reserved_bytes_ = aligned(bytes);
  reserved_count_ = count;
  size_classes_[reserved_bytes_] = std::make_shared<SizeClass>(reserved_bytes_);
  size_classes_[reserved_bytes_]->grow_to(count, allocator_);
}

void BufferPool::reserve_another() {
  const MutexLock lock(mutex_);
  if (reserved_count_ == 0) return;
  size_classes_[reserved_bytes_]->grow_to(reserved_count_ + 1,
                                          spare_allocator_ ? spare_allocator_ : allocator_);
  ++reserved_count_;
}

Buffer BufferPool::acquire(std::size_t bytes) {
  const MutexLock lock(mutex_);
  const std::size_t wanted = std::max(aligned(bytes), reserved_bytes_);
  for (auto size_class = size_classes_.lower_bound(wanted);
       size_class != size_classes_.end() && size_class->first / kMostOversize <= wanted;
       ++size_class) {
    if (Buffer idle = size_class->second->try_acquire()) return idle;
  }
  return size_class_for(wanted)->acquire(allocator_);
}

const std::shared_ptr<BufferPool::SizeClass>& BufferPool::size_class_for(std::size_t bytes) {
  const auto fitting = size_classes_.lower_bound(bytes);
  if (fitting != size_classes_.end() && fitting->first / 2 <= bytes) return fitting->second;
  // Four sizes to each doubling keep both the waste and the number of classes small.
  const std::size_t size = aligned(round_up(bytes, std::bit_floor(bytes) / 4));
  return size_classes_.emplace(size, std::make_shared<SizeClass>(size)).first->second;
}

void BufferPool::trim() {
  const MutexLock lock(mutex_);
  for (const auto& [bytes, size_class] : size_classes_) {
    size_class->shrink_to(bytes == reserved_bytes_ ? reserved_count_ : 0);
  }
}

void BufferPool::clear() {
  const MutexLock lock(mutex_);
  size_classes_.clear();
}

}  // namespace feedline
