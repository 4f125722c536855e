// AVIF, through libavif, which neither crops nor turns what it decodes.
#include <algorithm>
#include <array>
#include <cstring>

#include "codecs/format.h"
#include "codecs/heif/decoders.h"
#include "codecs/whole_raster.h"
#include "core/shared_library.h"
#include "feedline/limits.h"

namespace feedline::heif {
namespace {

/// The part of libavif's interface that is used. Its structs begin with words of 32 bits, among
/// which each change of its file's name has put new ones. So they are reached by their positions.
struct Libavif {
  using Word = std::uint32_t;
  struct Layout {
    std::size_t size_limit;    // In avifDecoder. ignoreExif and ignoreXMP come just before it.
    std::size_t strict_flags;  // Likewise.
    std::size_t pixels;        // In avifRGBImage. rowBytes follows that pointer.
  };
  static constexpr const char* kFiles[] = {"libavif.so.16", "libavif.so.15", "libavif.so.14",
                                           "libavif.so.13"};
  static constexpr Layout kLayouts[] = {{7, 10, 12}, {7, 10, 10}, {7, 9, 8}, {6, 8, 8}};
  static constexpr std::size_t kWidth = 0, kHeight = 1, kDepth = 2;  // In avifImage.
  static constexpr std::size_t kSource = 2;                          // In avifDecoder.
  static constexpr Word kPrimaryItem = 1, kCanDecode = 1;
  static constexpr Word kMostPixels = 16384 * 16384;  // Its default limit, and its highest.

  static const Libavif& get() {
    static const Libavif loaded;
    return loaded;
  }

  using Owned = std::unique_ptr<Word[], void (*)(Word*)>;

  Libavif() {
    if (library.find<const char*(Word, Word)>("avifCodecName")(0, kCanDecode) == nullptr) {
      library.refuse("it was built without a decoder");
    }
    if (new_decoder()[layout.size_limit] != kMostPixels) library.refuse("its version is unknown");
  }

  static Owned own(Word* made, void (*destroy)(Word*)) {
    if (made == nullptr) throw std::bad_alloc();
    return {made, destroy};
  }
  Owned new_decoder() const { return own(make_decoder(), destroy_decoder); }
  Owned new_image() const { return own(make_image(), destroy_image); }

  SharedLibrary library{{"an AVIF", "libavif 0.9.3 to 1.x", kFiles, "libavif-dev", "libavif"}};
  Layout layout = kLayouts[std::ranges::find(kFiles, library.file()) - std::begin(kFiles)];
  Word* (*make_decoder)() = library.find<Word*()>("avifDecoderCreate");
  void (*destroy_decoder)(Word*) = library.find<void(Word*)>("avifDecoderDestroy");
  Word* (*make_image)() = library.find<Word*()>("avifImageCreateEmpty");
  void (*destroy_image)(Word*) = library.find<void(Word*)>("avifImageDestroy");
  using Read = int(Word* decoder, Word* image, const std::uint8_t* file, std::size_t size);
  Read* read = library.find<Read>("avifDecoderReadMemory");
  using SetDefaults = void(Word* rgb, const Word* image);
  SetDefaults* set_defaults = library.find<SetDefaults>("avifRGBImageSetDefaults");
  using Convert = int(const Word* image, Word* rgb);
  Convert* convert = library.find<Convert>("avifImageYUVToRGB");
  const char* (*describe)(int) = library.find<const char*(int)>("avifResultToString");
};

class AvifRaster final : public WholeRaster {
 public:
  AvifRaster(Bytes file, const Picture& picture) : file_(file), picture_(picture) {
    header_ = picture.header();
  }

  void start(Rect region, Scratch<std::uint8_t>& scratch) override {
    const Libavif& library = Libavif::get();
    const Libavif::Owned image = decode(library);
    const Size size = checked_image_size(image[Libavif::kHeight], image[Libavif::kWidth]);
    if (static_cast<int>(image[Libavif::kDepth]) != picture_.bits) {
      refuse_damaged(ImageFormat::kAvif, "its image has another depth than it states");
    }
    const Rect located = picture_.locate(region, size);

    // By default it converts to RGBA. Without the alpha, it would blend the colours with black.
    const std::size_t stride = 4 * size_of(header_.dtype) * size.width;
    std::uint8_t* pixels = scratch.take(stride * size.height);
    alignas(void*) std::array<Libavif::Word, 32> rgb = {};
    library.set_defaults(rgb.data(), image.get());
    std::memcpy(&rgb[library.layout.pixels], static_cast<void*>(&pixels), sizeof(pixels));
    rgb[library.layout.pixels + 2] = stride;
    if (library.convert(image.get(), rgb.data()) != 0) {
      if (errno == ENOMEM) throw std::bad_alloc();
      refuse_form("an AVIF whose colours libavif cannot convert");
    }
    give({pixels, stride, 4}, located);
  }

 private:
  Libavif::Owned decode(const Libavif& library) const {
    const Libavif::Layout& layout = library.layout;
    const Libavif::Owned decoder = library.new_decoder();  // It has one thread by default.
    decoder[Libavif::kSource] = Libavif::kPrimaryItem;
    decoder[layout.size_limit - 2] = decoder[layout.size_limit - 1] = 1;
    decoder[layout.size_limit] = std::min<std::int64_t>(limits().max_pixels, Libavif::kMostPixels);
    decoder[layout.strict_flags] = 0;  // They refuse what early encoders wrote.
    Libavif::Owned image = library.new_image();
    const int result = library.read(decoder.get(), image.get(), file_.data(), file_.size());
    if (result != 0) refuse_damaged(ImageFormat::kAvif, library.describe(result));
    return image;
  }

  Bytes file_;
  Picture picture_;
};

}  // namespace

std::unique_ptr<Raster> open_avif(Bytes file, const Picture& picture) {
  return std::make_unique<AvifRaster>(file, picture);
}

}  // namespace feedline::heif
