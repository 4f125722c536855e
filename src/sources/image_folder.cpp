#include "feedline/sources/image_folder.h"

#include <algorithm>
#include <utility>

#include "core/text.h"
#include "io/ascii.h"
#include "sources/digest.h"
#include "sources/image_scan.h"
#include "sources/listing.h"
#include "sources/splits.h"

namespace feedline {
namespace {

using Names = std::vector<std::string>;

Names normalize_extensions(const Names& given) {
  Names extensions;
  for (const std::string& extension : given) {
    const bool is_complete = extension.empty() || extension.starts_with('.');
    extensions.push_back(concat(is_complete ? "" : ".", ascii::lower(extension)));
  }
  return extensions;
}

/// Folders named 0, 1, 2, ... 10 sort as 0, 1, 10, 2, which surprises most people.
void warn_if_numbers_mislead(const Names& classes) {
  // A name with many digits is an identifier, which nobody takes for a label.
  const auto is_small_number = [](const std::string& name) {
    return name.size() <= 6 && ascii::parse_count(name).has_value();
  };
  if (!std::all_of(classes.begin(), classes.end(), is_small_number)) return;
  for (std::int64_t label = 0; label < std::ssize(classes); ++label) {
    if (ascii::parse_count(classes[label]) == label) continue;
    warn(
        concat("class folders are labelled in the order of their names as text, as in "
               "torchvision, so the folder \"",
               classes[label], "\" has the label ", label, ". Pass classes= to set the order."));
    return;
  }
}

std::uint64_t fingerprint_of(const PathTable& files) {
  Digest digest;
  for (std::int64_t index = 0; index < files.size(); ++index) {
    const PathTable::Entry file = files[index];
    digest.add(file.folder).add(file.name).add(file.label);
  }
  return digest.value();
}

}  // namespace

struct detail::FileFolder::Listing {
  Listing(Kind kind, const std::filesystem::path& path, const ImageFolderOptions& options);

  /// Fills `files`, and returns how many each of the scan's folders had.
  std::vector<std::int64_t> add_class_folders(ImageScan& scan, PathTable& files) const;
  /// Refuses the images that are not plainly samples of a class.
  void refuse_doubtful_images(ImageScan& scan, const PathTable& files,
                              const ImageFolderOptions& options) const;

