#include "io/input.h"

#include <atomic>
#include <filesystem>

namespace feedline {
namespace {

std::atomic<std::size_t> files_kept_open = 0;

}  // namespace

LocalInput::LocalInput(const std::string& path, InputUse use)
    : kept_(std::make_unique<File>(path)),
      path_(std::filesystem::absolute(path)),
      size_(kept_->size()),
      watch_(*kept_) {
  if (use == InputUse::kScan) {
    kept_.reset();
  } else if (files_kept_open++ >= descriptors_to_spare()) {
    --files_kept_open;
    kept_.reset();
  }
}

LocalInput::~LocalInput() {
  if (kept_) --files_kept_open;
}

bool LocalInput::try_read(std::int64_t offset, std::span<std::byte> into,
                          const ReadContext& context) const {
  return with_file([&](const File& file) { return file.try_read(offset, into, context); });
}

std::optional<std::uint64_t> LocalInput::check(const ReadContext& context) const {
  return with_file(
      [&](const File& file) { return watch_.check(file, file.stamp_now(), context.may_wait()); });
}

std::shared_ptr<const ByteSource> LocalInput::scan(const ReadContext& /*context*/) const {
  auto file = std::make_shared<const File>(path_);
  wait_until_changes_show(file->stamp_at_opening());
  return file;
}

std::string LocalInput::identity() const {
  std::error_code error;
  return std::filesystem::canonical(path_, error);
}

FileStamp LocalInput::stamp() const {
  return with_file([](const File& file) { return file.stamp_now(); });
}

}  // namespace feedline
