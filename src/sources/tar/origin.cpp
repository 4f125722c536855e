#include "sources/tar/origin.h"

#include <filesystem>

#include "io/file_system.h"
#include "io/remote/object.h"

namespace feedline {

ShardOrigin::ShardOrigin(const std::string& place, const RemoteStore& store) {
  if (is_address(place)) {
    remote_ = std::make_shared<RemoteObject>(store, Address::parse(place));
  } else {
    std::error_code error;  // Opening the shard reports it.
    path_ = std::filesystem::absolute(place, error);
    watch_ = std::make_shared<FileWatch>(File(path_));
  }
}

std::string ShardOrigin::identity() const {
  std::error_code error;
  return remote_ ? remote_->identity() : std::filesystem::canonical(path_, error).native();
}

FileStamp ShardOrigin::stamp() const {
  if (!remote_) return File(path_).stamp_at_opening();
  return {remote_->size(), static_cast<std::int64_t>(remote_->version())};
}

bool ShardOrigin::has_stamp() const {
  return !remote_ || remote_->version() != 0;
}

bool ShardOrigin::allows_random_reads() const {
  return !remote_ || remote_->allows_ranges();
}

bool ShardOrigin::is_local_to_machine() const {
  return !remote_ && file_system_of(path_) != FileSystemType::kNetwork;
}

void ShardOrigin::check_unchanged() const {
  if (remote_) return;
  const File file(path_);
  watch_->check(file, file.stamp_at_opening());
}

std::unique_ptr<const ByteSource> ShardOrigin::scan() const {
  if (remote_) return remote_->scan();
  auto file = std::make_unique<const File>(path_);
  wait_until_changes_show(file->stamp_at_opening());
  return file;
}

}  // namespace feedline
