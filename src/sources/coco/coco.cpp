#include "feedline/sources/coco.h"

#include <algorithm>
#include <array>
#include <numeric>
#include <span>
#include <utility>

#include "core/sample_limits.h"
#include "core/text.h"
#include "io/content_log.h"
#include "io/directory.h"
#include "io/file.h"
#include "sources/coco/coco_file.h"
#include "sources/digest.h"
#include "sources/indexing.h"
#include "sources/opening.h"

namespace feedline {

Spelling spelling(CocoMasks /*tag*/) {
  static constexpr std::array<std::string_view, 3> kNames = {"none", "instance", "semantic"};
  return {"masks", kNames};
}

struct Coco::Catalog {
  using Annotations = std::span<const CocoAnnotation* const>;

  Catalog(const std::filesystem::path& images, const std::filesystem::path& annotations,
          const CocoOptions& given);

  void sort_images();
  void group_annotations();
  void number_categories();
  void check_regions() const;
  std::uint64_t digest() const;

  const CocoImage& image(std::int64_t index) const {
    check_index(index, std::ssize(file.images));
    return file.images[index];
  }
  Annotations annotations_of(std::int64_t index) const {
    return {grouped.data() + starts[index], grouped.data() + starts[index + 1]};
  }
  std::int64_t label_of(const CocoAnnotation& annotation) const {
    return options.dense_labels ? dense.at(annotation.category_id) : annotation.category_id;
  }

  void draw_instances(Annotations annotations, Size size, Value& masks) const;
  template <typename T>
  void draw_labels(Annotations annotations, Size size, Value& mask) const;

