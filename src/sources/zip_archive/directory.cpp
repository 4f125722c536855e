// The format is that of PKWARE's APPNOTE.TXT. An archive ends with its central directory, then for
// Zip64 a record and a locator, then the end record, and then a comment of up to 64 KiB.
#include "sources/zip_archive/directory.h"

#include <sys/stat.h>

#include <algorithm>
#include <boost/locale/encoding_utf.hpp>
#include <optional>
#include <string_view>

#include "core/file_formats.h"
#include "core/text.h"
#include "feedline/error.h"
#include "io/progress.h"
#include "sources/plain_text.h"

namespace feedline {
namespace {

constexpr auto u16 = zip_number<std::uint16_t>;
constexpr auto u32 = zip_number<std::uint32_t>;
constexpr auto u64 = zip_number<std::uint64_t>;

constexpr std::string_view kRecordMark = "PK\1\2";
constexpr std::int64_t kRecordBytes = 46;
constexpr std::int64_t kEndBytes = 22;
constexpr std::int64_t kLocatorBytes = 20;
constexpr std::int64_t kEnd64Bytes = 56;
constexpr std::int64_t kFourGiB = std::int64_t{1} << 32;

[[noreturn]] void refuse_directory(const auto&... fault) {
  throw DataError(concat("the zip archive is damaged: ", fault...));
}

/// Keeps the bytes that were last read, so that a server is asked only now and then.
class ReadWindow {
 public:
  explicit ReadWindow(const ByteSource& bytes) : bytes_(bytes) {}

  std::int64_t size() const { return bytes_.size(); }

  /// Fewer than `count` bytes at the end. It is valid until the next call. If it must read, it
  /// takes up to `ahead` bytes.
  std::string_view at(std::int64_t offset, std::int64_t count, std::int64_t ahead = 0) {
    if (offset < start_ || offset + count > start_ + std::ssize(text_)) {
      ReadContext().check_cancelled();
      text_ = bytes_.read_text(offset, std::max(count, ahead));
      start_ = offset;
    }
    return std::string_view(text_).substr(offset - start_, count);
  }

 private:
  const ByteSource& bytes_;
  std::int64_t start_ = 0;
  std::string text_;
};

/// What an end record says.
struct EndRecord {
  std::int64_t position;  // Where it starts itself.
  bool is_zip64;
  std::uint32_t disk;
  std::uint64_t records;
  std::uint64_t size;
  std::uint64_t offset;

