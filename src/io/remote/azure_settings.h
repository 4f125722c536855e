#pragma once

#include <map>
#include <string>
#include <string_view>

#include "io/remote/address.h"

namespace feedline {

/// The settings of "AccountName=a;AccountKey=b", with their names in lower case.
std::map<std::string, std::string> parse_connection_string(std::string_view text);

/// The account and its credentials, from Azure's variables as they were when it was made.
struct AzureSettings {
  AzureSettings();

  /// With a trailing slash. Throws StorageError if no account is named.
  Address locate_account() const;

  std::string account;
  std::string endpoint;
  std::string key;        ///< In Base64.
  std::string signature;  ///< A shared access signature, as a query.
  bool is_anonymous;
};

}  // namespace feedline
