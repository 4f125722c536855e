#include "sources/labelling/yolo_layout.h"

#include <algorithm>
#include <map>
#include <utility>

#include "io/ascii.h"
#include "io/open.h"
#include "sources/file_names.h"
#include "sources/labelling/text_lines.h"
#include "sources/labelling/written_paths.h"
#include "sources/splits.h"

namespace feedline {
namespace {

constexpr int kMostListMib = 1024;

/// A stem as Windows compares it, and without the escapes that Label Studio may leave in it.
std::string folded_stem(std::string_view stem) {
  return ascii::lower(ascii::percent_decode(stem));
}

/// The label files of a folder.
class LabelFolder {
 public:
  LabelFolder(const ExportFiles& files, const std::string& folder)
      : start_(join_path(folder, "_")) {
    start_.pop_back();
    if (!files.has_folder(folder)) return;
    names_ = files.list(folder).files;
    std::erase_if(names_,
                  [](auto& name) { return !ends_as(name, ".txt") || name == "classes.txt"; });
    is_used_.resize(names_.size());
    for (std::size_t at = 0; at < names_.size(); ++at) by_stem_[without_extension(names_[at])] = at;
  }

  /// The path for each image, or an empty one. A file that has an image's exact stem is no other's.
  std::vector<std::string> match(const std::vector<std::string_view>& images) {
    std::vector<std::string> paths(images.size());
    const auto take = [&](std::size_t image, std::size_t label) {
      paths[image] = start_ + names_[label];
      is_used_[label] = true;
    };
    for (std::size_t at = 0; at < images.size(); ++at) {
      auto found = by_stem_.find(without_extension(images[at]));
      if (found == by_stem_.end()) found = by_stem_.find(images[at]);  // As in a.jpg.txt.
      if (found != by_stem_.end()) take(at, found->second);
    }
    TextMap<std::size_t> folded;
    for (std::size_t at = 0; at < names_.size(); ++at) {
      if (!is_used_[at]) folded.emplace(folded_stem(without_extension(names_[at])), at);
    }
    for (std::size_t at = 0; at < images.size() && !folded.empty(); ++at) {
      if (!paths[at].empty()) continue;
      const auto found = folded.find(folded_stem(without_extension(images[at])));
      if (found != folded.end()) take(at, found->second);
    }
    return paths;
  }

  Tally unused() const {
    Tally tally;
    for (std::size_t at = 0; at < names_.size(); ++at) {
      if (!is_used_[at]) tally.add(start_, names_[at]);
    }
    return tally;
  }

 private:
  std::string start_;  // The folder's path, with a slash.
  std::vector<std::string> names_;
  std::vector<bool> is_used_;
  std::unordered_map<std::string_view, std::size_t> by_stem_;
};

/// Where the labels of a folder's images may lie, the likeliest first.
std::vector<std::string> label_folders_for(const std::string& folder) {
  const std::string lower = ascii::lower(folder) + '/';
  std::size_t found = lower.rfind("/images/");
  if (found == std::string::npos) found = lower.rfind("/jpegimages/");
  if (found == std::string::npos) return {folder, join_path(folder, "../labels")};
  const auto with = [&](const char* name) {
    return folder.substr(0, found + 1) + name + folder.substr(lower.find('/', found + 1));
  };
  return {with("labels"), with("Labels"), folder, with("annotations")};
}

class YoloFinder {
 public:
  explicit YoloFinder(const ExportFiles& files) : files_(files) {}

  void add_described(const YoloDescription& description, const std::string& split,
                     const std::vector<std::string>& bases) {
    const YoloConfig& config = description.config;
    std::vector<std::string> names;
    for (const YoloSplit& each : config.splits) names.push_back(each.name);
    const std::optional<std::size_t> position = find_split(names, split);
    if (!position) refuse_split(split, names);
    std::map<std::string, std::string> written_as;
    for (std::string entry : config.splits[*position].entries) {
      // Roboflow's "../train/images" lies beside the file, whatever lies above.
      const std::string inside = entry.substr(entry.starts_with("../") ? 3 : 0);
      if (config.is_from_roboflow && exists(join_path(bases.front(), inside))) entry = inside;
      const auto path = resolve_written(entry, bases, [&](auto& each) { return exists(each); });
      if (!path) refuse_entry(description, entry, bases);
      if (const std::string& other = written_as.emplace(*path, entry).first->second;
          other != entry) {
        throw ConfigError(concat(files_.shown(description.path), ": ", excerpt(other), " and ",
                                 excerpt(entry), " both lead to ", files_.shown(*path),
                                 ". Correct the paths."));
      }
      add(*path, bases);
    }
  }

