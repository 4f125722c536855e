// FFmpeg removes what the container hides, such as AAC's priming. A frame's place is then found by
// counting samples, since time stamps may be rounded. Those decide only after a gap, or after
// a seek in a file that has no table of its packets.
#include "ffmpeg/sound.h"

#include <algorithm>
#include <cmath>
#include <optional>
#include <span>
#include <utility>

#include "ffmpeg/container.h"

namespace feedline::ffmpeg {
namespace {

/// Some decoders never forget all that came before: AAC draws noise from a running generator. So a
/// window that starts this early is decoded from the start.
constexpr double kUnskippedSeconds = 60;
constexpr double kRunUpSeconds = 1;
/// A time stamp that is further than this from the count shows a gap, or an overlap.
constexpr double kJitterSeconds = 0.1;

/// A stream's frames, one after another.
class FrameCursor {
 public:
  explicit FrameCursor(const MediaFile& file)
      : container_(file), stream_(container_.choose_stream(AVMEDIA_TYPE_AUDIO)) {
    if (stream_ == nullptr) return;
    const AVCodec* decoder = avcodec_find_decoder(stream_->codecpar->codec_id);
    if (decoder == nullptr) {
      throw std::runtime_error(std::string("this FFmpeg does not decode its sound, which is ") +
                               avcodec_get_name(stream_->codecpar->codec_id));
    }
    codec_ = own(avcodec_alloc_context3(decoder));
    check_status(avcodec_parameters_to_context(codec_.get(), stream_->codecpar), kDamaged);
    codec_->pkt_timebase = stream_->time_base;
    codec_->thread_count = 1;
    check_status(avcodec_open2(codec_.get(), decoder, nullptr), kDamaged);
  }

  Container& container() { return container_; }
  /// Null if the file has no sound.
  AVStream* stream() const { return stream_; }
  /// Null if it has no video.
  const AVStream* video() {
    const AVFormatContext& format = container_.format();
    for (const AVStream* other : std::span(format.streams, format.nb_streams)) {
      const bool is_art = (other->disposition & AV_DISPOSITION_ATTACHED_PIC) != 0;
      if (other->codecpar->codec_type == AVMEDIA_TYPE_VIDEO && !is_art) return other;
    }
    return nullptr;
  }
  const AVFrame& frame() const { return *frame_; }
  std::optional<double> time() const {
    if (frame_->pts == AV_NOPTS_VALUE) return std::nullopt;
    return static_cast<double>(frame_->pts) * av_q2d(stream_->time_base);
  }

  /// Returns false at the end.
  bool next() {
    for (;;) {
      const int status = avcodec_receive_frame(codec_.get(), frame_.get());
      if (status == AVERROR_EOF) return false;
      if (status != AVERROR(EAGAIN)) {
        check_status(status, kDamaged);
        return true;
      }
      const bool has_more = container_.next(*packet_);
      if (has_more && packet_->size == 0) continue;
      if ((packet_->flags & AV_PKT_FLAG_CORRUPT) != 0) throw std::runtime_error(kDamaged);
      const int sent = unless_short_of_memory(
          avcodec_send_packet(codec_.get(), has_more ? packet_.get() : nullptr));
      // A seek may land within a packet.
      if (!std::exchange(has_sought_, false)) check_status(sent, kDamaged);
    }
  }

  /// Goes to a frame with a time stamp, at `seconds` or before if the file's index is good.
  bool seek(double seconds) {
    // Matroska's index lists only the video.
    const AVStream* indexed =
        container_.name() == "matroska" && video() != nullptr ? video() : stream_;
    const std::int64_t ticks = std::llround(seconds / av_q2d(indexed->time_base));
    has_sought_ = true;
    // A decoder may trim its first frame.
    return av_seek_frame(&container_.format(), indexed->index, ticks, AVSEEK_FLAG_BACKWARD) >= 0 &&
           next() && next() && time();
  }

 private:
  static constexpr const char* kDamaged = "its sound is damaged, or cut short";

