#include <algorithm>
#include <climits>
#include <string_view>
#include <tuple>
#include <utility>

#include "ffmpeg/frame_pool.h"
#include "ffmpeg/libav.h"
#include "ffmpeg/video.h"

namespace feedline::ffmpeg {
namespace {

/// At the start of an open GOP, H.264 may name this many frames that the decoder never had.
constexpr int kMostReferences = 16;

/// Whether the decoder's idea of a frame that nothing refers to can be trusted.
bool skips_safely(AVCodecID codec, const std::string& extradata) {
  // MPEG-4's cannot, since a packet may also carry the next frame.
  if (codec != AV_CODEC_ID_HEVC) return codec == AV_CODEC_ID_H264;
  // A higher temporal layer may still refer to such a frame.
  constexpr std::size_t kLayersByte = 21;
  return extradata.size() > kLayersByte && extradata[0] == 1 &&
         (static_cast<unsigned char>(extradata[kLayersByte]) >> 3U & 7U) == 1;
}

/// An untagged video is taken for BT.601, as FFmpeg takes it.
std::pair<double, double> red_and_blue_shares(AVColorSpace space) {
  switch (space) {
    case AVCOL_SPC_BT709: return {0.2126, 0.0722};
    case AVCOL_SPC_BT2020_NCL:
    case AVCOL_SPC_BT2020_CL: return {0.2627, 0.0593};
    case AVCOL_SPC_SMPTE240M: return {0.212, 0.087};
    case AVCOL_SPC_FCC: return {0.30, 0.11};
    case AVCOL_SPC_YCGCO:
    case AVCOL_SPC_ICTCP:
      throw std::runtime_error(std::string("its colours are ") + av_color_space_name(space) +
                               ", which is not converted. Encode it again");
    default: return {0.299, 0.114};
  }
}

const AVPixFmtDescriptor& layout_of(const AVFrame& frame) {
  return *av_pix_fmt_desc_get(static_cast<AVPixelFormat>(frame.format));
}

/// Whether each colour has a plane of plain little-endian integers.
bool is_planar(const AVPixFmtDescriptor& layout) {
  constexpr std::uint64_t kOdd = AV_PIX_FMT_FLAG_BE | AV_PIX_FMT_FLAG_PAL | AV_PIX_FMT_FLAG_FLOAT |
                                 AV_PIX_FMT_FLAG_BITSTREAM | AV_PIX_FMT_FLAG_BAYER;
  const auto is_plain = [](const AVComponentDescriptor& part) {
    return part.depth >= 8 && part.shift == 0 && part.step == (part.depth > 8 ? 2 : 1);
  };
  return (layout.flags & kOdd) == 0 &&
         std::all_of(layout.comp, layout.comp + layout.nb_components, is_plain);
}

VideoFrame to_frame(Owned<AVFrame> decoded) {
  const AVPixFmtDescriptor& layout = layout_of(*decoded);
  VideoFrame frame;
  frame.size = {decoded->height, decoded->width};
  if (layout.nb_components < 3) frame.model = VideoFrame::Model::kGray;
  if ((layout.flags & AV_PIX_FMT_FLAG_RGB) != 0) frame.model = VideoFrame::Model::kRgb;
  for (int part = 0; part < (layout.nb_components < 3 ? 1 : 3); ++part) {
    const int plane = layout.comp[part].plane;
    frame.planes[part] = reinterpret_cast<const std::byte*>(decoded->data[plane]);
    frame.strides[part] = decoded->linesize[plane];
  }
  frame.depth = layout.comp[0].depth;
  frame.shift_x = layout.log2_chroma_w;
  frame.shift_y = layout.log2_chroma_h;
  frame.is_full_range = decoded->color_range == AVCOL_RANGE_JPEG ||
                        frame.model != VideoFrame::Model::kYuv ||
                        std::string_view(layout.name).starts_with("yuvj");
  std::tie(frame.red_share, frame.blue_share) = red_and_blue_shares(decoded->colorspace);
  frame.owner = std::shared_ptr<AVFrame>(std::move(decoded));
  return frame;
}

class Decoder final : public VideoDecoder {
 public:
  void open(const VideoTrack& track, std::int64_t most_pixels) override {
    context_.reset();
    const AVCodecDescriptor* named = avcodec_descriptor_get_by_name(track.codec.c_str());
    const AVCodec* codec = named != nullptr ? avcodec_find_decoder(named->id) : nullptr;
    if (codec == nullptr || codec->type != AVMEDIA_TYPE_VIDEO) {
      throw std::runtime_error("this FFmpeg has no decoder for its codec, " + track.codec);
    }
    context_ = own(avcodec_alloc_context3(codec));
    AVCodecContext& context = *context_;
    const std::size_t room = track.extradata.size() + AV_INPUT_BUFFER_PADDING_SIZE;
    context.extradata = static_cast<std::uint8_t*>(allocated(av_mallocz(room)));
    context.extradata_size = static_cast<int>(track.extradata.size());
    std::ranges::copy(track.extradata, context.extradata);
    context.codec_tag = track.numbers.tag;
    context.width = track.numbers.width;
    context.height = track.numbers.height;
    context.bits_per_coded_sample = track.numbers.bits_per_sample;
    context.pix_fmt = static_cast<AVPixelFormat>(track.numbers.pixel_format);
    context.colorspace = static_cast<AVColorSpace>(track.numbers.color_space);
    context.color_range = static_cast<AVColorRange>(track.numbers.color_range);
    context.thread_count = 1;
    context.max_pixels = std::min<std::int64_t>(most_pixels, INT_MAX);
    // Without these, a crop at the left is ignored, and MPEG-4 differs between processors.
    context.flags |= AV_CODEC_FLAG_UNALIGNED | AV_CODEC_FLAG_BITEXACT;
    context.err_recognition = AV_EF_EXPLODE;
    // Or it would guess how far frames are reordered, and drop one each time that it was wrong.
    if (codec->id == AV_CODEC_ID_H264) context.strict_std_compliance = FF_COMPLIANCE_STRICT;
    frames_.serve(context);
    check_status(avcodec_open2(&context, codec, nullptr),
                 "its " + track.codec + " stream has settings that cannot be used");
    skips_ = skips_safely(codec->id, track.extradata);
    lenient_packets_ = codec->id == AV_CODEC_ID_H264 ? kMostReferences : 0;
  }

