// Format version 1:
//   {"version": 1, "epoch": 3, "cursor": 512, "seed": "7", "shuffle": "global",
//    "samples": 1281167, "fingerprint": "1311768467463790320"}
// A loader with weights adds their fingerprint, as "weights".
// The 64-bit values are decimal strings, since many JSON tools round numbers above 2^53.
#include "feedline/state.h"

#include <charconv>
#include <nlohmann/json.hpp>

#include "core/text.h"
#include "feedline/error.h"

namespace feedline {
namespace {

using Json = nlohmann::json;

constexpr int kVersion = 1;

[[noreturn]] void refuse(const std::string& why) {
  throw ConfigError(concat("this is not a loader's state: ", why,
                           ". Pass what state_dict() returned, unchanged."));
}

std::int64_t integer_at(const Json& json, const char* key) {
  const auto found = json.find(key);
  if (found == json.end() || !found->is_number_integer()) {
    refuse(concat("it has no integer \"", key, "\""));
  }
  return found->get<std::int64_t>();
}

std::string string_at(const Json& json, const char* key) {
  const auto found = json.find(key);
  if (found == json.end() || !found->is_string()) refuse(concat("it has no string \"", key, "\""));
  return found->get<std::string>();
}

std::uint64_t decimal_at(const Json& json, const char* key) {
  const std::string text = string_at(json, key);
  std::uint64_t number = 0;
  const auto parsed = std::from_chars(text.data(), text.data() + text.size(), number);
  if (parsed.ec != std::errc() || parsed.ptr != text.data() + text.size()) {
    refuse(concat("its \"", key, "\" is no 64-bit number"));
  }
  return number;
}

}  // namespace

std::string LoaderState::to_json() const {
  // Not through a Json object, whose destructor allocates, and so aborts when memory has run out.
  return concat(R"({"cursor":)", cursor, R"(,"epoch":)", epoch, R"(,"fingerprint":")", fingerprint,
                R"(","samples":)", samples, R"(,"seed":")", seed, R"(","shuffle":)",
                Json(shuffle).dump(), R"(,"version":)", kVersion,
                weights == 0 ? "" : concat(R"(,"weights":")", weights, '"'), '}');
}

LoaderState LoaderState::from_json(std::string_view json) {
  const Json object = Json::parse(json, nullptr, /*allow_exceptions=*/false);
  if (!object.is_object()) refuse("it is no JSON object");
  const std::int64_t version = integer_at(object, "version");
  if (version > kVersion) {
    throw ConfigError(concat("this state has format version ", version,
                             ", and this Feedline reads up to ", kVersion, ". Upgrade Feedline."));
  }
  if (version < 1) refuse(concat("there is no format version ", version));
  return {integer_at(object, "epoch"),
          integer_at(object, "cursor"),
          decimal_at(object, "seed"),
          string_at(object, "shuffle"),
          integer_at(object, "samples"),
          decimal_at(object, "fingerprint"),
          object.contains("weights") ? decimal_at(object, "weights") : 0};
}

}  // namespace feedline
