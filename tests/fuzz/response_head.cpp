// Any bytes as a response's headers: a range within its object, and nothing unfit to send back.
#include "io/remote/response_head.h"

#include <limits>
#include <tuple>

#include "fuzz/target.h"
#include "io/ascii.h"

// NOLINTBEGIN(bugprone-suspicious-missing-comma): a seed takes several lines.
std::vector<std::string> feedline::test::fuzz_seeds() {
  return {
      "HTTP/1.1 100 Continue\r\n\r\nHTTP/1.1 206 Partial\r\nContent-Range: bytes 5-9/10\r\n"
      "Content-Length: 5\r\nETag: W/\"a\"\r\nDate: b\r\nLast-Modified: b\r\n",
      "HTTP/2 416\ncontent-range: bytes */0\nretry-after: 3\nx-amz-bucket-region: eu-1\n",
      "HTTP/1.1 429\nRateLimit: \"api\";r=0;t=55, \"b\";r=1;t=9\nContent-Encoding: gzip\n"
      "Retry-After: Fri, 31 Dec 1999 23:59:59 GMT\nX-Error-Code: GatedRepo\n",
      "HTTP/1.1 200\nLink: <a?b>; rel=\"prev\", <c?d=e>; rel=\"next\"\n",
      "HTTP/1.0 206\nContent-Range: bytes 0-9223372036854775807/*\n"};
}
// NOLINTEND(bugprone-suspicious-missing-comma)

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using feedline::test::require;
  feedline::ResponseHead head;
  std::string_view text(reinterpret_cast<const char*>(data), size);
  for (std::string_view line; !text.empty(); head.add_line(line)) {
    std::tie(line, text) = feedline::ascii::split(text, '\n');
  }
  const std::int64_t total = head.total.value_or(std::numeric_limits<std::int64_t>::max());
  require(!head.range || (head.range->first >= 0 && head.range->length > 0 &&
                          head.range->length <= total - head.range->first),
          "a range lies within its object");
  require(head.retry_after_seconds.value_or(0) >= 0 && head.quota_reset_seconds.value_or(0) >= 0,
          "a pause is not negative");
  require(head.object_size().value_or(0) >= 0, "a size is not negative");
  require(head.condition().find_first_of("\r\n") == std::string::npos, "a condition is one line");
  require(head.version() == 0 || !head.condition().empty(), "a version can be asked about");
  return 0;
}