  bool send(std::span<const std::byte> bytes, std::int64_t tag, bool is_key,
            bool is_wanted) override {
    av_packet_unref(packet_.get());
    if (av_new_packet(packet_.get(), static_cast<int>(bytes.size())) < 0) throw std::bad_alloc();
    std::ranges::copy(bytes, reinterpret_cast<std::byte*>(packet_->data));
    packet_->pts = tag;
    if (is_key) packet_->flags |= AV_PKT_FLAG_KEY;
    context_->skip_frame = skips_ && !is_wanted ? AVDISCARD_NONREF : AVDISCARD_DEFAULT;
    // Damage in these still shows in their frames' flags.
    context_->err_recognition = lenient_packets_ > 0 ? 0 : AV_EF_EXPLODE;
    lenient_packets_ = std::max(lenient_packets_ - 1, 0);
    return unless_short_of_memory(avcodec_send_packet(context_.get(), packet_.get())) >= 0;
  }

  void drain() override { unless_short_of_memory(avcodec_send_packet(context_.get(), nullptr)); }

  Result receive(VideoFrame& frame) override {
    if (!spare_) spare_ = own(av_frame_alloc());
    const int status = unless_short_of_memory(avcodec_receive_frame(context_.get(), spare_.get()));
    if (status == AVERROR(EAGAIN)) return Result::kNeedsPacket;
    if (status == AVERROR_EOF) return Result::kEnded;
    Owned<AVFrame> decoded = std::move(spare_);
    if (status < 0 || decoded->decode_error_flags != 0 ||
        (decoded->flags & AV_FRAME_FLAG_CORRUPT) != 0) {
      return Result::kDamaged;
    }
    const std::int64_t tag = decoded->pts;
    const bool is_intra = decoded->pict_type <= AV_PICTURE_TYPE_I;
    if (!is_planar(layout_of(*decoded))) decoded = to_planar_rgb(*decoded);
    frame = to_frame(std::move(decoded));
    frame.tag = tag;
    frame.is_intra = is_intra;
    return Result::kFrame;
  }

 private:
  Owned<AVFrame> to_planar_rgb(const AVFrame& packed) {
    Owned<AVFrame> planar = own(av_frame_alloc());
    planar->format = AV_PIX_FMT_GBRP;
    planar->width = packed.width;
    planar->height = packed.height;
    scaler_.reset(sws_getCachedContext(scaler_.release(), packed.width, packed.height,
                                       static_cast<AVPixelFormat>(packed.format), packed.width,
                                       packed.height, AV_PIX_FMT_GBRP, SWS_POINT | SWS_BITEXACT,
                                       nullptr, nullptr, nullptr));
    if (scaler_) {
      const int* matrix = sws_getCoefficients(packed.colorspace);
      sws_setColorspaceDetails(scaler_.get(), matrix,
                               packed.color_range == AVCOL_RANGE_JPEG ? 1 : 0, matrix, 1, 0,
                               1 << 16, 1 << 16);
    }
    check_status(
        scaler_ ? sws_scale_frame(scaler_.get(), planar.get(), &packed) : AVERROR(EINVAL),
        std::string("its pixels are ") + layout_of(packed).name + ", which cannot be converted");
    return planar;
  }

  FramePool frames_;
  Owned<AVCodecContext> context_;
  Owned<AVPacket> packet_ = own(av_packet_alloc());
  Owned<AVFrame> spare_;
  Owned<SwsContext> scaler_;
  bool skips_ = false;
  int lenient_packets_ = 0;
};

}  // namespace

std::unique_ptr<VideoDecoder> new_video_decoder() {
  return std::make_unique<Decoder>();
}

}  // namespace feedline::ffmpeg
