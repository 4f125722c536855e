#include "codecs/jxl.h"

#include <algorithm>
#include <array>
#include <cerrno>
#include <span>
#include <vector>

#include "codecs/boxes.h"
#include "codecs/format.h"
#include "codecs/whole_raster.h"
#include "core/shared_library.h"

namespace feedline {
namespace {

/// The part of libjxl's interface that is used. In all these versions it is the same, but for one
/// function, which lost an argument in 0.9.
struct Libjxl {
  struct Info {
    std::uint32_t has_container, width, height, bits, exponent_bits;
    std::array<std::uint32_t, 4> brightness;
    std::uint32_t keeps_colour_space, has_preview, has_animation, orientation;
    std::uint32_t colour_channels, extra_channels, alpha_bits;
    std::array<std::uint32_t, 64> rest;
  };
  struct PixelFormat {
    std::uint32_t channels, type, native_order = 0;
    std::size_t alignment = 0;
  };
  /// Room for a JxlColorEncoding, or for a JxlExtraChannelInfo, which starts with its type.
  struct alignas(double) Opaque {
    std::array<std::uint32_t, 64> words = {};
  };
  static constexpr const char* kFiles[] = {"libjxl.so.0.12", "libjxl.so.0.11", "libjxl.so.0.10",
                                           "libjxl.so.0.9",  "libjxl.so.0.8",  "libjxl.so.0.7"};
  static constexpr int kNeedsInput = 2, kNeedsPixels = 5, kNeedsRoomForJpeg = 6;
  static constexpr int kInfo = 0x40, kColours = 0x100, kFrame = 0x1000, kJpeg = 0x2000;
  static constexpr std::uint32_t kFloats = 0, kBytes = 2, kWords = 3, kBlackInk = 4;

  static const Libjxl& get() {
    static const Libjxl loaded;
    return loaded;
  }

  using Set = int(void*, int);
  using SetBytes = int(void*, const std::uint8_t*, std::size_t);
  using SetPixels = int(void*, const PixelFormat*, void*, std::size_t);
  using GetChannel = int(const void*, std::size_t, Opaque*);
  SharedLibrary library{{"a JPEG XL", "libjxl 0.7 to 0.12", kFiles, "libjxl-dev", "libjxl"}};
  std::uint32_t version = library.find<std::uint32_t()>("JxlDecoderVersion")();
  void* (*make)(const void*) = library.find<void*(const void*)>("JxlDecoderCreate");
  void (*destroy)(void*) = library.find<void(void*)>("JxlDecoderDestroy");
  Set* subscribe = library.find<Set>("JxlDecoderSubscribeEvents");
  Set* keep_orientation = library.find<Set>("JxlDecoderSetKeepOrientation");
  Set* divide_by_alpha = library.find<Set>("JxlDecoderSetUnpremultiplyAlpha");
  SetBytes* set_input = library.find<SetBytes>("JxlDecoderSetInput");
  int (*process)(void*) = library.find<int(void*)>("JxlDecoderProcessInput");
  int (*get_info)(const void*,
                  Info*) = library.find<int(const void*, Info*)>("JxlDecoderGetBasicInfo");
  GetChannel* get_channel = library.find<GetChannel>("JxlDecoderGetExtraChannelInfo");
  SetPixels* set_pixels = library.find<SetPixels>("JxlDecoderSetImageOutBuffer");
  SetBytes* set_jpeg = library.find<SetBytes>("JxlDecoderSetJPEGBuffer");
  std::size_t (*release_jpeg)(void*) =
      library.find<std::size_t(void*)>("JxlDecoderReleaseJPEGBuffer");
  void (*make_srgb)(Opaque*, int) = library.find<void(Opaque*, int)>("JxlColorEncodingSetToSRGB");
  int (*prefer)(void*, const Opaque*) =
      library.find<int(void*, const Opaque*)>("JxlDecoderSetPreferredColorProfile");

