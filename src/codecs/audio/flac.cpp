// Each FLAC frame states its place and has a checksum, so any can be found without an index. The
// last one gives the length, which a file that was written to a pipe does not state.
#include "codecs/audio/flac.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "codecs/audio/flac_frame.h"
#include "core/text.h"
#include "feedline/detail/waiting.h"
#include "feedline/error.h"

namespace feedline {
namespace {

/// Skips the blocks of metadata.
std::int64_t find_first_frame(FileCursor& file, std::int64_t offset) {
  for (bool is_last = false; !is_last;) {
    const std::string_view block = file.at(offset, 4);
    if (block.size() < 4) throw DataError("it is cut short before its first sample");
    is_last = static_cast<unsigned char>(block[0]) >= 0x80;
    offset += 4 + static_cast<std::int64_t>(big_endian_number(block.substr(1)));
  }
  return offset;
}

class FlacDecoder final : public SoundDecoder {
 public:
  FlacDecoder(FileCursor file, const FlacStream& stream, std::int64_t promised, std::int64_t offset)
      : file_(std::move(file)),
        stream_(stream),
        // No encoder needs more than plain samples do, and those take up to 25 bits.
        most_frame_bytes_(std::int64_t{6} * stream.channels * stream.largest_block + 1024) {
    if (offset == file_.size() && promised == 0) throw DataError("it has no samples");
    const std::optional<Place> first = decode(offset);
    if (!first) throw DataError("it is cut short or damaged in its first frame");
    first_ = *first;
    last_ = find_last_frame();
    const std::int64_t length = last_.end() - first_.frame.first;
    if (length < promised || (promised == 0 && file_.at(last_.next(), 1) == "\xff")) {
      throw DataError(concat("it is cut short after ", length,
                             promised > 0 ? concat(" of its ", promised) : "", " samples"));
    }
    info_ = {"FLAC", stream.rate, stream.channels, length};
  }

  void read(std::int64_t first, std::int64_t count, float* planes) override {
    const float scale = std::ldexp(1.0F, 1 - stream_.bits);
    const std::int64_t begin = first_.frame.first + first;
    const Place start = find_frame_before(begin);
    for (std::int64_t offset = start.offset, at = start.frame.first; at < begin + count;) {
      detail::ContextScope::current().check_cancelled();
      const std::optional<Place> place = decode(offset);
      if (!place || place->frame.first != at) {
        throw DataError(concat("its FLAC data is damaged at byte ", offset));
      }
      const std::int64_t from = std::max(at, begin);
      const std::int64_t size = std::min(place->end(), begin + count) - from;
      for (std::int64_t channel = 0; size > 0 && channel < stream_.channels; ++channel) {
        const std::int32_t* numbers = &samples_[channel * place->frame.samples + from - at];
        float* to = planes + channel * count + from - begin;
        for (std::int64_t n = 0; n < size; ++n) to[n] = static_cast<float>(numbers[n]) * scale;
      }
      offset = place->next();
      at = place->end();
    }
  }

 private:
  struct Place {
    std::int64_t offset = 0;
    FlacFrame frame;

    std::int64_t next() const { return offset + static_cast<std::int64_t>(frame.bytes); }
    std::int64_t end() const { return frame.first + frame.samples; }
  };

  std::optional<Place> decode(std::int64_t offset) {
    const auto frame = decode_flac_frame(stream_, file_.at(offset, most_frame_bytes_), samples_);
    return frame ? std::optional(Place{offset, *frame}) : std::nullopt;
  }

  /// Tags may follow it.
  Place find_last_frame() {
    constexpr std::int64_t kLongestTags = 1 << 20;
    for (const std::int64_t reach : {most_frame_bytes_, most_frame_bytes_ + kLongestTags}) {
      const std::int64_t start = std::max(first_.offset, file_.size() - reach);
      const std::string_view tail = file_.at(start, reach);
      for (std::size_t at = tail.size();
           at > 0 && (at = tail.rfind('\xff', at - 1)) < tail.size();) {
        if (const auto frame = decode_flac_frame(stream_, tail.substr(at), samples_)) {
          return {start + static_cast<std::int64_t>(at), *frame};
        }
      }
    }
    throw DataError("it is cut short, or its end is damaged");
  }

  /// The first frame that starts within these offsets.
  std::optional<Place> find_frame(std::int64_t offset, std::int64_t end) {
    for (end = std::min(end, offset + most_frame_bytes_); offset < end; ++offset) {
      const std::size_t skipped = file_.at(offset, end - offset).find('\xff');
      if (skipped == std::string_view::npos) break;
      offset += static_cast<std::int64_t>(skipped);
      if (const std::optional<Place> place = decode(offset)) return place;
    }
    return std::nullopt;
  }

  /// A frame that starts at `sample`, or a few before. It guesses by the bit rate, but halves the
  /// range on each third try, in case that is uneven.
  Place find_frame_before(std::int64_t sample) {
    if (sample >= last_.frame.first) return last_;
    Place low = first_;
    std::int64_t high_offset = last_.offset;
    std::int64_t high_sample = last_.frame.first;
    const std::int64_t block = stream_.largest_block;
    for (int tries = 1; sample - low.frame.first > 3 * block && low.next() < high_offset; ++tries) {
      const double share = tries % 3 == 0 ? 0.5
                                          : static_cast<double>(sample - 2 * block - low.end()) /
                                                static_cast<double>(high_sample - low.end());
      const std::int64_t guess =
          low.next() + std::llround(share * static_cast<double>(high_offset - 1 - low.next()));
      const std::optional<Place> found = find_frame(guess, high_offset);
      if (found && found->frame.first <= sample) {
        if (found->frame.first < low.end()) break;  // It is damaged, as decoding will show.
        low = *found;
      } else {
        high_offset = guess;
        if (found) high_sample = found->frame.first;
      }
    }
    return low;
  }

  FileCursor file_;
  const FlacStream stream_;
  const std::int64_t most_frame_bytes_;
  Place first_;
  Place last_;
  std::vector<std::int32_t> samples_;  // Of the frame that was decoded last.
};

}  // namespace

std::unique_ptr<SoundDecoder> open_flac(FileCursor file, std::int64_t start) {
  const std::int64_t first_frame = find_first_frame(file, start + 4);
  const std::uint64_t numbers = big_endian_number(file.at(start + 18, 8));
  const FlacStream stream = {
      .rate = static_cast<int>(numbers >> 44U),
      .channels = static_cast<int>(numbers >> 41U & 7U) + 1,
      .bits = static_cast<int>(numbers >> 36U & 31U) + 1,
      .largest_block = static_cast<int>(big_endian_number(file.at(start + 10, 2)))};
  if (stream.bits > 24) return nullptr;
  const auto promised = static_cast<std::int64_t>(numbers & ((std::uint64_t{1} << 36U) - 1));
  return std::make_unique<FlacDecoder>(std::move(file), stream, promised, first_frame);
}

}  // namespace feedline
