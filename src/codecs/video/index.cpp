// A stored index is a Counts, the track's numbers, and then the codec's name, its extradata, the
// packets, the times and the copied bytes, all as they lie in a little-endian machine's memory.
#include "codecs/video/index.h"

#include <algorithm>
#include <cmath>
#include <iterator>

#include "codecs/declared_size.h"
#include "codecs/ffmpeg_module.h"
#include "core/sample_limits.h"
#include "feedline/detail/waiting.h"

namespace feedline {
namespace {

constexpr std::size_t kMostPackets = 20'000'000;  // A week at 30 frames a second.
constexpr std::size_t kMostCopiedBytes = 4 * kLargestWholeMedia;
constexpr std::int64_t kLongestRead = std::int64_t{8} << 20U;

struct Stamps {
  std::optional<std::int64_t> pts;
  std::optional<std::int64_t> dts;
  bool is_hidden;
};

/// Returns the packets that are shown, in order. Returns nothing if their time stamps leave a
/// doubt: AVI has none, and a file that was cut from another may start with frames that cannot be
/// decoded.
std::optional<std::vector<std::int32_t>> order_by_stamps(VideoIndex& index,
                                                         const std::vector<Stamps>& stamps) {
  if (index.track.numbers.has_frame_per_packet == 0 || index.packets.front().is_key == 0) return {};
  std::vector<std::int32_t> shown;
  for (std::int32_t packet = 0; packet < std::ssize(stamps); ++packet) {
    const auto& [pts, dts, is_hidden] = stamps[packet];
    if (!pts || (!is_hidden && pts < stamps.front().pts)) return {};
    index.packets[packet].order = *pts;
    if (!is_hidden) shown.push_back(packet);
  }
  const auto order = [&](std::int32_t packet) { return index.packets[packet].order; };
  std::ranges::sort(shown, {}, order);
  if (std::ranges::adjacent_find(shown, {}, order) != shown.end()) return {};
  return shown;
}

std::vector<std::int32_t> order_by_decoding(VideoIndex& index, const std::vector<Stamps>& stamps,
                                            const MediaFile& file) {
  using Result = ffmpeg::VideoDecoder::Result;
  const auto decoder = ffmpeg_module().make_video_decoder();
  decoder->open(index.track, limits().max_pixels);
  const auto count = static_cast<std::int32_t>(index.packets.size());
  std::int32_t next = 0;
  while (next < count && index.packets[next].is_key == 0) ++next;
  if (next == count) next = 0;
  constexpr std::int64_t kUnseen = -1;
  for (VideoIndex::Packet& packet : index.packets) packet.order = kUnseen;

  PacketReader reader(file, index);
  std::vector<std::int32_t> shown;
  std::int64_t seen = 0;
  VideoFrame frame;
  for (Result result = {}; (result = decoder->receive(frame)) != Result::kEnded;) {
    if (result == Result::kNeedsPacket && next == count) {
      decoder->drain();
      continue;
    }
    if (result == Result::kNeedsPacket) {
      detail::ContextScope::current().check_cancelled();
      const bool is_key = index.packets[next].is_key != 0;
      if (!decoder->send(reader.read(next, count - 1), next, is_key, true))
        result = Result::kDamaged;
      ++next;
    }
    if (result == Result::kDamaged) {
      throw DataError(concat("the video is damaged near frame ", shown.size()));
    }
    if (result != Result::kFrame || frame.tag < 0 || frame.tag >= count) continue;
    // A decoder may give its last frame again, for a packet that only says to repeat it.
    if (index.packets[frame.tag].order != kUnseen) continue;
    index.packets[frame.tag].order = seen++;
    if (!stamps[frame.tag].is_hidden) shown.push_back(static_cast<std::int32_t>(frame.tag));
  }
  return shown;
}

/// Frames without a time of their own take the times at which the packets are decoded, in order.
std::vector<double> times_of(const std::vector<std::int32_t>& shown,
                             const std::vector<Stamps>& stamps, const ffmpeg::VideoTrack& track) {
  const bool has_pts = std::ranges::all_of(
      shown, [&](std::int32_t packet) { return stamps[packet].pts.has_value(); });
  std::vector<double> times;
  for (const std::int32_t packet : shown) {
    const std::optional<std::int64_t>& ticks = has_pts ? stamps[packet].pts : stamps[packet].dts;
    if (!ticks || track.numbers.tick_denominator <= 0) {
      throw DataError("its frames have no times. Copy its stream into an MP4 or MKV file");
    }
    times.push_back(static_cast<double>(*ticks) * track.numbers.tick_numerator /
                    track.numbers.tick_denominator);
  }
  std::ranges::sort(times);
  return times;
}

/// Fills in what follows from the packets. Returns false unless each frame has exactly one.
bool link_frames(VideoIndex& index) {
  index.packet_of_frame.assign(index.times.size(), VideoIndex::kNoFrame);
  for (std::int32_t packet = 0; packet < std::ssize(index.packets); ++packet) {
    const std::int32_t frame = index.packets[packet].frame;
    if (frame == VideoIndex::kNoFrame) continue;
    if (frame < 0 || frame >= std::ssize(index.times) || index.packet_of_frame[frame] >= 0) {
      return false;
    }
    index.packet_of_frame[frame] = packet;
    if (index.packets[packet].is_key != 0) index.key_frames.push_back(frame);
  }
  std::ranges::sort(index.key_frames);
  return std::ranges::count(index.packet_of_frame, VideoIndex::kNoFrame) == 0;
}

/// Calls `visit` with each part of an index that has a length of its own.
template <typename Index, typename Visit>
void for_each_part(Index& index, Visit visit) {
  visit(index.track.codec);
  visit(index.track.extradata);
  visit(index.packets);
  visit(index.times);
  visit(index.copied);
}
using Counts = std::array<std::uint64_t, 5>;

}  // namespace

VideoIndex VideoIndex::build(const MediaFile& file) {
  check_declared_size(file);
  VideoIndex index;
  std::vector<Stamps> stamps;
  index.track = ffmpeg_module().scan_video(file, [&](const ffmpeg::ScannedPacket& packet) {
    if (stamps.size() == kMostPackets) {
      throw DataError(concat("it has more than ", kMostPackets, " frames. Cut it into parts"));
    }
    check_byte_limit(packet.size);
    stamps.push_back({packet.pts, packet.dts, packet.is_hidden});
    index.packets.push_back({.offset = packet.offset.value_or(std::ssize(index.copied)),
                             .order = 0,
                             .size = static_cast<std::uint32_t>(packet.size),
                             .frame = kNoFrame,
                             .is_key = packet.is_key ? 1U : 0U,
                             .is_copied = packet.offset ? 0U : 1U});
    if (packet.offset) return;
    index.copied.append(reinterpret_cast<const char*>(packet.bytes.data()), packet.size);
    if (index.copied.size() > kMostCopiedBytes) {
      throw DataError(concat(
          "its container splits frames, so it may hold only ", bytes_text(kMostCopiedBytes),
          " of them. Copy its stream into an MP4 file, with `ffmpeg -i IN -c copy OUT.mp4`"));
    }
  });
  if (stamps.empty()) throw DataError("its video stream has no frames");
  checked_image_size(std::max(index.track.numbers.height, 1),
                     std::max(index.track.numbers.width, 1));

  std::optional<std::vector<std::int32_t>> shown = order_by_stamps(index, stamps);
  if (!shown) shown = order_by_decoding(index, stamps, file);
  if (shown->empty()) throw DataError("its video stream has no frames that can be shown");
  for (std::int32_t frame = 0; frame < std::ssize(*shown); ++frame) {
    index.packets[(*shown)[frame]].frame = frame;
  }
  index.times = times_of(*shown, stamps, index.track);
  link_frames(index);
  return index;
}

std::vector<std::uint8_t> VideoIndex::to_bytes() const {
  std::vector<std::uint8_t> bytes;
  const auto append = [&](const auto& items) {
    const auto* first = reinterpret_cast<const std::uint8_t*>(items.data());
    std::copy_n(first, std::span(items).size_bytes(), std::back_inserter(bytes));
  };
  for_each_part(*this, [&](const auto& part) { append(std::array{std::uint64_t{part.size()}}); });
  append(std::array{track.numbers});
  for_each_part(*this, append);
  return bytes;
}

std::optional<VideoIndex> VideoIndex::from_bytes(std::span<const std::uint8_t> bytes,
                                                 std::int64_t file_size) {
  VideoIndex index;
  Counts counts = {};
  const auto take = [&](void* into, std::size_t size) {
    std::copy_n(bytes.begin(), size, static_cast<std::uint8_t*>(into));
    bytes = bytes.subspan(size);
  };
  if (bytes.size() < sizeof(counts) + sizeof(index.track.numbers)) return std::nullopt;
  take(&counts, sizeof(counts));
  take(&index.track.numbers, sizeof(index.track.numbers));
  bool fits = true;
  for_each_part(index, [&, count = counts.begin()](auto& part) mutable {
    fits = fits && *count <= bytes.size() / sizeof(part[0]);
    part.resize(fits ? *count++ : 0);
    take(part.data(), std::span(part).size_bytes());
  });
  const auto is_inside = [&](const Packet& packet) {
    const std::int64_t end = packet.is_copied != 0 ? std::ssize(index.copied) : file_size;
    return packet.size > 0 && packet.offset >= 0 && packet.offset <= end - packet.size;
  };
  const auto is_finite = [](double time) { return std::isfinite(time); };
  const bool is_sound =
      fits && bytes.empty() && !index.times.empty() && index.packets.size() <= kMostPackets &&
      std::ranges::all_of(index.times, is_finite) && std::ranges::is_sorted(index.times) &&
      std::ranges::all_of(index.packets, is_inside) && link_frames(index);
  return is_sound ? std::optional(std::move(index)) : std::nullopt;
}

std::int32_t VideoIndex::key_packet(std::int32_t frame, std::int32_t from) const {
  const std::int64_t order = packets[packet_of_frame[frame]].order;
  while (from > 0 && (packets[from].is_key == 0 || packets[from].order > order)) --from;
  return std::max(from, 0);
}

std::span<const std::byte> PacketReader::read(std::int32_t packet, std::int32_t last) {
  const VideoIndex::Packet& wanted = index_.packets[packet];
  if (wanted.is_copied != 0) {
    return std::as_bytes(std::span(index_.copied)).subspan(wanted.offset, wanted.size);
  }
  if (file_.large() == nullptr) return file_.whole().subspan(wanted.offset, wanted.size);
  std::int64_t end = wanted.offset + wanted.size;
  if (wanted.offset < offset_ || end > offset_ + std::ssize(bytes_)) {
    offset_ = wanted.offset;
    for (std::int32_t later = packet + 1; later <= last; ++later) {
      const VideoIndex::Packet& next = index_.packets[later];
      if (next.is_copied != 0) continue;
      if (next.offset + next.size > offset_ + kLongestRead) break;
      end = std::max(end, next.offset + next.size);
    }
    bytes_.resize(end - offset_);
    file_.read(offset_, bytes_);
  }
  return std::span(bytes_).subspan(wanted.offset - offset_, wanted.size);
}

}  // namespace feedline