  /// How much of the directory to read at a time.
  std::int64_t piece_bytes() const {
    return static_cast<std::int64_t>(std::clamp<std::uint64_t>(size / 16, 1U << 20U, 16U << 20U));
  }
};

/// The one at `position`, or the Zip64 record that stands in for it.
EndRecord read_end_record(ReadWindow& window, std::int64_t position) {
  const std::int64_t locator = position - kLocatorBytes;
  if (locator >= kEnd64Bytes && window.at(locator, 4) == "PK\6\7") {
    // Bytes before the archive make the locator's offset wrong, so the usual place comes first.
    const std::uint64_t usual = locator - kEnd64Bytes;
    for (const std::uint64_t at : {usual, std::min(usual, u64(window.at(locator + 8, 8), 0))}) {
      const auto start = static_cast<std::int64_t>(at);
      const std::string_view end = window.at(start, kEnd64Bytes);
      if (!end.starts_with("PK\6\6")) continue;
      return {start, true, u32(end, 16), u64(end, 32), u64(end, 40), u64(end, 48)};
    }
  }
  const std::string_view end = window.at(position, kEndBytes);
  return {position, false, u16(end, 4), u16(end, 10), u32(end, 12), u32(end, 16)};
}

struct DirectoryPlace {
  EndRecord end;
  std::int64_t start;
  /// What the stated offsets lack, as they do after the program of a self-extracting archive.
  std::int64_t shift;
};

/// Nothing if no directory lies where `end` says.
std::optional<DirectoryPlace> place_directory(ReadWindow& window, const EndRecord& end) {
  const auto room = static_cast<std::uint64_t>(end.position);
  if (end.size > room || end.offset > room - end.size) return std::nullopt;
  if (end.size == 0) {
    return end.offset == room ? std::optional(DirectoryPlace{end, end.position, 0}) : std::nullopt;
  }
  const auto stated = static_cast<std::int64_t>(end.offset);
  for (const std::int64_t start : {static_cast<std::int64_t>(room - end.size), stated}) {
    if (window.at(start, 4, end.piece_bytes()) == kRecordMark)
      return DirectoryPlace{end, start, start - stated};
  }
  return std::nullopt;
}

DirectoryPlace find_directory(ReadWindow& window) {
  constexpr std::int64_t kTailBytes = kEnd64Bytes + kLocatorBytes + kEndBytes + 0xffff;
  constexpr int kMostTried = 16;
  const std::int64_t first = std::max<std::int64_t>(window.size() - kTailBytes, 0);
  const std::string tail(window.at(first, window.size() - first));
  // A comment may hold the end record's signature too.
  std::string_view rest(tail.data(), std::max<std::int64_t>(std::ssize(tail) - kEndBytes + 4, 0));
  bool has_end = false;
  for (int tried = 0; tried < kMostTried; ++tried) {
    const std::size_t at = rest.rfind("PK\5\6");
    if (at == std::string_view::npos) break;
    rest = rest.substr(0, at);
    const EndRecord end = read_end_record(window, first + static_cast<std::int64_t>(at));
    const bool ends_file = at + kEndBytes + u16(tail, at + 20) == tail.size();
    if (ends_file && end.disk != 0) {
      throw DataError(
          "it is one part of a split zip archive. Join the parts, as with "
          "`zip -s 0 parts.zip --out whole.zip`.");
    }
    if (const std::optional<DirectoryPlace> place = place_directory(window, end)) return *place;
    has_end |= ends_file;
  }
  if (has_end) refuse_directory("its directory is not where its last record says");
  const std::string_view start = window.at(0, kMagicBytes);
  if (start.starts_with("PK\3\4")) {
    throw DataError(
        "the zip archive has no directory at its end, so it is cut short. Download or copy it "
        "again.");
  }
  refuse_if_other_format(start, "a zip archive");
  throw DataError(start.empty() ? "it is empty" : "it is not a zip archive");
}

/// The content of the extra field with that tag, or nothing.
std::string_view find_extra_field(std::string_view fields, std::uint16_t tag) {
  while (fields.size() >= 4) {
    const std::string_view content = fields.substr(4, u16(fields, 2));
    if (u16(fields, 0) == tag) return content;
    fields.remove_prefix(4 + content.size());
  }
  return {};
}

std::string from_code_page_437(std::string_view name) {
  constexpr std::u32string_view kUpperHalf =
      U"ÇüéâäàåçêëèïîìÄÅÉæÆôöòûùÿÖÜ¢£¥₧ƒáíóúñÑªº¿⌐¬½¼¡«»░▒▓│┤╡╢╖╕╣║╗╝╜╛┐"
      U"└┴┬├─┼╞╟╚╔╩╦╠═╬╧╨╤╥╙╘╒╓╫╪┘┌█▄▌▐▀αßΓπΣσµτΦΘΩδ∞φε∩≡±≥≤⌠⌡÷≈°∙·√ⁿ²■\u00a0";
  static_assert(kUpperHalf.size() == 128);
  std::u32string letters;
  for (const unsigned char byte : name) letters += byte < 128 ? byte : kUpperHalf[byte - 128];
  return boost::locale::conv::utf_to_utf<char>(letters);
}

/// Appends the parts of `name` to `path`, each with a slash after it.
void append_path_parts(std::string_view name, std::string& path) {
  const bool has_drive = name.size() > 2 && name[1] == ':' && (name[2] == '\\' || name[2] == '/');
  if (has_drive) name.remove_prefix(2);
  while (!name.empty()) {
    const auto is_slash = [](char letter) { return letter == '/' || letter == '\\'; };
    const std::string_view part(name.begin(), std::ranges::find_if(name, is_slash));
    if (!part.empty() && part != "." && part != "..") path.append(part) += '/';
    name.remove_prefix(std::min(part.size() + 1, name.size()));
  }
}

/// One record of the directory, with its name, its extra fields and its comment.
class CentralRecord {
 public:
  /// From its first kRecordBytes.
  static std::int64_t length_of(std::string_view start) {
    return kRecordBytes + u16(start, 28) + u16(start, 30) + u16(start, 32);
  }

  explicit CentralRecord(std::string_view bytes)
      : bytes_(bytes),
        name_(bytes.substr(kRecordBytes, u16(bytes, 28))),
        extra_(bytes.substr(kRecordBytes + name_.size(), u16(bytes, 30))) {}

  void read_path(std::string& path) const {
    // As a file system does, so that the depth of folders is bounded.
    constexpr std::size_t kLongestPath = 4096;
    constexpr std::ptrdiff_t kDeepestPath = 100;
    constexpr std::uint32_t kDosFolder = 0x10;
    const std::string name = decode_name();
    path.clear();
    append_path_parts(name, path);
    if (path.size() > kLongestPath || std::ranges::count(path, '/') > kDeepestPath ||
        path.find('\0') != std::string::npos) {
      refuse_directory("a file's path is too long or too deep, or has a zero byte");
    }
    const bool is_marked = (u32(bytes_, 38) & kDosFolder) != 0 || S_ISDIR(unix_mode());
    const bool is_folder =
        name.ends_with('/') || name.ends_with('\\') || (is_marked && u32(bytes_, 24) == 0);
    if (!is_folder && !path.empty()) path.pop_back();
  }

