#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <utility>

#include "feedline/detail/mutex.h"
#include "feedline/read_context.h"
#include "io/remote/hub_settings.h"
#include "io/remote/response_head.h"
#include "io/remote/s3_xml.h"

namespace feedline {

/// The commits that revisions stood for, by the host of their hf:// address. Safe from any thread,
/// and in a forked child.
class PinnedCommits {
 public:
  std::optional<std::string> find(const std::string& host) const;
  /// Returns the commit that is kept.
  std::string add(const std::string& host, const std::string& commit, bool replaces);

 private:
  mutable Mutex mutex_;  // Taken under a ForkDelay.
  std::map<std::string, std::string> commits_ GUARDED_BY(mutex_);
};

/// The data sets of the Hugging Face Hub as one source sees them: each revision stays at the commit
/// that it stood for when it was first used. Safe from any thread, and in a forked child. Its
/// methods take hf:// addresses, and throw as Client::get does.
class Hub {
 public:
  using Fetch =
      std::function<std::pair<ResponseHead, std::string>(const Address&, const ReadContext&)>;

  /// `settings` must outlive it.
  Hub(const HubSettings& settings, Fetch fetch) : settings_(settings), fetch_(std::move(fetch)) {}

  /// Returns the commit.
  std::string pin(const Address& address, const ReadContext& context = {}) const;
  /// The file's path in huggingface_hub's cache, if it has been downloaded.
  std::optional<std::string> find_download(const Address& address,
                                           const ReadContext& context) const;
  /// Where the Hub serves it. Throws AccessRefused if HF_HUB_OFFLINE is set.
  Address locate(const Address& address, const ReadContext& context) const;
  /// The same for all its revisions, so that a commit leaves the cache of unchanged files valid.
  std::string identity(const Address& address) const;
  /// As RemoteStore::list.
  ListingPage list(const Address& start, bool is_deep, const ReadContext& context) const;

 private:
  std::string cache_of(const Address& address) const;
  Address api_of(const Address& address, const std::string& rest) const;
  std::string find_commit(const Address& address, const ReadContext& context) const;
  /// These two give at least the files under `folder`, or its files and folders.
  ListingPage list_online(const Address& folder, bool is_deep, const ReadContext& context) const;
  ListingPage list_offline(const Address& folder, const ReadContext& context) const;

  const HubSettings& settings_;
  Fetch fetch_;
  mutable PinnedCommits commits_;
};

}  // namespace feedline
