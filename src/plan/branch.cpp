#include "plan/branch.h"

#include <cstring>
#include <utility>

#include "core/array_traits.h"
#include "core/tensors.h"
#include "core/text.h"
#include "kernels/patch.h"
#include "kernels/transpose.h"
#include "plan/schema_checks.h"
#include "plan/sizes.h"

namespace feedline {
namespace {

/// A (channels, height, width) view of memory that the batch owns.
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

Branch::Branch(std::string name, Recipe recipe, std::optional<int> views, const Target& target)
    : recipe_(std::move(recipe)), views_(views) {
  output_.host_finish = {recipe_.levels(), target.layout};
  if (!target.gpus.empty() && recipe_.converter() != nullptr && !recipe_.reads_values()) {
    output_.device_finish = std::exchange(output_.host_finish, {});
    output_.deferred_patches = recipe_.most_patches();
  }
  const ImageType& type = recipe_.output();
  Shape shape = {type.channels, type.size ? type.size->height : kVarying,
                 type.size ? type.size->width : kVarying};
  if (views) shape = with_rows(*views, shape);
  output_.field = {std::move(name), Kind::kImage, output_.host_finish.levels.dtype, shape};
}

void Branch::write_scene(std::uint64_t key, Workspace& workspace, RowSink& sink,
                         std::size_t output) const {
  LiveScene& scene = workspace.scene;
  finish(scene.image, reserve(scene.size(), scene.channels(), workspace, sink, output), key, sink,
         output, 0);
}

void Branch::write_views(Pixels image, std::uint64_t key, Workspace& workspace, RowSink& sink,
                         std::size_t output) const {
  LiveScene& scene = workspace.view;
  std::byte* destination = nullptr;
  Size size;
  int channels = 0;
  for (int view = 0; view < views_.value_or(1); ++view) {
    const std::uint64_t view_key = derive_key(key, view);
    MemoryReader reader(image.data, image.size, image.channels);
    scene.image.open(reader);
    scene.annotate(nullptr, {});
    recipe_.run_scene_steps(scene, view_key);
    if (view == 0) {
      size = scene.size();
      channels = scene.channels();
      destination = reserve(size, channels, workspace, sink, output);
    } else if (scene.size() != size || scene.channels() != channels) {
      throw DataError(concat("its \"", output_.field.name, "\" views come out at ", to_text(size),
                             " and ", to_text(scene.size()),
                             ". End their ops with one that gives one size, such as Resize"));
    }
    finish(scene.image, destination, view_key, sink, output, view);
    destination += size_of(output_.field.dtype) * size.height * size.width * channels;
  }
}

void Branch::write_floats(const Value& image, std::uint64_t key, Workspace& workspace,
                          RowSink& sink, std::size_t output) const {
  const Shape& shape = image.shape();
  const Size size = packed_size(shape);
  std::byte* destination = reserve(size, static_cast<int>(shape[2]), workspace, sink, output);
  if (output_.host_finish.interleaved()) {
    std::memcpy(destination, image.bytes().data(), image.bytes().size());
  } else {
    transpose(image.bytes().data(), shape[0] * shape[1], shape[2], size_of(image.dtype()),
              destination);
  }
  run_value_steps(destination, size, key, sink, output, 0);
}

std::byte* Branch::reserve(Size size, int channels, Workspace& workspace, RowSink& sink,
                           std::size_t output) const {
  check_held_size(size);
  Shape& shape = workspace.shape;
  shape = {channels, size.height, size.width};
  if (views_) shape.insert(shape.begin(), *views_);
  if (!matches(shape, output_.field.shape)) {
    throw DataError(concat("its image comes out as ", to_text(shape),
                           ", though the schema and the ops promised ",
                           to_text(output_.field.shape)));
  }
  return sink.reserve(output, shape);
}

void Branch::finish(LazyImage& image, std::byte* destination, std::uint64_t key, RowSink& sink,
                    std::size_t output, int view) const {
  image.write(destination, output_.host_finish, recipe_.reads_values());
  run_value_steps(destination, image.size(), key, sink, output, view);
}

void Branch::run_value_steps(std::byte* image, Size size, std::uint64_t key, RowSink& sink,
                             std::size_t output, int view) const {
  const Finish& host = output_.host_finish;
  const int channels = recipe_.output().channels;
  for_each_drawn(recipe_.value_steps(), key, [&](const Step& step, Rng& rng) {
    if (step.value != nullptr) {
      return step.value->apply(lend_image(image, host, size, channels), rng);
    }
    const std::optional<Patch> patch = draw_patch(*step.erase, size, rng);
    if (!patch) return;
    if (output_.device_finish) return sink.defer(output, view, *patch);
    write_patch(image, host.levels.dtype, size, channels, host.interleaved(), *patch);
  });
}

}  // namespace feedline