  Container container_;
  AVStream* stream_;
  Owned<AVCodecContext> codec_;
  Owned<AVPacket> packet_ = own(av_packet_alloc());
  Owned<AVFrame> frame_ = own(av_frame_alloc());
  bool has_sought_ = false;
};

template <typename Number>
void copy_channel(const AVFrame& frame, int channel, std::int64_t first, std::span<float> to,
                  float zero, float scale) {
  const bool is_planar = av_sample_fmt_is_planar(static_cast<AVSampleFormat>(frame.format)) != 0;
  const std::int64_t step = is_planar ? 1 : frame.ch_layout.nb_channels;
  const auto* from = reinterpret_cast<const Number*>(frame.extended_data[is_planar ? channel : 0]) +
                     first * step + (is_planar ? 0 : channel);
  for (float& sample : to) {
    sample = (static_cast<float>(*from) - zero) * scale;
    from += step;
  }
}

void copy_channel(const AVFrame& frame, int channel, std::int64_t first, std::span<float> to) {
  switch (av_get_packed_sample_fmt(static_cast<AVSampleFormat>(frame.format))) {
    case AV_SAMPLE_FMT_U8:
      return copy_channel<std::uint8_t>(frame, channel, first, to, 128, 0x1p-7F);
    case AV_SAMPLE_FMT_S16:
      return copy_channel<std::int16_t>(frame, channel, first, to, 0, 0x1p-15F);
    case AV_SAMPLE_FMT_S32:
      return copy_channel<std::int32_t>(frame, channel, first, to, 0, 0x1p-31F);
    case AV_SAMPLE_FMT_FLT: return copy_channel<float>(frame, channel, first, to, 0, 1);
    case AV_SAMPLE_FMT_DBL: return copy_channel<double>(frame, channel, first, to, 0, 1);
    default: throw std::runtime_error("its samples are numbers of a type that is not read");
  }
}

class LibavSound final : public SoundDecoder {
 public:
  /// `head` is at the first frame.
  LibavSound(const MediaFile& file, std::unique_ptr<FrameCursor> head)
      : file_(file),
        head_(std::move(head)),
        first_size_(head_->frame().nb_samples),
        origin_(head_->time().value_or(0)) {
    const AVCodecID codec = head_->stream()->codecpar->codec_id;
    info_ = {.format = codec == AV_CODEC_ID_AAC ? "AAC" : avcodec_get_name(codec),
             .rate = head_->frame().sample_rate,
             .channels = head_->frame().ch_layout.nb_channels,
             .start = head_->video() != nullptr ? origin_ : 0};
    if (info_.rate > 0) info_.length = measure();
  }

  void read(std::int64_t first, std::int64_t count, float* planes) override {
    std::fill_n(planes, count * info_.channels, 0.0F);
    const double seconds = static_cast<double>(first) / info_.rate;
    std::unique_ptr<FrameCursor> cursor;
    if (seconds > kUnskippedSeconds) cursor = open_at(seconds - kRunUpSeconds);
    if (cursor && place_of(*cursor) > first - info_.rate / 2) cursor.reset();
    walk(cursor ? *cursor : *head_, first + count, [&](const AVFrame& frame, std::int64_t place) {
      const std::int64_t from = std::max(place, first);
      const std::int64_t size = std::min(place + frame.nb_samples, first + count) - from;
      if (size > 0 &&
          (frame.sample_rate != info_.rate || frame.ch_layout.nb_channels != info_.channels)) {
        throw std::runtime_error("its sound changes its rate or its channels midway");
      }
      for (int channel = 0; size > 0 && channel < info_.channels; ++channel) {
        copy_channel(frame, channel, from - place,
                     std::span(planes + channel * count + from - first, size));
      }
    });
  }

 private:
  /// `seconds` count from the first sample. Null if the seek fails.
  std::unique_ptr<FrameCursor> open_at(double seconds) const {
    auto cursor = std::make_unique<FrameCursor>(file_);
    return cursor->seek(origin_ + seconds) ? std::move(cursor) : nullptr;
  }

