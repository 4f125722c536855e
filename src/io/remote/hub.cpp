// huggingface_hub's cache has a folder `datasets--OWNER--NAME` for each data set. In it,
// `refs/REVISION` holds a commit, `snapshots/COMMIT/PATH` is a file that was downloaded, and
// `trees/COMMIT.json` may list all the commit's files.
#include "io/remote/hub.h"

#include <filesystem>
#include <fstream>
#include <nlohmann/json.hpp>
#include <set>

#include "core/text.h"
#include "feedline/detail/hub.h"
#include "io/ascii.h"
#include "io/remote/client.h"
#include "io/remote/forking.h"

namespace feedline {
namespace {

using Json = nlohmann::json;

bool is_commit(std::string_view revision) {
  constexpr std::size_t kDigits = 40;
  return revision.size() == kDigits &&
         revision.find_first_not_of("0123456789abcdef") == std::string_view::npos;
}

PinnedCommits& latest_commits() {
  static auto* const commits = new PinnedCommits;  // Threads may outlive main.
  return *commits;
}

/// Empty if there is none.
std::string text_member(const Json& object, const char* name) {
  const auto found = object.find(name);
  return found != object.end() && found->is_string() ? found->get<std::string>() : "";
}

[[noreturn]] void refuse_answer() {
  throw StorageError("the server does not answer as the Hub does. Check HF_ENDPOINT.");
}

}  // namespace

std::optional<std::string> PinnedCommits::find(const std::string& host) const {
  const ForkDelay delay;
  const MutexLock lock(mutex_);
  const auto found = commits_.find(host);
  return found == commits_.end() ? std::nullopt : std::optional(found->second);
}

std::string PinnedCommits::add(const std::string& host, const std::string& commit, bool replaces) {
  const ForkDelay delay;
  const MutexLock lock(mutex_);
  std::string& kept = commits_[host];
  if (replaces || kept.empty()) kept = commit;
  return kept;
}

std::string detail::pinned_address(const std::string& text) {
  if (!ascii::lower(text).starts_with("hf://")) return text;
  const Address address = Address::parse(text);
  const std::optional<std::string> commit = latest_commits().find(address.host);
  return commit ? concat("hf://datasets/", address.repository(), '@', *commit, address.path) : text;
}

std::string Hub::pin(const Address& address, const ReadContext& context) const {
  if (std::string revision = address.revision(); is_commit(revision)) return revision;
  if (std::optional<std::string> commit = commits_.find(address.host)) return *commit;
  const std::string commit = commits_.add(address.host, find_commit(address, context), false);
  return latest_commits().add(address.host, commit, true);
}

std::string Hub::find_commit(const Address& address, const ReadContext& context) const {
  std::string commit;
  if (settings_.is_offline()) {
    std::ifstream(cache_of(address) + "/refs/" + address.revision()) >> commit;
    if (is_commit(commit)) return commit;
    throw AccessRefused(concat("HF_HUB_OFFLINE is set, and ", settings_.cache_folder(),
                               " does not have this revision of the data set"));
  }
  Address info = api_of(address, "revision/" + ascii::percent_encode(address.revision()));
  info.query = "expand=sha";
  commit = text_member(Json::parse(fetch_(info, context).second, nullptr, false), "sha");
  if (!is_commit(commit)) refuse_answer();
  return commit;
}

std::string Hub::cache_of(const Address& address) const {
  const std::string repository = address.repository();
  const auto [owner, name] = ascii::split(repository, '/');
  return concat(settings_.cache_folder(), "/datasets--", owner, "--", name);
}

Address Hub::api_of(const Address& address, const std::string& rest) const {
  Address api = settings_.endpoint();
  api.path += concat("api/datasets/", address.repository(), '/', rest);
  return api;
}

std::optional<std::string> Hub::find_download(const Address& address,
                                              const ReadContext& context) const {
  if (address.path.find("/../") != std::string::npos) return std::nullopt;
  std::string path = concat(cache_of(address), "/snapshots/", pin(address, context), address.path);
  std::error_code error;
  if (!std::filesystem::is_regular_file(path, error)) return std::nullopt;
  return path;
}

Address Hub::locate(const Address& address, const ReadContext& context) const {
  if (settings_.is_offline()) {
    throw AccessRefused(
        concat("HF_HUB_OFFLINE is set, and ", settings_.cache_folder(), " does not have it"));
  }
  Address file = settings_.endpoint();
  file.path += concat("datasets/", address.repository(), "/resolve/", pin(address, context),
                      ascii::percent_encode(address.path, "/"));
  return file;
}

std::string Hub::identity(const Address& address) const {
  return concat(settings_.endpoint().shown(), "hf://datasets/", address.repository(), address.path);
}

ListingPage Hub::list(const Address& start, bool is_deep, const ReadContext& context) const {
  const ListingPage found = settings_.is_offline() ? list_offline(start.parent(), context)
                                                   : list_online(start.parent(), is_deep, context);
  const std::string prefix = start.path.substr(1);
  ListingPage listing;
  std::set<std::string> folders;
  const auto add = [&](const std::string& key) {
    if (!key.starts_with(prefix)) return;
    const std::size_t slash = is_deep ? std::string::npos : key.find('/', prefix.size());
    if (slash != std::string::npos) {
      folders.insert(key.substr(0, slash + 1));
    } else if (!key.ends_with('/')) {
      listing.objects.push_back({key});
    }
  };
  for (const ListedObject& file : found.objects) add(file.key);
  for (const std::string& folder : found.folders) add(folder);
  listing.folders.assign(folders.begin(), folders.end());
  return listing;
}

ListingPage Hub::list_online(const Address& folder, bool is_deep,
                             const ReadContext& context) const {
  const std::string path = folder.path.substr(1, folder.path.size() - 2);
  Address page = api_of(folder, concat("tree/", pin(folder, context), path.empty() ? "" : "/",
                                       ascii::percent_encode(path)));
  page.query = is_deep ? "recursive=true" : "recursive=false";
  ListingPage listing;
  for (std::set<std::string> queries; !page.query.empty();) {
    if (!queries.insert(page.query).second) refuse_answer();
    std::pair<ResponseHead, std::string> answer;
    try {
      answer = fetch_(page, context);
    } catch (const NoSuchObject&) {
      if (queries.size() > 1 || path.empty()) throw;
      break;  // As in a bucket, a folder that is not there is empty.
    }
    const Json entries = Json::parse(answer.second, nullptr, false);
    if (!entries.is_array()) refuse_answer();
    for (const Json& entry : entries) {
      const std::string key = text_member(entry, "path");
      if (key.empty() || key.find('\0') != std::string::npos) refuse_answer();
      if (text_member(entry, "type") == "directory") {
        listing.folders.push_back(key + '/');
      } else {
        listing.objects.push_back({key});
      }
    }
    // A mirror may pass on a link to the Hub itself, so only its query is used.
    page.query = answer.first.next_query;
  }
  return listing;
}

ListingPage Hub::list_offline(const Address& folder, const ReadContext& context) const {
  namespace fs = std::filesystem;
  const std::string commit = pin(folder, context);
  ListingPage listing;
  std::ifstream file(concat(cache_of(folder), "/trees/", commit, ".json"));
  const Json tree = Json::parse(file, nullptr, false);
  if (const auto files = tree.find("files"); files != tree.end() && files->is_object()) {
    for (const auto& entry : files->items()) listing.objects.push_back({entry.key()});
    return listing;
  }
  const std::string snapshot = concat(cache_of(folder), "/snapshots/", commit, '/');
  std::error_code error;
  for (fs::recursive_directory_iterator at(snapshot, error), end; !error && at != end;
       at.increment(error)) {
    std::error_code ignored;
    if (!at->is_directory(ignored))
      listing.objects.push_back({at->path().native().substr(snapshot.size())});
  }
  if (error) {
    throw AccessRefused(
        concat("HF_HUB_OFFLINE is set, and ", snapshot, " cannot be listed: ", error.message()));
  }
  context.warn(concat("HF_HUB_OFFLINE is set, so ", folder.origin(), " stands only for the files ",
                      "that have been downloaded, which may not be all."));
  return listing;
}

}  // namespace feedline
