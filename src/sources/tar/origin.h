#pragma once

#include <memory>
#include <string>

#include "io/file.h"

namespace feedline {

class RemoteObject;
class RemoteStore;

/// Where a shard's own bytes lie: in a file, or on a server. Faults are DataErrors.
class ShardOrigin {
 public:
  /// Asks the server, if `place` is an address. `store` must outlive it and its copies.
  ShardOrigin(const std::string& place, const RemoteStore& store);

  bool is_remote() const { return remote_ != nullptr; }
  /// What its entry in the cache is named after.
  std::string identity() const;
  /// Of a file as it is now, and of a remote object as it was found.
  FileStamp stamp() const;
  /// Whether a change would show in the stamp.
  bool has_stamp() const;
  /// If not, it is read from a copy.
  bool allows_random_reads() const;

  /// For random reads, which throw rather than give bytes of another stamp.
  std::shared_ptr<const ByteSource> open(const FileStamp& stamp) const;
  /// For one thread to read from front to back.
  std::unique_ptr<const ByteSource> scan() const;

 private:
  std::string path_;  // Absolute, to survive a change of directory.
  std::shared_ptr<const RemoteObject> remote_;
};

[[noreturn]] void refuse_changed_shard();

}  // namespace feedline