  /// Whether it is known by numbers, and not by an ICC profile alone.
  bool knows_colour_space(const void* decoder) const {
    constexpr const char* kName = "JxlDecoderGetColorAsEncodedProfile";
    Opaque space;
    if (version >= 9000)
      return library.find<int(const void*, int, Opaque*)>(kName)(decoder, 0, &space) == 0;
    return library.find<int(const void*, const void*, int, Opaque*)>(kName)(decoder, nullptr, 0,
                                                                            &space) == 0;
  }
};

/// One pass over a file, on this thread.
class JxlPass {
 public:
  JxlPass(Bytes file, int events) : file_(file), handle_(library.make(nullptr), library.destroy) {
    if (!handle_) throw std::bad_alloc();
    library.subscribe(handle(), events);
    library.keep_orientation(handle(), 1);
    library.divide_by_alpha(handle(), 1);
    library.set_input(handle(), file.data(), file.size());
  }

  void* handle() const { return handle_.get(); }
  int next_event() const { return library.process(handle()); }

  void expect(int event, int wanted) const {
    if (event == wanted) return;
    if (event == Libjxl::kNeedsInput) refuse_truncated(ImageFormat::kJxl, file_);
    refuse_damaged(ImageFormat::kJxl, "its data is invalid");
  }

  /// After its event.
  Libjxl::Info info() const {
    Libjxl::Info info = {};
    expect(library.get_info(handle(), &info), 0);
    return info;
  }

  const Libjxl& library = Libjxl::get();

 private:
  Bytes file_;
  std::unique_ptr<void, void (*)(void*)> handle_;
};

/// The JPEG that was packed into a file. Empty if that fails, as it does after its EXIF is edited.
std::vector<std::uint8_t> unpack_jpeg(Bytes file) {
  const JxlPass pass(file, Libjxl::kJpeg | Libjxl::kFrame);
  std::vector<std::uint8_t> jpeg;
  std::size_t written = 0;
  int event = pass.next_event();
  while (event == Libjxl::kJpeg || event == Libjxl::kNeedsRoomForJpeg) {
    if (!within_byte_limit(jpeg.size())) return {};
    jpeg.resize(2 * std::max(jpeg.size(), file.size()));
    pass.library.set_jpeg(pass.handle(), &jpeg[written], jpeg.size() - written);
    event = pass.next_event();
    written = jpeg.size() - pass.library.release_jpeg(pass.handle());
  }
  jpeg.resize(event == Libjxl::kFrame ? written : 0);
  return jpeg;
}

class JxlRaster final : public WholeRaster {
 public:
  explicit JxlRaster(Bytes file)
      : file_(file), pass_(file, Libjxl::kInfo | Libjxl::kColours | Libjxl::kFrame) {
    pass_.expect(pass_.next_event(), Libjxl::kInfo);
    info_ = pass_.info();
    header_.size = checked_image_size(info_.height, info_.width);
    for (std::size_t extra = 0; extra < info_.extra_channels; ++extra) {
      Libjxl::Opaque channel;
      pass_.library.get_channel(pass_.handle(), extra, &channel);
      if (channel.words[0] == Libjxl::kBlackInk) refuse_form("a JPEG XL in CMYK");
    }
    holds_jpeg_ = has_at(file, 4, "JXL ") && find_box(file, "jbrd") && info_.bits == 8 &&
                  info_.alpha_bits == 0;
    header_.channels = info_.colour_channels == 1 && !holds_jpeg_ ? 1 : 3;
    header_.has_alpha = info_.alpha_bits > 0;
    header_.is_lossy = info_.keeps_colour_space == 0 || holds_jpeg_;
    if (info_.exponent_bits > 0) {
      header_.dtype = DType::kFloat32;
    } else {
      header_.dtype = info_.bits > 8 ? DType::kUInt16 : DType::kUInt8;
      header_.white = (1 << std::clamp<int>(info_.bits, header_.is_lossy ? 8 : 1, 16)) - 1;
    }
  }

