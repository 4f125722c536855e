#include "fields/image/output.h"

#include <cstring>
#include <memory>
#include <stdexcept>
#include <utility>

#include "core/array_traits.h"
#include "fields/mixing.h"
#include "kernels/patch.h"
#include "kernels/transpose.h"

namespace feedline {
namespace {

/// Returns a (channels, height, width) view of memory that the batch owns.
Tensor lend_image(std::byte* data, const Finish& finish, Size size, int channels) {
  Shape strides;
  if (finish.interleaved()) strides = {1, std::int64_t{size.width} * channels, channels};
  return {host_storage(Buffer(Buffer(), data)),
          data,
          finish.levels.dtype,
          {channels, size.height, size.width},
          std::move(strides)};
}

}  // namespace

ImageOutput::ImageOutput(const StageSpec& stage, std::string name, Kind kind, ImageOps ops,
                         Shape axes, const LevelMap* converted)
    : ops_(std::move(ops)), axes_(std::move(axes)), host_finish_{ops_.levels(), stage.layout} {
  if (stage.mixing != nullptr) stage.mixing->check_images(ops_.levels().dtype);
  // A patch's noise depends on the image's width, which a GPU would take to be the padded one.
  const bool stays_on_host = ops_.reads_values() || (stage.padding && ops_.most_patches() > 0);
  int patches = 0;
  if (!stage.gpus.empty() && ops_.converter() != nullptr && !stays_on_host) {
    output_.device_finish = std::exchange(host_finish_, {});
    patches = ops_.most_patches();
  }
  const ImageType& type = ops_.output();
  std::optional<PicturePadding> padding;
  if (stage.padding) {
    padding = stage.padding->for_images(
        type.channels, converted != nullptr ? *converted : ops_.levels(), host_finish_);
    if (output_.device_finish && !stage.padding->precedes_conversion()) patches = 2;
    ops_.forget_size();
  }
  Shape shape = {type.channels, type.size ? type.size->height : kVarying,
                 type.size ? type.size->width : kVarying};
  shape.insert(shape.begin(), axes_.begin(), axes_.end());
  output_.field = {std::move(name), kind, host_finish_.levels.dtype, shape};
  output_.make_column = column_of<ImageColumn>(patches, stage.mixing, padding);
  output_.is_large = true;
  output_.layout = host_finish_.layout;
  output_.channels_before_frames = kind == Kind::kVideo && stage.channels_before_frames;
  output_.reports_size = padding.has_value();
  output_.size_drawn_by = padding ? nullptr : type.size_drawn_by;
}

void ImageOutput::write(LazyImage& image, std::uint64_t key, Pictures& to, int place) const {
  std::byte* destination = reserve(image.size(), image.channels(), to, place);
  image.write(destination, host_finish_, ops_.reads_values());
  run_value_ops(destination, key, to, place);
}

void ImageOutput::write_view(Pixels image, std::uint64_t key, Pictures& to, int place) const {
  LiveScene& scene = to.row.workspace.view;
  MemoryReader reader(image.data, image.size, image.channels);
  scene.image.open(reader);
  scene.reset();
  ops_.run_scene_ops(scene, key);
  write(scene.image, key, to, place);
}

void ImageOutput::write_floats(const std::byte* image, Size size, int channels, std::uint64_t key,
                               Pictures& to, int place) const {
  std::byte* destination = reserve(size, channels, to, place);
  const std::size_t pixels = std::size_t{1} * size.height * size.width;
  if (host_finish_.interleaved()) {
    std::memcpy(destination, image, pixels * channels * size_of(output_.field.dtype));
  } else {
    transpose(image, pixels, channels, size_of(output_.field.dtype), destination);
  }
  run_value_ops(destination, key, to, place);
}

std::byte* ImageOutput::reserve(Size size, int channels, Pictures& to, int place) const {
  if (to.start == nullptr) {
    check_held_size(size);
    Shape& shape = to.row.workspace.shape = axes_;
    shape.insert(shape.end(), {channels, size.height, size.width});
    if (!matches(shape, output_.field.shape)) {
      throw DataError(concat("its image comes out as ", to_text(shape),
                             ", though the schema and the ops promised ",
                             to_text(output_.field.shape)));
    }
    to.start = to.row.sink.reserve(to.output, shape);
    to.size = size;
    to.channels = channels;
  } else if (size != to.size || channels != to.channels) {
    throw DataError(concat("its \"", output_.field.name, "\" views come out at ", to_text(to.size),
                           " and ", to_text(size),
                           ". End their ops with one that gives one size, such as Resize"));
  }
  return to.start + size_of(output_.field.dtype) * size.height * size.width * channels * place;
}

void ImageOutput::run_value_ops(std::byte* image, std::uint64_t key, const Pictures& to,
                                int place) const {
  const Finish& host = host_finish_;
  for_each_drawn(ops_.value_ops(), key, [&](const OpNode& node, Rng& rng) {
    if (node.value != nullptr) {
      return node.value->apply(lend_image(image, host, to.size, to.channels), rng);
    }
    const std::optional<Patch> patch = draw_patch(*node.erase, to.size, rng);
    if (!patch) return;
    if (output_.device_finish) return to.row.sink.defer(to.output, place, *patch);
    write_patch(image, host.levels.dtype, to.size, to.channels, host.interleaved(), *patch);
  });
}

Shape ImageColumn::patch_table_shape(std::int64_t rows) const {
  return {rows, views_of(output().field.shape), patches_per_view_, sizeof(PlainPatch)};
}

PlainPatch* ImageColumn::patches_of(std::int64_t row, int view) const {
  return reinterpret_cast<PlainPatch*>(patches_.get()) +
         (row * views_of(output().field.shape) + view) * patches_per_view_;
}

void ImageColumn::allocate_ring(std::int64_t rows, int prefetch) const {
  if (patches_per_view_ > 0) {
    spec_.destination.reserve_patches(spec_.column_id, patch_table_shape(rows), prefetch);
  }
  PictureColumn::allocate_ring(rows, prefetch);
}

void ImageColumn::begin(std::int64_t rows) {
  PictureColumn::begin(rows);
  if (patches_per_view_ == 0) return;
  patches_ = spec_.destination.patch_buffer(spec_.column_id,
                                            bytes_of(DType::kUInt8, patch_table_shape(rows)));
}

std::byte* ImageColumn::reserve(std::int64_t row, const Shape& shape) {
  // This also drops the patches of a bad sample whose place another takes.
  if (patches_) std::uninitialized_fill(patches_of(row), patches_of(row + 1), PlainPatch{});
  return PictureColumn::reserve(row, shape);
}

void ImageColumn::defer(std::int64_t row, int view, const Patch& patch) {
  if (patch.area.height <= 0 || patch.area.width <= 0) return;
  PlainPatch* end = patches_of(row, view + 1);
  PlainPatch* unused = std::find_if(patches_of(row, view), end,
                                    [](const PlainPatch& other) { return other.area.width == 0; });
  if (unused == end) throw std::logic_error("a view has more patches than its ops can draw");
  *unused = to_plain(patch);
}

/// No level need convert to exactly zero, so the GPU overwrites the padding as it converts.
void ImageColumn::zero_padding_on_gpu() {
  const Size padded = picture_size(row_shape_);
  for (std::int64_t row = 0; row < rows_; ++row) {
    const Size own = picture_size(shape_of(row));
    for (int view = 0; view < views_of(row_shape_); ++view) {
      defer(row, view, {{own.height, 0, padded.height - own.height, padded.width}});
      defer(row, view, {{0, own.width, own.height, padded.width - own.width}});
    }
  }
}

std::int64_t ImageColumn::seal(const Columns& batch, std::uint64_t key) {
  const std::int64_t staged_rows = PictureColumn::seal(batch, key);
  if (picture_padding_ && patches_) zero_padding_on_gpu();
  if (mixing_ == nullptr) return staged_rows;
  // Mixing needs every row in its place. They are, unless the one that set the size was replaced.
  for (std::int64_t row = 0; row < staged_rows; ++row) gather(row);
  const std::optional<Mix> mix = mixing_->draw(picture_size(row_shape_), key);
  if (!mix) return 0;
  const HostMix::Rows rows = {address(0), rows_, output().field.dtype, row_shape_};
  if (output().device_finish) {
    device_mix_ = to_plain(*mix);
  } else if (mix->box) {
    host_mix_.add_box(rows, output().layout != Layout::kNCHW, *mix->box);
  } else {
    host_mix_.add_blend(rows, mix->own_share);
  }
  return host_mix_.strips();
}

void ImageColumn::complete(std::int64_t piece) noexcept {
  if (mixing_ == nullptr) return gather(piece);
  const ScopedTimer timer(Activity::kOp, &mixing_->op());
  host_mix_.run(piece);
}

HostColumn ImageColumn::take_host_column() {
  HostColumn column = PictureColumn::take_host_column();
  column.mix = device_mix_;
  if (std::byte* table = patches_.get()) {
    column.patches.emplace(host_storage(std::move(patches_)), table, DType::kUInt8,
                           patch_table_shape(rows_));
  }
  return column;
}

void ImageColumn::clear() {
  PictureColumn::clear();
  patches_.reset();
  device_mix_ = {};
  host_mix_.clear();
}

}  // namespace feedline
