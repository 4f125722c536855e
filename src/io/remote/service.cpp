#include "io/remote/service.h"

#include "core/text.h"
#include "feedline/error.h"
#include "io/ascii.h"

namespace feedline {

Address parse_endpoint(const std::string& text, std::string_view setting) try {
  const Address endpoint = Address::parse(text);
  if (!endpoint.is_http()) throw ConfigError("it must start with http:// or https://");
  return {endpoint.scheme, "", endpoint.host, endpoint.as_folder().path, ""};
} catch (const ConfigError& error) {
  throw StorageError(concat(setting, " is wrong: ", error.what()));
}

std::string header_line(const std::string& name, const std::string& value) {
  if (value.find_first_of("\r\n") != std::string::npos) {
    throw StorageError(concat("the setting for the ", name, " header has a line break in it"));
  }
  return name + ": " + value;
}

bool is_switched_on(std::string_view value) {
  const std::string word = ascii::lower(value);
  return word == "1" || word == "on" || word == "yes" || word == "true";
}

}  // namespace feedline
