#include "feedline/sources/coco.h"

#include <algorithm>
#include <array>
#include <numeric>
#include <span>
#include <utility>

#include "core/sample_limits.h"
#include "core/text.h"
#include "feedline/detail/image_size.h"
#include "io/changes.h"
#include "io/directory.h"
#include "io/fetch.h"
#include "io/open.h"
#include "sources/coco/categories.h"
#include "sources/coco/coco_file.h"
#include "sources/digest.h"
#include "sources/file_tree.h"
#include "sources/indexing.h"
#include "sources/listing.h"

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
  void drop_incomplete_annotations();
  void group_annotations();
  void check_categories() const;
  std::uint64_t digest() const;

  const CocoImage& image(std::int64_t index) const {
    check_index(index, std::ssize(file.images));
    return file.images[index];
  }
  Annotations annotations_of(std::int64_t index) const {
    return {grouped.data() + starts[index], grouped.data() + starts[index + 1]};
  }
  std::int64_t label_of(const CocoAnnotation& annotation) const {
    return labels.are_ids ? annotation.category_id : labels.by_id.at(annotation.category_id);
  }
  /// The end of `ids` if there is none.
  auto find_image(std::int64_t id) const {
    const auto found = std::ranges::lower_bound(ids, id);
    return found != ids.end() && *found == id ? found : ids.end();
  }
  /// For messages.
  std::string name_image(std::int64_t id) const {
    return id < 0 || file.image_ids.empty() ? std::to_string(id) : file.image_ids[id];
  }

  /// What the file says of the image or of its annotations, if anything.
  std::optional<Size> stated_size(std::int64_t index) const;
  std::vector<Run> runs_of(const CocoAnnotation& annotation, Size size) const {
    const bool has_shape = annotation.region.begin < annotation.region.end;
    return has_shape ? file.regions.runs(annotation.region, size)
                     : runs_of_box(annotation.box, size);
  }

  void draw_instances(Annotations annotations, Size size, Value& masks) const;
  template <typename T>
  void draw_labels(Annotations annotations, Size size, Value& mask) const;

  CocoOptions options;
  RemoteStore store;
  ZipOpener zips = ZipOpener(store);
  ImageRoot root;
  CocoFile file;
  ContentLog log;
  std::vector<const CocoAnnotation*> grouped;  // By image, and then as in the file.
  std::vector<std::size_t> starts;             // Of each image's, and the end of the last's.
  std::vector<std::int64_t> ids;               // Of the images.
  CocoLabels labels;
  std::uint64_t fingerprint = 0;
};

Coco::Catalog::Catalog(const std::filesystem::path& images,
                       const std::filesystem::path& annotations, const CocoOptions& given)
    : options(given), store(RemoteOptions::of(given)), root(images, zips) {
  if (!root.is_remote() && !root.is_in_archive() &&
      !std::filesystem::is_directory(look_up(images))) {
    throw ConfigError(concat("Coco takes a folder of images and then a JSON file, and ",
                             images.string(), " is no folder"));
  }
  opening(annotations, [&] {
    const bool with_regions = options.masks != CocoMasks::kNone;
    // It keeps its archive open for the training set's file too.
    const std::optional<ZipOpener::File> zipped = zips.open_file(annotations);
    if (zipped) {
      file = parse_coco(*zipped->unpack(), with_regions);
    } else {
      const std::shared_ptr<const Input> json = open_input(annotations, InputUse::kScan, store);
      const FileStamp before = json->stamp();
      file = parse_coco(*json->scan({}), with_regions);
      if (json->stamp().is_modified_since(before)) throw DataError("it changed while it was read");
    }
    sort_images();
    drop_incomplete_annotations();
    group_annotations();
    labels = label_categories(file, annotations, zips, options);
    check_categories();
  });
  fingerprint = digest();
  log = ContentLog(std::ssize(file.images));
}

