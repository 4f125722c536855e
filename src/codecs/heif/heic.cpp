// HEIC, through libheif. It is asked for planes, since older versions cannot pack all of their
// forms.
#include <algorithm>
#include <array>
#include <cmath>
#include <utility>
#include <vector>

#include "codecs/format.h"
#include "codecs/heif/decoders.h"
#include "core/shared_library.h"
#include "feedline/limits.h"

namespace feedline::heif {
namespace {

/// The part of libheif's interface that is used, which has not changed since version 1.12.
struct Libheif {
  struct Status {
    int code, subcode;
    const char* message;
  };
  static constexpr const char* kFiles[] = {"libheif.so.1"};
  static constexpr int kHevc = 1, kRgb = 1, kFullPlanes = 3;
  static constexpr int kRed = 3, kAlpha = 6;  // Green and blue lie between.
  static constexpr int kUnsupported = 4, kNoMemory = 6, kOverLimit = 1000;
  /// Warnings of colour tags that are unknown, or that differ from the stream's.
  static constexpr std::array kHarmless = {133, 134, 135, 152};

  static const Libheif& get() {
    static const Libheif loaded;
    return loaded;
  }

  Libheif() {
    // From version 1.14 on, this loads the decoders, which are plug-ins.
    if (auto* initialise = library.find_if_present<Status(void*)>("heif_init")) initialise(nullptr);
    if (library.find<int(int)>("heif_have_decoder_for_format")(kHevc) == 0) {
      throw MissingLibrary(
          "a HEIC takes libheif's plug-in for HEVC, which is not installed. Install it, as with "
          "`sudo apt-get install libheif-plugin-libde265`.");
    }
  }

  using Free = void(void*);
  using Set = void(void* context, int);
  using Measure = int(const void* image, int channel);
  using Read = Status(void* context, const void* file, std::size_t size, const void* options);
  using FindPrimary = Status(void* context, void** handle);
  using Decode = Status(const void* handle, void** image, int space, int chroma,
                        const void* options);
  using Plane = std::uint8_t*(void* image, int channel, int* stride);
  using GetWarnings = int(void* image, int first, Status* into, int most);
  SharedLibrary library{{"a HEIC", "libheif", kFiles, "libheif1", "libheif"}};
  void* (*make_context)() = library.find<void*()>("heif_context_alloc");
  Free* free_context = library.find<Free>("heif_context_free");
  Set* set_threads = library.find_if_present<Set>("heif_context_set_max_decoding_threads");
  Set* set_longest_side = library.find<Set>("heif_context_set_maximum_image_size_limit");
  Read* read = library.find<Read>("heif_context_read_from_memory_without_copy");
  FindPrimary* find_primary = library.find<FindPrimary>("heif_context_get_primary_image_handle");
  Free* free_handle = library.find<Free>("heif_image_handle_release");
  Decode* decode = library.find<Decode>("heif_decode_image");
  GetWarnings* get_warnings =
      library.find_if_present<GetWarnings>("heif_image_get_decoding_warnings");
  Free* free_image = library.find<Free>("heif_image_release");
  Measure* height = library.find<Measure>("heif_image_get_height");
  Measure* width = library.find<Measure>("heif_image_get_width");
  Measure* bits = library.find<Measure>("heif_image_get_bits_per_pixel_range");
  Plane* plane = library.find<Plane>("heif_image_get_plane");
};

class HeicRaster final : public Raster {
 public:
  HeicRaster(Bytes file, const Picture& picture) : file_(file), picture_(picture) {
    header_ = picture.header();
  }

  void start(Rect region, Scratch<std::uint8_t>& scratch) override {
    const Libheif& library = Libheif::get();
    decode(library);
    divides_ = picture_.has_alpha && picture_.is_premultiplied && !gives_alpha_;
    for (int channel = 0; channel < header_.channels; ++channel) {
      planes_.at(channel) =
          find_plane(library, gives_alpha_ ? Libheif::kAlpha : Libheif::kRed + channel, region);
    }
    if (divides_) alpha_ = find_plane(library, Libheif::kAlpha, region);
    width_ = region.width;
    row_ = scratch.take(width_ * pixel_bytes());
  }

  const std::uint8_t* next_row() override {
    picture_.bits > 8 ? pack(reinterpret_cast<std::uint16_t*>(row_)) : pack(row_);
    return row_;
  }

