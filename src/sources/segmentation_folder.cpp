#include "feedline/sources/segmentation_folder.h"

#include <algorithm>
#include <optional>
#include <utility>
#include <vector>

#include "core/array_traits.h"
#include "core/text.h"
#include "io/fetch.h"
#include "sources/digest.h"
#include "sources/image_scan.h"
#include "sources/indexing.h"

namespace feedline {
namespace {

/// Fills `images`, and returns what their folder is on its disk.
std::optional<DirectoryId> find_images(ListedImages& images, std::string_view role) {
  const std::string root = images.root().shown();
  if (root.empty()) throw ConfigError(concat("the path of the ", role, " is empty"));
  const FileTree tree =
      FileTree::of(images.root(), "Put the files in a zip archive or an S3 bucket.");
  ImageScan scan(tree, {});
  images.assign(scan.take_all(), tree);
  if (images.files().size() > 0) return tree.identify("");
  throw ConfigError(concat("found no ", role, " under ", root, ", only ", scan.describe_rest()));
}

struct Stem {
  std::pair<std::string_view, std::string_view> folder_and_stem;
  std::int64_t file;

  auto operator<=>(const Stem&) const = default;  // NOLINT(modernize-use-nullptr): a false alarm.
};
using Stems = std::vector<Stem>;

std::optional<std::string_view> stem_of(std::string_view name, std::string_view suffix) {
  for (const std::string_view form : {name.substr(0, name.rfind('.')), name}) {
    if (form.ends_with(suffix)) return form.substr(0, form.size() - suffix.size());
  }
  return std::nullopt;
}

/// Sorted. Names that end with `rival`, if it is given, belong to the other side.
Stems stems_of(const ListedImages& tree, std::string_view suffix, std::string_view rival) {
  Stems stems;
  stems.reserve(tree.files().size());
  for (std::int64_t file = 0; file < tree.files().size(); ++file) {
    const PathTable::Entry entry = tree.files()[file];
    const std::optional<std::string_view> stem = stem_of(entry.name, suffix);
    if (!stem || (!rival.empty() && stem_of(entry.name, rival))) continue;
    stems.push_back({{entry.folder, *stem}, file});
  }
  if (stems.empty()) {
    throw ConfigError(concat("no file under ", tree.root().shown(), " is left once the suffix \"",
                             suffix.empty() ? rival : suffix, "\" is applied. One of them is ",
                             tree.name(0)));
  }
  if (!std::is_sorted(stems.begin(), stems.end())) std::sort(stems.begin(), stems.end());
  return stems;
}

void refuse_twins(const ListedImages& tree, const Stems& stems, std::string_view option) {
  const auto twin = std::adjacent_find(
      stems.begin(), stems.end(),
      [](const Stem& a, const Stem& b) { return a.folder_and_stem == b.folder_and_stem; });
  if (twin == stems.end()) return;
  throw ConfigError(
      concat(tree.name(twin[0].file), " and ", tree.name(twin[1].file),
             " have the same stem, so their pairing is ambiguous. Remove one, or pass "
             "the extension to keep as ",
             option, "=."));
}

std::string describe_unpaired(const ListedImages& tree, const std::vector<std::int64_t>& files,
                              std::string_view what) {
  if (files.empty()) return {};
  return concat(what, ": ", files.size(), ", such as ", tree.name(files.front()), ". ");
}

}  // namespace

struct SegmentationFolder::Pairs {
  struct Pair {
    std::int64_t image;
    std::int64_t mask;
  };

  Pairs(const std::filesystem::path& image_root, const std::filesystem::path& mask_root,
        const SegmentationFolderOptions& options);

  void match(const Stems& image_stems, const Stems& mask_stems, bool skip_unpaired);

  Pair at(std::int64_t index) const {
    check_index(index, std::ssize(pairs));
    return pairs[index];
  }

