// Any bytes as an address: a ConfigError, or one that is fit to send and to show.
#include "io/remote/address.h"

#include "feedline/error.h"
#include "fuzz/target.h"
#include "io/ascii.h"

std::vector<std::string> feedline::test::fuzz_seeds() {
  return {"https://me:p%40ss@Host.test:443/a b/../c.tar?X-Amz-Credential=k%2Fd&e=f#g",
          "http://[::1]:8080?sv=1&sr=b&sig=2&Signature=3&Key-Pair-Id=4",
          "s3://bucket/a?b#c",
          "hf://datasets/a/b@refs/pr/1/c",
          "hf://datasets/a/b@c%2Fd",
          R"(see "http:\/\/a:b@c/d?e" and ftp://f@g)"};
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) try {
  using feedline::Address;
  using feedline::test::require;
  const std::string_view text(reinterpret_cast<const char*>(data), size);
  require(feedline::without_credentials(text).size() <= size, "hiding only takes away");
  require(feedline::ascii::percent_decode(feedline::ascii::percent_encode(text)) == text,
          "encoding loses nothing");
  const Address address = Address::parse(text);
  const Address again = Address::parse(address.shown());
  require(again.shown() == address.shown() && again.user.empty() && again.query.empty(),
          "what is shown is the same place, without credentials");
  require(again.account().empty() && (address.user.empty() || !address.account().empty()),
          "an account comes from credentials alone");
  const std::string url = address.parent().resolve(text).url() + address.url();
  require(!address.is_http() || feedline::ascii::is_word(url, "-._~!$&'()*+,/:;=?@[]%"),
          "nothing unencoded is sent");
  return 0;
} catch (const feedline::ConfigError&) {
  return 0;
}
