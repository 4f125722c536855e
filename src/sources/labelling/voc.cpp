#include "feedline/sources/voc.h"

#include <algorithm>
#include <array>
#include <set>
#include <unordered_set>
#include <utility>

#include "core/sample_limits.h"
#include "feedline/detail/image_size.h"
#include "io/ascii.h"
#include "io/open.h"
#include "sources/labelling/text_lines.h"
#include "sources/labelling/voc_masks.h"
#include "sources/labelling/voc_pairing.h"
#include "sources/splits.h"

namespace feedline {

Spelling spelling(WrongSize /*tag*/) {
  static constexpr std::array<std::string_view, 3> kNames = {"error", "scale", "ignore"};
  return {"wrong_size", kNames};
}

namespace {

std::vector<VocDocument> read_voc_documents(const ExportFiles& files,
                                            std::vector<std::string> paths,
                                            std::optional<bool> one_based) {
  constexpr int kMostMib = 64;
  std::vector<VocDocument> documents(paths.size());
  files.for_each_file(paths.size(), [&](std::size_t at, const ReadContext& context) {
    VocDocument& document = documents[at];
    document.path = std::move(paths[at]);
    try {
      const std::optional<std::string> xml = files.try_read(document.path, kMostMib, context);
      document.is_missing = !xml;
      if (xml) document.file = parse_voc(*xml, one_based);
    } catch (const StorageError& error) {
      refuse_to_open(files.shown(document.path), error);
    } catch (const DataError& error) {
      document.fault = concat(files.shown(document.path), ": ", error.cause());
    }
  });
  return documents;
}

/// Sorted.
std::vector<std::string> names_in(const std::vector<VocDocument>& documents) {
  std::set<std::string> names;
  for (const VocDocument& document : documents) {
    if (document.file) names.insert(document.file->names.begin(), document.file->names.end());
  }
  return {names.begin(), names.end()};
}

/// With "?" for each letter that is not plain ASCII, whether its accents are part of it or follow
/// it. Sets `has_loose_accents` if any follow, as in macOS's names of files.
std::string without_accents(std::string_view name, bool& has_loose_accents) {
  std::string plain;
  for (std::size_t at = 0; at < name.size(); ++at) {
    const auto byte = static_cast<unsigned char>(name[at]);
    const std::string_view pair = name.substr(at, 2);
    if (!plain.empty() && pair >= "\u0300" && pair <= "\u036f") {
      has_loose_accents = true;
      plain.back() = '?';
    } else if (byte < 0x80 || byte >= 0xc0) {
      plain += byte < 0x80 ? name[at] : '?';
    }
  }
  return plain;
}

/// Such names are one class as a rule, but nothing says so.
void refuse_look_alikes(const std::string& folder, const std::vector<std::string>& names) {
  TextMap<std::string> by_lower;
  TextMap<std::array<std::string, 2>> by_plain;  // Without loose accents, and with them.
  for (const std::string& name : names) {
    if (const std::string& other = by_lower.emplace(ascii::lower(name), name).first->second;
        other != name) {
      throw ConfigError(
          concat(folder, " has the classes ", excerpt(other), " and ", excerpt(name),
                 ". Pass classes= with one of them to join them, or with both to keep "
                 "them apart."));
    }
    bool has_loose_accents = false;
    auto& forms = by_plain[without_accents(name, has_loose_accents)];
    forms[has_loose_accents ? 1 : 0] = name;
    if (forms[0].empty() || forms[1].empty()) continue;
    throw ConfigError(concat(folder, " has the classes ", excerpt(forms[0]), " and ",
                             excerpt(forms[1]),
                             ", whose accents are encoded in different ways. Spell them alike, or "
                             "pass classes= with both to keep them apart."));
  }
}

std::vector<std::string> names_under(const ExportFiles& files, const std::string& folder) {
  std::vector<std::string> names = read_label_map(files, folder);
  if (!names.empty()) return names;
  return names_in(read_voc_documents(files, files.images_under(folder, ".xml"), {}));
}

}  // namespace

struct Voc::Catalog {
  struct Extra {
    std::string xml;
    Size stated = {};
    std::string mask = {};  ///< In SegmentationObject, if that is wanted and there.
  };

