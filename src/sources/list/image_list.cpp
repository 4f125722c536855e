#include "feedline/sources/image_list.h"

#include <utility>

#include "core/text.h"
#include "io/directory.h"
#include "io/file.h"
#include "io/remote/store.h"
#include "sources/list/contents.h"
#include "sources/list/root.h"
#include "sources/list/spelling.h"
#include "sources/opening.h"
#include "sources/plain_text.h"

namespace feedline {
namespace {

namespace fs = std::filesystem;

bool is_file(const fs::path& path) {
  return fs::is_regular_file(look_up(path));
}

void check_options(const ImageListOptions& options) {
  if (options.label && options.labels) throw ConfigError("give either label or labels, not both");
  if (!options.root.empty() && !is_address(options.root.native()) &&
      !fs::is_directory(look_up(options.root))) {
    throw ConfigError(concat("root must be a folder, and ", options.root.string(), " is none"));
  }
}

class TextBytes final : public ByteSource {
 public:
  explicit TextBytes(std::string text) : text_(std::move(text)) {}

  std::int64_t size() const override { return std::ssize(text_); }
  void read(std::int64_t offset, std::span<std::byte> into) const override {
    text_.copy(reinterpret_cast<char*>(into.data()), into.size(), offset);
  }

 private:
  std::string text_;
};

/// Tells the parser which cells lead to files. It asks about many, and a request is slow.
class FileFinder {
 public:
  FileFinder(const ListRoot& root, const RemoteStore& store) : root_(&root), store_(&store) {}

  bool operator()(const std::string& path) {
    if (is_address(path)) return true;
    if (!root_->is_remote()) return is_file(root_->absolute(path));
    // Such a cell is a label, or a row that was split at the wrong delimiter.
    if (parse_number(path) || path.find_first_of(",;|\t ") != std::string::npos) return false;
    const auto [known, is_new] = answers_.try_emplace(path, false);
    try {
      if (is_new) known->second = store_->exists(*root_->address_of(path));
    } catch (const AccessRefused&) {
      // S3 says so of a missing object, to those who may not list the bucket.
    }
    return known->second;
  }

 private:
  const ListRoot* root_;
  const RemoteStore* store_;
  TextMap<bool> answers_;
};

ListContents read_list(const std::string& file, const ListRoot& root, const RemoteStore& store,
                       const ImageListOptions& options) try {
  if (is_address(file)) {
    const TextBytes bytes(store.read_text(Address::parse(file)));
    return ListContents({bytes, options, FileFinder(root, store)});
  }
  const File bytes(file);
  ListContents contents({bytes, options, FileFinder(root, store)});
  bytes.check_not_modified();
  return contents;
} catch (const StorageError& error) {
  refuse_to_open(shown_path(file), error);
} catch (const Error& error) {
  throw ConfigError(concat("the list ", shown_path(file), ": ", without_credentials(error.what())));
}

}  // namespace

struct ImageList::Listing {
  Listing(const std::string& file, const ImageListOptions& options)
      : store(RemoteOptions::of(options)),
        root(options.root.empty() ? ListRoot::around(file) : ListRoot(options.root)),
        contents(read_list(file, root, store, options)) {}

  /// Rows that are addresses are taken on trust, since each may have a server of its own.
  bool is_missing(const std::string& file) const {
    if (is_address(file)) return false;
    if (!root.is_remote()) return !is_file(root.absolute(file));
    return !opening(root.shown(file), [&] { return store.exists(*root.address_of(file)); });
  }

  /// A missing file is a bad sample. When all that are tried are missing, the root is wrong.
  void warn_if_files_are_missing(const std::string& list) const {
    constexpr std::int64_t kTried = 8;
    for (std::int64_t step = 0; step < kTried; ++step) {
      if (!is_missing(contents.path(step * contents.size() / kTried))) return;
    }
    warn(concat("the list ", list, " names files that are not there, such as ",
                root.shown(contents.path(0)), ". Pass root= to say where its paths start."));
  }

  RemoteStore store;
  ListRoot root;
  ListContents contents;
  ContentLog log = ContentLog(contents.size());
  std::uint64_t fingerprint = contents.fingerprint();
};

ImageList::ImageList(const fs::path& file, const ImageListOptions& options) {
  check_options(options);
  const std::string name = shown_path(file.native());
  listing_ = std::make_shared<Listing>(file, options);
  if (!options.classes.empty() && !listing_->contents.label_shape()) {
    throw ConfigError(concat("classes were given, but no column of ", name,
                             " has labels. Pass label=, or leave classes out."));
  }
  listing_->warn_if_files_are_missing(name);
  if (!options.classes.empty() || options.labels_are_names) return;
  if (const std::optional<std::string> doubt =
          doubt_spelling(listing_->contents.labels().classes)) {
    warn(concat("the list ", name, " ", *doubt));
  }
}

std::vector<std::string> ImageList::classes() const {
  return listing_->contents.labels().classes;
}

std::vector<std::int64_t> ImageList::labels() const {
  const Labels& labels = listing_->contents.labels();
  if (listing_->contents.label_shape() != Shape{} || is_real(labels.dtype)) return {};
  return {labels.values.begin(), labels.values.end()};
}

std::int64_t ImageList::size() const {
  return listing_->contents.size();
}

Schema ImageList::schema() const {
  const ListContents& contents = listing_->contents;
  if (!contents.label_shape()) return {Field::image("image")};
  return {Field::image("image"),
          Field::label("label", contents.labels().dtype, *contents.label_shape())};
}

void ImageList::read(std::int64_t index, Sample& sample) const {
  const std::string path = listing_->contents.path(index);
  if (const std::optional<Address> address = listing_->root.address_of(path)) {
    listing_->store.read_image(*address, sample["image"], *listing_->log.share(index));
  } else {
    sample["image"].locate(
        {.path = listing_->root.absolute(path), .record = listing_->log.share(index)});
  }
  const ListContents& contents = listing_->contents;
  if (!contents.label_shape()) return;
  contents.labels().copy(
      index * contents.labels_per_row(),
      sample["label"].allocate(contents.labels().dtype, *contents.label_shape()));
}

void ImageList::discard(std::int64_t index) const {
  const std::optional<Address> address = listing_->root.address_of(listing_->contents.path(index));
  if (address) listing_->store.discard(*address);
  listing_->log.forget(index);
}

std::string ImageList::name(std::int64_t index) const {
  return listing_->root.shown(listing_->contents.path(index));
}

std::uint64_t ImageList::fingerprint() const {
  return listing_->fingerprint;
}

}  // namespace feedline
