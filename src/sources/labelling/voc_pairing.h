// Which image belongs to which of Pascal VOC's XML files.
#pragma once

#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "sources/labelling/voc_file.h"
#include "sources/labelling/voc_layout.h"

namespace feedline {

struct VocDocument {
  std::string path;
  std::optional<VocFile> file = {};  ///< Nothing if it is missing, faulty or of another kind.
  std::string fault = {};
  bool is_missing = false;
};

/// A file's id is its path from `folder`, with no extension.
std::string_view id_of(std::string_view path, std::string_view folder);

/// The files under a folder.
class FilesById {
 public:
  FilesById(std::vector<std::string> paths, const std::string& folder);

  const std::vector<std::string>& paths() const { return paths_; }
  /// Sorted. Case counts only if some differ in nothing else.
  std::vector<std::string> find(std::string_view id) const;

 private:
  std::vector<std::string> paths_;
  std::unordered_multimap<std::string, std::size_t> by_id_;
};

/// A file's own name counts before its <filename>, which a copy or a renaming leaves stale.
class VocPairing {
 public:
  /// Lists the folders, or throws ConfigError. The arguments must outlive it.
  VocPairing(const ExportFiles& image_files, const ExportFiles& xml_files,
             const VocFolders& folders);

  const FilesById& images() const { return images_; }
  const FilesById& xml() const { return xml_; }

  /// For a split's line, which may be a whole path of another machine. There may be no such file.
  std::string xml_path(const std::string& line) const;
  /// With no objects yet. It has the document's fault, or one if there is no such image.
  LabelledImage find_image(const VocDocument& document);

 private:
  std::vector<std::string> candidates_for(std::string_view id, const std::string& stated);

  const ExportFiles& image_files_;
  const ExportFiles& xml_files_;
  const VocFolders& folders_;
  FilesById images_;
  FilesById xml_;
  std::set<std::string> borrowed_;  // The ids of images that were found by a <filename>.
};

}  // namespace feedline