  void read_planar_row(std::size_t width, Planes<std::uint8_t> row) override {
    if (divides_) return Raster::read_planar_row(width, row);
    for (int channel = 0; channel < 3; ++channel) {
      std::copy_n(planes_.at(channel).take_row<std::uint8_t>(), width, row[channel]);
    }
  }

 private:
  using Owned = std::unique_ptr<void, Libheif::Free*>;

  struct PlaneRows {
    const std::uint8_t* next = nullptr;
    std::ptrdiff_t stride = 0;

    template <typename Number>
    const Number* take_row() {
      return reinterpret_cast<const Number*>(std::exchange(next, next + stride));
    }
  };

  static void expect(const Libheif::Status& status) {
    if (status.code == 0) return;
    if (status.code == Libheif::kNoMemory && status.subcode != Libheif::kOverLimit) {
      throw std::bad_alloc();
    }
    std::string_view message = status.message != nullptr ? status.message : "";
    message = message.substr(0, message.find('\n'));
    if (status.code == Libheif::kUnsupported || status.code == Libheif::kNoMemory) {
      throw DataError(concat("libheif does not decode this HEIC: ", message));
    }
    refuse_damaged(ImageFormat::kHeic, message);
  }

  void decode(const Libheif& library) {
    // It has an option to the same end, which older versions do not apply to the alpha.
    const std::vector<std::uint8_t> plain = without_transforms(file_);
    const Owned context(library.make_context(), library.free_context);
    if (library.set_threads != nullptr) library.set_threads(context.get(), 0);
    // A grid and its tiles state sizes of their own, which might belie the one that was checked.
    const auto side_of_limit = static_cast<int>(std::sqrt(limits().max_pixels));
    library.set_longest_side(
        context.get(), 1 + std::max({picture_.coded.height, picture_.coded.width, side_of_limit}));
    expect(library.read(context.get(), plain.data(), plain.size(), nullptr));

    void* made = nullptr;
    expect(library.find_primary(context.get(), &made));
    const Owned handle(std::exchange(made, nullptr), library.free_handle);
    const Libheif::Status status =
        library.decode(handle.get(), &made, Libheif::kRgb, Libheif::kFullPlanes, nullptr);
    image_ = Owned(made, library.free_image);
    expect(status);
    if (library.get_warnings != nullptr) refuse_if_patched_up(library);
  }

  /// Newer versions only warn of a tile that does not decode, and leave a hole.
  void refuse_if_patched_up(const Libheif& library) const {
    const int count = library.get_warnings(image_.get(), 0, nullptr, 0);
    for (int at = 0; at < count; ++at) {
      Libheif::Status warning = {};
      library.get_warnings(image_.get(), at, &warning, 1);
      if (std::ranges::count(Libheif::kHarmless, warning.subcode) == 0) expect(warning);
    }
  }

  PlaneRows find_plane(const Libheif& library, int channel, Rect region) const {
    void* image = image_.get();
    int stride = 0;
    const std::uint8_t* data = library.plane(image, channel, &stride);
    if (data == nullptr || library.bits(image, channel) != picture_.bits) {
      refuse_form("a HEIC whose channels have another depth than it states");
    }
    const Rect at =
        picture_.locate(region, {library.height(image, channel), library.width(image, channel)});
    return {data + std::ptrdiff_t{stride} * at.top + size_of(header_.dtype) * at.left, stride};
  }

  template <typename Number>
  void pack(Number* row) {
    const std::size_t width = width_;
    const std::size_t channels = header_.channels;
    for (std::size_t channel = 0; channel < channels; ++channel) {
      const auto* plane = planes_.at(channel).take_row<Number>();
      for (std::size_t x = 0; x < width; ++x) row[channels * x + channel] = plane[x];
    }
    if (!divides_) return;
    const auto* alpha = alpha_.take_row<Number>();
    const unsigned white = header_.white;
    for (std::size_t at = 0; at < channels * width; ++at) {
      const unsigned opacity = alpha[at / channels];
      if (opacity > 0) row[at] = std::min(white, row[at] * white / opacity);
    }
  }

  Bytes file_;
  Picture picture_;
  Owned image_ = {nullptr, nullptr};
  std::array<PlaneRows, 3> planes_;
  bool divides_ = false;  // The colours, by the alpha that they were multiplied with.
  PlaneRows alpha_;
  std::size_t width_ = 0;
  std::uint8_t* row_ = nullptr;
};

}  // namespace

std::unique_ptr<Raster> open_heic(Bytes file, const Picture& picture) {
  return std::make_unique<HeicRaster>(file, picture);
}

}  // namespace feedline::heif