void Coco::Catalog::sort_images() {
  if (file.images.empty()) throw DataError("it lists no \"images\", as a COCO data set must");
  std::ranges::sort(file.images, {}, &CocoImage::id);
  const auto is_repeat = [](const CocoImage& one, const CocoImage& other) {
    return one.id == other.id && one.file_name == other.file_name && one.size == other.size;
  };
  file.images.erase(std::unique(file.images.begin(), file.images.end(), is_repeat),
                    file.images.end());
  const auto twin = std::ranges::adjacent_find(file.images, {}, &CocoImage::id);
  if (twin != file.images.end()) {
    throw DataError(concat("the images ", twin[0].file_name, " and ", twin[1].file_name,
                           " both have the id ", name_image(twin->id), ". Give each its own."));
  }
  for (const CocoImage& each : file.images) ids.push_back(each.id);
}

void Coco::Catalog::drop_incomplete_annotations() {
  const auto drop = [&](auto is_incomplete, std::string_view what, std::string_view other_way) {
    const auto first = std::ranges::find_if(file.annotations, is_incomplete);
    if (first == file.annotations.end()) return;
    const std::int64_t count = std::count_if(first, file.annotations.end(), is_incomplete);
    if (!options.skip_incomplete) {
      throw DataError(concat(count, " of its ", file.annotations.size(), " annotations ", what,
                             ", such as annotations[", first - file.annotations.begin(), "]. ",
                             other_way, "To leave them out, pass skip_incomplete=True."));
    }
    std::erase_if(file.annotations, is_incomplete);
  };
  const auto lacks_shape = [](const CocoAnnotation& each) {
    return each.region.begin == each.region.end;
  };
  const auto lacks_box = [](const CocoAnnotation& each) { return !each.has_box; };
  const bool has_any = !file.annotations.empty();
  const bool needs_shapes = options.masks != CocoMasks::kNone && !options.box_masks;
  if (has_any && std::ranges::all_of(file.annotations, lacks_box)) {
    throw DataError(R"(none of its annotations has a "bbox" or a "segmentation")");
  }
  if (has_any && needs_shapes && std::ranges::all_of(file.annotations, lacks_shape)) {
    throw DataError(
        "none of its annotations has a \"segmentation\". Leave masks out, or pass "
        "box_masks=True to fill their boxes.");
  }
  drop([&](const CocoAnnotation& each) { return find_image(each.image_id) == ids.end(); },
       "are of images that it does not list", "");
  drop(lacks_box, R"(have no "bbox" and no "segmentation")", "");
  if (needs_shapes) {
    drop(lacks_shape, "have no \"segmentation\", or an empty one",
         "To take their boxes for their masks, pass box_masks=True. ");
  }
}

void Coco::Catalog::group_annotations() {
  std::vector<std::size_t> owners;
  starts.assign(ids.size() + 1, 0);
  for (const CocoAnnotation& annotation : file.annotations) {
    ++starts[owners.emplace_back(find_image(annotation.image_id) - ids.begin())];
  }
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  grouped.resize(owners.size());
  for (std::size_t at = owners.size(); at-- > 0;) {
    grouped[--starts[owners[at]]] = &file.annotations[at];
  }
}

void Coco::Catalog::check_categories() const {
  const bool has_background = options.masks == CocoMasks::kSemantic;
  for (const CocoAnnotation& annotation : file.annotations) {
    const std::int64_t id = annotation.category_id;
    if (!labels.are_ids && !labels.by_id.contains(id)) {
      const auto category = file.categories.find(id);
      throw DataError(concat(
          "image ", name_image(annotation.image_id), " has the category ",
          category == file.categories.end()
              ? concat(id, ", which is not among its \"categories\" and so has no label")
              : concat('"', category->second,
                       "\", which is not among the classes given: ", first_few(options.classes))));
    }
    if (has_background && label_of(annotation) == 0) {
      throw DataError(
          concat("it uses the label 0, which a semantic mask keeps for the background. ",
                 options.classes.empty() ? "Pass dense_labels=True."
                                         : "Put a name for the background first in classes."));
    }
  }
}

std::uint64_t Coco::Catalog::digest() const {
  Digest digest;
  for (const CocoImage& each : file.images) digest.add(each.id).add(each.file_name);
  for (const CocoAnnotation& each : file.annotations) {
    digest.add(each.image_id).add(label_of(each)).add(std::as_bytes(std::span(each.box)));
  }
  return digest.value();
}