  RemoteStore store;
  ZipOpener zips = ZipOpener(store);
  ListedImages images;
  ListedImages masks;
  DType mask_dtype;
  std::vector<Pair> pairs;
  std::uint64_t fingerprint = 0;
};

SegmentationFolder::Pairs::Pairs(const std::filesystem::path& image_root,
                                 const std::filesystem::path& mask_root,
                                 const SegmentationFolderOptions& options)
    : store(RemoteOptions::of(options)),
      images(image_root, zips),
      masks(mask_root, zips),
      mask_dtype(options.mask_dtype) {
  const std::optional<DirectoryId> image_folder = find_images(images, "images");
  const std::optional<DirectoryId> mask_folder = find_images(masks, "masks");
  if (!is_integer(mask_dtype)) {
    throw ConfigError(
        concat("mask_dtype must be an integer type, not ", options.mask_dtype.name()));
  }
  const std::string_view image_suffix = options.image_suffix;
  const std::string_view mask_suffix = options.mask_suffix;
  const bool shared =
      image_folder ? image_folder == mask_folder : images.root().shown() == masks.root().shown();
  if (shared && image_suffix == mask_suffix) {
    throw ConfigError(concat("the images and the masks are both in ", images.root().shown(),
                             R"(. Tell them apart with mask_suffix=, such as "_mask" or ".png".)"));
  }
  // In one folder, "a_mask.png" would pass for an image too: the longer suffix claims a name.
  const auto rival = [&](std::string_view own, std::string_view other) {
    return shared && other.size() > own.size() ? other : std::string_view();
  };
  const Stems image_stems = stems_of(images, image_suffix, rival(image_suffix, mask_suffix));
  const Stems mask_stems = stems_of(masks, mask_suffix, rival(mask_suffix, image_suffix));
  refuse_twins(images, image_stems, "image_suffix");
  refuse_twins(masks, mask_stems, "mask_suffix");
  match(image_stems, mask_stems, options.skip_unpaired);

  Digest digest;
  for (const Pair pair : pairs) {
    const PathTable::Entry image = images.files()[pair.image];
    digest.add(image.folder).add(image.name).add(masks.files()[pair.mask].name);
  }
  fingerprint = digest.value();
}

void SegmentationFolder::Pairs::match(const Stems& image_stems, const Stems& mask_stems,
                                      bool skip_unpaired) {
  std::vector<std::int64_t> lone_images;
  std::vector<std::int64_t> lone_masks;
  pairs.reserve(std::min(image_stems.size(), mask_stems.size()));
  auto mask = mask_stems.begin();
  for (const Stem& image : image_stems) {
    for (; mask != mask_stems.end() && mask->folder_and_stem < image.folder_and_stem; ++mask) {
      lone_masks.push_back(mask->file);
    }
    if (mask != mask_stems.end() && mask->folder_and_stem == image.folder_and_stem) {
      pairs.push_back({image.file, (mask++)->file});
    } else {
      lone_images.push_back(image.file);
    }
  }
  for (; mask != mask_stems.end(); ++mask) lone_masks.push_back(mask->file);

  if (!pairs.empty() && (skip_unpaired || lone_images.size() + lone_masks.size() == 0)) return;
  throw ConfigError(
      concat(describe_unpaired(images, lone_images, "images without a mask"),
             describe_unpaired(masks, lone_masks, "masks without an image"),
             "Partners have the same path below their folders, extension aside. If their names end "
             "differently, pass image_suffix= or mask_suffix=.",
             pairs.empty() ? "" : " To go on without these files, pass skip_unpaired=True."));
}

SegmentationFolder::SegmentationFolder(const std::filesystem::path& images,
                                       const std::filesystem::path& masks,
                                       const SegmentationFolderOptions& options)
    : pairs_(std::make_shared<Pairs>(images, masks, options)) {}

std::int64_t SegmentationFolder::size() const {
  return std::ssize(pairs_->pairs);
}

Schema SegmentationFolder::schema() const {
  return {Field::image("image"), Field::mask("mask", pairs_->mask_dtype)};
}

SourceTraits SegmentationFolder::traits() const {
  return {.is_slow = pairs_->images.root().is_remote() || pairs_->masks.root().is_remote()};
}

ReadStatus SegmentationFolder::try_read(std::int64_t index, Sample& sample,
                                        const ReadContext& context) const {
  const Pairs::Pair pair = pairs_->at(index);
  const ReadStatus status = pairs_->images.read(pair.image, sample["image"], context);
  if (status == ReadStatus::kWouldWait) return status;
  return in_field("mask", [&] { return pairs_->masks.read(pair.mask, sample["mask"], context); });
}

void SegmentationFolder::discard(std::int64_t index) const {
  const Pairs::Pair pair = pairs_->at(index);
  pairs_->images.discard(pair.image);
  pairs_->masks.discard(pair.mask);
}

std::string SegmentationFolder::name(std::int64_t index) const {
  return pairs_->images.name(pairs_->at(index).image);
}

std::string SegmentationFolder::mask_name(std::int64_t index) const {
  return pairs_->masks.name(pairs_->at(index).mask);
}

std::uint64_t SegmentationFolder::fingerprint() const {
  return pairs_->fingerprint;
}

}  // namespace feedline
