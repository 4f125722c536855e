#include "feedline/sources/yolo.h"

#include <algorithm>
#include <map>
#include <utility>

#include "core/sample_limits.h"
#include "feedline/detail/image_size.h"
#include "io/ascii.h"
#include "io/open.h"
#include "sources/labelling/text_lines.h"
#include "sources/labelling/yolo_labels.h"
#include "sources/labelling/yolo_layout.h"
#include "sources/splits.h"

namespace feedline {
namespace {

/// The names that a data set's classes go by, given those of one of its splits.
std::vector<std::string> names_across_splits(const ExportFiles& files, const YoloDescription& own) {
  const std::vector<std::string>& names = own.config.names;
  std::vector<std::string> first;
  for (const std::string& path : earlier_splits(own.path)) {
    if (first.empty() && files.has_file(path))
      first = read_yolo_description(files, path).config.names;
  }
  for (const ExportFiles& archive : files.archives_of_earlier_splits()) {
    if (!first.empty()) break;
    std::vector<std::string> paths = earlier_splits(own.path);
    paths.push_back(own.path);
    const auto path =
        std::ranges::find_if(paths, [&](auto& each) { return archive.has_file(each); });
    if (path != paths.end()) first = read_yolo_description(archive, *path).config.names;
  }
  const auto fold = [](const std::string& name) { return ascii::lower(name); };
  return keeps_own_classes(names, first, fold) ? names : first;
}

/// LabelImg leaves a classes.txt beside the labels, which tells what their numbers meant.
void check_names_agree(const ExportFiles& files, const YoloDescription& beside,
                       const std::vector<std::string>& names) {
  const ClassTable table(names, false);
  const std::vector<std::string>& theirs = beside.config.names;
  for (std::int32_t number = 0; number < std::min(std::ssize(theirs), std::ssize(names));
       ++number) {
    const std::int32_t other = table.label_of(theirs[number], number);
    if (other < 0 || other == number) continue;
    throw ConfigError(concat(files.shown(beside.path), " gives ", excerpt(theirs[number]),
                             " the number ", number, ", and the data set's names give it ", other,
                             ". Correct or remove whichever is wrong."));
  }
}

}  // namespace

struct Yolo::Catalog {
  /// What the lines of one folder's label files mean.
  struct Numbering {
    std::vector<std::string> names;
    std::vector<std::int32_t> labels = {};
  };

  Catalog(const std::string& data, const YoloOptions& given);

  /// Fills `numberings`, `classes` and `config`.
  void find_classes(const YoloFiles& found, const ExportFiles& home,
                    const std::optional<YoloDescription>& description);
  void choose_keypoints();
  void read_labels(YoloFiles& found) const;
  void write_keypoints(const ImageObjects& annotation, PixelScale scale, Value& value) const;

