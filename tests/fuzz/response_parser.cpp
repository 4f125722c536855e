// Any bytes as a response: the same lines, body and end, wherever they are cut.
#include "io/remote/response_parser.h"

#include "fuzz/target.h"

namespace feedline::test {
namespace {

struct Parsed final : ResponseParser::Listener {
  Parsed(std::string_view bytes, std::size_t step) {
    ResponseParser parser(*this);
    for (std::size_t at = 0; at < bytes.size() && end.empty(); at += step) {
      const std::size_t before = body.size();
      const std::string_view piece = bytes.substr(at, step);
      const std::string_view promised = piece.substr(0, parser.body_ahead());
      if (!parser.add(piece)) end = "malformed";
      require(body.substr(before).starts_with(promised), "what is said to be body is body");
    }
    if (end.empty()) end = parser.allows_reuse() ? "reusable" : parser.is_done() ? "done" : "open";
  }

  void take_header(std::string_view line) override { head.append(line) += '\n'; }
  void take_body(std::string_view piece) override { body += piece; }

  std::string head;
  std::string body;
  std::string end;
};

}  // namespace

std::vector<std::string> fuzz_seeds() {
  struct Seed {
    std::string response;
    std::string body;
    std::string end;
  };
  const std::string chunked = "HTTP/1.1 200 OK\r\nTransfer-Encoding: Chunked\r\n\r\n";
  const std::vector<Seed> seeds = {
      {"HTTP/1.1 103 Hints\r\n\r\nHTTP/1.1 206\r\nContent-Length: 2\r\n\r\nab", "ab", "reusable"},
      {"HTTP/1.1 200 OK\ncontent-length: 2\n\nabc", "ab", "done"},
      {"HTTP/1.1 302 -\r\nLocation: a\r\nConnection: close\r\nContent-Length: 0\r\n\r\n", "",
       "done"},
      {"HTTP/1.0 304 -\r\nConnection: Keep-Alive\r\nContent-Length: 9\r\n\r\n", "", "reusable"},
      {"HTTP/1.0 200 OK\r\n\r\na\r\nb", "a\r\nb", "open"},
      {"HTTP/1.1 200 OK\r\nContent-Length: 1\r\nContent-Length: 2\r\n\r\nab", "", "malformed"},
      {chunked + "1;x=y\r\na\r\nA\r\n0123456789\r\n0\r\nX: y\r\n\r\n", "a0123456789", "reusable"},
      {chunked + "1\r\nab\r\n", "a", "malformed"}};
  std::vector<std::string> responses;
  for (const Seed& seed : seeds) {
    const Parsed parsed(responses.emplace_back(seed.response), seed.response.size());
    require(parsed.body == seed.body && parsed.end == seed.end, "a seed is parsed rightly");
  }
  return responses;
}

}  // namespace feedline::test

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using feedline::test::Parsed;
  const std::string_view bytes(reinterpret_cast<const char*>(data), size);
  const Parsed whole(bytes, size);
  for (const std::size_t step : {1, 7}) {
    const Parsed cut(bytes, step);
    feedline::test::require(
        cut.head == whole.head && cut.body == whole.body && cut.end == whole.end,
        "the cuts do not matter");
  }
  return 0;
}
