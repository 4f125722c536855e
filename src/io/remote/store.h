#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "feedline/byte_size.h"
#include "feedline/sample.h"
#include "io/content_log.h"
#include "io/remote/client.h"
#include "io/remote/forking.h"
#include "io/remote/remote_cache.h"

namespace feedline {

/// What the options of all sources that take addresses have in common.
struct RemoteOptions {
  template <typename SourceOptions>
  static RemoteOptions of(const SourceOptions& options) {
    return {options.cache_dir, options.cache_limit, options.timeout};
  }

  std::filesystem::path cache_dir = {};
  std::optional<ByteSize> cache_limit = {};
  std::optional<double> timeout = {};
};

/// One source's way to remote objects, through the disk cache. It opens nothing until it is used.
/// Safe from any thread, and in a forked child. Its methods throw as Client::get does.
class RemoteStore {
 public:
  /// Throws ConfigError for a wrong option or variable.
  explicit RemoteStore(const RemoteOptions& options);

  /// Gives `value` an image file's bytes, once `record` has checked them. A cached copy is used if
  /// the server has vouched for it to these credentials: since this store was made, or for the
  /// version that a listing gave. What is plainly no whole image is neither cached nor recorded.
  void read_image(const Address& address, Value& value, ContentRecord& record,
                  std::uint64_t listed_version = 0) const;
  /// Drops the cached copy of an image that proved bad.
  void discard(const Address& address) const;

  /// These three never use the cache.
  std::string read_text(const Address& address) const;
  bool exists(const Address& address) const;
  /// Asks for the first byte, since a signed address allows no HEAD.
  ResponseHead probe(const Address& address, bool remembers_redirect = false) const;

  Client& client() const { return *client_; }
  RemoteCache& cache() const { return *cache_; }

 private:
  struct Cached {
    ContentKey key;
    CachedObject object;
  };

  std::optional<Cached> find(const Address& address, const Identity& identity) const;
  ResponseHead download(const Address& address, const std::string& condition, Value& value) const;

  ClientSettings settings_;
  std::int64_t opened_ns_;
  PerProcess<Client> client_;
  PerProcess<RemoteCache> cache_;
};

/// For the receivers of a whole object. Throws StorageError if the response has only a part.
void check_is_whole(const ResponseHead& head);

}  // namespace feedline
