#include "io/remote/s3_session.h"

#include <ctime>

#include "io/remote/signature.h"

namespace feedline {

Request S3Session::Terms::request_for(const Address& object) const {
  Request request = {settings->locate(object, region)};
  if (settings->keys) {
    request.headers = sign_s3_request(request.address, *settings->keys, region, std::time(nullptr));
  }
  return request;
}

S3Session::Terms S3Session::terms_for(const std::string& bucket) {
  const MutexLock lock(mutex_);
  if (!settings_) settings_ = std::make_shared<const S3Settings>(environment_.read_settings());
  const auto region = regions_.find(bucket);
  return {settings_, region == regions_.end() ? settings_->region : region->second};
}

bool S3Session::learn(const std::string& bucket, const Terms& used, const ResponseHead& refusal) {
  const MutexLock lock(mutex_);
  if (!refusal.bucket_region.empty() && refusal.bucket_region != used.region) {
    regions_[bucket] = refusal.bucket_region;
    return true;
  }
  if (refusal.status != 400 && refusal.status != 403) return false;
  S3Settings renewed = *settings_;
  renewed.keys = environment_.read_settings().keys;
  settings_ = std::make_shared<const S3Settings>(std::move(renewed));
  return settings_->keys != used.settings->keys;
}

}  // namespace feedline
