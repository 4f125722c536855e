#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "feedline/remote_options.h"
#include "feedline/source.h"
#include "io/changes.h"
#include "io/remote/client.h"
#include "io/remote/forking.h"
#include "io/remote/hub.h"
#include "io/remote/remote_cache.h"
#include "io/remote/s3_xml.h"

namespace feedline {

/// Reads one source's remote objects, through the disk cache. It opens nothing until it is used.
/// Safe from any thread, and in a forked child. Its methods throw as Client::get does.
class RemoteStore {
 public:
  /// Throws ConfigError for a wrong option or variable.
  explicit RemoteStore(const RemoteOptions& options);

  /// Gives `value` the bytes of an image, a video or a sound, once `record` has checked them. A
  /// cached copy is used if the server has confirmed it for these credentials: since this store was
  /// made, or for the version that a listing gave. What is plainly no whole file is neither cached
  /// nor recorded. Returns nothing, and downloads no further, if it has more than `most_bytes`.
  std::optional<ReadStatus> read_file(const Address& address, Value& value, ContentRecord& record,
                                      const ReadContext& context, std::uint64_t listed_version,
                                      std::int64_t most_bytes) const;
  /// Drops the cached copy of a file that proved bad.
  void discard(const Address& address) const;

  /// These four never use the cache, and always wait.
  std::string read_text(const Address& address, const ReadContext& context = {}) const;
  bool exists(const Address& address) const;
  /// The object's first `count` bytes, or a few more, with what the server says of it. It serves in
  /// place of HEAD, which a signed address does not allow.
  std::pair<ResponseHead, std::string> read_start(const Address& address, std::size_t count,
                                                  const ReadContext& context,
                                                  bool remembers_redirect = false) const;
  /// The objects whose keys start as a bucket's or the Hub's address does, over all pages. Unless
  /// `is_deep`, those beyond a further slash are only named as folders.
  ListingPage list(const Address& start, bool is_deep, const ReadContext& context = {}) const;

  /// The path of a file of the Hub that has been downloaded. Nothing for any other address.
  std::optional<std::string> find_download(const Address& address,
                                           const ReadContext& context) const;
  /// What to ask the client for: the address itself, unless it is an hf:// one.
  Address locate(const Address& address, const ReadContext& context) const;
  /// Fixes the commit that an hf:// address stands for. Otherwise its first use does.
  void pin(const Address& address) const;

  const Hub& hub() const { return hub_; }
  Client& client() const { return *client_; }
  RemoteCache& cache() const { return *cache_; }

 private:
  struct Cached {
    ContentKey key;
    CachedObject object;
  };

  /// `is_fixed` says that the address can never stand for other bytes.
  std::optional<ReadStatus> read_located_file(const Address& address, Value& value,
                                              ContentRecord& record, const ReadContext& context,
                                              std::uint64_t listed_version, bool is_fixed,
                                              std::int64_t most_bytes) const;
  std::pair<ResponseHead, std::string> fetch_text(const Address& address,
                                                  const ReadContext& context) const;
  std::optional<Cached> find(const Address& address, const Identity& identity) const;
  /// Nothing if the object has more than `most_bytes`.
  std::optional<ResponseHead> download(const Address& address, const std::string& condition,
                                       Value& value, const ReadContext& context,
                                       std::int64_t most_bytes) const;
  /// Whether S3 may have denied an object only because it is missing: the bucket may not be listed,
  /// and another of its objects can still be read.
  bool may_be_missing(const Address& denied, const ReadContext& context) const;

  ClientSettings settings_;
  std::int64_t opened_ns_;
  Hub hub_;
  PerProcess<Client> client_;
  PerProcess<RemoteCache> cache_;
};

/// For the receivers of a whole object. Throws StorageError if the response has only a part.
void check_is_whole(const ResponseHead& head);

}  // namespace feedline
