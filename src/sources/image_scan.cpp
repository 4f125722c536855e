#include "sources/image_scan.h"

#include <algorithm>
#include <map>
#include <utility>

#include "core/text.h"
#include "io/waiting.h"
#include "sources/file_names.h"

namespace feedline {

ImageScan::ImageScan(const FileTree& tree, const Options& options)
    : tree_(&tree), options_(options), ancestors_{tree.identify("")} {
  folders_ = list("", 0, loose_images_);
  std::erase_if(folders_, [&](const std::string& folder) {
    if (folder.starts_with('.')) return !has_images(folder);
    return ancestors_.front() && tree.identify(folder) == ancestors_.front();
  });
  std::sort(folders_.begin(), folders_.end());
}

ImageScan::ImageScan(const ImageScan& whole, const ReadContext& context)
    : tree_(whole.tree_),
      options_(whole.options_),
      context_(context),
      ancestors_{whole.ancestors_.front()} {}

std::vector<std::int64_t> ImageScan::add_trees(std::span<const std::int64_t> labels,
                                               PathTable& table) {
  constexpr std::size_t kMostThreads = 8;
  const std::size_t parts = std::min(kMostThreads, folders_.size());
  std::vector<std::int64_t> counts(folders_.size());
  std::vector<std::optional<std::pair<ImageScan, PathTable>>> found(parts);
  run_in_parallel(parts, parts, [&](std::size_t part, const ReadContext& context) {
    auto& [scan, files] = found[part].emplace(ImageScan(*this, context), PathTable());
    for (std::size_t at = counts.size() * part / parts; at < counts.size() * (part + 1) / parts;
         ++at) {
      counts[at] = scan.add_tree(folders_[at], labels[at], files);
    }
  });
  for (auto& part : found) {
    auto [scan, files] = std::move(part).value();
    table.append(std::move(files));
    doubtful_images_ += scan.doubtful_images_;
    hidden_folders_ += scan.hidden_folders_;
    other_files_ += scan.other_files_;
    other_media_.merge(scan.other_media_);
  }
  return counts;
}

std::int64_t ImageScan::add_tree(const std::string& folder, std::int64_t label, PathTable& table) {
  const std::int64_t size_before = table.size();
  const std::size_t folders_before = table.folders();
  walk(folder + "/", label, table);
  table.sort_folders_from(folders_before);
  return table.size() - size_before;
}

bool ImageScan::has_images(const std::string& hidden_folder) const try {
  PathTable images;
  return ImageScan(*this, context_).add_tree(hidden_folder, 0, images) > 0;
} catch (const ConfigError&) {
  return false;  // A hidden folder that cannot be listed is another user's or a tool's.
}

PathTable ImageScan::take_all() {
  PathTable all = std::exchange(loose_images_, {});
  add_trees(std::vector<std::int64_t>(folders_.size()), all);
  return all;
}

std::string ImageScan::describe_rest() const {
  std::string text = concat(folders_.size(), " folders and ", other_files_.count, " other files");
  if (other_files_.count > 0) text += concat(", such as ", other_files_.example);
  const auto extensions =
      options_.extensions.empty() ? std::span(medium_->extensions) : options_.extensions;
  text += concat(". It takes the files named ", join(extensions, " "));
  for (const Kind kind : other_media_) {
    const Medium& other = Medium::of(kind);
    if (&other != medium_)
      return concat(text, ". ", other.title, "Folder reads its ", other.plural, ".");
  }
  if (is_zip_name(other_files_.example)) {
    return text + ". A zip archive is read if its own path is given, and it lies in no other.";
  }
  return text + (is_shard(other_files_.example) ? ". TarShards reads shards." : "");
}

std::vector<std::string> ImageScan::list(const std::string& folder, std::int64_t label,
                                         PathTable& table) {
  const bool is_told = !options_.extensions.empty();
  const auto extensions = is_told ? options_.extensions : std::span(medium_->extensions);
  std::vector<std::string> children;
  std::map<std::string, std::vector<std::string>> unknown;  // By extension.
  tree_->list(folder, [&](std::string_view name, bool is_directory) {
    if (is_litter(name, is_directory)) return;
    if (is_directory) {
      if (!options_.skips_hidden_folders || !name.starts_with('.')) children.emplace_back(name);
    } else if (has_extension(name, extensions)) {
      table.add_file(name);
    } else if (is_told || is_sidecar(name) || is_shard(name)) {
      other_files_.add(folder, name);
    } else if (medium_->is_doubtful(name)) {
      table.add_file(name);
      doubtful_images_.add(folder, name);
    } else if (is_media(medium_->kind) && Medium::of_name(name) != nullptr) {
      add_other(folder, name);
    } else {
      unknown[std::string(name.substr(std::min(name.rfind('.'), name.size())))].emplace_back(name);
    }
  });
  for (auto& [extension, names] : unknown) add_by_content(folder, names, table);
  table.end_folder(folder, label);
  return children;
}

// It opens a few of the files, and the rest only if some of those are images and some are not.
void ImageScan::add_by_content(const std::string& folder, std::vector<std::string>& names,
                               PathTable& table) {
  constexpr std::size_t kSampled = 16;
  const auto is_image = [&](const std::string& name) {
    context_.check_cancelled();
    return medium_->starts_as_one(tree_->read_start(folder + name, context_));
  };
  std::ranges::sort(names);
  const std::size_t sampled = std::min(names.size(), kSampled);
  std::size_t images = 0;
  for (std::size_t at = 0; at < sampled; ++at) {
    images += is_image(names[at * names.size() / sampled]) ? 1 : 0;
  }
  for (const std::string& name : names) {
    if (images == sampled || (images > 0 && is_image(name))) {
      table.add_file(name);
      if (is_backup(name)) doubtful_images_.add(folder, name);
    } else {
      add_other(folder, name);
    }
  }
}

void ImageScan::add_other(const std::string& folder, std::string_view name) {
  other_files_.add(folder, name);
  if (const Medium* other = Medium::of_name(name)) other_media_.insert(other->kind);
}

// NOLINTNEXTLINE(misc-no-recursion): the system's limit on a path's length bounds the depth.
void ImageScan::walk(const std::string& folder, std::int64_t label, PathTable& table) {
  context_.check_cancelled();
  const std::optional<DirectoryId> id = tree_->identify(folder);
  const bool is_loop = id && std::ranges::find(ancestors_, id) != ancestors_.end();
  if (is_loop) return;
  const std::size_t depth = ancestors_.size();
  ancestors_.push_back(id);
  for (const std::string& child : list(folder, label, table)) {
    const std::int64_t size_before = table.size();
    try {
      walk(concat(folder, child, "/"), label, table);
    } catch (const ConfigError&) {
      if (!child.starts_with('.')) throw;
      ancestors_.resize(depth + 1);
    }
    if (child.starts_with('.') && table.size() > size_before) hidden_folders_.add(folder, child);
  }
  ancestors_.resize(depth);
}

}  // namespace feedline
