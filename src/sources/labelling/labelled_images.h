// What Yolo and Voc share: images that each have a file of objects, and the samples made of them.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "sources/coco/detection_fields.h"
#include "sources/labelling/export_files.h"

namespace feedline {

/// The name of a label that no class has.
inline constexpr std::string_view kUnusedClass = "N/A";

struct LabelledObject {
  std::array<float, 4> box = {};  ///< Left, top, right, bottom.
  std::int32_t label = 0;
  /// Its polygon or its keypoints, among the image's numbers.
  std::uint32_t first = 0;
  std::uint32_t count = 0;
  bool is_difficult = false;
};

/// In the unit of the annotation file.
struct ImageObjects {
  std::span<const float> numbers_of(const LabelledObject& object) const {
    return std::span(numbers).subspan(object.first, object.count);
  }
  /// Those of a polygon, as x, y, x, y, ...
  static std::array<float, 4> bounds_of(std::span<const float> polygon);

  std::vector<LabelledObject> objects;
  std::vector<float> numbers;
};

struct LabelledImage {
  std::string path;
  ImageObjects annotation = {};
  /// Unless it is empty, why this is a bad sample, starting with the file at fault.
  std::string fault = {};
};

/// The pixels of an image in one unit of its annotation.
struct PixelScale {
  double x = 1;
  double y = 1;
};

/// The classes of a source, and the label of each name.
class ClassTable {
 public:
  /// If `reserves_zero`, the labels start from 1.
  ClassTable(std::vector<std::string> names, bool reserves_zero);

  const std::vector<std::string>& names() const { return names_; }
  /// -1 if it has none, or has several and `usual` is not among them. Case counts only if no name
  /// is spelt exactly so.
  std::int32_t label_of(const std::string& name, std::int32_t usual = -1) const;

 private:
  std::vector<std::string> names_;
  std::int32_t first_;
  TextMap<std::int32_t> exact_;
  TextMap<std::int32_t> folded_;
};

/// Once finish() has returned, any thread may read it.
class LabelledImages {
 public:
  /// Takes the images, whose labels are final. If `is_strict`, a fault is a ConfigError.
  /// `files` must outlive it.
  void finish(const ExportFiles& files, std::vector<LabelledImage> images, bool is_strict);

  std::int64_t size() const { return std::ssize(images_); }
  const LabelledImage& at(std::int64_t index) const;
  std::uint64_t fingerprint() const { return fingerprint_; }
  std::string name(std::int64_t index) const { return files_->shown(at(index).path); }
  void discard(std::int64_t index) const;

  /// Gives `value` the image's bytes. Throws DataError for a fault.
  ReadStatus read_image(std::int64_t index, Value& value, const ReadContext& context) const;
  /// Sets Coco's fields, but for the image and the masks.
  void write_objects(std::int64_t index, Size size, PixelScale scale, Sample& sample) const;
  /// Of the objects' polygons if `has_polygons`. Otherwise, or if one has none, of its box.
  void write_masks(std::int64_t index, Size size, PixelScale scale, CocoMasks masks,
                   bool has_polygons, Sample& sample) const;

 private:
  const ExportFiles* files_ = nullptr;
  std::vector<LabelledImage> images_;
  ContentLog log_;
  std::uint64_t fingerprint_ = 0;
};

/// Throws ConfigError if the classes that the user gave have no room for a background.
[[noreturn]] void refuse_label_zero(const std::string& name);

}  // namespace feedline
