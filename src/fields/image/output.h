#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "fields/host_mix.h"
#include "fields/processor.h"

namespace feedline {

/// The last ops of an image, and the pass that writes it as one output. Immutable.
class ImageOutput {
 public:
  /// Each sample has a picture for each element of an array of shape `axes`: its views, or its
  /// frames. `converted` is the conversion that the image has had before these ops, if any.
  ImageOutput(const StageSpec& stage, std::string name, Kind kind, ImageOps ops, Shape axes = {},
              const LevelMap* converted = nullptr);

  const ImageOps& ops() const { return ops_; }
  const Output& output() const { return output_; }

  /// One sample's pictures, which may be written in any order.
  struct Pictures {
    RowContext& row;
    std::size_t output;  ///< Its number among the stage's.
    std::byte* start = nullptr;
    Size size = {};
    int channels = 0;
  };

  /// Each writes the picture numbered `place`, and runs the value ops with `key`. The first takes
  /// an image on which the scene ops have run, the second runs them on its pixels, and the third
  /// takes floats of shape (height, width, channels).
  void write(LazyImage& image, std::uint64_t key, Pictures& to, int place = 0) const;
  void write_view(Pixels image, std::uint64_t key, Pictures& to, int place) const;
  void write_floats(const std::byte* image, Size size, int channels, std::uint64_t key,
                    Pictures& to, int place = 0) const;

 private:
  std::byte* reserve(Size size, int channels, Pictures& to, int place) const;
  void run_value_ops(std::byte* image, std::uint64_t key, const Pictures& to, int place) const;

  ImageOps ops_;
  Shape axes_;
  Finish host_finish_;
  Output output_;
};

/// A batch's images, with the patches and the mix that finish them on the host or on a GPU.
class ImageColumn final : public PictureColumn {
 public:
  /// Each view may leave up to `patches` to the GPU. With `padding`, those are the two that zero
  /// the padding, or none. `mixing` may be null.
  ImageColumn(const ColumnSpec& spec, int patches, const Mixing* mixing,
              std::optional<PicturePadding> padding = {})
      : PictureColumn(spec, std::move(padding)), patches_per_view_(patches), mixing_(mixing) {}

  void allocate_ring(std::int64_t rows, int prefetch) const override;
  void begin(std::int64_t rows) override;
  std::byte* reserve(std::int64_t row, const Shape& shape) override;
  void defer(std::int64_t row, int view, const Patch& patch) override;
  std::int64_t seal(const Columns& batch, std::uint64_t key) override;
  void complete(std::int64_t piece) noexcept override;
  HostColumn take_host_column() override;
  void clear() override;

 private:
  void zero_padding_on_gpu();
  Shape patch_table_shape(std::int64_t rows) const;
  PlainPatch* patches_of(std::int64_t row, int view = 0) const;

  const int patches_per_view_;
  const Mixing* const mixing_;
  Buffer patches_;
  PlainMix device_mix_;
  HostMix host_mix_;
};

}  // namespace feedline