  /// By a time stamp. If that is only rounded, frames of one size show the exact place.
  std::int64_t place_at(double time, const FrameCursor& cursor) const {
    constexpr double kFarthest = 0x1p40;
    const double place = std::clamp((time - origin_) * info_.rate, -kFarthest, kFarthest);
    const double size = std::max(cursor.frame().nb_samples, 1);
    const double regular = first_size_ + std::round((place - first_size_) / size) * size;
    const double tick = av_q2d(cursor.stream()->time_base) * info_.rate;
    const bool is_rounded = tick > 1 && std::abs(regular - place) <= 2 * tick;
    return std::llround(is_rounded ? regular : place);
  }

  /// Of a frame that follows those up to `counted`.
  std::int64_t place_after(std::int64_t counted, double time, const FrameCursor& cursor) const {
    const std::int64_t stamped = place_at(time, cursor);
    return std::abs(stamped - counted) > std::llround(kJitterSeconds * info_.rate) ? stamped
                                                                                   : counted;
  }

  /// After a seek. Where files were joined, time stamps stray from the count. MP4's tables let the
  /// frames before the cursor's be counted, if all have one size.
  std::int64_t place_of(FrameCursor& cursor) const {
    AVStream* stream = cursor.stream();
    const bool is_listed =
        cursor.container().name() == "mov" && stream->codecpar->codec_id == AV_CODEC_ID_AAC;
    std::int64_t counted = first_size_;
    for (int at = 0; is_listed && at < avformat_index_get_entries_count(stream); ++at) {
      const AVIndexEntry& entry = *avformat_index_get_entry(stream, at);
      const double time = static_cast<double>(entry.timestamp) * av_q2d(stream->time_base);
      if (time <= origin_ || (entry.flags & AVINDEX_DISCARD_FRAME) != 0) continue;
      counted = place_after(counted, time, cursor);
      if (entry.timestamp == cursor.frame().pts) return counted;
      counted += cursor.frame().nb_samples;
    }
    return place_at(cursor.time().value_or(0), cursor);
  }

  /// Visits the frames from the cursor's on, until `end`. Returns the place after the last.
  template <typename Visit>
  std::int64_t walk(FrameCursor& cursor, std::int64_t end, const Visit& visit) const {
    std::int64_t place = &cursor == head_.get() ? 0 : place_of(cursor);
    do {
      if (const std::optional<double> time = cursor.time())
        place = place_after(place, *time, cursor);
      visit(cursor.frame(), place);
      place += cursor.frame().nb_samples;
    } while (place < end && cursor.next());
    return place;
  }

  /// Decodes the end, since a container's own duration is rounded, guessed, or that of its video.
  std::int64_t measure() const {
    const AVStream& stream = *head_->stream();
    const bool is_stated = stream.duration != AV_NOPTS_VALUE;
    const double stated =
        is_stated ? static_cast<double>(stream.duration) * av_q2d(stream.time_base)
                  : static_cast<double>(head_->container().format().duration) / AV_TIME_BASE;
    std::unique_ptr<FrameCursor> cursor;
    if (stated > 2 * kRunUpSeconds) cursor = open_at(stated - kRunUpSeconds / 2);
    if (!cursor) {
      cursor = std::make_unique<FrameCursor>(file_);
      cursor->next();
    }
    int last_size = 0;
    const std::int64_t decoded =
        walk(*cursor, INT64_MAX,
             [&](const AVFrame& frame, auto /*place*/) { last_size = frame.nb_samples; });
    // An MP4 file's duration leaves out the padding of the last frame.
    const std::int64_t shown =
        is_stated && head_->container().name() == "mov" ? std::llround(stated * info_.rate) : 0;
    return shown > decoded - last_size ? std::min(shown, decoded) : decoded;
  }

  MediaFile file_;
  std::unique_ptr<FrameCursor> head_;
  int first_size_;
  double origin_;  // The first sample's time stamp.
};

}  // namespace

std::unique_ptr<SoundDecoder> open_sound_stream(const MediaFile& file) {
  auto head = std::make_unique<FrameCursor>(file);
  if (head->stream() == nullptr) return nullptr;
  if (head->container().is_cut_short(*head->stream())) throw std::runtime_error("it is cut short");
  return head->next() ? std::make_unique<LibavSound>(file, std::move(head)) : nullptr;
}

}  // namespace feedline::ffmpeg
