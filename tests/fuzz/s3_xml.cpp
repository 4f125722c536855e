// Any bytes as an answer from S3: a listing whose keys are usable, or none.
#include "io/remote/s3_xml.h"

#include "fuzz/target.h"
#include "io/ascii.h"

// NOLINTBEGIN(bugprone-suspicious-missing-comma): a seed takes several lines.
std::vector<std::string> feedline::test::fuzz_seeds() {
  return {R"(<?xml version="1.0"?><ListBucketResult xmlns="a"><IsTruncated>true</IsTruncated>)"
          "<Contents><Key>a+b%2B&amp;&#233;</Key><ETag>&quot;1&quot;</ETag></Contents>"
          "<CommonPrefixes><Prefix><![CDATA[c/]]></Prefix></CommonPrefixes>"
          "<NextContinuationToken>t</NextContinuationToken><EncodingType>url</EncodingType>"
          "</ListBucketResult>",
          "<Error><Code>AccessDenied</Code><Message>m</Message></Error>",
          "<Error><Region>eu-1</Region><Endpoint>b.s3-eu-2.amazonaws.com</Endpoint>"
          "<Message>The af-1 location constraint is incompatible</Message></Error>",
          R"(<EnumerationResults><Blobs><Blob><Name Encoded="true">a%01</Name><Properties>)"
          "<Etag>1</Etag><ResourceType>directory</ResourceType></Properties></Blob><BlobPrefix>"
          "<Name>b/</Name></BlobPrefix></Blobs><NextMarker>m</NextMarker></EnumerationResults>",
          R"(<!DOCTYPE a [<!ENTITY b "c">]><ListBucketResult>&b;</ListBucketResult>)"};
}
// NOLINTEND(bugprone-suspicious-missing-comma)

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using feedline::test::require;
  const std::string_view xml(reinterpret_cast<const char*>(data), size);
  const auto [code, region, blames_listing] = feedline::parse_error_page(xml);
  require(code.empty() || feedline::ascii::is_word(code), "an error's code is a word");
  require(region.empty() || feedline::ascii::is_word(region, "-"), "a region suits a host's name");
  for (const auto& page : {feedline::parse_listing(xml), feedline::parse_blob_listing(xml)}) {
    if (!page) continue;
    for (const feedline::ListedObject& object : page->objects) {
      require(!object.key.empty() && object.key.find('\0') == std::string::npos, "a key is usable");
    }
  }
  return 0;
}
