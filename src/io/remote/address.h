#pragma once

#include <string>
#include <string_view>

#include "feedline/detail/source_access.h"

namespace feedline {

using detail::is_address;
using detail::shown_path;

/// An http://, https:// or s3:// address. `user` and `query` may hold credentials: only shown() and
/// origin() are fit for messages.
struct Address {
  /// Throws ConfigError, which repeats nothing of the text but its scheme.
  static Address parse(std::string_view text);

  bool is_s3() const { return scheme == "s3"; }

  /// "https://host:port".
  std::string origin() const { return scheme + "://" + host; }
  std::string shown() const { return origin() + path; }
  /// What is sent to the server.
  std::string url() const { return query.empty() ? shown() : shown() + '?' + query; }
  /// What tells this object from others, even once it is signed again. It is only for hashing.
  std::string identity() const;

  /// The folder that holds it, without the query, whose signature would be the object's own.
  Address parent() const;
  /// Itself, as a folder.
  Address as_folder() const;
  /// A file's path as seen from this folder. One with a leading slash starts from the host.
  Address resolve(std::string_view file) const;

  std::string scheme;
  std::string user;  ///< "name:password", still percent-encoded.
  std::string host;  ///< With the port, unless that is the scheme's own. For S3, the bucket.
  std::string path;  ///< With a leading slash. Percent-encoded, except for S3.
  std::string query;
};

/// Takes from any addresses within `text` all that might be a credential, and perhaps more.
std::string without_credentials(std::string_view text);

}  // namespace feedline
