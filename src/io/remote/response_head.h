#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace feedline {

/// A hash of an ETag or a date, to tell an object's versions apart. Zero for an empty one.
std::uint64_t version_of(std::string_view validator);

/// Whether an ETag that S3 gave is an MD5 of the content, or of its parts, so that it names the
/// same bytes in every account.
bool is_content_hash(std::string_view etag);

/// What matters of a response's status line and headers. A malformed header counts as absent.
struct ResponseHead {
  struct Range {
    std::int64_t first;
    std::int64_t length;
  };

  /// A status line starts afresh, since interim responses may come first.
  void add_line(std::string_view line);

  /// Of the whole object.
  std::optional<std::int64_t> object_size() const { return status == 200 ? length : total; }
  std::uint64_t version() const { return version_of(etag.empty() ? last_modified : etag); }
  /// Whether it changed within this very second. Many servers make the ETag from that time, and
  /// would give another change the same one.
  bool is_settling() const { return !date.empty() && date == last_modified; }
  /// The header that asks whether this version is still the latest. Empty if there is none.
  std::string condition() const;

  int status = 0;
  std::optional<std::int64_t> length;
  /// These two are from Content-Range.
  std::optional<Range> range;
  std::optional<std::int64_t> total;
  std::optional<std::int64_t> retry_after_seconds;
  /// From RateLimit, if no request is left: when there will be more.
  std::optional<std::int64_t> quota_reset_seconds;
  bool is_gzipped = false;  ///< By its Content-Encoding.
  /// These have printable ASCII only.
  std::string etag;
  std::string last_modified;
  std::string date;
  std::string bucket_region;
  std::string next_query;  ///< Of the Link to a listing's next page.
  std::string error_code;  ///< The Hub's, which is a word.
};

}  // namespace feedline
