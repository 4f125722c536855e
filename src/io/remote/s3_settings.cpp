#include "io/remote/s3_settings.h"

#include <filesystem>
#include <tuple>

#include "core/text.h"
#include "feedline/error.h"
#include "io/ascii.h"
#include "io/directory.h"
#include "io/environment.h"
#include "io/file.h"
#include "io/remote/service.h"

namespace feedline {
namespace {

using ascii::kByteOrderMark;
using ascii::trim;

/// `profile  "my work"` is "profile my work".
std::string plain_heading(std::string_view text) {
  const auto [kind, name] = ascii::split(trim(text), ' ');
  std::string heading(kind);
  if (!name.empty()) heading.append(" ").append(trim(name));
  std::erase_if(heading, [](char c) { return c == '"' || c == '\''; });
  return heading;
}

constexpr const char* kId = "aws_access_key_id";
constexpr const char* kSecret = "aws_secret_access_key";
constexpr const char* kToken = "aws_session_token";

std::string aws_file(const char* variable_name, const std::string& usual_name) {
  const std::string path = variable(variable_name);
  return expand_home(path.empty() ? "~/.aws/" + usual_name : path);
}

std::map<std::string, AwsSection> read_sections(const std::string& path) try {
  if (!std::filesystem::is_regular_file(look_up(path))) return {};
  const File file(path);
  return parse_aws_profiles(file.read_text(0, file.size()));
} catch (const DataError& error) {
  throw StorageError(concat(path, ": ", error.cause()));
}

std::optional<Credentials> keys_in(AwsSection& section) {
  Credentials keys = {section[kId], section[kSecret], section[kToken]};
  if (keys.key_id.empty() && keys.secret.empty()) return std::nullopt;
  if (keys.key_id.empty() || keys.secret.empty()) {
    throw StorageError("S3 needs both an access key ID and a secret access key, and one is unset");
  }
  if ((keys.key_id + keys.token).find_first_of("\r\n") != std::string::npos) {
    throw StorageError("the AWS access key ID or session token has a line break in it");
  }
  return keys;
}

void take_keys_of_profile(AwsSection& profile, S3Settings& settings) {
  settings.keys = keys_in(profile);
  // Keys beside a role are only those with which to assume it.
  if (profile.contains("role_arn")) settings.keys.reset();
  for (const char* name : {"credential_process", "sso_start_url", "sso_session", "role_arn"}) {
    if (!settings.keys && profile.contains(name)) settings.provider_setting = name;
  }
}

}  // namespace

std::map<std::string, AwsSection> parse_aws_profiles(std::string_view text) {
  if (text.starts_with(kByteOrderMark)) text.remove_prefix(kByteOrderMark.size());
  std::map<std::string, AwsSection> sections;
  AwsSection* section = nullptr;
  std::string group;  // The setting that further indented lines belong to.
  std::size_t group_indent = 0;
  for (std::string_view raw; !text.empty();) {
    std::tie(raw, text) = ascii::split(text, '\n');
    const std::string_view line = trim(raw);
    if (line.empty() || line.front() == '#' || line.front() == ';') continue;
    if (line.front() == '[') {
      section = &sections[plain_heading(ascii::split(line.substr(1), ']').first)];
      group.clear();
      continue;
    }
    const std::size_t mark = line.find_first_of("=:");
    if (section == nullptr || mark == std::string_view::npos) continue;
    const std::string name = ascii::lower(trim(line.substr(0, mark)));
    const std::string_view value = trim(line.substr(mark + 1));
    const std::size_t indent = line.data() - raw.data();
    if (!group.empty() && indent > group_indent) {
      (*section)[std::string(group).append(".").append(name)] = value;
    } else {
      (*section)[name] = value;
      group = value.empty() ? name : "";
      group_indent = indent;
    }
  }
  return sections;
}

Address S3Settings::locate(const Address& object, const std::string& bucket_region) const {
  const char* domain = bucket_region.starts_with("cn-") ? ".amazonaws.com.cn" : ".amazonaws.com";
  Address address =
      endpoint ? *endpoint : Address{"https", "", "s3." + bucket_region + domain, "/", ""};
  const std::string& bucket = object.host;
  // A name with a dot would not match the certificate.
  const bool suits_host = ascii::is_word(bucket, "-") && bucket == ascii::lower(bucket);
  if (suits_host && (endpoint ? addressing_style == "virtual" : addressing_style != "path")) {
    address.host.insert(0, bucket + '.');
  } else {
    address.path += object.path == "/" ? bucket : bucket + '/';
  }
  address.path += ascii::percent_encode(std::string_view(object.path).substr(1), "/");
  address.query = object.query;
  return address;
}

AwsEnvironment::AwsEnvironment()
    : variables_({{kId, variable("AWS_ACCESS_KEY_ID")},
                  {kSecret, variable("AWS_SECRET_ACCESS_KEY")},
                  {kToken, variable("AWS_SESSION_TOKEN")},
                  {"region", variable("AWS_REGION", "AWS_DEFAULT_REGION")},
                  {"endpoint_url", variable("AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL")},
                  {"ca_bundle", variable("AWS_CA_BUNDLE")}}),
      profile_(variable("AWS_PROFILE", "AWS_DEFAULT_PROFILE")),
      config_file_(aws_file("AWS_CONFIG_FILE", "config")),
      credentials_file_(aws_file("AWS_SHARED_CREDENTIALS_FILE", "credentials")),
      is_anonymous_(is_switched_on(variable("AWS_NO_SIGN_REQUEST"))),
      requester_pays_(ascii::lower(variable("AWS_REQUEST_PAYER")) == "requester") {}

AwsSection AwsEnvironment::read_profile() const {
  const std::string name = profile_.empty() ? "default" : profile_;
  auto credentials = read_sections(credentials_file_);
  auto config = read_sections(config_file_);
  if (name != "default" && !credentials.contains(name) && !config.contains("profile " + name)) {
    throw StorageError(concat("the AWS profile \"", name, "\" is in neither ", credentials_file_,
                              " nor ", config_file_));
  }
  AwsSection profile = credentials[name];
  profile.merge(config["profile " + name]);
  if (name == "default") profile.merge(config[name]);
  const std::string own_endpoint = config["services " + profile["services"]]["s3.endpoint_url"];
  if (!own_endpoint.empty()) profile["endpoint_url"] = own_endpoint;
  return profile;
}

S3Settings AwsEnvironment::read_settings() const {
  AwsSection variables = variables_;
  AwsSection profile = read_profile();
  const auto setting = [&](const char* name) {
    return variables[name].empty() ? profile[name] : variables[name];
  };
  S3Settings settings = {.is_anonymous = is_anonymous_,
                         .requester_pays = requester_pays_,
                         .addressing_style = setting("s3.addressing_style"),
                         .ca_bundle = setting("ca_bundle")};
  if (!is_anonymous_) settings.keys = keys_in(variables);
  if (!is_anonymous_ && !settings.keys) take_keys_of_profile(profile, settings);
  if (!setting("endpoint_url").empty())
    settings.endpoint = parse_endpoint(setting("endpoint_url"), "the S3 endpoint setting");
  if (!setting("region").empty()) settings.region = setting("region");
  if (!ascii::is_word(settings.region, "-_")) {
    throw StorageError("the AWS region setting is no region's name, such as us-east-1");
  }
  return settings;
}

}  // namespace feedline
