// Format version 1:
//   {"version": 1, "epoch": 3, "cursor": 512, "seed": "7", "shuffle": "global",
//    "samples": 1281167, "fingerprint": "1311768467463790320"}
// "weights", "sampler_state" and "finished" are there only if they are set.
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
  Json object = {{"version", kVersion},
                 {"epoch", epoch},
                 {"cursor", cursor},
                 {"seed", std::to_string(seed)},
                 {"shuffle", shuffle},
                 {"samples", samples},
                 {"fingerprint", std::to_string(fingerprint)}};
  if (weights != 0) object["weights"] = std::to_string(weights);
  if (!sampler_state.empty()) object["sampler_state"] = sampler_state;
  if (finished) object["finished"] = true;
  try {
    return object.dump();
  } catch (const Json::type_error&) {
    throw ConfigError("the sampler's name and state must be UTF-8, so that they suit JSON");
  }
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
          object.contains("weights") ? decimal_at(object, "weights") : 0,
          object.contains("sampler_state") ? string_at(object, "sampler_state") : "",
          object.value("finished", Json()) == true};
}

}  // namespace feedline
