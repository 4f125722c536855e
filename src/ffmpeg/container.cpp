#include "ffmpeg/container.h"

#include <algorithm>
#include <cstdio>
#include <cstring>

namespace feedline::ffmpeg {
namespace {

constexpr const char* kFormats = "mov,matroska,avi,flv,mpegts,mpeg,asf,ogg,aac,ac3,mp3,flac,wav";
constexpr int kBufferBytes = 1 << 12;
/// A large file may lie on a server, so it is read in few pieces.
constexpr std::int64_t kBlockBytes = 1 << 20;
constexpr std::size_t kBlocksKept = 8;

}  // namespace

Container::Container(const MediaFile& file) : file_(file) {
  const auto on_read = [](void* self, std::uint8_t* into, int size) {
    return static_cast<Container*>(self)->read(std::as_writable_bytes(std::span(into, size)));
  };
  const auto on_seek = [](void* self, std::int64_t offset, int whence) {
    return static_cast<Container*>(self)->seek(offset, whence);
  };
  auto* buffer = static_cast<std::uint8_t*>(allocated(av_malloc(kBufferBytes)));
  io_ = own(avio_alloc_context(buffer, kBufferBytes, 0, this, on_read, nullptr, on_seek));

  AVFormatContext* opened = allocated(avformat_alloc_context());
  opened->pb = io_.get();
  opened->format_whitelist = av_strdup(kFormats);
  opened->io_open = [](auto... /*arguments*/) { return AVERROR(EPERM); };
  const int status = avformat_open_input(&opened, "", nullptr, nullptr);
  format_.reset(opened);
  check(status, file.size() == 0 ? "the file is empty"
                                 : "it is cut short, or in no container that is read, such as MP4, "
                                   "MKV, WebM or AVI");
  // Other formats describe their streams only within them.
  if (name() != "mov" && name() != "matroska" && name() != "avi") {
    check(avformat_find_stream_info(format_.get(), nullptr), "its streams cannot be read");
  }
}

std::string_view Container::name() const {
  const std::string_view names = format_->iformat->name;
  return names.substr(0, names.find(','));
}

AVStream* Container::choose_stream(AVMediaType type) {
  const auto merit = [](const AVStream* stream) {
    return std::pair((stream->disposition & AV_DISPOSITION_DEFAULT) != 0,
                     std::int64_t{stream->codecpar->width} * stream->codecpar->height);
  };
  AVStream* best = nullptr;
  for (AVStream* stream : std::span(format_->streams, format_->nb_streams)) {
    stream->discard = AVDISCARD_ALL;
    const bool is_art = (stream->disposition & AV_DISPOSITION_ATTACHED_PIC) != 0;
    if (stream->codecpar->codec_type != type || is_art) continue;
    if (best == nullptr || merit(stream) > merit(best)) best = stream;
  }
  if (best == nullptr) return nullptr;
  best->discard = AVDISCARD_DEFAULT;
  stream_ = best->index;
  return best;
}

bool Container::next(AVPacket& packet) {
  do {
    av_packet_unref(&packet);
    const int status = av_read_frame(format_.get(), &packet);
    if (status == AVERROR_EOF && !failure_) return false;
    check(status, "its container is damaged");
  } while (packet.stream_index != stream_);
  return true;
}

bool Container::is_cut_short(AVStream& stream) const {
  for (int at = 0; at < avformat_index_get_entries_count(&stream); ++at) {
    const AVIndexEntry& entry = *avformat_index_get_entry(&stream, at);
    if (entry.pos > file_.size() - entry.size) return true;
  }
  return false;
}

void Container::skip_payloads(AVStream& stream) {
  for (int at = 0; at < avformat_index_get_entries_count(&stream); ++at) {
    const AVIndexEntry& entry = *avformat_index_get_entry(&stream, at);
    skipped_.emplace_back(entry.pos, static_cast<int>(entry.size));
  }
  std::ranges::sort(skipped_);
  io_->direct = 1;  // Each packet is then one read, which starts at its offset.
}

bool Container::holds(std::int64_t offset, std::span<const std::byte> bytes) {
  while (!bytes.empty()) {
    const std::span<const std::byte> there = bytes_at(offset);
    const std::size_t count = std::min(there.size(), bytes.size());
    if (count == 0 || std::memcmp(there.data(), bytes.data(), count) != 0) return false;
    offset += static_cast<std::int64_t>(count);
    bytes = bytes.subspan(count);
  }
  return true;
}

void Container::check(int status, const std::string& failure) {
  if (failure_) std::rethrow_exception(failure_);
  check_status(status, failure);
}

std::span<const std::byte> Container::bytes_at(std::int64_t offset) {
  if (offset < 0 || offset >= file_.size()) return {};
  if (file_.large() == nullptr) return file_.whole().subspan(offset);
  const std::int64_t start = offset - offset % kBlockBytes;
  auto block = std::ranges::find(blocks_, start, &Block::offset);
  if (block == blocks_.end()) {
    std::vector<std::byte> bytes(kBlockBytes);
    bytes.resize(file_.read(start, bytes));
    if (blocks_.size() == kBlocksKept) blocks_.pop_back();
    block = blocks_.insert(blocks_.end(), {start, std::move(bytes)});
  }
  blocks_.splice(blocks_.begin(), blocks_, block);
  return std::span(block->bytes).subspan(offset - start);
}

int Container::read(std::span<std::byte> into) noexcept try {
  if (failure_) return AVERROR(EIO);
  const auto size = static_cast<int>(into.size());
  const auto skipped = std::ranges::lower_bound(skipped_, std::pair(position_, size));
  if (skipped != skipped_.end() && *skipped == std::pair(position_, size) &&
      size <= file_.size() - position_) {
    position_ += size;
    return size;
  }
  const std::span<const std::byte> there = bytes_at(position_);
  const auto count = static_cast<int>(std::min(there.size(), into.size()));
  std::copy_n(there.begin(), count, into.begin());
  position_ += count;
  return count > 0 ? count : AVERROR_EOF;
} catch (...) {
  failure_ = std::current_exception();  // It cannot pass through FFmpeg's C.
  return AVERROR(EIO);
}

std::int64_t Container::seek(std::int64_t offset, int whence) noexcept {
  if (whence == AVSEEK_SIZE) return file_.size();
  return whence == SEEK_SET && offset >= 0 ? position_ = offset : AVERROR(EINVAL);
}

}  // namespace feedline::ffmpeg