  /// For a folder or a list that has no description with splits.
  void add_undescribed(const std::string& start, const std::string& split) {
    const bool is_list = ends_as(start, ".txt");
    std::vector<std::string> names;
    std::vector<std::string> paths;
    const auto offer = [&](const std::string& folder, const std::string& name) {
      const std::string stem(ends_as(name, ".txt") ? without_extension(name) : name);
      if (!is_split_name(stem) && stem != split) return;
      names.push_back(stem);
      paths.push_back(join_path(folder, name));
    };
    std::string images = start;
    if (!is_list) {
      const ExportFiles::Listing top = files_.list(start);
      for (const std::string& name : top.folders) {
        if (ascii::lower(name) == "images") images = join_path(start, name);
      }
      if (images != start) {
        for (const std::string& name : files_.list(images).folders) offer(images, name);
      }
      for (const std::string& name : top.folders) offer(start, name);
      for (const std::string& name : top.files) {
        // Beside test.jpg, test.txt has labels.
        const auto is_its_image = [&](const std::string& other) {
          return !is_sidecar(other) && without_extension(other) == without_extension(name);
        };
        if (ends_as(name, ".txt") && is_split_name(without_extension(name)) &&
            std::ranges::none_of(top.files, is_its_image)) {
          offer(start, name);
        }
      }
    }
    const std::vector bases = {is_list ? parent_of(start) : start};
    if (const std::optional<std::size_t> position = find_split(names, split)) {
      const std::string inner = join_path(paths[*position], "images");
      return add(files_.has_folder(inner) ? inner : paths[*position], bases);
    }
    const bool is_that_split = is_same_split(without_extension(file_name_of(start)), split);
    if (!names.empty() || (split != "train" && !is_that_split)) refuse_split(split, names);
    add(images, bases);
  }

  YoloFiles take() {
    if (!has_labels_) throw ConfigError(unlabelled_.front());
    for (const std::string& part : unlabelled_) warn(part + " They are taken for backgrounds.");
    if (backgrounds_.count > 0 && strays_.count > 0) {
      warn(concat(backgrounds_.count, " images have no label file, such as ",
                  files_.shown(backgrounds_.example), ", and ", strays_.count,
                  " label files have no image, such as ", files_.shown(strays_.example),
                  ". Those images are taken for backgrounds. If they are not, rename the files."));
    }
    return std::move(found_);
  }

 private:
  bool exists(const std::string& path) const {
    return ends_as(path, ".txt") || !files_.can_list() ? files_.has_file(path)
                                                       : files_.has_folder(path);
  }

  [[noreturn]] void refuse_split(const std::string& split,
                                 const std::vector<std::string>& names) const {
    throw ConfigError(concat(files_.shown(files_.start()), " has no split ", excerpt(split),
                             names.empty() ? ", nor any other. Leave split out, and divide the "
                                             "source with fl.split."
                                           : ". It has " + first_few(names, 10)));
  }

  [[noreturn]] void refuse_entry(const YoloDescription& description, const std::string& entry,
                                 const std::vector<std::string>& bases) const {
    throw ConfigError(concat(
        "the folder ", files_.shown(bases.front()), " has no ", excerpt(entry), ", which ",
        file_name_of(description.path), " names",
        files_.can_list() ? ". Pass the data set's folder as root=."
                          : ". HTTP cannot list a folder, so name the split's images in a list, "
                            "or put the data set in a zip archive."));
  }

  void add(const std::string& path, const std::vector<std::string>& bases) {
    const std::size_t first = found_.images.size();
    const bool is_list = ends_as(path, ".txt");
    if (is_list) {
      add_list(path, bases);
    } else {
      for (std::string& image : files_.images_under(path))
        found_.images.push_back({std::move(image)});
    }
    if (found_.images.size() == first) {
      throw ConfigError(concat("found no images in ", files_.shown(path),
                               ". If the export left them out, export it again with its images."));
    }
    find_labels(first, !is_list);
    const auto labels = std::span(found_.labels).subspan(first);
    if (!std::ranges::all_of(labels, &std::string::empty)) {
      has_labels_ = true;
      return;
    }
    const std::string& image = found_.images[first].path;
    const std::string usual = join_path(label_folders_for(parent_of(image)).front(),
                                        concat(without_extension(file_name_of(image)), ".txt"));
    unlabelled_.push_back(concat("none of the ", labels.size(), " images of ", files_.shown(path),
                                 " has a label file. That of ", files_.shown(image), " would be ",
                                 files_.shown(usual), "."));
  }

