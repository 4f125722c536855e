// Lists a video stream's packets, and where they lie, so that a decoder needs no demuxer later.
#include <algorithm>
#include <cstring>

#include "ffmpeg/container.h"
#include "ffmpeg/video.h"

namespace feedline::ffmpeg {
namespace {

/// A packet's stated position may be that of a short header.
constexpr int kLongestPacketHeader = 16;

std::array<std::int32_t, 4> display_of(const AVStream& stream) {
  std::array<std::int32_t, 9> matrix = {1, 0, 0, 0, 1};
#if LIBAVCODEC_VERSION_INT >= AV_VERSION_INT(60, 31, 100)
  const AVCodecParameters& holder = *stream.codecpar;
  const std::span all(holder.coded_side_data, holder.nb_coded_side_data);
#else
  const std::span all(stream.side_data, stream.nb_side_data);
#endif
  for (const AVPacketSideData& side : all) {
    if (side.type != AV_PKT_DATA_DISPLAYMATRIX || side.size < sizeof(matrix)) continue;
    std::memcpy(matrix.data(), side.data, sizeof(matrix));
  }
  return {matrix[0], matrix[1], matrix[3], matrix[4]};
}

/// Others may have packets that only say to repeat a frame, or that hold two.
bool has_frame_per_packet(AVCodecID codec) {
  const AVCodecDescriptor* traits = avcodec_descriptor_get(codec);
  return codec == AV_CODEC_ID_H264 || codec == AV_CODEC_ID_HEVC || codec == AV_CODEC_ID_VP8 ||
         codec == AV_CODEC_ID_VP9 || codec == AV_CODEC_ID_AV1 ||
         (traits != nullptr && (traits->props & AV_CODEC_PROP_INTRA_ONLY) != 0);
}

AVStream& choose_video(Container& container) {
  AVStream* stream = container.choose_stream(AVMEDIA_TYPE_VIDEO);
  if (stream == nullptr) throw std::runtime_error("it has no video stream");
  return *stream;
}

bool has_whole_frames(const Container& container) {
  return container.name() == "mov" || container.name() == "matroska";
}

VideoTrack describe(const Container& container, const AVStream& stream) {
  const AVCodecParameters& codec = *stream.codecpar;
  return {avcodec_get_name(codec.codec_id),
          {codec.extradata, codec.extradata + codec.extradata_size},
          {.tag = static_cast<std::int32_t>(codec.codec_tag),
           .width = codec.width,
           .height = codec.height,
           .bits_per_sample = codec.bits_per_coded_sample,
           .pixel_format = codec.format,
           .color_space = codec.color_space,
           .color_range = codec.color_range,
           .tick_numerator = stream.time_base.num,
           .tick_denominator = stream.time_base.den,
           .has_frame_per_packet =
               has_whole_frames(container) && has_frame_per_packet(codec.codec_id) ? 1 : 0,
           .display = display_of(stream)}};
}

/// The index keeps a packet's bytes alone, so nothing else may be needed to decode it.
void refuse_side_data(const AVPacket& packet, const AVCodecParameters& codec) {
  for (const AVPacketSideData& side : std::span(packet.side_data, packet.side_data_elems)) {
    const bool is_new = side.type == AV_PKT_DATA_NEW_EXTRADATA &&
                        !std::ranges::equal(std::span(side.data, side.size),
                                            std::span(codec.extradata, codec.extradata_size));
    if (is_new || side.type == AV_PKT_DATA_PALETTE) {
      throw std::runtime_error(
          "its container holds a palette, or changes the codec's settings midway. Encode it again");
    }
  }
}

std::optional<std::int64_t> stated(std::int64_t time) {
  return time == AV_NOPTS_VALUE ? std::nullopt : std::optional(time);
}

}  // namespace

VideoTrack describe_video_stream(const MediaFile& file) {
  Container container(file);
  return describe(container, choose_video(container));
}

VideoTrack scan_video_stream(const MediaFile& file,
                             const std::function<void(const ScannedPacket&)>& visit) {
  Container container(file);
  AVStream& stream = choose_video(container);
  const bool is_vp8 = stream.codecpar->codec_id == AV_CODEC_ID_VP8;
  const bool is_mp4 = container.name() == "mov";
  if (has_whole_frames(container) || container.name() == "avi") {
    container.format().flags |= AVFMT_FLAG_NOPARSE | AVFMT_FLAG_NOFILLIN;
  }
  const bool reads_payloads = !is_mp4 || is_vp8;
  if (!reads_payloads) container.skip_payloads(stream);

  const Owned<AVPacket> packet = own(av_packet_alloc());
  while (container.next(*packet)) {
    if ((packet->flags & AV_PKT_FLAG_CORRUPT) != 0) {
      throw std::runtime_error("the video is cut short, or has lost a piece");
    }
    if (packet->size == 0) continue;
    refuse_side_data(*packet, *stream.codecpar);
    const std::span<const std::byte> bytes = std::as_bytes(std::span(packet->data, packet->size));
    std::optional<std::int64_t> offset;
    if (!reads_payloads) offset = packet->pos;
    for (int header = 0; !offset && packet->pos >= 0 && header <= kLongestPacketHeader; ++header) {
      if (container.holds(packet->pos + header, bytes)) offset = packet->pos + header;
    }
    constexpr unsigned kVp8Shows = 0x10;
    visit({.pts = stated(packet->pts),
           .dts = stated(packet->dts),
           .size = bytes.size(),
           .offset = offset,
           .bytes = bytes,
           .is_key = (packet->flags & AV_PKT_FLAG_KEY) != 0,
           .is_hidden = (packet->flags & AV_PKT_FLAG_DISCARD) != 0 ||
                        (is_vp8 && (packet->data[0] & kVp8Shows) == 0)});
  }
  if (is_mp4 && container.is_cut_short(stream)) throw std::runtime_error("the video is cut short");
  return describe(container, stream);
}

}  // namespace feedline::ffmpeg
