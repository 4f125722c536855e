#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "io/file_watch.h"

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
  /// Whether other machines have a file of their own at its path.
  bool is_local_to_machine() const;

  /// Throws DataError if a file's content has changed since this was made.
  void check_unchanged() const;
  /// For one thread to read from front to back.
  std::unique_ptr<const ByteSource> scan() const;

  /// These two are for a file. The path is absolute, to survive a change of directory.
  const std::string& path() const { return path_; }
  const FileWatch& watch() const { return *watch_; }
  /// Null for a file.
  const std::shared_ptr<const RemoteObject>& remote() const { return remote_; }

 private:
  std::string path_;
  std::shared_ptr<const FileWatch> watch_;
  std::shared_ptr<const RemoteObject> remote_;
};

}  // namespace feedline
