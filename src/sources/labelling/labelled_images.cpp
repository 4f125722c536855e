#include "sources/labelling/labelled_images.h"

#include <algorithm>
#include <utility>

#include "core/text.h"
#include "io/ascii.h"
#include "sources/coco/regions.h"
#include "sources/digest.h"
#include "sources/file_names.h"
#include "sources/indexing.h"

namespace feedline {
namespace {

/// Cut to the image.
std::array<float, 4> box_in_pixels(const LabelledObject& object, Size size, PixelScale scale) {
  const auto x = [&](double at) { return std::clamp<double>(at * scale.x, 0, size.width); };
  const auto y = [&](double at) { return std::clamp<double>(at * scale.y, 0, size.height); };
  const auto [left, top, right, bottom] = object.box;
  return {static_cast<float>(x(left)), static_cast<float>(y(top)), static_cast<float>(x(right)),
          static_cast<float>(y(bottom))};
}

std::vector<Run> runs_of_polygon(std::span<const float> polygon, Size size, PixelScale scale) {
  std::vector<double> corners(polygon.begin(), polygon.end());
  for (std::size_t at = 0; at < corners.size(); ++at)
    corners[at] *= at % 2 == 0 ? scale.x : scale.y;
  Regions regions;
  regions.add_polygon(corners);
  return regions.runs({0, regions.end()}, size);
}

}  // namespace

std::array<float, 4> ImageObjects::bounds_of(std::span<const float> polygon) {
  std::array box = {polygon[0], polygon[1], polygon[0], polygon[1]};
  for (std::size_t at = 0; at < polygon.size(); ++at) {
    box[at % 2] = std::min(box[at % 2], polygon[at]);
    box[2 + at % 2] = std::max(box[2 + at % 2], polygon[at]);
  }
  return box;
}

ClassTable::ClassTable(std::vector<std::string> names, bool reserves_zero)
    : names_(std::move(names)), first_(reserves_zero ? 1 : 0) {
  if (reserves_zero) names_.emplace(names_.begin(), kUnusedClass);
  const auto add = [](TextMap<std::int32_t>& labels, const std::string& name, std::int32_t label) {
    if (const auto [entry, is_new] = labels.emplace(name, label); !is_new) entry->second = -1;
  };
  for (std::int32_t label = first_; label < std::ssize(names_); ++label) {
    add(exact_, names_[label], label);
    add(folded_, ascii::lower(names_[label]), label);
  }
}

std::int32_t ClassTable::label_of(const std::string& name, std::int32_t usual) const {
  if (usual >= 0 && first_ + usual < std::ssize(names_) && names_[first_ + usual] == name) {
    return first_ + usual;
  }
  if (const auto found = exact_.find(name); found != exact_.end()) return found->second;
  const auto found = folded_.find(ascii::lower(name));
  return found != folded_.end() ? found->second : -1;
}

void LabelledImages::finish(const ExportFiles& files, std::vector<LabelledImage> images,
                            bool is_strict) {
  files_ = &files;
  images_ = std::move(images);
  const auto is_bad = [](const LabelledImage& image) { return !image.fault.empty(); };
  const auto bad = std::ranges::find_if(images_, is_bad);
  if (is_strict && bad != images_.end()) {
    throw ConfigError(concat(bad->fault, bad->fault.ends_with('.') ? "" : ".", " Faults are in ",
                             std::ranges::count_if(images_, is_bad), " of the ", size(),
                             " samples. `feedline check` lists them, and strict=False makes them "
                             "bad samples, for the loader's on_error."));
  }
  Digest digest;
  for (const LabelledImage& image : images_) {
    digest.add(file_name_of(image.path)).add(image.annotation.objects.size());
    for (const LabelledObject& object : image.annotation.objects) {
      digest.add(object.label).add(std::as_bytes(std::span(object.box)));
    }
  }
  fingerprint_ = digest.value();
  log_ = ContentLog(size());
}

const LabelledImage& LabelledImages::at(std::int64_t index) const {
  check_index(index, size());
  return images_[index];
}

void LabelledImages::discard(std::int64_t index) const {
  files_->discard(at(index).path);
  log_.forget(index);
}

ReadStatus LabelledImages::read_image(std::int64_t index, Value& value,
                                      const ReadContext& context) const {
  const LabelledImage& image = at(index);
  if (!image.fault.empty()) throw DataError(image.fault);
  return files_->read_encoded(image.path, value, log_.share(index), context);
}

void LabelledImages::write_objects(std::int64_t index, Size size, PixelScale scale,
                                   Sample& sample) const {
  const std::vector<LabelledObject>& objects = at(index).annotation.objects;
  const std::int64_t count = std::ssize(objects);
  sample["image_id"].set(index);
  std::ranges::copy(std::array{size.height, size.width},
                    sample["original_size"].allocate<std::int64_t>({2}).begin());
  std::ranges::fill(sample["crowd"].allocate<bool>({count}), false);
  auto boxes = sample["boxes"].allocate<float>({count, 4}).begin();
  auto labels = sample["labels"].allocate<std::int64_t>({count}).begin();
  for (const LabelledObject& object : objects) {
    boxes = std::ranges::copy(box_in_pixels(object, size, scale), boxes).out;
    *labels++ = object.label;
  }
}

void LabelledImages::write_masks(std::int64_t index, Size size, PixelScale scale, CocoMasks masks,
                                 bool has_polygons, Sample& sample) const {
  const ImageObjects& annotation = at(index).annotation;
  const std::vector<LabelledObject>& objects = annotation.objects;
  const auto runs_of = [&](const LabelledObject& object) {
    return has_polygons && object.count > 0
               ? runs_of_polygon(annotation.numbers_of(object), size, scale)
               : runs_of_box(box_in_pixels(object, size, scale), size);
  };
  if (masks == CocoMasks::kNone) return;
  draw_masks(
      masks, objects.size(), size, sample[masks == CocoMasks::kInstance ? "masks" : "mask"],
      [&](std::size_t at) { return objects[at].label; },
      [&](std::size_t at, auto number, auto* plane) {
        paint(runs_of(objects[at]), number, size, plane);
      });
}

void refuse_label_zero(const std::string& name) {
  throw ConfigError(concat("the class \"", name,
                           "\" would have the label 0, which a semantic mask keeps for the "
                           "background. Put a name for the background first in classes."));
}

}  // namespace feedline
