#include "io/remote/trust.h"

#include <openssl/err.h>
#include <openssl/ssl.h>
#include <unistd.h>

#include <array>
#include <new>
#include <string_view>
#include <utility>

#include "core/text.h"
#include "feedline/error.h"
#include "io/remote/forking.h"

namespace feedline {
namespace {

constexpr std::array kSystemBundles = {
    "/etc/ssl/certs/ca-certificates.crt",                 // Debian, Ubuntu, Arch
    "/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem",  // Red Hat, Fedora, Amazon Linux
    "/etc/ssl/ca-bundle.pem",                             // SUSE
};

const char* or_null(const std::string& text) {
  return text.empty() ? nullptr : text.c_str();
}

bool curl_uses_our_openssl() {
  const char* library = curl_version_info(CURLVERSION_NOW)->ssl_version;
  // "OpenSSL 3." here is "OpenSSL/3." there.
  const std::string_view ours = std::string_view(OPENSSL_VERSION_TEXT).substr(8, 2);
  return library != nullptr && std::string_view(library).starts_with(concat("OpenSSL/", ours));
}

bool exists(const char* path) {
  return ::access(path, F_OK) == 0;
}

/// A wheel's OpenSSL looks where the distribution that built it keeps them, which may be nowhere.
int load_system_authorities(X509_STORE* store) {
  if (!exists(X509_get_default_cert_file()) && !exists(X509_get_default_cert_dir())) {
    for (const char* bundle : kSystemBundles) {
      if (X509_STORE_load_locations(store, bundle, nullptr) == 1) return 1;
    }
  }
  return X509_STORE_set_default_paths(store);
}

CURLcode lend_store(CURL* /*handle*/, void* context, void* store) {
  SSL_CTX_set1_cert_store(static_cast<SSL_CTX*>(context), static_cast<X509_STORE*>(store));
  return CURLE_OK;
}

}  // namespace

Trust::Trust(std::string file, std::string folder)
    : file_(std::move(file)), folder_(std::move(folder)), name_(file_ + '\0' + folder_) {}

void Trust::apply_to(CURL* handle) {
  static const bool can_share = curl_uses_our_openssl();
  if (can_share) {
    curl_easy_setopt(handle, CURLOPT_CAINFO, nullptr);
    curl_easy_setopt(handle, CURLOPT_CAPATH, nullptr);
    curl_easy_setopt(handle, CURLOPT_SSL_CTX_FUNCTION, lend_store);
    curl_easy_setopt(handle, CURLOPT_SSL_CTX_DATA, store());
  } else if (!file_.empty() || !folder_.empty()) {
    curl_easy_setopt(handle, CURLOPT_CAINFO, or_null(file_));
    curl_easy_setopt(handle, CURLOPT_CAPATH, or_null(folder_));
  }
}

X509_STORE* Trust::store() {
  const MutexLock lock(mutex_);
  if (store_) return store_.get();
  const ForkDelay delay;
  std::shared_ptr<X509_STORE> store(X509_STORE_new(), X509_STORE_free);
  if (!store) throw std::bad_alloc();
  const int loaded = file_.empty() && folder_.empty()
                         ? load_system_authorities(store.get())
                         : X509_STORE_load_locations(store.get(), or_null(file_), or_null(folder_));
  ERR_clear_error();
  if (loaded != 1) throw StorageError(concat("no certificates can be read from ", file_));
  // As libcurl does: an intermediate authority may be trusted by itself.
  X509_STORE_set_flags(store.get(), X509_V_FLAG_PARTIAL_CHAIN | X509_V_FLAG_TRUSTED_FIRST);
  store_ = std::move(store);
  return store_.get();
}

}  // namespace feedline
