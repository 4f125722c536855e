// Any bytes as a gzipped body: the same outcome, however the network cuts it into pieces.
#include "io/remote/gzip_receiver.h"

#include <algorithm>
#include <optional>

#include "feedline/error.h"
#include "fuzz/target.h"

namespace {

struct Collector final : feedline::Receiver {
  void begin(const feedline::ResponseHead& /*head*/) override {}
  bool take(std::span<const std::byte> piece) override {
    text.append(reinterpret_cast<const char*>(piece.data()), piece.size());
    return true;
  }

  std::string text;
};

std::optional<std::string> decode(std::span<const std::byte> body, std::size_t piece) try {
  Collector collector;
  feedline::GzipReceiver receiver(collector);
  feedline::ResponseHead head;
  head.add_line("HTTP/1.1 200");
  head.add_line("Content-Encoding: gzip");
  receiver.begin(head);
  for (std::size_t at = 0; at < body.size(); at += piece) {
    receiver.take(body.subspan(at, std::min(piece, body.size() - at)));
  }
  receiver.finish();
  return collector.text;
} catch (const feedline::DataError&) {
  return std::nullopt;
}

}  // namespace

std::vector<std::string> feedline::test::fuzz_seeds() {
  const std::string a("\x1f\x8b\x08\0\0\0\0\0\0\x03\x4b\x04\0\x43\xbe\xb7\xe8\x01\0\0\0", 21);
  return {a, a + a, "plain"};
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const auto body = std::as_bytes(std::span(data, size));
  feedline::test::require(decode(body, size) == decode(body, 3), "the pieces make no difference");
  return 0;
}
