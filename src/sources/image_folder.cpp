#include "feedline/sources/image_folder.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "core/text.h"
#include "io/ascii.h"
#include "io/content_log.h"
#include "io/remote/object_tree.h"
#include "sources/digest.h"
#include "sources/image_scan.h"
#include "sources/indexing.h"
#include "sources/listing.h"
#include "sources/opening.h"

namespace feedline {
namespace {

using Names = std::vector<std::string>;

Names normalize_extensions(const Names& given) {
  if (given.empty()) return {image_extensions().begin(), image_extensions().end()};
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

std::optional<Address> bucket_folder(const std::string& root) {
  if (!is_address(root)) return std::nullopt;
  const Address address = Address::parse(root);
  if (address.is_s3()) return address.as_folder();
  throw ConfigError(concat(address.shown(), " cannot be listed, as HTTP has no way to. Give ",
                           "ImageList a file that names the images."));
}

}  // namespace

struct ImageFolder::Listing {
  Listing(const std::filesystem::path& path, const ImageFolderOptions& options);

  /// Fills `files`, and returns the folders that had no images.
  Names add_class_folders(ImageScan& scan);

  PathTable::Entry at(std::int64_t index) const {
    check_index(index, files.size());
    return files[index];
  }

  /// Nothing for a local file.
  std::optional<Address> address_of(const PathTable::Entry& file) const {
    std::optional<Address> address = remote_root;
    if (address) address->path = file.under(address->path);
    return address;
  }

  RemoteStore store;
  std::optional<Address> remote_root;
  std::vector<std::uint64_t> versions;  // Of the remote files, as they were listed.
  std::string shown_root;               // As the user wrote it.
  std::string absolute_root;            // For reading, which must survive a change of directory.
  Names classes;
  PathTable files;
  ContentLog log;
  std::uint64_t fingerprint = 0;
};

ImageFolder::Listing::Listing(const std::filesystem::path& path, const ImageFolderOptions& options)
    : store(RemoteOptions::of(options)), remote_root(bucket_folder(path)), shown_root(path / "") {
  if (path.empty()) throw ConfigError("ImageFolder needs a folder, and its path is empty");
  const Names extensions = normalize_extensions(options.extensions);
  std::optional<ObjectTree> objects;
  if (remote_root) opening(shown_root, [&] { objects.emplace(store, *remote_root); });
  ImageScan scan(shown_root, extensions, objects ? &*objects : nullptr);
  absolute_root = std::filesystem::absolute(shown_root);
  classes = options.classes.empty() ? scan.folders() : options.classes;
  const Names empty_folders = add_class_folders(scan);
  const std::int64_t loose = scan.loose_images().size();

  scan.warn_of_foreign_images();
  if (files.size() > 0) {
    if (!empty_folders.empty()) {
      warn(concat("these class folders of ", shown_root,
                  " have no images, and keep their labels: ", first_few(empty_folders)));
    }
    if (loose > 0) {
      warn(concat(loose, " images lie in ", shown_root,
                  " beside its class folders, and are left out"));
    }
    if (options.classes.empty()) warn_if_numbers_mislead(classes);
  } else if (loose == 0) {
    throw ConfigError(
        concat("found no images under ", shown_root, ", only ", scan.describe_rest()));
  } else if (!options.classes.empty()) {
    throw ConfigError(concat("classes were given, but the images in ", shown_root,
                             " are not in class folders. Leave classes out."));
  } else {
    classes.clear();
    files = std::move(scan.loose_images());
  }
  fingerprint = fingerprint_of(files);
  log = ContentLog(files.size());
  for (std::int64_t index = 0; objects && index < files.size(); ++index) {
    versions.push_back(objects->version(files[index].folder, files[index].name));
  }
}

Names ImageFolder::Listing::add_class_folders(ImageScan& scan) {
  const TextMap<std::int64_t> labels = labels_by_name(classes);
  std::vector<std::int64_t> folder_labels;
  for (const std::string& folder : scan.folders()) {
    const auto label = labels.find(folder);
    if (label == labels.end()) {
      throw ConfigError(concat(shown_root, " has the folder \"", folder,
                               "\", which is not among the classes given: ", first_few(classes)));
    }
    folder_labels.push_back(label->second);
  }
  const std::vector<std::int64_t> counts = scan.add_trees(folder_labels, files);
  Names empty_folders;
  for (std::size_t at = 0; at < counts.size(); ++at) {
    if (counts[at] == 0) empty_folders.push_back(scan.folders()[at]);
  }
  return empty_folders;
}

ImageFolder::ImageFolder(const std::filesystem::path& root, const ImageFolderOptions& options)
    : listing_(std::make_shared<Listing>(root, options)) {}

std::vector<std::string> ImageFolder::classes() const {
  return listing_->classes;
}

std::vector<std::int64_t> ImageFolder::labels() const {
  std::vector<std::int64_t> labels(listing_->classes.empty() ? 0 : size());
  for (std::int64_t index = 0; index < std::ssize(labels); ++index) {
    labels[index] = listing_->files[index].label;
  }
  return labels;
}

std::int64_t ImageFolder::size() const {
  return listing_->files.size();
}

Schema ImageFolder::schema() const {
  if (listing_->classes.empty()) return {Field::image("image")};
  return {Field::image("image"), Field::label("label")};
}

void ImageFolder::read(std::int64_t index, Sample& sample) const {
  const PathTable::Entry file = listing_->at(index);
  std::shared_ptr<ContentRecord> record = listing_->log.share(index);
  if (const std::optional<Address> address = listing_->address_of(file)) {
    listing_->store.read_image(*address, sample["image"], *record, listing_->versions[index]);
  } else {
    sample["image"].locate(
        {.path = file.under(listing_->absolute_root), .record = std::move(record)});
  }
  if (!listing_->classes.empty()) sample["label"].set(file.label);
}

void ImageFolder::discard(std::int64_t index) const {
  const std::optional<Address> address = listing_->address_of(listing_->at(index));
  if (address) listing_->store.discard(*address);
  listing_->log.forget(index);
}

std::string ImageFolder::name(std::int64_t index) const {
  return listing_->at(index).under(listing_->shown_root);
}

std::uint64_t ImageFolder::fingerprint() const {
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
