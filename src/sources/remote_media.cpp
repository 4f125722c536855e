#include "sources/remote_media.h"

#include <utility>

#include "core/media_file.h"
#include "io/fetch.h"
#include "io/open.h"
#include "io/waiting.h"

namespace feedline {

ReadStatus RemoteMedia::read(const RemoteStore& store, const Address& address, Value& value,
                             ContentRecord& record, const ReadContext& context,
                             std::uint64_t listed_version) {
  const std::string identity = address.identity();
  bool asks = false;
  std::shared_ptr<const Input> input = find(identity, context, asks);
  if (!input) {
    std::optional<ReadStatus> status;
    try {
      status = store.read_file(address, value, record, context, listed_version, kLargestWholeMedia);
      if (!status) input = open_input(address, InputUse::kScan, store, context);
    } catch (...) {
      if (asks) finish_asking(identity, nullptr);
      throw;
    }
    const bool has_ranges = input && input->allows_random_reads();
    if (asks) finish_asking(identity, has_ranges ? input : nullptr);
    if (status) return *status;
    // This downloads it to a temporary file, which must not outlast the sample.
    if (!has_ranges) input = open_input(address, InputUse::kRandomReads, store, context);
  }
  const std::int64_t size = input->size();
  record.check(ContentRecord::kNoVersion, std::as_bytes(std::span(&size, 1)));
  set_large_file(value, std::move(input), 0, size);
  return ReadStatus::kDone;
}

std::shared_ptr<const Input> RemoteMedia::find(const std::string& identity,
                                               const ReadContext& context, bool& asks) {
  const MutexLock lock(mutex_);
  asks = context.may_wait() && objects_.try_emplace(identity).second;
  while (!asks) {
    const auto found = objects_.find(identity);
    if (found == objects_.end()) break;
    if (found->second || !context.may_wait()) return found->second;
    if (answered_.wait_until(mutex_, Clock::now() + kWaitSlice)) continue;
    const MutexUnlock unlocked(mutex_);
    context.check_cancelled();
  }
  return nullptr;
}

void RemoteMedia::finish_asking(const std::string& identity, std::shared_ptr<const Input> large) {
  const MutexLock lock(mutex_);
  if (large) {
    objects_[identity] = std::move(large);
  } else {
    objects_.erase(identity);
  }
  answered_.notify_all();
}

}  // namespace feedline
