// What no server on this machine can check: Amazon's own addresses, and its example of a signature.
#include <gmock/gmock.h>

#include "io/remote/s3_session.h"
#include "io/remote/s3_xml.h"

namespace feedline::test {
namespace {

std::string url_of(const S3Settings& settings, std::string_view object,
                   const std::string& region = "eu-west-1") {
  return settings.locate(Address::parse(object), region).url();
}

TEST(S3, SignsAsInAmazonsExample) {
  const Address address =
      Address::parse("https://examplebucket.s3.amazonaws.com/?max-keys=2&prefix=J");
  const Credentials keys = {"AKIAIOSFODNN7EXAMPLE", "wJalrXUtnFEMI/K7MDENG/bPxRfiCYEXAMPLEKEY"};
  constexpr std::time_t kMay24th2013 = 1'369'353'600;
  EXPECT_THAT(
      sign_s3_request(address, keys, "us-east-1", kMay24th2013).back(),
      testing::EndsWith("34b48302e7b5fa45bde8084f4b7868a86f0a534bc59db6670ed5711ef69dc6f7"));
}

TEST(S3, PutsTheBucketInTheHostWhereThatWorks) {
  EXPECT_EQ(url_of({}, "s3://data/a b+.jpg"),
            "https://data.s3.eu-west-1.amazonaws.com/a%20b%2B.jpg");
  EXPECT_EQ(url_of({}, "s3://my.data/a"), "https://s3.eu-west-1.amazonaws.com/my.data/a");
  EXPECT_EQ(url_of({}, "s3://data", "cn-north-1"), "https://data.s3.cn-north-1.amazonaws.com.cn/");
  S3Settings own = {.endpoint = Address::parse("http://store.test:9000")};
  EXPECT_EQ(url_of(own, "s3://data/a"), "http://store.test:9000/data/a");
  own.addressing_style = "virtual";
  EXPECT_EQ(url_of(own, "s3://data/a"), "http://data.store.test:9000/a");
}

TEST(S3, RefusesAListingThatMightBeIncomplete) {
  const std::string start = "<ListBucketResult><Contents><Key>a+b</Key></Contents>";
  EXPECT_EQ(parse_listing(start + "</ListBucketResult>").value().objects.at(0).key, "a+b");
  EXPECT_FALSE(parse_listing(start));
  EXPECT_FALSE(parse_listing(start + "<IsTruncated>true</IsTruncated></ListBucketResult>"));
  EXPECT_FALSE(parse_listing("<html></html>"));
}

TEST(Azure, ListsEncodedNamesAndTellsFoldersFromBlobs) {
  const std::string start =
      R"(<EnumerationResults><Blobs><Blob><Name Encoded="true">a%EF%BF%BF+</Name></Blob>)"
      "<Blob><Name>b%20</Name><Properties><ResourceType>directory</ResourceType></Properties></"
      "Blob>";
  const ListingPage page = parse_blob_listing(start + "</Blobs></EnumerationResults>").value();
  EXPECT_EQ(page.objects.at(0).key, "a\xef\xbf\xbf+");
  EXPECT_EQ(page.objects.at(1).key, "b%20/");
  EXPECT_FALSE(parse_blob_listing(start));
}

}  // namespace
}  // namespace feedline::test