  void start(Rect region, Scratch<std::uint8_t>& scratch) override {
    if (holds_jpeg_) open_jpeg(scratch);
    if (jpeg_) return jpeg_->start(region, scratch);
    give(decode(scratch), region);
  }

  const std::uint8_t* next_row() override {
    return jpeg_ ? jpeg_->next_row() : WholeRaster::next_row();
  }

 private:
  /// So that packing a JPEG changes none of its pixels. libjxl's own would differ by some levels.
  void open_jpeg(Scratch<std::uint8_t>& scratch) {
    jpeg_file_ = unpack_jpeg(file_);
    if (errno == ENOMEM) throw std::bad_alloc();
    if (detect_format(jpeg_file_) != ImageFormat::kJpeg) return;
    jpeg_ = open_any_raster(jpeg_file_, scratch);
    const RasterHeader& own = jpeg_->header();
    if (own.size != header_.size || own.channels != 3 || own.dtype != header_.dtype) jpeg_.reset();
  }

  Pixels decode(Scratch<std::uint8_t>& scratch) const {
    const Libjxl& library = pass_.library;
    pass_.expect(pass_.next_event(), Libjxl::kColours);
    if (info_.keeps_colour_space == 0 && !library.knows_colour_space(pass_.handle())) {
      // It cannot turn a lossy image back into an ICC profile's space, and would give linear light.
      Libjxl::Opaque srgb;
      library.make_srgb(&srgb, info_.colour_channels == 1 ? 1 : 0);
      library.prefer(pass_.handle(), &srgb);
    }
    pass_.expect(pass_.next_event(), Libjxl::kNeedsPixels);

    const std::size_t bytes = size_of(header_.dtype);
    const Libjxl::PixelFormat format = {
        info_.alpha_bits > 0 ? info_.colour_channels + 1 : header_.channels,
        bytes == 1   ? Libjxl::kBytes
        : bytes == 2 ? Libjxl::kWords
                     : Libjxl::kFloats};
    const std::size_t stride = bytes * format.channels * header_.size.width;
    const std::size_t size = stride * header_.size.height;
    std::uint8_t* pixels = scratch.take(size);
    pass_.expect(library.set_pixels(pass_.handle(), &format, pixels, size), 0);
    pass_.expect(pass_.next_event(), Libjxl::kFrame);
    if (bytes == 1) narrow(std::span(pixels, size));
    if (bytes == 2) narrow(std::span(reinterpret_cast<std::uint16_t*>(pixels), size / 2));
    return {pixels, stride, static_cast<int>(format.channels)};
  }

  /// libjxl spreads the stored numbers over their whole type.
  template <typename Number>
  void narrow(std::span<Number> numbers) const {
    constexpr std::uint32_t kMost = std::numeric_limits<Number>::max();
    const std::uint32_t white = header_.white;
    if (white == kMost) return;
    for (Number& number : numbers) number = (number * white + kMost / 2) / kMost;
  }

  Bytes file_;
  JxlPass pass_;
  Libjxl::Info info_ = {};
  bool holds_jpeg_ = false;
  std::vector<std::uint8_t> jpeg_file_;
  std::unique_ptr<Raster> jpeg_;
};

}  // namespace

std::optional<JxlHeader> find_jxl_header(Bytes start) {
  const JxlPass pass(start, Libjxl::kInfo);
  const int event = pass.next_event();
  if (event == Libjxl::kNeedsInput) return std::nullopt;
  pass.expect(event, Libjxl::kInfo);
  const Libjxl::Info info = pass.info();
  return JxlHeader{checked_image_size(info.height, info.width), static_cast<int>(info.orientation)};
}

std::unique_ptr<Raster> open_jxl(Bytes file) {
  return std::make_unique<JxlRaster>(file);
}

}  // namespace feedline