  YoloOptions options;
  RemoteStore store;
  ZipOpener zips = ZipOpener(store);
  ExportFiles files;
  YoloConfig config;
  std::map<std::string, Numbering> numberings;  // By folder.
  std::vector<std::string> classes;
  bool has_keypoints = false;
  LabelledImages images;
};

Yolo::Catalog::Catalog(const std::string& data, const YoloOptions& given)
    : options(given),
      store(RemoteOptions::of(given)),
      files(given.root.empty() ? data : given.root.string(), zips) {
  const bool has_root = !options.root.empty();
  const ExportFiles home = has_root ? ExportFiles(data, zips) : files;
  const std::optional<YoloDescription> description = find_yolo_description(home);
  if (has_root && !description) {
    throw ConfigError(concat("root= says where the paths of a data.yaml or an obj.data start, and ",
                             home.shown(home.start()), " is none"));
  }
  YoloFiles found =
      find_yolo_files(files, description ? &*description : nullptr, options.split, has_root);
  find_classes(found, home, description);
  choose_keypoints();
  read_labels(found);
  numberings.clear();
  images.finish(files, std::move(found.images), options.strict);
}

void Yolo::Catalog::find_classes(const YoloFiles& found, const ExportFiles& home,
                                 const std::optional<YoloDescription>& description) {
  for (const std::string& path : found.labels) {
    if (!path.empty()) numberings.try_emplace(parent_of(path));
  }
  if (description) config = description->config;
  const bool has_names = !config.names.empty();
  std::vector<std::string> names;
  const bool is_told = !options.classes.empty();
  if (has_names) names = is_told ? config.names : names_across_splits(home, *description);
  for (auto& [folder, numbering] : numberings) {
    if (has_names) {
      numbering.names = config.names;
      // On a server, each folder would cost more requests.
      const bool looks_beside = !files.is_remote() || folder == numberings.begin()->first;
      const auto beside = looks_beside ? find_class_names(files, folder) : std::nullopt;
      if (beside) check_names_agree(files, *beside, config.names);
    } else if (const auto nearest = find_nearest_description(files, folder)) {
      if (!description && names.empty()) config = nearest->config;
      numbering.names = nearest->config.names;
      if (names.empty() && !numbering.names.empty()) {
        names = is_told ? numbering.names : names_across_splits(files, *nearest);
      }
      // LabelImg adds a class to the list when it is first used.
      if (numbering.names.size() > names.size() &&
          std::equal(names.begin(), names.end(), numbering.names.begin())) {
        names = numbering.names;
      }
    }
  }
  if (names.empty() && is_told) names = options.classes;
  for (int number = 0; !is_told && number < config.class_count && std::ssize(names) == number;
       ++number) {
    names.push_back(std::to_string(number));
  }
  if (names.empty()) {
    throw ConfigError(
        concat("nothing names the classes of ", home.shown(home.start()),
               R"(. Give it "names" in a data.yaml or a classes.txt, or pass classes=.)"));
  }

  const bool is_semantic = options.masks == CocoMasks::kSemantic;
  const ClassTable table(is_told ? options.classes : names, is_semantic && !is_told);
  for (auto& [folder, numbering] : numberings) {
    if (numbering.names.empty()) numbering.names = names;
    for (const std::string& name : numbering.names) {
      const auto number = static_cast<std::int32_t>(numbering.labels.size());
      const std::int32_t label =
          name.empty() ? YoloLineFormat::kNoSuchClass : table.label_of(name, number);
      if (label == 0 && is_semantic) refuse_label_zero(name);
      if (label == YoloLineFormat::kNotWanted && !is_told) {
        throw ConfigError(concat("the labels in ", files.shown(folder), " have the class ",
                                 excerpt(name), ", which the training set's names lack: ",
                                 first_few(names), ". Give all splits the same list as classes=."));
      }
      numbering.labels.push_back(label);
    }
    numbering.names = {};
  }
  classes = table.names();
  std::ranges::replace(classes, "", kUnusedClass);
}

void Yolo::Catalog::choose_keypoints() {
  if (!options.kpt_shape.empty()) {
    config.keypoints = opening("Yolo", [&] { return checked_keypoint_shape(options.kpt_shape); });
  }
  if (std::ssize(config.flip_idx) != config.keypoints.points) config.flip_idx.clear();
  const bool are_poses = config.keypoints.points > 0;
  has_keypoints = options.keypoints.value_or(are_poses);
  if (has_keypoints && !are_poses) {
    throw ConfigError("the data set states no kpt_shape. Pass one, such as kpt_shape=(17, 3).");
  }
  if (are_poses && options.oriented_boxes) {
    throw ConfigError("the data set has a kpt_shape, so its lines are poses and no oriented boxes");
  }
}

void Yolo::Catalog::read_labels(YoloFiles& found) const {
  constexpr int kMostLabelMib = 64;
  const bool has_masks = options.masks != CocoMasks::kNone;
  const bool are_poses = config.keypoints.points > 0;
  const YoloLineFormat shared = {
      .keypoints = config.keypoints,
      .keeps_points = are_poses ? has_keypoints : has_masks || options.oriented_boxes,
      .needs_polygons = has_masks && !options.box_masks,
      .needs_four_corners = options.oriented_boxes,
      // Only CVAT writes tracks, and it lists its images. Elsewhere that number may be an angle.
      .may_have_tracks = found.is_from_list};
  files.for_each_file(found.images.size(), [&](std::size_t at, const ReadContext& context) {
    const std::string& path = found.labels[at];
    if (path.empty()) return;
    YoloLineFormat format = shared;
    format.labels = numberings.at(parent_of(path)).labels;
    try {
      const std::string text = files.try_read(path, kMostLabelMib, context).value_or("");
      found.images[at].annotation = parse_yolo_labels(text, format);
    } catch (const StorageError& error) {
      refuse_to_open(files.shown(path), error);
    } catch (const DataError& error) {
      found.images[at].fault = concat(files.shown(path), ": ", error.cause());
    }
  });
}

void Yolo::Catalog::write_keypoints(const ImageObjects& annotation, PixelScale scale,
                                    Value& value) const {
  const int points = config.keypoints.points;
  const std::span all = value.allocate<float>({std::ssize(annotation.objects), points, 3});
  std::ranges::fill(all, 0);
  const std::array factors = {scale.x, scale.y, 1.0};
  float* row = all.data();
  for (const LabelledObject& object : annotation.objects) {
    const std::span numbers = annotation.numbers_of(object);
    for (std::size_t at = 0; at < numbers.size(); ++at) {
      row[at] = static_cast<float>(numbers[at] * factors[at % 3]);
    }
    row += std::int64_t{3} * points;
  }
}

namespace {

void write_oriented_boxes(const ImageObjects& annotation, PixelScale scale, Value& value) {
  auto to = value.allocate<float>({std::ssize(annotation.objects), 4, 2}).begin();
  for (const LabelledObject& object : annotation.objects) {
    const auto [left, top, right, bottom] = object.box;
    const std::array upright = {left, top, right, top, right, bottom, left, bottom};
    const std::span corners =
        object.count > 0 ? annotation.numbers_of(object) : std::span<const float>(upright);
    for (std::size_t at = 0; at < corners.size(); ++at) {
      *to++ = static_cast<float>(corners[at] * (at % 2 == 0 ? scale.x : scale.y));
    }
  }
}

}  // namespace

Yolo::Yolo(const std::filesystem::path& data, const YoloOptions& options)
    : catalog_(std::make_shared<Catalog>(data, options)) {}

std::int64_t Yolo::size() const {
  return catalog_->images.size();
}

Schema Yolo::schema() const {
  const YoloConfig& config = catalog_->config;
  Schema schema = detection_schema(catalog_->options.masks);
  if (catalog_->has_keypoints) {
    schema.push_back(
        Field::keypoints("keypoints", config.keypoints.points, config.flip_idx).tied_to_boxes());
  }
  if (catalog_->options.oriented_boxes) {
    schema.push_back(Field::oriented_boxes("oriented_boxes").tied_to_boxes());
  }
  return schema;
}

ReadStatus Yolo::try_read(std::int64_t index, Sample& sample, const ReadContext& context) const {
  const Catalog& catalog = *catalog_;
  const YoloOptions& options = catalog.options;
  Value& image = sample["image"];
  const ReadStatus status = catalog.images.read_image(index, image, context);
  if (status == ReadStatus::kWouldWait) return status;
  const Size size =
      options.upright ? detail::upright_size(image.bytes()) : detail::stored_size(image.bytes());
  check_pixel_limit(size);
  image.expect_size(size);
  if (options.upright) image.expect_upright();

  const PixelScale scale = {static_cast<double>(size.width), static_cast<double>(size.height)};
  const ImageObjects& annotation = catalog.images.at(index).annotation;
  catalog.images.write_objects(index, size, scale, sample);
  catalog.images.write_masks(index, size, scale, options.masks,
                             catalog.config.keypoints.points == 0, sample);
  if (catalog.has_keypoints) catalog.write_keypoints(annotation, scale, sample["keypoints"]);
  if (options.oriented_boxes) write_oriented_boxes(annotation, scale, sample["oriented_boxes"]);
  return ReadStatus::kDone;
}

std::vector<ObjectSummary> Yolo::objects(std::int64_t index) const {
  const LabelledImage& image = catalog_->images.at(index);
  // A bad sample stays as one object, so that it is reported at its batch.
  if (!image.fault.empty()) return {{.keypoints = INT64_MAX}};
  std::vector<ObjectSummary> found;
  for (const LabelledObject& object : image.annotation.objects) {
    const auto side = [&](int axis) {
      return std::clamp(object.box[axis + 2], 0.0F, 1.0F) -
             std::clamp(object.box[axis], 0.0F, 1.0F);
    };
    found.push_back({.label = object.label, .is_empty = side(0) == 0 || side(1) == 0});
    const std::span numbers = image.annotation.numbers_of(object);
    for (std::size_t at = 2; catalog_->has_keypoints && at < numbers.size(); at += 3) {
      found.back().keypoints += numbers[at] > 0;
    }
  }
  return found;
}

SourceTraits Yolo::traits() const {
  return {.is_slow = catalog_->files.is_remote()};
}

void Yolo::discard(std::int64_t index) const {
  catalog_->images.discard(index);
}

std::string Yolo::name(std::int64_t index) const {
  return catalog_->images.name(index);
}

std::vector<std::string> Yolo::classes() const {
  return catalog_->classes;
}

std::uint64_t Yolo::fingerprint() const {
  return catalog_->images.fingerprint();
}

}  // namespace feedline
