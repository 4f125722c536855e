#include "feedline/sources/image_list.h"

#include <utility>

#include "core/text.h"
#include "io/file.h"
#include "sources/indexing.h"
#include "sources/list/contents.h"
#include "sources/list/spelling.h"

namespace feedline {
namespace {

namespace fs = std::filesystem;

bool is_file(const fs::path& path) {
  std::error_code error;
  return fs::is_regular_file(path, error);
}

void check_options(const ImageListOptions& options) {
  if (options.label && options.labels) throw ConfigError("give either label or labels, not both");
  std::error_code error;
  if (!options.root.empty() && !fs::is_directory(options.root, error)) {
    throw ConfigError(concat("root must be a folder, and ", options.root.string(), " is none"));
  }
}

ListContents read_list(const fs::path& file, const fs::path& root,
                       const ImageListOptions& options) try {
  const File bytes(file);
  ListContents contents(
      {bytes, options, [&](const std::string& path) { return is_file(root / path); }});
  if (bytes.stamp_now() != bytes.stamp_at_opening())
    throw DataError("it changed while it was read");
  return contents;
} catch (const Error& error) {
  throw ConfigError(concat("the list ", file.string(), ": ", error.what()));
}

}  // namespace

struct ImageList::Listing {
  Listing(const fs::path& root, ListContents listed)
      : shown_root(root / ""),
        absolute_root(root.empty() ? fs::current_path() / "" : fs::absolute(shown_root)),
        contents(std::move(listed)),
        fingerprint(contents.fingerprint()) {}

  std::string path(std::int64_t index, const std::string& root) const {
    check_index(index, contents.size());
    const PathTable::Entry file = contents.path(index);
    return file.under(file.folder.starts_with('/') ? "" : root);
  }

  /// A missing file is a bad sample. When all that are tried are missing, the root is wrong.
  void warn_if_files_are_missing(const fs::path& file) const {
    constexpr std::int64_t kTried = 8;
    for (std::int64_t step = 0; step < kTried; ++step) {
      if (is_file(path(step * contents.size() / kTried, absolute_root))) return;
    }
    warn(concat("the list ", file.string(), " names files that are not there, such as ",
                path(0, shown_root), ". Pass root= to say where its paths start."));
  }

  std::string shown_root;     // As the user wrote it.
  std::string absolute_root;  // For reading, which must survive a change of directory.
  ListContents contents;
  std::uint64_t fingerprint;
};

ImageList::ImageList(const fs::path& file, const ImageListOptions& options) {
  check_options(options);
  const fs::path root = options.root.empty() ? file.parent_path() : options.root;
  listing_ = std::make_shared<Listing>(root, read_list(file, root, options));
  if (!options.classes.empty() && !listing_->contents.label_shape()) {
    throw ConfigError(concat("classes were given, but no column of ", file.string(),
                             " has labels. Pass label=, or leave classes out."));
  }
  listing_->warn_if_files_are_missing(file);
  if (!options.classes.empty() || options.labels_are_names) return;
  if (const std::optional<std::string> doubt =
          doubt_spelling(listing_->contents.labels().classes)) {
    warn(concat("the list ", file.string(), " ", *doubt));
  }
}

ImageList ImageList::from_samples(std::span<const std::string_view> paths,
                                  std::span<const std::int64_t> labels) {
  if (paths.empty() || paths.size() != labels.size()) {
    throw ConfigError(concat("a list needs a path or more, and a label for each, not ",
                             paths.size(), " paths and ", labels.size(), " labels"));
  }
  return ImageList(std::make_shared<const Listing>("", ListContents(paths, labels)));
}

std::vector<std::string> ImageList::classes() const {
  return listing_->contents.labels().classes;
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
  sample["image"].locate({listing_->path(index, listing_->absolute_root)});
  const ListContents& contents = listing_->contents;
  if (!contents.label_shape()) return;
  contents.labels().copy(
      index * contents.labels_per_row(),
      sample["label"].allocate(contents.labels().dtype, *contents.label_shape()));
}

std::string ImageList::name(std::int64_t index) const {
  return listing_->path(index, listing_->shown_root);
}

std::uint64_t ImageList::fingerprint() const {
  return listing_->fingerprint;
}

}  // namespace feedline
