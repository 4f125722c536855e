#include "codecs/video/reader.h"

#include <algorithm>
#include <utility>

#include "codecs/ffmpeg_module.h"
#include "core/meter.h"
#include "core/sample_limits.h"
#include "feedline/detail/waiting.h"

namespace feedline {
namespace {

/// No decoder holds a frame back for more packets than this.
constexpr std::int32_t kLongestDelay = 32;

/// Nothing for a large file whose changes would not show.
std::optional<ContentKey> index_key(const MediaFile& file) {
  std::optional<std::string> identity;
  if (file.large() != nullptr) {
    identity = file.large()->identity();
  } else {
    const ContentKey content = content_key(
        {reinterpret_cast<const std::uint8_t*>(file.whole().data()), file.whole().size()});
    identity = concat(content.low, ' ', content.high);
  }
  if (!identity) return std::nullopt;
  return key_of(concat("video index 1, ", ffmpeg_module().version(), '\n', *identity));
}

std::optional<VideoIndex> find_index(IndexStore& store, ContentKey key, std::int64_t file_size) {
  const std::optional<std::vector<std::uint8_t>> bytes = store.find_sized(key);
  return bytes ? VideoIndex::from_bytes(*bytes, file_size) : std::nullopt;
}

void store_index(IndexStore& store, ContentKey key, const VideoIndex& index) {
  if (!index.copied.empty()) return;  // That would be a copy of the video.
  store.insert_sized(key, index.to_bytes());
}

}  // namespace

/// One try at a run, from the decoder's place. It sees every frame that the run's packets give, so
/// it notices damage in one that the wanted frames refer to.
class VideoReader::Pass {
 public:
  /// Unless it `stays_open`, the decoder is drained, which spares the packets that would push the
  /// last frames out.
  Pass(VideoReader& reader, Cursor cursor, PacketReader& packets, const Run& run, bool stays_open,
       const Visit& visit)
      : index_(reader.index_),
        decoder_(*reader.decoder_),
        cursor_(std::move(cursor)),
        packets_(packets),
        run_(run),
        last_wanted_(run.frames.back()),
        stays_open_(stays_open),
        visit_(visit) {
    for (std::int32_t packet = run.first_packet; packet <= run.last_packet; ++packet) {
      last_to_see_ = std::max(last_to_see_, index_.packets[packet].frame);
    }
  }

  Outcome run() {
    using Result = ffmpeg::VideoDecoder::Result;
    for (VideoFrame& frame : std::exchange(cursor_.held, {})) take(std::move(frame));
    while (!stays_open_ || last_seen_ < last_to_see_) {
      VideoFrame frame;
      const Result result = decoder_.receive(frame);
      if (result == Result::kEnded) break;
      if (result == Result::kDamaged || (result == Result::kNeedsPacket && !feed())) {
        // A packet that is called a key frame, and is none, gives errors from the start.
        return cursor_.has_key_frame ? Outcome::kDamaged : Outcome::kFrameMissing;
      }
      if (result != Result::kFrame) continue;
      if (!cursor_.has_key_frame && !frame.is_intra && cursor_.key_packet > 0) {
        return Outcome::kFrameMissing;
      }
      cursor_.has_key_frame = true;
      take(std::move(frame));
    }
    cursor_.last_frame = last_wanted_;
    return run_.frames.empty() ? Outcome::kDone : Outcome::kFrameMissing;
  }

  /// After kDone: the decoder's place, unless it was drained.
  std::optional<Cursor> take_cursor() {
    return stays_open_ ? std::optional(std::move(cursor_)) : std::nullopt;
  }

 private:
  bool feed() {
    detail::ContextScope::current().check_cancelled();
    const std::int32_t number = cursor_.next_packet++;
    if (number >= std::ssize(index_.packets) ||
        number > run_.last_packet + (stays_open_ ? kLongestDelay : 0)) {
      stays_open_ = false;
      decoder_.drain();
      return true;
    }
    const VideoIndex::Packet& packet = index_.packets[number];
    const bool is_wanted = number == cursor_.key_packet ||
                           std::ranges::binary_search(run_.frames, packet.frame) ||
                           (stays_open_ && packet.frame > last_wanted_);
    const std::span<const std::byte> bytes = [&] {
      const ScopedTimer timer(Activity::kRead);
      return packets_.read(number, std::max(number, run_.last_packet));
    }();
    return decoder_.send(bytes, number, packet.is_key != 0, is_wanted);
  }

  void take(VideoFrame frame) {
    if (frame.tag < 0 || frame.tag >= std::ssize(index_.packets)) return;
    const std::int32_t number = index_.packets[frame.tag].frame;
    last_seen_ = std::max(last_seen_, number);
    if (!run_.frames.empty() && number == run_.frames.front()) {
      const ScopedTimer timer(Activity::kWrite);
      visit_(number, frame);
      run_.frames = run_.frames.subspan(1);
    } else if (stays_open_ && number > last_wanted_) {
      cursor_.held.push_back(std::move(frame));
    }
  }

