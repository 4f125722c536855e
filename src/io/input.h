#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "io/changes.h"

namespace feedline {

class LocalInput;

/// A file or a remote object as it was when it was opened. Safe from any thread. Its faults are
/// DataErrors that give the cause without the name.
class Input : public ByteSource {
 public:
  /// Must follow any number of reads, before their bytes are used. Throws if the content has
  /// changed. Returns its version for a ContentRecord, or nothing if it would wait and may not.
  virtual std::optional<std::uint64_t> check(const ReadContext& context) const = 0;
  /// Drops from the disk cache a range that proved bad.
  virtual void discard(std::int64_t /*offset*/, std::int64_t /*length*/) const {}

  /// For a parser that fetches more than it needs, and leaves only parts of it in the disk cache.
  /// The read always waits, and try_read() then finds just the ranges that were kept.
  virtual void read_uncached(std::int64_t offset, std::span<std::byte> into,
                             const ReadContext& context) const {
    static_cast<void>(try_read(offset, into, context.waiting()));
  }
  virtual void keep(std::int64_t /*offset*/, std::span<const std::byte> /*bytes*/) const {}
  /// False if there is no disk cache, or it has lately been full.
  virtual bool has_room_to_keep() const { return false; }

  /// For one thread to read from front to back, in few requests and past the cache. The result must
  /// outlive neither this nor what `context` refers to.
  virtual std::shared_ptr<const ByteSource> scan(const ReadContext& context) const = 0;

  /// What its entries in the cache are named after.
  virtual std::string identity() const = 0;
  /// Of a file as it is now, and of a remote object as it was found.
  virtual FileStamp stamp() const = 0;
  /// Whether a change would show in the stamp.
  virtual bool has_stamp() const { return true; }
  /// If not, only scan() can read it.
  virtual bool allows_random_reads() const { return true; }

  /// Null for a remote object.
  virtual const LocalInput* local() const { return nullptr; }
};

/// What an Input is opened for.
enum class InputUse : std::uint8_t {
  /// It holds no descriptor, and downloads nothing yet.
  kScan,
  /// A file stays open if the process has descriptors to spare. An object whose server gives no
  /// ranges is downloaded to a temporary file.
  kRandomReads,
};

class LocalInput final : public Input {
 public:
  LocalInput(const std::string& path, InputUse use);
  LocalInput(const LocalInput&) = delete;
  LocalInput& operator=(const LocalInput&) = delete;
  ~LocalInput() override;

  std::int64_t size() const override { return size_; }
  bool try_read(std::int64_t offset, std::span<std::byte> into,
                const ReadContext& context) const override;
  std::optional<std::uint64_t> check(const ReadContext& context) const override;
  std::shared_ptr<const ByteSource> scan(const ReadContext& context) const override;
  std::string identity() const override;
  FileStamp stamp() const override;
  const LocalInput* local() const override { return this; }

  /// It is absolute, to survive a change of directory.
  const std::string& path() const { return path_; }
  const FileWatch& watch() const { return watch_; }

 private:
  /// Calls `use` with the file, which is opened for it unless it was kept open.
  template <typename Use>
  auto with_file(Use use) const {
    return kept_ ? use(*kept_) : use(File(path_));
  }

  std::unique_ptr<const File> kept_;
  std::string path_;
  std::int64_t size_;
  FileWatch watch_;
};

}  // namespace feedline
