// Any bytes as an AWS profile file: settings of one line each, and no error.
#include "io/remote/s3_settings.h"

#include "fuzz/target.h"

std::vector<std::string> feedline::test::fuzz_seeds() {
  return {"\ufeff[default]\r\naws_access_key_id = a\r\n; remark\r\nregion: b\r\n",
          "a=b\n[profile  \"c d\"] # e\ns3 =\n  addressing_style = path\n\tf\ng=h=i\n[\n=\n"};
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const std::string_view text(reinterpret_cast<const char*>(data), size);
  for (const auto& [heading, section] : feedline::parse_aws_profiles(text)) {
    for (const auto& [name, value] : section) {
      feedline::test::require(value.find('\n') == std::string::npos && text.find(value) <= size,
                              "a value is part of one line");
    }
  }
  return 0;
}