  const VideoIndex& index_;
  ffmpeg::VideoDecoder& decoder_;
  Cursor cursor_;
  PacketReader& packets_;
  Run run_;  // It loses the frames that have been visited.
  const std::int32_t last_wanted_;
  std::int32_t last_to_see_ = VideoIndex::kNoFrame;
  std::int32_t last_seen_ = VideoIndex::kNoFrame;
  bool stays_open_;
  const Visit& visit_;
};

const VideoIndex& VideoReader::open(const MediaFile& file, IndexStore* store) {
  const std::optional<ContentKey> key = index_key(file);
  is_revisited_ = key && key_ && key->low == key_->low && key->high == key_->high;
  if (is_revisited_) return index_;
  key_.reset();
  cursor_.reset();
  const bool uses_store = key && store != nullptr;
  std::optional<VideoIndex> found =
      uses_store ? find_index(*store, *key, file.size()) : std::nullopt;
  index_ = found ? std::move(*found) : VideoIndex::build(file);
  if (uses_store && !found) store_index(*store, *key, index_);
  key_ = key;
  return index_;
}

void VideoReader::read(const MediaFile& file, std::span<const std::int32_t> frames,
                       const Visit& visit) {
  PacketReader packets(file, index_);
  while (!frames.empty()) {
    const Run run = first_run(frames);
    frames = frames.subspan(run.frames.size());
    read_run(packets, run, is_revisited_ && frames.empty(), visit);
  }
}

VideoReader::Run VideoReader::first_run(std::span<const std::int32_t> frames) const {
  const std::int32_t packet = index_.packet_of_frame[frames.front()];
  Run run = {frames.first(1), index_.key_packet(frames.front(), packet), packet};
  for (const std::int32_t frame : frames.subspan(1)) {
    const std::int32_t later = index_.packet_of_frame[frame];
    const auto is_key = [&](const VideoIndex::Packet& other) {
      return other.is_key != 0 && other.order <= index_.packets[later].order;
    };
    // A new run starts wherever a key frame lets some packets be passed over.
    const auto passed = index_.packets.begin() + std::min(run.last_packet + 1, later) + 1;
    if (std::any_of(passed, index_.packets.begin() + later + 1, is_key)) break;
    run = {frames.first(run.frames.size() + 1), std::min(run.first_packet, later),
           std::max(run.last_packet, later)};
  }
  return run;
}

bool VideoReader::can_go_on_to(const Run& run) const {
  return cursor_ && run.frames.front() > cursor_->last_frame &&
         run.first_packet >= cursor_->key_packet && run.first_packet <= cursor_->next_packet;
}

void VideoReader::read_run(PacketReader& packets, Run run, bool stays_open, const Visit& visit) {
  std::int32_t next = run.frames.front();
  const Visit visit_once = [&](std::int32_t number, const VideoFrame& frame) {
    if (number < next) return;
    visit(number, frame);
    next = number + 1;
  };
  if (stays_open || can_go_on_to(run)) {
    Cursor cursor = can_go_on_to(run) ? *std::exchange(cursor_, {}) : start_at(run.first_packet);
    Pass pass(*this, std::move(cursor), packets, run, stays_open, visit_once);
    if (pass.run() == Outcome::kDone) {
      cursor_ = pass.take_cursor();
      return;
    }
  }
  // The verdict on a file is always that of a fresh decoder which reads no more than it must, so it
  // does not depend on what this thread read before.
  for (std::int32_t back = 1;; back *= 2) {
    const auto attempt = [&](bool pushes) {
      return Pass(*this, start_at(run.first_packet), packets, run, pushes, visit_once).run();
    };
    Outcome outcome = attempt(false);
    // H.264's decoder drops frames if it is drained just after the start of an open GOP.
    if (outcome == Outcome::kFrameMissing) outcome = attempt(true);
    if (outcome == Outcome::kDone) return;
    if (outcome == Outcome::kDamaged || run.first_packet == 0) {
      throw DataError(
          concat("the video is damaged at or before frame ", std::min(next, run.frames.back())));
    }
    // A container may call packets key frames that are none.
    run.first_packet = index_.key_packet(run.frames.front(), run.first_packet - back);
  }
}

VideoReader::Cursor VideoReader::start_at(std::int32_t packet) {
  cursor_.reset();
  if (!decoder_) decoder_ = ffmpeg_module().make_video_decoder();
  decoder_->open(index_.track, limits().max_pixels);
  return {packet, packet};
}

}  // namespace feedline
