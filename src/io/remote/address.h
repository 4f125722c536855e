#pragma once

#include <string>
#include <string_view>

#include "feedline/detail/source_access.h"

namespace feedline {

using detail::is_address;
using detail::shown_path;

/// An http://, https://, s3://, gs://, az:// or hf:// address. `user` and `query` may hold
/// credentials: only shown() and origin() are fit for messages.
struct Address {
  /// Throws ConfigError, which repeats nothing of the text but its scheme.
  static Address parse(std::string_view text);

  bool is_http() const { return scheme == "http" || scheme == "https"; }
  bool is_s3() const { return scheme == "s3"; }
  bool is_hub() const { return scheme == "hf"; }

  /// Of an hf:// address: "owner/name", and the revision, which is "main" unless it names one.
  std::string repository() const;
  std::string revision() const;

  /// "https://host:port".
  std::string origin() const { return scheme + "://" + host; }
  std::string shown() const { return origin() + path; }
  /// What is sent to the server.
  std::string url() const { return query.empty() ? shown() : shown() + '?' + query; }
  /// What tells this object from others, even once it is signed again. It is only for hashing.
  std::string identity() const;
  /// As identity() was in release 0.1.0, which kept Azure's and CloudFront's signatures in it.
  std::string former_identity() const;
  /// Who asks: the user and password, and the key that signed the query. It stays when a signature
  /// or a session is renewed, and is empty for no one. It is only for hashing.
  std::string account() const;

  /// The folder that holds it, without the query, whose signature would be the object's own.
  Address parent() const;
  /// Itself, as a folder.
  Address as_folder() const;
  /// A file's path as seen from this folder. One with a leading slash starts from the host.
  Address resolve(std::string_view file) const;

  std::string scheme;
  std::string user;  ///< "name:password", still percent-encoded.
  /// With the port, unless that is the scheme's own. Or a bucket, or
  /// "datasets/owner/name@revision".
  std::string host;
  std::string path;  ///< With a leading slash. Percent-encoded for HTTP alone.
  std::string query;
};

/// The account of an access key's ID. Amazon gives each session a new ID, so those are all one
/// account. That is safe, since there a bucket's name means the same to everyone.
std::string account_of_key(std::string_view id);

/// Takes from any addresses within `text` all that might be a credential, and perhaps more.
std::string without_credentials(std::string_view text);

}  // namespace feedline