std::optional<Size> Coco::Catalog::stated_size(std::int64_t index) const {
  if (image(index).size.height > 0) return image(index).size;
  for (const CocoAnnotation* annotation : annotations_of(index)) {
    if (const std::optional<Size> size = file.regions.stated_size(annotation->region)) return *size;
  }
  return std::nullopt;
}

void Coco::Catalog::draw_instances(Annotations annotations, Size size, Value& masks) const {
  const std::span planes =
      masks.allocate<std::uint8_t>({std::ssize(annotations), size.height, size.width});
  std::ranges::fill(planes, 0);
  std::uint8_t* plane = planes.data();
  for (const CocoAnnotation* annotation : annotations) {
    paint<std::uint8_t>(runs_of(*annotation, size), 1, size, plane);
    plane += std::int64_t{size.height} * size.width;
  }
}

template <typename T>
void Coco::Catalog::draw_labels(Annotations annotations, Size size, Value& mask) const {
  const std::span plane = mask.allocate<T>({size.height, size.width});
  std::ranges::fill(plane, 0);
  for (const CocoAnnotation* annotation : annotations) {
    paint(runs_of(*annotation, size), static_cast<T>(label_of(*annotation)), size, plane.data());
  }
}

Coco::Coco(const std::filesystem::path& images, const std::filesystem::path& annotations,
           const CocoOptions& options)
    : catalog_(std::make_shared<Catalog>(images, annotations, options)) {}

const std::map<std::int64_t, std::string>& Coco::categories() const {
  return catalog_->file.categories;
}

const std::map<std::int64_t, std::int64_t>& Coco::category_labels() const {
  return catalog_->labels.by_id;
}

const std::vector<std::string>& Coco::image_ids() const {
  return catalog_->file.image_ids;
}

const std::vector<std::string>& Coco::category_ids() const {
  return catalog_->file.category_ids;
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

SourceTraits Coco::traits() const {
  return {.is_slow = catalog_->root.is_remote()};
}

ReadStatus Coco::try_read(std::int64_t index, Sample& sample, const ReadContext& context) const {
  const CocoImage& image = catalog_->image(index);
  const Catalog::Annotations annotations = catalog_->annotations_of(index);
  Value& encoded = sample["image"];
  const ReadStatus status =
      catalog_->root.read(image.file_name, encoded, catalog_->log.share(index), context);
  if (status == ReadStatus::kWouldWait) return status;
  const std::optional<Size> stated = catalog_->stated_size(index);
  if (!stated && encoded.form() == Value::Form::kLocated && !fetch(encoded, context))
    return ReadStatus::kWouldWait;
  const Size size = stated ? *stated : detail::upright_size(encoded.bytes());
  check_pixel_limit(size);
  if (image.size.height > 0) encoded.expect_size(size);
  sample["image_id"].set(image.id);
  std::ranges::copy(std::array{size.height, size.width},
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
    catalog_->draw_instances(annotations, size, sample["masks"]);
  } else if (catalog_->options.masks == CocoMasks::kSemantic) {
    // The loader widens it after the ops, which leave fewer pixels as a rule.
    if (std::ranges::all_of(labels,
                            [](auto label) { return std::in_range<std::uint8_t>(label); })) {
      catalog_->draw_labels<std::uint8_t>(annotations, size, sample["mask"]);
    } else {
      catalog_->draw_labels<std::int64_t>(annotations, size, sample["mask"]);
    }
  }
  return ReadStatus::kDone;
}

void Coco::discard(std::int64_t index) const {
  catalog_->root.discard(catalog_->image(index).file_name);
  catalog_->log.forget(index);
}

std::string Coco::name(std::int64_t index) const {
  return catalog_->root.shown(catalog_->image(index).file_name);
}

std::vector<std::string> Coco::classes() const {
  return catalog_->labels.classes;
}

std::uint64_t Coco::fingerprint() const {
  return catalog_->fingerprint;
}

}  // namespace feedline