  void add_list(const std::string& list, std::vector<std::string> bases) {
    constexpr int kMostTries = 20;  // For each folder, since each may take many requests.
    struct Folder {
      std::string path;  // With a slash, once one of its images has been found.
      int tries = 0;
    };
    found_.is_from_list = true;
    bases.insert(bases.begin(), parent_of(list));
    const std::string text = files_.read(list, kMostListMib);
    const auto for_each_image = [&](auto visit) {
      opening(files_.shown(list), [&] {
        for_each_line(text, [&](std::int64_t number, std::string_view line) {
          if (line.empty() || line.starts_with('#')) return;
          const std::string written = portable_path(line);
          visit(number, written, written.substr(0, written.rfind('/') + 1));
        });
      });
    };
    TextMap<Folder> folders;
    bool has_any = false;
    for_each_image([&](std::int64_t, const std::string& written, const std::string& start) {
      Folder& folder = folders[start];
      // A list that leads nowhere is refused without a search for each of its folders.
      const bool is_hopeless = !has_any && folders.size() > kMostTries;
      if (!folder.path.empty() || ++folder.tries > kMostTries || is_hopeless) return;
      const auto path =
          resolve_written(written, bases, [&](auto& each) { return files_.has_file(each); });
      if (path) folder.path = path->substr(0, path->rfind('/') + 1);
      has_any |= path.has_value();
    });
    for_each_image([&](std::int64_t number, const std::string& written, const std::string& start) {
      const std::string& folder = folders.at(start).path;
      if (!folder.empty()) return found_.images.push_back({folder + written.substr(start.size())});
      const std::string fault =
          concat("line ", number, " names ", excerpt(written), ", which is not there");
      if (!has_any) {
        throw DataError(fault + ". Export the data set with its images, or correct the paths.");
      }
      found_.images.push_back({.path = join_path(bases.front(), written),
                               .fault = concat(files_.shown(list), ": ", fault)});
    });
  }

  /// For the images from `first` on. `is_whole` says that they are all of their folders' images.
  void find_labels(std::size_t first, bool is_whole) {
    found_.labels.resize(found_.images.size());
    std::map<std::string, std::vector<std::size_t>> by_folder;
    for (std::size_t at = first; at < found_.images.size(); ++at) {
      if (found_.images[at].fault.empty())
        by_folder[parent_of(found_.images[at].path)].push_back(at);
    }
    for (const auto& [folder, images] : by_folder) {
      std::vector<std::string_view> names;
      for (const std::size_t at : images) names.push_back(file_name_of(found_.images[at].path));
      std::vector<std::string> labels =
          files_.can_list() ? match_listed(folder, names, is_whole) : match_unlisted(folder, names);
      for (std::size_t at = 0; at < labels.size(); ++at) {
        found_.labels[images[at]] = std::move(labels[at]);
      }
    }
  }

  /// All of a folder's labels lie in one place, so a caption beside a background is never read.
  std::vector<std::string> match_listed(const std::string& folder,
                                        const std::vector<std::string_view>& names, bool is_whole) {
    for (const std::string& place : label_folders_for(folder)) {
      LabelFolder candidate(files_, place);
      std::vector<std::string> labels = candidate.match(names);
      if (std::ranges::all_of(labels, &std::string::empty)) continue;
      if (!is_whole) return labels;
      strays_ += candidate.unused();
      for (std::size_t at = 0; at < names.size(); ++at) {
        if (labels[at].empty()) backgrounds_.add(folder + '/', names[at]);
      }
      return labels;
    }
    return {};
  }

  std::vector<std::string> match_unlisted(const std::string& folder,
                                          const std::vector<std::string_view>& names) const {
    const auto label_in = [](const std::string& place, std::string_view image) {
      return join_path(place, std::string(without_extension(image)) + ".txt");
    };
    for (const std::string_view tried : names) {
      for (const std::string& place : label_folders_for(folder)) {
        if (!files_.has_file(label_in(place, tried))) continue;
        std::vector<std::string> labels;
        labels.reserve(names.size());
        for (const std::string_view name : names) labels.push_back(label_in(place, name));
        return labels;
      }
    }
    return {};
  }

  const ExportFiles& files_;
  YoloFiles found_;
  bool has_labels_ = false;
  std::vector<std::string> unlabelled_;  // A sentence for each entry with no label file.
  Tally backgrounds_;
  Tally strays_;
};

}  // namespace

YoloFiles find_yolo_files(const ExportFiles& files, const YoloDescription* description,
                          const std::string& split, bool is_at_root) {
  YoloFinder finder(files);
  if (description != nullptr && !description->config.splits.empty()) {
    finder.add_described(
        *description, split,
        is_at_root ? std::vector{top_folder_of(files)} : bases_of(files, *description));
  } else if (description != nullptr && !is_at_root) {
    finder.add_undescribed(
        join_path(parent_of(description->path), portable_path(description->config.root)), split);
  } else {
    finder.add_undescribed(top_folder_of(files), split);
  }
  return finder.take();
}

}  // namespace feedline
