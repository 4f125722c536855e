#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "io/byte_source.h"
#include "io/remote/store.h"

namespace feedline {

/// A remote object as it was when this was made: a read of any other version is a DataError.
class RemoteObject final : public ByteSource {
 public:
  /// Asks the server about it. `store` must outlive it.
  RemoteObject(const RemoteStore& store, Address address);

  const std::string& identity() const { return identity_; }
  /// Zero if the server names none, so that a change would not show.
  std::uint64_t version() const { return version_; }
  /// Whether read() may be used: the server gives ranges, and names the version.
  bool allows_ranges() const { return allows_ranges_; }

  /// Zero if it is unknown, which it never is if ranges are allowed.
  std::int64_t size() const override { return size_; }
  /// One request, unless the disk cache has just that range.
  void read(std::int64_t offset, std::span<std::byte> into) const override;
  /// Drops from the cache a range that proved bad.
  void discard(std::int64_t offset, std::int64_t length) const;

  /// For one thread to read from front to back, in few requests and past the cache. If ranges are
  /// not allowed, it is all downloaded now, to a temporary file. It must not outlive this.
  std::unique_ptr<const ByteSource> scan() const;

 private:
  class RangeReceiver;
  class ReadAhead;
  class Download;

  void fetch(std::int64_t offset, std::span<std::byte> into) const;
  void check_unchanged(const ResponseHead& head) const;

  const RemoteStore& store_;
  Address address_;
  std::string identity_;
  std::int64_t size_;
  std::uint64_t version_;
  bool allows_ranges_;
  ContentKey key_;
};

}  // namespace feedline
