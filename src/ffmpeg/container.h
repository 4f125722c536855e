#pragma once

#include <cstddef>
#include <cstdint>
#include <exception>
#include <list>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

#include "core/media_file.h"
#include "ffmpeg/libav.h"

namespace feedline::ffmpeg {

/// A file, opened by FFmpeg's demuxer. Nothing but that file is ever read: playlists and other
/// formats that name further files are refused.
class Container {
 public:
  /// What `file` borrows must outlive it.
  explicit Container(const MediaFile& file);
  Container(const Container&) = delete;
  Container& operator=(const Container&) = delete;
  ~Container() = default;

  AVFormatContext& format() { return *format_; }
  /// FFmpeg's first name for the format, such as "mov", "matroska" or "avi".
  std::string_view name() const;

  /// The stream that a player would take, which is never cover art. Null if there is none.
  /// From then on, next() gives only its packets.
  AVStream* choose_stream(AVMediaType type);
  /// Returns false at the end.
  bool next(AVPacket& packet);

  /// Whether the stream's tables list a packet beyond the end of the file. A demuxer takes a cut
  /// between two packets for the end.
  bool is_cut_short(AVStream& stream) const;

  /// For MP4, whose tables say where each packet lies: next() then leaves their bytes unread.
  void skip_payloads(AVStream& stream);
  /// Whether the file has these bytes at `offset`.
  bool holds(std::int64_t offset, std::span<const std::byte> bytes);

  /// As check_status(), but a read's own exception comes first.
  void check(int status, const std::string& failure);

 private:
  struct Block {
    std::int64_t offset;
    std::vector<std::byte> bytes;
  };

  /// Some bytes from `offset` on, or none at the end.
  std::span<const std::byte> bytes_at(std::int64_t offset);
  int read(std::span<std::byte> into) noexcept;
  std::int64_t seek(std::int64_t offset, int whence) noexcept;

  MediaFile file_;
  std::int64_t position_ = 0;
  std::list<Block> blocks_;                            // Of a large file, the latest first.
  std::vector<std::pair<std::int64_t, int>> skipped_;  // Offsets and sizes, in order.
  std::exception_ptr failure_;
  int stream_ = -1;
  Owned<AVIOContext> io_;
  Owned<AVFormatContext> format_;
};

}  // namespace feedline::ffmpeg