  const Medium& medium;
  RemoteStore store;
  ZipOpener zips = ZipOpener(store, medium);
  ListedImages images;
  std::string shown_root = images.root().shown();
  Names classes;
  std::uint64_t fingerprint = 0;
};

detail::FileFolder::Listing::Listing(Kind kind, const std::filesystem::path& path,
                                     const ImageFolderOptions& options)
    : medium(Medium::of(kind)),
      store(RemoteOptions::of(options)),
      images(path, zips, options.classes) {
  if (path.empty())
    throw ConfigError(concat(medium.title, "Folder needs a folder, and its path is empty"));
  const Names extensions = normalize_extensions(options.extensions);
  const FileTree tree = FileTree::of(
      images.root(),
      concat("Give ", medium.title, "List a file that names the ", medium.plural, "."));
  ImageScan scan(tree, {extensions, options.skip_strays, kind});
  classes = options.classes;
  if (classes.empty()) {
    const auto hidden = std::ranges::find_if(
        scan.folders(), [](const std::string& folder) { return folder.starts_with('.'); });
    if (hidden != scan.folders().end()) {
      throw ConfigError(concat("the hidden folder ", shown_root, *hidden, " has ", medium.plural,
                               ". If it is a class, pass classes= with the names of all "
                               "the classes. To leave it out, pass skip_strays=True."));
    }
    classes = classes_of_split(path, scan.folders(), zips);
  }
  PathTable files;
  const std::vector<std::int64_t> counts = add_class_folders(scan, files);
  const std::int64_t loose = scan.loose_images().size();
  if (options.classes.empty()) refuse_splits_as_classes(shown_root, scan.folders(), counts, files);
  refuse_doubtful_images(scan, files, options);

  if (files.size() > 0) {
    Names empty_folders;
    for (std::size_t at = 0; at < counts.size(); ++at) {
      if (counts[at] == 0) empty_folders.push_back(scan.folders()[at]);
    }
    if (!empty_folders.empty()) {
      warn(concat("these class folders of ", shown_root, " have no ", medium.plural,
                  ", and keep their labels: ", first_few(empty_folders)));
    }
    if (options.classes.empty()) warn_if_numbers_mislead(classes);
  } else if (loose == 0) {
    throw ConfigError(
        concat("found no ", medium.plural, " under ", shown_root, ", only ", scan.describe_rest()));
  } else if (!options.classes.empty()) {
    throw ConfigError(concat("classes were given, but the ", medium.plural, " in ", shown_root,
                             " are not in class folders. Leave classes out."));
  } else {
    classes.clear();
    files = std::move(scan.loose_images());
  }
  fingerprint = fingerprint_of(files);
  images.assign(std::move(files), tree);
}

std::vector<std::int64_t> detail::FileFolder::Listing::add_class_folders(ImageScan& scan,
                                                                         PathTable& files) const {
  const TextMap<std::int64_t> labels = labels_by_name(classes);
  std::vector<std::int64_t> folder_labels;
  for (const std::string& folder : scan.folders()) {
    const auto label = labels.find(folder);
    if (label == labels.end()) {
      throw ConfigError(concat(shown_root, " has the folder \"", folder,
                               "\", which is not among the classes given: ", first_few(classes),
                               folder.starts_with('.') ? ". skip_strays=True leaves it out." : ""));
    }
    folder_labels.push_back(label->second);
  }
  return scan.add_trees(folder_labels, files);
}

void detail::FileFolder::Listing::refuse_doubtful_images(ImageScan& scan, const PathTable& files,
                                                         const ImageFolderOptions& options) const {
  const Tally& doubtful = scan.doubtful_images();
  const bool are_sound_tracks =
      medium.kind == Kind::kAudio && Medium::of_name(doubtful.example) != nullptr;
  if (are_sound_tracks && doubtful.count < files.size() + scan.loose_images().size()) {
    throw ConfigError(concat(shown_root, " has both sounds and videos, such as ", doubtful.example,
                             R"(. Name the files to take, as in extensions=[".wav"].)"));
  }
  if (doubtful.count > 0 && !are_sound_tracks) {
    const std::string usual =
        medium.kind == Kind::kImage ? R"(.jpg", ".jpeg", ".png)" : medium.extensions.front();
    throw ConfigError(concat(shown_root, " has ", doubtful.count, " ", medium.plural,
                             " that are in formats that are not decoded, or are backups, such as ",
                             doubtful.example, ". Convert them to ", medium.formats,
                             ", or name the files to take, as in extensions=[\"", usual, "\"]."));
  }
  if (const Tally& hidden = scan.hidden_folders(); hidden.count > 0) {
    throw ConfigError(concat(shown_root, " has ", medium.plural, " in ", hidden.count,
                             " hidden folders, such as ", hidden.example,
                             ". Take the dot from their names, or leave them out with "
                             "skip_strays=True."));
  }
  if (const PathTable& loose = scan.loose_images();
      loose.size() > 0 && files.size() > 0 && !options.skip_strays) {
    throw ConfigError(concat(shown_root, " has ", loose.size(), " ", medium.plural,
                             " beside its class folders, such as ", loose[0].name,
                             ". Move each into its class, or leave them out with "
                             "skip_strays=True."));
  }
}

detail::FileFolder::FileFolder(Kind kind, const std::filesystem::path& root,
                               const ImageFolderOptions& options)
    : listing_(std::make_shared<Listing>(kind, root, options)) {}

std::vector<std::string> detail::FileFolder::classes() const {
  return listing_->classes;
}

std::vector<std::int64_t> detail::FileFolder::labels() const {
  std::vector<std::int64_t> labels(listing_->classes.empty() ? 0 : size());
  for (std::int64_t index = 0; index < std::ssize(labels); ++index) {
    labels[index] = listing_->images.files()[index].label;
  }
  return labels;
}

std::int64_t detail::FileFolder::size() const {
  return listing_->images.files().size();
}

Schema detail::FileFolder::schema() const {
  Schema fields = {listing_->medium.field(listing_->medium.name)};
  if (!listing_->classes.empty()) fields.push_back(Field::label("label"));
  return fields;
}

SourceTraits detail::FileFolder::traits() const {
  return {.is_slow = listing_->images.root().is_remote()};
}

ReadStatus detail::FileFolder::try_read(std::int64_t index, Sample& sample,
                                        const ReadContext& context) const {
  const ReadStatus status = listing_->images.read(index, sample[listing_->medium.name], context);
  if (!listing_->classes.empty()) sample["label"].set(listing_->images.files()[index].label);
  return status;
}

void detail::FileFolder::discard(std::int64_t index) const {
  listing_->images.discard(index);
}

std::string detail::FileFolder::name(std::int64_t index) const {
  return listing_->images.name(index);
}

std::uint64_t detail::FileFolder::fingerprint() const {
  return listing_->fingerprint;
}

std::vector<std::int64_t> detail::file_keys(const Source& folder, std::size_t root_length) {
  std::vector<std::int64_t> keys = folder.labels();
  keys.resize(folder.size());
  for (std::int64_t index = 0; index < std::ssize(keys); ++index) {
    const std::string path = folder.name(index).substr(root_length);
    keys[index] = static_cast<std::int64_t>(Digest().add(path).add(keys[index]).value());
  }
  return keys;
}

}  // namespace feedline
