#pragma once

#include <map>
#include <memory>
#include <string>

#include "feedline/detail/mutex.h"
#include "io/input.h"
#include "io/remote/store.h"

namespace feedline {

/// Reads videos and sounds that are objects of their own on a server. Each is first asked for
/// whole, so that a small one costs one request. One that proves large is dropped at once, and kept
/// open for ranges from then on. Thread-safe, but not across a fork.
class RemoteMedia {
 public:
  /// As RemoteStore::read_file, but it gives a large object as a large file.
  ReadStatus read(const RemoteStore& store, const Address& address, Value& value,
                  ContentRecord& record, const ReadContext& context, std::uint64_t listed_version);

 private:
  /// Null unless the object is known to be large. Many rows may name one object, so this waits
  /// for a thread that is finding out. If there is none, `asks` says that this one is.
  std::shared_ptr<const Input> find(const std::string& identity, const ReadContext& context,
                                    bool& asks);
  /// `large` may be null.
  void finish_asking(const std::string& identity, std::shared_ptr<const Input> large);

  Mutex mutex_;
  CondVar answered_;
  std::map<std::string, std::shared_ptr<const Input>> objects_
      GUARDED_BY(mutex_);  // Null while asked for.
};

}  // namespace feedline