  CocoOptions options;
  std::filesystem::path shown_folder;
  std::filesystem::path absolute_folder;  // For reading, which must survive a change of directory.
  std::string shown_file;
  CocoFile file;
  ContentLog log;
  std::vector<const CocoAnnotation*> grouped;  // By image, and then as in the file.
  std::vector<std::size_t> starts;             // Of each image's, and the end of the last's.
  std::map<std::int64_t, std::int64_t> dense;  // By category id.
  std::uint64_t fingerprint = 0;
};

Coco::Catalog::Catalog(const std::filesystem::path& images,
                       const std::filesystem::path& annotations, const CocoOptions& given)
    : options(given), shown_folder(images), shown_file(annotations) {
  require_local("Coco", images);
  require_local("Coco", annotations);
  if (!std::filesystem::is_directory(look_up(images))) {
    throw ConfigError(concat("Coco takes a folder of images and then a JSON file, and ",
                             images.string(), " is no folder"));
  }
  absolute_folder = std::filesystem::absolute(images);
  opening(annotations, [&] {
    const File json(annotations);
    file = parse_coco(json, options.masks != CocoMasks::kNone);
    json.check_not_modified();
    sort_images();
    group_annotations();
    number_categories();
    if (options.masks != CocoMasks::kNone) check_regions();
  });
  fingerprint = digest();
  log = ContentLog(std::ssize(file.images));
}

void Coco::Catalog::sort_images() {
  if (file.images.empty()) throw DataError("it lists no \"images\", as a COCO data set must");
  std::ranges::sort(file.images, {}, &CocoImage::id);
  const auto twin = std::ranges::adjacent_find(file.images, {}, &CocoImage::id);
  if (twin != file.images.end()) {
    throw DataError(concat("the images ", twin[0].file_name, " and ", twin[1].file_name,
                           " both have the id ", twin->id, ". Give each its own."));
  }
}

void Coco::Catalog::group_annotations() {
  std::vector<std::int64_t> ids;
  for (const CocoImage& each : file.images) ids.push_back(each.id);
  std::vector<std::size_t> owners;
  std::int64_t unlisted = 0;
  starts.assign(ids.size() + 1, 0);
  for (const CocoAnnotation& annotation : file.annotations) {
    const auto id = std::ranges::lower_bound(ids, annotation.image_id);
    if (id == ids.end() || *id != annotation.image_id) {
      unlisted = annotation.image_id;
      continue;
    }
    file.annotations[owners.size()] = annotation;
    ++starts[owners.emplace_back(id - ids.begin())];
  }
  if (owners.size() < file.annotations.size()) {
    warn(concat(shown_file, " has ", file.annotations.size() - owners.size(),
                " annotations of images that it does not list, such as image ", unlisted,
                ". They are left out."));
    file.annotations.resize(owners.size());
  }

  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  grouped.resize(owners.size());
  for (std::size_t at = owners.size(); at-- > 0;) {
    grouped[--starts[owners[at]]] = &file.annotations[at];
  }
}

void Coco::Catalog::number_categories() {
  const bool has_background = options.masks == CocoMasks::kSemantic;
  for (const auto& [id, name] : file.categories)
    dense.emplace(id, dense.size() + (has_background ? 1 : 0));
  for (const CocoAnnotation& annotation : file.annotations) {
    const std::int64_t id = annotation.category_id;
    if (options.dense_labels && !dense.contains(id)) {
      throw DataError(concat("image ", annotation.image_id, " has the category ", id,
                             ", which is not among its \"categories\" and so has no dense label"));
    }
    if (has_background && label_of(annotation) == 0) {
      throw DataError(
          "it uses the category 0, which a semantic mask keeps for the background. "
          "Pass dense_labels=True.");
    }
  }
}

void Coco::Catalog::check_regions() const {
  const std::int64_t missing = std::ranges::count_if(
      file.annotations,
      [](const CocoAnnotation& each) { return each.region.begin == each.region.end; });
  if (missing == 0) return;
  if (missing == std::ssize(grouped)) {
    throw DataError("none of its annotations has a \"segmentation\". Leave masks out.");
  }
  warn(concat(shown_file, " has ", missing,
              " annotations with no segmentation, whose masks are empty"));
}

std::uint64_t Coco::Catalog::digest() const {
  Digest digest;
  for (const CocoImage& each : file.images) digest.add(each.id).add(each.file_name);
  for (const CocoAnnotation& each : file.annotations) {
    digest.add(each.image_id).add(label_of(each)).add(std::as_bytes(std::span(each.box)));
  }
  return digest.value();
}

void Coco::Catalog::draw_instances(Annotations annotations, Size size, Value& masks) const {
  const std::span planes =
      masks.allocate<std::uint8_t>({std::ssize(annotations), size.height, size.width});
  std::ranges::fill(planes, 0);
  std::uint8_t* plane = planes.data();
  for (const CocoAnnotation* annotation : annotations) {
    paint<std::uint8_t>(file.regions.runs(annotation->region, size), 1, size, plane);
    plane += std::int64_t{size.height} * size.width;
  }
}

template <typename T>
void Coco::Catalog::draw_labels(Annotations annotations, Size size, Value& mask) const {
  const std::span plane = mask.allocate<T>({size.height, size.width});
  std::ranges::fill(plane, 0);
  for (const CocoAnnotation* annotation : annotations) {
    paint(file.regions.runs(annotation->region, size), static_cast<T>(label_of(*annotation)), size,
          plane.data());
  }
}

Coco::Coco(const std::filesystem::path& images, const std::filesystem::path& annotations,
           const CocoOptions& options)
    : catalog_(std::make_shared<Catalog>(images, annotations, options)) {}

const std::map<std::int64_t, std::string>& Coco::categories() const {
  return catalog_->file.categories;
}

std::int64_t Coco::size() const {
  return std::ssize(catalog_->file.images);
}

Schema Coco::schema() const {
  // Not through tied_to_boxes(), whose copy of a shape this short makes GCC 14 warn wrongly.
  const auto for_each_box = [](const char* name, Kind kind, DType dtype) {
    return Field{name, kind, dtype, {kVarying}, true};
  };
  Schema schema = {Field::image("image"),
                   Field::boxes("boxes"),
                   for_each_box("labels", Kind::kLabel, DType::kInt64),
                   for_each_box("crowd", Kind::kArray, DType::kBool),
                   Field::array("image_id", DType::kInt64, {}),
                   Field::array("original_size", DType::kInt64, {2}),
                   Field::transform("transform")};
  if (catalog_->options.masks == CocoMasks::kSemantic) schema.push_back(Field::mask("mask"));
  if (catalog_->options.masks == CocoMasks::kInstance) {
    schema.push_back(
        Field::mask("masks", DType::kUInt8, {kVarying, kVarying, kVarying}).tied_to_boxes());
  }
  return schema;
}

void Coco::read(std::int64_t index, Sample& sample) const {
  const CocoImage& image = catalog_->image(index);
  const Catalog::Annotations annotations = catalog_->annotations_of(index);
  check_pixel_limit(image.size);
  sample["image"].locate(
      {.path = catalog_->absolute_folder / image.file_name, .record = catalog_->log.share(index)});
  sample["image"].expect_size(image.size);
  sample["image_id"].set(image.id);
  std::ranges::copy(std::array{image.size.height, image.size.width},
                    sample["original_size"].allocate<std::int64_t>({2}).begin());

  const std::int64_t count = std::ssize(annotations);
  const std::span boxes = sample["boxes"].allocate<float>({count, 4});
  const std::span labels = sample["labels"].allocate<std::int64_t>({count});
  const std::span crowd = sample["crowd"].allocate<bool>({count});
  for (std::int64_t at = 0; at < count; ++at) {
    std::ranges::copy(annotations[at]->box, &boxes[4 * at]);
    labels[at] = catalog_->label_of(*annotations[at]);
    crowd[at] = annotations[at]->is_crowd;
  }

  if (catalog_->options.masks == CocoMasks::kInstance) {
    catalog_->draw_instances(annotations, image.size, sample["masks"]);
  } else if (catalog_->options.masks == CocoMasks::kSemantic) {
    // The loader widens it after the ops, which leave fewer pixels as a rule.
    if (std::ranges::all_of(labels,
                            [](auto label) { return std::in_range<std::uint8_t>(label); })) {
      catalog_->draw_labels<std::uint8_t>(annotations, image.size, sample["mask"]);
    } else {
      catalog_->draw_labels<std::int64_t>(annotations, image.size, sample["mask"]);
    }
  }
}

void Coco::discard(std::int64_t index) const {
  check_index(index, size());
  catalog_->log.forget(index);
}

std::string Coco::name(std::int64_t index) const {
  return catalog_->shown_folder / catalog_->image(index).file_name;
}

std::vector<std::string> Coco::classes() const {
  constexpr std::int64_t kMostLabels = 1 << 20;
  std::vector<std::string> names;
  for (const auto& [id, name] : categories()) {
    const std::int64_t label = catalog_->options.dense_labels ? catalog_->dense.at(id) : id;
    if (label < 0 || label >= kMostLabels) return {};
    names.resize(label, "N/A");
    names.push_back(name);
  }
  return names;
}

std::uint64_t Coco::fingerprint() const {
  return catalog_->fingerprint;
}

}  // namespace feedline
