#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "io/input.h"
#include "io/remote/store.h"

namespace feedline {

/// A remote object as it was when this was made: a read of any other version is a DataError.
class RemoteObject final : public Input {
 public:
  /// Asks the server about it. `store` must outlive it.
  RemoteObject(const RemoteStore& store, const Address& address, InputUse use,
               const ReadContext& context);

  /// Zero if it is unknown, which it never is if random reads are allowed.
  std::int64_t size() const override { return size_; }
  /// One request, unless the disk cache has just that range.
  bool try_read(std::int64_t offset, std::span<std::byte> into,
                const ReadContext& context) const override;
  /// Each of the server's answers has been checked already.
  std::optional<std::uint64_t> check(const ReadContext& /*context*/) const override {
    return version_;
  }
  void discard(std::int64_t offset, std::int64_t length) const override;
  void read_uncached(std::int64_t offset, std::span<std::byte> into,
                     const ReadContext& context) const override;
  void keep(std::int64_t offset, std::span<const std::byte> bytes) const override;
  bool has_room_to_keep() const override { return store_.cache().has_room(); }
  /// If the server gives no ranges, it is all downloaded now, to a temporary file.
  std::shared_ptr<const ByteSource> scan(const ReadContext& context) const override;

  std::string identity() const override { return identity_; }
  /// As Identity::former.
  const std::string& former_identity() const { return former_identity_; }
  FileStamp stamp() const override { return {size_, static_cast<std::int64_t>(version_)}; }
  bool has_stamp() const override { return version_ != 0; }
  bool allows_random_reads() const override { return allows_ranges_ || copy_; }

 private:
  class RangeReceiver;
  class ReadAhead;
  class Download;

  void fetch(std::int64_t offset, std::span<std::byte> into, const ReadContext& context) const;
  void check_unchanged(const ResponseHead& head) const;

  const RemoteStore& store_;
  Address address_;
  std::string identity_;
  std::string former_identity_;
  std::int64_t size_;
  std::uint64_t version_;  // Zero if the server names none, so that a change would not show.
  bool allows_ranges_;     // The server gives ranges, and names the version.
  bool is_encoded_;        // It is stored gzipped, and is to be read decoded.
  std::shared_ptr<const ByteSource> copy_;  // For random reads, if it does not.
  ContentKey key_;
  std::optional<ContentKey> former_key_;
};

}  // namespace feedline
