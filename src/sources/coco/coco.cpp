#include "feedline/sources/coco.h"

#include <algorithm>
#include <array>
#include <deque>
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
#include "sources/coco/detection_fields.h"
#include "sources/coco/panoptic.h"
#include "sources/coco/poses.h"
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
  /// Removes those that pass `is_incomplete` if the options say so, and else refuses them.
  template <typename Entry>
  void drop(std::deque<Entry>& entries, auto is_incomplete, std::string_view what,
            std::string_view other_way = "");
  void drop_incomplete_annotations();
  void arrange_captions();
  void open_segments(const std::filesystem::path& annotations);
  void group_annotations();
  void check_categories() const;
  std::uint64_t digest() const;

  bool is_panoptic() const { return !file.segment_files.empty(); }
  std::int64_t size() const {
    return has_captions ? std::ssize(file.captions) : std::ssize(file.images);
  }
  /// The position of a sample's image. That is what the other methods take.
  std::int64_t image_of(std::int64_t sample) const {
    check_index(sample, size());
    return has_captions ? find_image(file.captions[sample].image_id) - ids.begin() : sample;
  }
  const CocoImage& image(std::int64_t index) const { return file.images[index]; }
  Annotations annotations_of(std::int64_t index) const {
    return {grouped.data() + starts[index], grouped.data() + starts[index + 1]};
  }
  std::int64_t label_of(const CocoAnnotation& annotation) const {
    return labels.are_ids ? annotation.category_id : labels.by_id.at(annotation.category_id);
  }
  /// The end of `ids` if there is none.
  std::vector<std::int64_t>::const_iterator find_image(std::int64_t id) const {
    const auto found = std::ranges::lower_bound(ids, id);
    return found != ids.end() && *found == id ? found : ids.end();
  }
  /// Null unless the image has a panoptic annotation, and masks are wanted.
  const std::string* segment_file(std::int64_t index) const {
    const auto found =
        std::ranges::lower_bound(file.segment_files, ids[index], {}, &CocoText::image_id);
    const bool has_one = found != file.segment_files.end() && found->image_id == ids[index];
    return segments && has_one ? &found->text : nullptr;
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

  void write_objects(Annotations annotations, Sample& sample) const;
  ReadStatus read_masks(std::int64_t index, Size size, Value& masks,
                        const ReadContext& context) const;

  CocoOptions options;
  RemoteStore store;
  ZipOpener zips = ZipOpener(store);
  ImageRoot root;
  CocoFile file;
  ContentLog log;
  bool has_captions = false;  // If so, `file` has one for each sample.
  PoseLayout poses;
  std::optional<ImageRoot> segments;
  ContentLog segment_log;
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
    const CocoParts parts = {options.masks != CocoMasks::kNone, options.keypoints};
    // It keeps its archive open for the training set's file too.
    const std::optional<ZipOpener::File> zipped = zips.open_file(annotations);
    if (zipped) {
      file = parse_coco(*zipped->unpack(), parts);
    } else {
      const std::shared_ptr<const Input> json = open_input(annotations, InputUse::kScan, store);
      const FileStamp before = json->stamp();
      file = parse_coco(*json->scan({}), parts);
      if (json->stamp().is_modified_since(before)) throw DataError("it changed while it was read");
    }
    sort_images();
    arrange_captions();
    drop_incomplete_annotations();
    group_annotations();
    labels = label_categories(file, annotations, zips, options);
    check_categories();
  });
  open_segments(annotations);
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

template <typename Entry>
void Coco::Catalog::drop(std::deque<Entry>& entries, auto is_incomplete, std::string_view what,
                         std::string_view other_way) {
  const auto first = std::ranges::find_if(entries, is_incomplete);
  if (first == entries.end()) return;
  if (!options.skip_incomplete) {
    // A panoptic file's segments are no entries of its "annotations".
    const std::string example = is_panoptic()
                                    ? concat("one of image ", name_image(first->image_id))
                                    : concat("annotations[", first - entries.begin(), "]");
    throw DataError(concat(std::count_if(first, entries.end(), is_incomplete), " of its ",
                           entries.size(), " annotations ", what, ", such as ", example, ". ",
                           other_way, "To leave them out, pass skip_incomplete=True."));
  }
  std::erase_if(entries, is_incomplete);
}

