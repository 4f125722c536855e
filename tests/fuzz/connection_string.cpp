// Any bytes as Azure's connection string: settings that are the same when written out again.
#include "fuzz/target.h"
#include "io/remote/azure_settings.h"

std::vector<std::string> feedline::test::fuzz_seeds() {
  return {"DefaultEndpointsProtocol=https; AccountName=a;AccountKey=Yg==;;EndpointSuffix=;b",
          "BlobEndpoint=http://host.test/a;SharedAccessSignature=sv=1&sig=2"};
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const auto settings =
      feedline::parse_connection_string({reinterpret_cast<const char*>(data), size});
  std::string again;
  for (const auto& [name, value] : settings) again.append(name).append("=").append(value) += ';';
  feedline::test::require(feedline::parse_connection_string(again) == settings, "nothing is lost");
  return 0;
}
