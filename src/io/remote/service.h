#pragma once

#include <optional>
#include <string>
#include <string_view>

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

/// A server's address as a folder, without credentials. Throws StorageError, which names `setting`.
Address parse_endpoint(const std::string& text, std::string_view setting);

/// "NAME: VALUE". Throws StorageError for a value that would end the line.
std::string header_line(const std::string& name, const std::string& value);

/// Whether a variable's value means yes.
bool is_switched_on(std::string_view value);

}  // namespace feedline
