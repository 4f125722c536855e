#pragma once

#include <optional>
#include <string>

#include "feedline/credentials.h"
#include "feedline/read_context.h"
#include "io/remote/connections.h"

namespace feedline {

/// A request, and what it was made with.
struct Route {
  Request request;
  std::optional<Credentials> credentials = {};
  std::string region = {};
  std::string ca_file = {};  ///< In place of the usual authorities.
};

/// Who reads a bucket, and where. It is only for hashing.
struct BucketReader {
  std::string endpoint;  ///< Empty for the cloud's own.
  std::string account;   ///< It stays when credentials are renewed, and is empty for no one.
  std::string credentials;
};

/// A cloud's object storage, which turns the addresses of its scheme into HTTP requests.
/// Thread-safe. Its methods throw StorageError if the settings are wrong.
class Service {
 public:
  virtual ~Service() = default;

  /// `header` is a range, a condition or empty. The caller adds it to the request.
  virtual Route route(const Address& object, const std::string& header,
                      const ReadContext& context) = 0;
  /// Whether a refused request is worth another try, since route() would now give another.
  virtual bool learn(const Address& object, const Route& used, const Reply& refusal,
                     const ReadContext& context) = 0;
  /// What to do about a refusal, as sentences.
  virtual std::string advice(const Route& used) const = 0;
  virtual BucketReader reader(const ReadContext& context) = 0;
};

}  // namespace feedline
