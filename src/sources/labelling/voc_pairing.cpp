#include "sources/labelling/voc_pairing.h"

#include <algorithm>
#include <functional>
#include <utility>

#include "io/ascii.h"
#include "sources/file_names.h"
#include "sources/labelling/text_lines.h"

namespace feedline {
namespace {

/// Keeps the paths that are `wanted`, if there are any.
void prefer_paths(std::vector<std::string>& paths, auto wanted) {
  if (std::ranges::any_of(paths, wanted)) std::erase_if(paths, std::not_fn(wanted));
}

}  // namespace

std::string_view id_of(std::string_view path, std::string_view folder) {
  return without_extension(path.substr(folder == "/" ? 1 : folder.size() + 1));
}

FilesById::FilesById(std::vector<std::string> paths, const std::string& folder)
    : paths_(std::move(paths)) {
  for (std::size_t at = 0; at < paths_.size(); ++at) {
    by_id_.emplace(ascii::lower(id_of(paths_[at], folder)), at);
  }
}

std::vector<std::string> FilesById::find(std::string_view id) const {
  const auto [first, last] = by_id_.equal_range(ascii::lower(id));
  std::vector<std::string> found;
  for (auto at = first; at != last; ++at) found.push_back(paths_[at->second]);
  prefer_paths(found, [&](const auto& path) { return without_extension(path).ends_with(id); });
  std::ranges::sort(found);
  return found;
}

VocPairing::VocPairing(const ExportFiles& image_files, const ExportFiles& xml_files,
                       const VocFolders& folders)
    : image_files_(image_files),
      xml_files_(xml_files),
      folders_(folders),
      images_(image_files.can_list() ? image_files.images_under(folders.images)
                                     : std::vector<std::string>(),
              folders.images),
      xml_(xml_files.can_list() || folders.list.empty()
               ? xml_files.images_under(folders.annotations, ".xml")
               : std::vector<std::string>(),
           folders.annotations) {
  if (image_files.can_list() && images_.paths().empty()) {
    throw ConfigError(concat("found no images in ", image_files.shown(folders.images),
                             ". If the export left them out, export it again with its images."));
  }
}

std::string VocPairing::xml_path(const std::string& line) const {
  const std::string id = join_path("/", line).substr(1);
  for (std::string_view rest = id;; rest.remove_prefix(rest.find('/') + 1)) {
    if (const auto found = xml_.find(rest); !found.empty()) return found.front();
    const bool has_image = !images_.find(rest).empty();
    if (has_image || rest.find('/') == std::string_view::npos) {
      return join_path(folders_.annotations, concat(has_image ? rest : id, ".xml"));
    }
  }
}

std::vector<std::string> VocPairing::candidates_for(std::string_view id,
                                                    const std::string& stated) {
  std::vector<std::string> found = images_.find(id);
  if (found.empty()) found = images_.find(file_name_of(id));
  if (found.empty() && has_extension(id, image_extensions())) {
    found = images_.find(without_extension(id));  // As for a.jpg.xml.
  }
  if (!found.empty()) return found;
  std::string other(id.substr(0, id.rfind('/') + 1));
  other += has_extension(stated, image_extensions()) ? without_extension(stated) : stated;
  const bool is_free = xml_.find(other).empty() && borrowed_.insert(other).second;
  return is_free ? images_.find(other) : found;
}

LabelledImage VocPairing::find_image(const VocDocument& document) {
  const std::string_view id = id_of(document.path, folders_.annotations);
  const std::string stated(document.file ? file_name_of(document.file->file_name) : "");
  const bool has_type = has_extension(stated, image_extensions());
  const std::string extension = has_type ? stated.substr(stated.rfind('.')) : ".jpg";
  std::vector<std::string> found = candidates_for(id, stated);
  if (has_type) prefer_paths(found, [&](const auto& path) { return path.ends_with(extension); });
  LabelledImage image = {
      .path = found.empty() ? join_path(folders_.images, std::string(id) + extension) : found[0],
      .fault = document.fault};
  if (found.size() == 1 || !image_files_.can_list() || !image.fault.empty()) return image;
  const std::string xml = xml_files_.shown(document.path);
  if (!found.empty()) {
    image.fault = concat(xml, ": its image may be ", file_name_of(found[0]), " or ",
                         file_name_of(found[1]), ". Remove one.");
  } else if (document.is_missing) {
    image.fault = concat(xml_files_.shown(folders_.list), ": it names ", excerpt(id),
                         ", which has neither an XML file nor an image");
  } else {
    image.fault = concat(xml, ": it has no image in ", image_files_.shown(folders_.images));
  }
  return image;
}

}  // namespace feedline
