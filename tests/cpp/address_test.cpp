#include "io/remote/address.h"

#include <gtest/gtest.h>

#include "feedline/error.h"

namespace feedline::test {
namespace {

// Cache keys are made of these texts, so no version of libcurl may change them.
TEST(Address, KeepsTheSpellingThatCacheKeysHold) {
  const std::pair<const char*, const char*> identities[] = {
      {"HTTP://Host.test", "http://host.test/?"},
      {"https://me:p@ss@host.test:443/a#b?c", "https://host.test/a?"},
      {"http://host.test:0443?a=b c&X-Amz-Date=1", "http://host.test:443/?a=b%20c&"},
      {"http://host.test:80/a b/../é%2f%2F%{1}\t",
       "http://host.test/a%20b/../%C3%A9%2f%2F%%7B1%7D%09?"},
      {"http://127.1//a@b", "http://127.1//a@b?"},
      {"http://[0:0::A]:8080/a", "http://[0:0::a]:8080/a?"},
      {"http://[::1]/a", "http://[::1]/a?"},
      {"s3://Bucket/a b?c#d", "s3://Bucket/a b?c#d?"}};
  for (const auto& [text, identity] : identities) {
    EXPECT_EQ(Address::parse(text).identity(), identity);
  }
  EXPECT_EQ(Address::parse("http://mé:p@s%73@host.test/").account(), "mé:p@s%73");
}

TEST(Address, KnowsItsFormerIdentity) {
  const Address address = Address::parse("http://host.test/a?snapshot=1&sv=2&sig=3&X-Amz-Date=4");
  EXPECT_EQ(address.identity(), "http://host.test/a?snapshot=1&");
  EXPECT_EQ(address.former_identity(), "http://host.test/a?snapshot=1&sv=2&sig=3&");
}

TEST(Address, NeedsAHostAndAValidPort) {
  for (const char* text : {"http://", "http:///a", "http://:80/", "http://me:/secret@host.test/",
                           "http://host.test:x/", "http://host.test:65536/", "http://a b/",
                           "http://[::1/", "http://me@/a", "s3:///a"}) {
    EXPECT_THROW(Address::parse(text), ConfigError) << text;
  }
}

}  // namespace
}  // namespace feedline::test