  /// Its offset is as stated, and at most `archive_size`.
  ZipMember read_member(std::int64_t archive_size) const {
    constexpr std::uint16_t kZip64Tag = 1;
    constexpr std::uint16_t kEncryptedFlag = 1;
    // The field has, in this order, those of the three numbers that are all ones in the record.
    std::string_view wide = find_extra_field(extra_, kZip64Tag);
    const auto number = [&](std::size_t at) -> std::uint64_t {
      if (u32(bytes_, at) != kFourGiB - 1 || wide.size() < 8) return u32(bytes_, at);
      const std::uint64_t whole = u64(wide, 0);
      wide.remove_prefix(8);
      return whole;
    };
    const std::uint64_t size = number(24);
    const std::uint64_t packed = number(20);
    const std::uint64_t offset = std::min<std::uint64_t>(number(42), archive_size);
    ZipMember member = {.offset = static_cast<std::int64_t>(offset),
                        .crc = u32(bytes_, 16),
                        .method = u16(bytes_, 10)};
    if (std::max(size, packed) >= kFourGiB - ZipMember::kLongestHeader) {
      member.type = ZipMember::Type::kTooLarge;
      return member;
    }
    member.length = packed;
    member.size = size;
    if (S_ISLNK(unix_mode())) member.type = ZipMember::Type::kLink;
    if ((u16(bytes_, 8) & kEncryptedFlag) != 0) member.type = ZipMember::Type::kEncrypted;
    return member;
  }

 private:
  bool is_from_unix() const {
    constexpr char kUnix = 3;
    constexpr char kMacOs = 19;
    return bytes_[5] == kUnix || bytes_[5] == kMacOs;
  }
  mode_t unix_mode() const { return is_from_unix() ? u16(bytes_, 40) : 0; }

  /// The specification has code page 437 unless a flag says UTF-8. But many writers leave the flag
  /// out, and those on Unix copy the file system's bytes, whatever they are.
  std::string decode_name() const {
    constexpr std::uint16_t kUtf8Flag = 1U << 11U;
    constexpr std::uint16_t kUnicodePathTag = 0x7075;
    if ((u16(bytes_, 8) & kUtf8Flag) != 0) return std::string(name_);
    // A version, the CRC of the name that it stands for, and the name in UTF-8.
    const std::string_view unicode = find_extra_field(extra_, kUnicodePathTag);
    if (unicode.size() > 5 && unicode[0] == 1 && u32(unicode, 1) == zip_crc(name_)) {
      return std::string(unicode.substr(5));
    }
    return is_from_unix() || is_utf8(name_) ? std::string(name_) : from_code_page_437(name_);
  }

  std::string_view bytes_;
  std::string_view name_;
  std::string_view extra_;
};

}  // namespace

std::int64_t read_zip_directory(const ByteSource& archive,
                                const std::function<void(const ZipRecord&)>& visit) {
  constexpr std::uint64_t kMostRecords = 0xffff;  // That an end record without Zip64 can count.
  ProgressLine progress("reading a zip archive's directory");
  ReadWindow window(archive);
  const auto [end, start, shift] = find_directory(window);
  const std::int64_t stop = start + static_cast<std::int64_t>(end.size);
  // macOS has written large archives without Zip64, with offsets and counts that wrap round.
  const bool wraps = !end.is_zip64 && shift > 0 && shift % kFourGiB == 0;
  std::int64_t base = wraps ? 0 : shift;
  std::uint64_t count = 0;
  ZipRecord record;
  for (std::int64_t at = start; at < stop; ++count) {
    const std::string_view head =
        window.at(at, std::min(kRecordBytes, stop - at), end.piece_bytes());
    if (std::ssize(head) < kRecordBytes || !head.starts_with(kRecordMark) ||
        CentralRecord::length_of(head) > stop - at) {
      refuse_directory("its directory breaks off after ", count, " entries");
    }
    const std::int64_t length = CentralRecord::length_of(head);
    const CentralRecord central(window.at(at, length, end.piece_bytes()));
    at += length;
    const std::int64_t previous = record.member.offset;
    central.read_path(record.path);
    record.member = central.read_member(archive.size());
    if (wraps && record.member.offset + base < previous) base += kFourGiB;
    record.member.offset += base;
    visit(record);
    progress.report(0, at - start, stop - start);
  }
  const bool is_counted = end.is_zip64 ? end.records == count
                                       : end.records == (count & kMostRecords) ||
                                             end.records == std::min(count, kMostRecords);
  if (!is_counted) refuse_directory("it has ", count, " of its ", end.records, " entries");
  return start;
}

}  // namespace feedline