  Catalog(const std::string& image_place, const std::string& xml_place, const VocOptions& given);

  /// `all` are the documents of every split that lies in the folder.
  std::vector<std::string> find_names(const VocFolders& folders,
                                      const std::vector<VocDocument>& all) const;
  void label_objects(const VocDocument& document, const ClassTable& table,
                     LabelledImage& image) const;
  void warn_of_left_out(const std::vector<std::string>& listed) const;
  void find_masks(const VocFolders& folders, std::vector<LabelledImage>& found);
  /// Returns the size of the picture that the boxes are on, and tells `image` of it.
  Size choose_size(std::int64_t index, Value& image, PixelScale& scale) const;

  VocOptions options;
  RemoteStore store;
  ZipOpener zips = ZipOpener(store);
  ExportFiles image_files;
  ExportFiles xml_files;
  std::vector<std::string> classes;
  LabelledImages images;
  std::vector<Extra> extras;  // Of each image.
  ContentLog mask_log;
};

Voc::Catalog::Catalog(const std::string& image_place, const std::string& xml_place,
                      const VocOptions& given)
    : options(given),
      store(RemoteOptions::of(given)),
      image_files(image_place, zips),
      xml_files(xml_place.empty() ? image_files : ExportFiles(xml_place, zips)) {
  const bool has_masks = options.masks != CocoMasks::kNone;
  const VocFolders folders = find_voc_folders(image_files, xml_place.empty() ? nullptr : &xml_files,
                                              options.split, has_masks);
  VocPairing pairing(image_files, xml_files, folders);

  // The split's files come first, and then those that only its classes are taken from.
  std::vector<std::string> paths;
  if (!folders.list.empty()) {
    for (const std::string& id : read_voc_split(xml_files, folders.list)) {
      paths.push_back(pairing.xml_path(id));
    }
  }
  const std::size_t listed = paths.size();
  if (folders.list.empty() || options.classes.empty()) {
    const std::set<std::string> taken(paths.begin(), paths.end());
    for (const std::string& path : pairing.xml().paths()) {
      if (!taken.contains(path)) paths.push_back(path);
    }
  }
  std::vector<VocDocument> documents =
      read_voc_documents(xml_files, std::move(paths), options.one_based);
  const bool is_told = !options.classes.empty();
  const ClassTable table(is_told ? options.classes : find_names(folders, documents),
                         options.masks == CocoMasks::kSemantic && !is_told);
  classes = table.names();
  if (listed > 0) documents.resize(listed);
  if (std::ranges::all_of(documents, [](auto& each) { return !each.file && each.fault.empty(); })) {
    throw ConfigError(concat(
        "found none of Pascal VOC's XML files in ", xml_files.shown(folders.annotations),
        listed > 0 ? " that the split names" : "", ". Each has an <annotation> for one image."));
  }

  std::vector<LabelledImage> found;
  Tally backgrounds;
  for (VocDocument& document : documents) {
    LabelledImage image = pairing.find_image(document);
    if (!document.file && !document.is_missing && document.fault.empty()) {
      if (!image.fault.empty()) continue;  // It is some other XML file, with no image.
      image.fault = xml_files.shown(document.path) + ": it has no <annotation>";
    }
    if (document.is_missing && image.fault.empty()) backgrounds.add("", image.path);
    if (document.file) label_objects(document, table, image);
    extras.push_back({std::move(document.path), document.file ? document.file->size : Size()});
    found.push_back(std::move(image));
    document.file.reset();
  }
  if (has_masks) find_masks(folders, found);
  images.finish(image_files, std::move(found), options.strict);
  if (listed == 0) warn_of_left_out(pairing.images().paths());
  if (backgrounds.count > 0) {
    warn(concat(backgrounds.count, " images of the split have no XML file, such as ",
                image_files.shown(backgrounds.example), ". They are taken for backgrounds."));
  }
}

void Voc::Catalog::warn_of_left_out(const std::vector<std::string>& listed) const {
  std::unordered_set<std::string_view> paired;
  for (std::int64_t index = 0; index < images.size(); ++index) paired.insert(images.at(index).path);
  Tally left_out;
  for (const std::string& path : listed) {
    if (!paired.contains(path)) left_out.add("", path);
  }
  if (left_out.count == 0) return;
  warn(concat(left_out.count, " images have no XML file, such as ",
              image_files.shown(left_out.example),
              ". They are left out. To keep one as a background, give it a file with no objects."));
}

std::vector<std::string> Voc::Catalog::find_names(const VocFolders& folders,
                                                  const std::vector<VocDocument>& all) const {
  const std::vector<std::string> used = names_in(all);
  std::vector<std::string> own = read_label_map(xml_files, folders.annotations);
  if (own.empty() && !xml_files.can_list()) {
    throw ConfigError(
        "HTTP cannot list the other splits' files, whose classes must be numbered "
        "alike. Pass classes=.");
  }
  if (own.empty()) {
    refuse_look_alikes(xml_files.shown(folders.annotations), used);
    own = used;
  }
  std::vector<std::string> first;
  std::string first_place;
  for (const std::string& path : earlier_splits(folders.annotations)) {
    if (!first.empty() || !xml_files.has_folder(path)) continue;
    first = names_under(xml_files, path);
    first_place = xml_files.shown(path);
  }
  for (const ExportFiles& archive : xml_files.archives_of_earlier_splits()) {
    if (!first.empty()) break;
    first = names_under(archive, find_voc_folders(archive, nullptr, "", false).annotations);
    first_place = archive.shown(archive.start());
  }
  const ClassTable table(first, false);
  std::vector<std::string> unknown = used;
  std::erase_if(unknown, [&](const std::string& name) { return table.label_of(name) >= 0; });
  if (!first.empty() && unknown.empty()) return first;
  const auto fold = [](const std::string& name) { return ascii::lower(name); };
  if (keeps_own_classes(own, first, fold)) return own;
  throw ConfigError(concat(xml_files.shown(folders.annotations), " has classes that ", first_place,
                           " lacks: ", first_few(unknown),
                           ". Their labels would mean different things. Give both the same list as "
                           "classes=."));
}

void Voc::Catalog::label_objects(const VocDocument& document, const ClassTable& table,
                                 LabelledImage& image) const {
  const VocFile& file = document.file.value();
  image.annotation = file.annotation;
  for (std::size_t at = 0; at < file.names.size(); ++at) {
    const std::int32_t label = image.annotation.objects[at].label = table.label_of(file.names[at]);
    if (label == 0 && options.masks == CocoMasks::kSemantic) refuse_label_zero(file.names[at]);
    if (label >= 0 || !image.fault.empty()) continue;
    image.fault =
        concat(xml_files.shown(document.path), ": it has the class ", excerpt(file.names[at]),
               ", which is not once among ", first_few(table.names()));
  }
}

void Voc::Catalog::find_masks(const VocFolders& folders, std::vector<LabelledImage>& found) {
  const std::string folder = join_path(folders.annotations, "../SegmentationObject");
  const FilesById masks(xml_files.has_folder(folder) ? xml_files.images_under(folder, ".png")
                                                     : std::vector<std::string>(),
                        folder);
  for (std::size_t at = 0; at < found.size(); ++at) {
    const std::vector<std::string> paths = masks.find(id_of(extras[at].xml, folders.annotations));
    if (!paths.empty()) extras[at].mask = paths.front();
    const auto has_polygon = [](const LabelledObject& object) { return object.count > 0; };
    if (!paths.empty() || options.box_masks || !found[at].fault.empty() ||
        std::ranges::all_of(found[at].annotation.objects, has_polygon)) {
      continue;
    }
    found[at].fault = concat(xml_files.shown(extras[at].xml),
                             ": it has an object with no <polygon>, and no file in "
                             "SegmentationObject. Leave masks out, or pass box_masks=True to fill "
                             "such boxes.");
  }
  mask_log = ContentLog(std::ssize(found));
}

Size Voc::Catalog::choose_size(std::int64_t index, Value& image, PixelScale& scale) const {
  const Size stated = extras[index].stated;
  const Size upright = detail::upright_size(image.bytes());
  const Size stored = stated == upright ? upright : detail::stored_size(image.bytes());
  const auto expect = [&](Size size) {
    image.expect_size(size);
    return size;
  };
  if (stated == upright || stated == stored) return expect(stated);
  if (stated.height > 0 && options.wrong_size == WrongSize::kError) {
    throw DataError(concat("its image is ", upright.width, "x", upright.height, ", but ",
                           xml_files.shown(extras[index].xml), " says ", stated.width, "x",
                           stated.height,
                           R"(. Pass wrong_size="scale" if the image was resized after it was )"
                           R"(annotated, or "ignore" if the boxes fit it as it is)"));
  }
  if (stated.height > 0 && options.wrong_size == WrongSize::kScale) {
    const bool is_wide = stated.width > stated.height;
    const Size size = is_wide == (upright.width > upright.height) ? upright : stored;
    scale = {1.0 * size.width / stated.width, 1.0 * size.height / stated.height};
    return expect(size);
  }
  if (upright == stored) return expect(upright);
  const auto holds_boxes = [&](Size size) {
    return std::ranges::all_of(images.at(index).annotation.objects, [&](const auto& object) {
      return object.box[2] <= static_cast<float>(size.width + 1) &&
             object.box[3] <= static_cast<float>(size.height + 1);
    });
  };
  // If both hold them, the loader goes by the rest of the data set, or by Decode.
  if (holds_boxes(upright) == holds_boxes(stored)) return upright;
  return expect(holds_boxes(upright) ? upright : stored);
}

Voc::Voc(const std::filesystem::path& images, const std::filesystem::path& annotations,
         const VocOptions& options)
    : catalog_(std::make_shared<Catalog>(images, annotations, options)) {}

std::int64_t Voc::size() const {
  return catalog_->images.size();
}

Schema Voc::schema() const {
  Schema schema = detection_schema(catalog_->options.masks);
  if (!catalog_->options.difficult_as_crowd) {
    schema.push_back(Field{"difficult", Kind::kArray, DType::kBool, {kVarying}, true});
  }
  return schema;
}

ReadStatus Voc::try_read(std::int64_t index, Sample& sample, const ReadContext& context) const {
  const Catalog& catalog = *catalog_;
  const CocoMasks masks = catalog.options.masks;
  Value& image = sample["image"];
  ReadStatus status = catalog.images.read_image(index, image, context);
  if (status == ReadStatus::kWouldWait) return status;
  PixelScale scale;
  const Size size = catalog.choose_size(index, image, scale);
  check_pixel_limit(size);
  catalog.images.write_objects(index, size, scale, sample);
  const std::vector<LabelledObject>& objects = catalog.images.at(index).annotation.objects;
  Value& difficult = sample[catalog.options.difficult_as_crowd ? "crowd" : "difficult"];
  std::ranges::transform(objects, difficult.allocate<bool>({std::ssize(objects)}).begin(),
                         &LabelledObject::is_difficult);
  const std::string& mask = catalog.extras[index].mask;
  if (mask.empty()) {
    catalog.images.write_masks(index, size, scale, masks, true, sample);
    return ReadStatus::kDone;
  }
  try {
    Value file;
    status = catalog.xml_files.read_encoded(mask, file, catalog.mask_log.share(index), context);
    if (status == ReadStatus::kDone) write_voc_masks(file.bytes(), size, masks, sample);
    return status;
  } catch (const StorageError&) {
    throw;
  } catch (const DataError& error) {
    throw DataError(concat(catalog.xml_files.shown(mask), ": ", error.cause()));
  }
}

SourceTraits Voc::traits() const {
  const bool has_masks = catalog_->options.masks != CocoMasks::kNone;
  return {.is_slow =
              catalog_->image_files.is_remote() || (has_masks && catalog_->xml_files.is_remote())};
}

void Voc::discard(std::int64_t index) const {
  catalog_->images.discard(index);
  if (const std::string& mask = catalog_->extras[index].mask; !mask.empty()) {
    catalog_->xml_files.discard(mask);
    catalog_->mask_log.forget(index);
  }
}

std::string Voc::name(std::int64_t index) const {
  return catalog_->images.name(index);
}

std::vector<std::string> Voc::classes() const {
  return catalog_->classes;
}

std::uint64_t Voc::fingerprint() const {
  return catalog_->images.fingerprint();
}

}  // namespace feedline