void Coco::Catalog::arrange_captions() {
  has_captions = !file.captions.empty();
  if (!has_captions) {
    if (options.join_captions) throw DataError("it has no captions. Leave join_captions out.");
    return;
  }
  if (options.masks != CocoMasks::kNone || options.keypoints) {
    throw DataError("it has only captions. Leave masks and keypoints out.");
  }
  drop(
      file.captions, [&](const CocoText& each) { return find_image(each.image_id) == ids.end(); },
      "are of images that it does not list");
  std::ranges::stable_sort(file.captions, {}, &CocoText::image_id);
  if (!options.join_captions) return;
  std::deque<CocoText> joined;
  auto caption = file.captions.begin();
  for (const std::int64_t id : ids) {
    std::vector<std::string> lines;
    for (; caption != file.captions.end() && caption->image_id == id; ++caption) {
      std::ranges::replace_if(
          caption->text, [](char c) { return c == '\n' || c == '\r'; }, ' ');
      lines.push_back(std::move(caption->text));
    }
    joined.push_back({id, join(lines, "\n")});
  }
  file.captions = std::move(joined);
}

void Coco::Catalog::open_segments(const std::filesystem::path& annotations) {
  if (!is_panoptic() && !options.segments.empty()) {
    throw ConfigError(R"(segments= is for panoptic files, whose annotations have "segments_info")");
  }
  if (!is_panoptic() || options.masks == CocoMasks::kNone) return;
  const std::filesystem::path folder = options.segments.empty()
                                           ? std::filesystem::path(annotations).replace_extension()
                                           : options.segments;
  const ImageRoot& opened = segments.emplace(folder, zips);
  segment_log = ContentLog(std::ssize(file.images));
  const auto is_there = [&](const CocoText& each) { return opened.has_file(each.text) != false; };
  if (std::ranges::any_of(file.segment_files, is_there)) return;
  throw ConfigError(concat("the masks of a panoptic file are pictures, and there is no ",
                           opened.shown(file.segment_files.front().text),
                           ". Pass their folder as segments=."));
}

