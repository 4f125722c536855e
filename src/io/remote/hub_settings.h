#pragma once

#include <optional>
#include <string>

#include "io/remote/address.h"

namespace feedline {

/// The variables of the Hugging Face Hub as they were when it was made, as huggingface_hub reads
/// them.
class HubSettings {
 public:
  HubSettings();

  /// With a trailing slash. Throws StorageError if HF_ENDPOINT is wrong.
  const Address& endpoint() const;
  /// Whether the address is on the Hub, which alone is sent the token.
  bool is_on_hub(const Address& address) const;
  /// Whether it is one that the Hub answers with a signed address. If the request has a range, that
  /// signature is good for no other.
  bool is_resolver(const Address& address) const;
  /// HF_TOKEN, or else what the token file holds now. Empty for none.
  std::string read_token() const;

  const std::string& cache_folder() const { return cache_folder_; }
  bool is_offline() const { return is_offline_; }

 private:
  std::optional<Address> endpoint_;
  std::string token_;
  std::string token_file_;
  std::string cache_folder_;
  bool is_offline_;
};

}  // namespace feedline
