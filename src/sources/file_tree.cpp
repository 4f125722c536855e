#include "sources/file_tree.h"

#include <utility>

#include "core/text.h"
#include "io/file.h"
#include "io/remote/receiver.h"

namespace feedline {
namespace {

constexpr std::size_t kStartBytes = 512;

class StartReceiver final : public Receiver {
 public:
  void begin(const ResponseHead& /*head*/) override { text.clear(); }
  bool take(std::span<const std::byte> piece) override {
    text.append(reinterpret_cast<const char*>(piece.data()), piece.size());
    return text.size() <= kStartBytes;
  }

  std::string text;
};

}  // namespace

FileTree::FileTree(const RemoteStore& store, const Address& root)
    : store_(&store), address_(root), objects_(std::in_place, store, root) {}

void FileTree::list(const std::string& folder,
                    const std::function<void(std::string_view, bool)>& visit) const {
  if (objects_) return objects_->list(folder, visit);
  list_directory(root_ + folder, visit);
}

std::optional<DirectoryId> FileTree::identify(const std::string& folder) const {
  if (objects_) return std::nullopt;
  return identify_directory(root_ + folder);
}

std::string FileTree::read_start(const std::string& file) const try {
  if (!objects_) return File(root_ + file).read_text(0, kStartBytes);
  Address address = address_;
  address.path += file;
  StartReceiver receiver;
  store_->client().get({address, concat("Range: bytes=0-", kStartBytes - 1)}, receiver);
  return std::move(receiver.text);
} catch (const AccessRefused&) {
  return {};
} catch (const StorageError&) {
  throw;
} catch (const DataError&) {
  return {};
}

}  // namespace feedline
