#include "sources/tar/origin.h"

#include <chrono>
#include <filesystem>
#include <thread>

#include "io/remote/object.h"

namespace feedline {
namespace {

class UnchangedFile final : public ByteSource {
 public:
  UnchangedFile(const std::string& path, FileStamp stamp) : file_(path) {
    if (file_.stamp_at_opening() != stamp) refuse_changed_shard();
  }

  std::int64_t size() const override { return file_.size(); }

  /// A write moves the file's times before its bytes, so a check afterwards misses none.
  void read(std::int64_t offset, std::span<std::byte> into) const override {
    file_.read(offset, into);
    if (file_.stamp_now() != file_.stamp_at_opening()) refuse_changed_shard();
  }

 private:
  File file_;
};

/// File times advance in ticks, so a second change within a tick would leave the stamp as it is.
void wait_until_changes_show(const FileStamp& stamp) {
  using std::chrono::milliseconds;
  using std::chrono::seconds;
  const std::chrono::nanoseconds changed(stamp.changed_ns);
  const std::chrono::nanoseconds tick =
      milliseconds(changed % seconds(1) == seconds(0) ? 1020 : 20);
  const auto age = std::chrono::system_clock::now().time_since_epoch() - changed;
  if (age > -tick && age < tick) std::this_thread::sleep_for(tick - age);
}

}  // namespace

void refuse_changed_shard() {
  throw DataError(
      "the shard has been changed, replaced or touched since it was indexed. Make the source "
      "again, which indexes it anew.");
}

ShardOrigin::ShardOrigin(const std::string& place, const RemoteStore& store) {
  if (is_address(place)) {
    remote_ = std::make_shared<RemoteObject>(store, Address::parse(place));
  } else {
    std::error_code error;  // Opening the shard reports it.
    path_ = std::filesystem::absolute(place, error);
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

std::shared_ptr<const ByteSource> ShardOrigin::open(const FileStamp& stamp) const {
  if (remote_) return remote_;
  return std::make_shared<UnchangedFile>(path_, stamp);
}

std::unique_ptr<const ByteSource> ShardOrigin::scan() const {
  if (remote_) return remote_->scan();
  auto file = std::make_unique<const File>(path_);
  wait_until_changes_show(file->stamp_at_opening());
  return file;
}

}  // namespace feedline
