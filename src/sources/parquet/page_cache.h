#pragma once

#include <atomic>
#include <functional>
#include <list>
#include <memory>
#include <unordered_map>
#include <unordered_set>

#include "feedline/detail/mutex.h"
#include "feedline/read_context.h"

namespace feedline::parquet {

/// Holds what has been worked out from pages. What is small for its rows stays for good, and costs
/// no lock to find. The rest makes way once it is the least recently used. Safe from any thread.
class PageCache {
 public:
  /// The place of one thing that is loaded when it is first needed.
  class Slot {
    friend class PageCache;
    std::atomic<bool> is_kept_ = false;
    std::shared_ptr<const void> kept_;
  };

  struct Loaded {
    std::shared_ptr<const void> value;
    std::size_t bytes = 0;  ///< Zero if it is to stay for good.
  };

  /// The right to hold a whole page while it is read and unpacked. Hundreds of threads may each
  /// want one of many megabytes, so it waits until the others hold few enough bytes.
  class Reservation {
   public:
    Reservation(PageCache& cache, std::size_t bytes, const ReadContext& context);
    Reservation(const Reservation&) = delete;
    Reservation& operator=(const Reservation&) = delete;
    ~Reservation();

   private:
    PageCache& cache_;
    std::size_t bytes_;
  };

  /// The right to fetch cells that no row needs yet. Only a few threads get it at a time, so that
  /// they leave bandwidth for the rest. It never waits.
  class Turn {
   public:
    explicit Turn(PageCache& cache);
    Turn(const Turn&) = delete;
    Turn& operator=(const Turn&) = delete;
    ~Turn();

    bool is_granted() const { return is_granted_; }

   private:
    PageCache& cache_;
    bool is_granted_;
  };

  /// Null if the slot's value is not at hand.
  std::shared_ptr<const void> find(const Slot& slot);

  /// Only one thread at a time loads a slot, and the others wait for it.
  std::shared_ptr<const void> load(Slot& slot, const ReadContext& context,
                                   const std::function<Loaded()>& make);

 private:
  struct Entry {
    const Slot* slot;
    Loaded loaded;
  };

  std::shared_ptr<const void> find_locked(const Slot& slot) REQUIRES(mutex_);
  void store(Slot& slot, const Loaded& loaded) REQUIRES(mutex_);
  /// Throws if the read is cancelled.
  void wait_for_change(const ReadContext& context) REQUIRES(mutex_);

  Mutex mutex_;
  CondVar changed_;
  std::unordered_set<const Slot*> loading_ GUARDED_BY(mutex_);
  std::list<Entry> entries_ GUARDED_BY(mutex_);  // The latest first.
  std::unordered_map<const Slot*, std::list<Entry>::iterator> places_ GUARDED_BY(mutex_);
  std::size_t bytes_ GUARDED_BY(mutex_) = 0;
  std::list<const Reservation*> queue_ GUARDED_BY(mutex_);  // Those that wait.
  std::size_t reserved_ GUARDED_BY(mutex_) = 0;
  int turns_ GUARDED_BY(mutex_) = 0;
};

}  // namespace feedline::parquet