void Coco::Catalog::drop_incomplete_annotations() {
  if (is_panoptic()) {
    if (options.keypoints) throw DataError("it is panoptic. Leave keypoints=True out.");
    std::ranges::stable_sort(file.segment_files, {}, &CocoText::image_id);
    const auto twin = std::ranges::adjacent_find(file.segment_files, {}, &CocoText::image_id);
    if (twin != file.segment_files.end() && find_image(twin->image_id) != ids.end()) {
      throw DataError(concat("image ", name_image(twin->image_id), " has two annotations, ",
                             twin[0].text, " and ", twin[1].text));
    }
  }
  if (options.keypoints) {
    poses = PoseLayout(file);
    drop(
        file.annotations, [&](const CocoAnnotation& each) { return !poses.fits(file, each); },
        "have another number of \"keypoints\" than their category");
  }
  const auto lacks_shape = [](const CocoAnnotation& each) {
    return each.region.begin == each.region.end;
  };
  const auto lacks_box = [](const CocoAnnotation& each) { return !each.has_box; };
  const bool has_any = !file.annotations.empty();
  const bool needs_shapes =
      options.masks != CocoMasks::kNone && !options.box_masks && !is_panoptic();
  if (has_any && std::ranges::all_of(file.annotations, lacks_box)) {
    throw DataError(R"(none of its annotations has a "bbox" or a "segmentation")");
  }
  if (has_any && needs_shapes && std::ranges::all_of(file.annotations, lacks_shape)) {
    throw DataError(
        "none of its annotations has a \"segmentation\". Leave masks out, or pass "
        "box_masks=True to fill their boxes.");
  }
  drop(
      file.annotations,
      [&](const CocoAnnotation& each) { return find_image(each.image_id) == ids.end(); },
      "are of images that it does not list");
  drop(file.annotations, lacks_box, R"(have no "bbox" and no "segmentation")");
  if (needs_shapes) {
    drop(file.annotations, lacks_shape, "have no \"segmentation\", or an empty one",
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
  for (const CocoText& each : file.captions) digest.add(each.image_id).add(each.text);
  return digest.value();
}

std::optional<Size> Coco::Catalog::stated_size(std::int64_t index) const {
  if (image(index).size.height > 0) return image(index).size;
  for (const CocoAnnotation* annotation : annotations_of(index)) {
    if (const std::optional<Size> size = file.regions.stated_size(annotation->region)) return *size;
  }
  return std::nullopt;
}

void Coco::Catalog::write_objects(Annotations annotations, Sample& sample) const {
  const std::int64_t count = std::ssize(annotations);
  const std::span boxes = sample["boxes"].allocate<float>({count, 4});
  const std::span numbers = sample["labels"].allocate<std::int64_t>({count});
  const std::span crowd = sample["crowd"].allocate<bool>({count});
  for (std::int64_t at = 0; at < count; ++at) {
    std::ranges::copy(annotations[at]->box, &boxes[4 * at]);
    numbers[at] = label_of(*annotations[at]);
    crowd[at] = annotations[at]->is_crowd;
  }
  if (is_panoptic()) {
    const auto is_thing = [&](const CocoAnnotation* annotation) {
      const auto found = file.details.find(annotation->category_id);
      return found == file.details.end() || found->second.is_thing;
    };
    std::ranges::transform(annotations, sample["thing"].allocate<bool>({count}).begin(), is_thing);
  }
  if (!options.keypoints) return;
  const std::int64_t points = std::ssize(poses.names);
  const std::span keypoints = sample["keypoints"].allocate<float>({count, points, 3});
  for (std::int64_t at = 0; at < count; ++at) {
    poses.write(file, *annotations[at], keypoints.subspan(3 * points * at, 3 * points));
  }
}

ReadStatus Coco::Catalog::read_masks(std::int64_t index, Size size, Value& masks,
                                     const ReadContext& context) const {
  const Annotations annotations = annotations_of(index);
  const auto write_masks = [&](const auto& draw) {
    const auto label_at = [&](std::size_t at) { return label_of(*annotations[at]); };
    draw_masks(options.masks, annotations.size(), size, masks, label_at, draw);
  };
  const std::string* picture = segment_file(index);
  if (picture == nullptr || !segments) {
    write_masks([&](std::size_t at, auto value, auto* plane) {
      paint(runs_of(*annotations[at], size), value, size, plane);
    });
    return ReadStatus::kDone;
  }
  std::vector<std::vector<Run>> runs;
  try {
    Value encoded;
    if (segments->read(*picture, encoded, segment_log.share(index), context) ==
            ReadStatus::kWouldWait ||
        (encoded.form() == Value::Form::kLocated && !fetch(encoded, context))) {
      return ReadStatus::kWouldWait;
    }
    runs = find_segments(encoded.bytes(), size, annotations, options.skip_incomplete);
  } catch (const StorageError&) {
    throw;
  } catch (const DataError& error) {
    throw DataError(concat("its segments in ", segments->shown(*picture), ": ", error.cause()));
  }
  write_masks([&](std::size_t at, auto value, auto* plane) {
    for (const Run& run : runs[at]) std::fill(plane + run.begin, plane + run.end, value);
  });
  return ReadStatus::kDone;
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

const std::vector<std::string>& Coco::keypoint_names() const {
  return catalog_->poses.names;
}

const std::vector<std::array<int, 2>>& Coco::skeleton() const {
  return catalog_->poses.skeleton;
}

std::vector<ObjectSummary> Coco::objects(std::int64_t index) const {
  const CocoFile& file = catalog_->file;
  std::vector<ObjectSummary> objects;
  for (const CocoAnnotation* each : catalog_->annotations_of(catalog_->image_of(index))) {
    const auto [left, top, right, bottom] = each->box;
    objects.push_back(
        {catalog_->label_of(*each), 0, each->is_crowd, left == right || top == bottom});
    const CocoPose pose = catalog_->options.keypoints ? file.poses[each->number] : CocoPose();
    for (std::size_t at = 0; at < pose.points; ++at) {
      objects.back().keypoints += file.keypoints[pose.first + at][2] > 0;
    }
  }
  return objects;
}

std::int64_t Coco::size() const {
  return catalog_->size();
}

Schema Coco::schema() const {
  Schema others;
  if (catalog_->is_panoptic())
    others.push_back({"thing", Kind::kArray, DType::kBool, {kVarying}, true});
  if (const PoseLayout& poses = catalog_->poses; catalog_->options.keypoints) {
    others.push_back(
        Field::keypoints("keypoints", std::ssize(poses.names), poses.flip_idx).tied_to_boxes());
  }
  Schema schema = detection_schema(catalog_->options.masks, others);
  if (catalog_->has_captions) {
    schema[1] = Field::text("caption");
    std::erase_if(schema, [](const Field& field) { return field.per_box; });
  }
  return schema;
}

SourceTraits Coco::traits() const {
  const std::optional<ImageRoot>& segments = catalog_->segments;
  return {.is_slow = catalog_->root.is_remote() || (segments && segments->is_remote())};
}

ReadStatus Coco::try_read(std::int64_t index, Sample& sample, const ReadContext& context) const {
  const std::int64_t position = catalog_->image_of(index);
  const CocoImage& image = catalog_->image(position);
  Value& encoded = sample["image"];
  const ReadStatus status =
      catalog_->root.read(image.file_name, encoded, catalog_->log.share(position), context);
  if (status == ReadStatus::kWouldWait) return status;
  const std::optional<Size> stated = catalog_->stated_size(position);
  if (!stated && encoded.form() == Value::Form::kLocated && !fetch(encoded, context))
    return ReadStatus::kWouldWait;
  const Size size = stated ? *stated : detail::upright_size(encoded.bytes());
  check_pixel_limit(size);
  if (image.size.height > 0) encoded.expect_size(size);
  sample["image_id"].set(image.id);
  std::ranges::copy(std::array{size.height, size.width},
                    sample["original_size"].allocate<std::int64_t>({2}).begin());

  if (catalog_->has_captions) {
    sample["caption"].set_bytes(catalog_->file.captions[index].text);
    return ReadStatus::kDone;
  }
  catalog_->write_objects(catalog_->annotations_of(position), sample);
  const CocoMasks masks = catalog_->options.masks;
  if (masks == CocoMasks::kNone) return ReadStatus::kDone;
  return catalog_->read_masks(position, size,
                              sample[masks == CocoMasks::kInstance ? "masks" : "mask"], context);
}

void Coco::discard(std::int64_t index) const {
  const std::int64_t position = catalog_->image_of(index);
  catalog_->root.discard(catalog_->image(position).file_name);
  catalog_->log.forget(position);
  const std::string* picture = catalog_->segment_file(position);
  if (picture == nullptr || !catalog_->segments) return;
  catalog_->segments->discard(*picture);
  catalog_->segment_log.forget(position);
}

std::string Coco::name(std::int64_t index) const {
  return catalog_->root.shown(catalog_->image(catalog_->image_of(index)).file_name);
}

std::vector<std::string> Coco::classes() const {
  return catalog_->labels.classes;
}

std::uint64_t Coco::fingerprint() const {
  return catalog_->fingerprint;
}

}  // namespace feedline
