// Each connection has a multi handle of its own, which the reading thread drives. So a read is
// handed to no other thread, TLS spreads over the cores, and a wait can end at any moment.
#include "io/remote/connections.h"

#include <curl/curl.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <exception>
#include <new>
#include <utility>

#include "core/text.h"
#include "feedline/detail/mutex.h"
#include "io/ascii.h"
#include "io/file.h"
#include "io/remote/forking.h"
#include "io/remote/trust.h"
#include "io/waiting.h"

namespace feedline {
namespace {

/// A usual image then takes one system call.
constexpr long kBufferBytes = 256 << 10;
constexpr std::size_t kLongestErrorPage = 16 << 10;
/// Connections, of three descriptors each.
constexpr std::size_t kFewestKept = 4;

/// Where libcurl's callbacks leave what they get.
struct Transfer {
  Receiver& receiver;
  Reply reply = {};
  std::int64_t received = 0;
  bool has_begun = false;
  bool has_enough = false;
  std::exception_ptr thrown = {};

  bool is_success() const { return reply.head.status == 200 || reply.head.status == 206; }

  void begin() {
    if (is_success() && !std::exchange(has_begun, true)) receiver.begin(reply.head);
  }

  void take_header(std::string_view line) {
    if (!has_begun) reply.head.add_line(line);
  }

  void take_body(std::string_view piece) {
    begin();
    if (is_success()) {
      received += std::ssize(piece);
      has_enough = !receiver.take(std::as_bytes(std::span(piece)));
    } else {
      has_enough = reply.error_page.append(piece).size() > kLongestErrorPage;
    }
  }

  template <void (Transfer::*kTake)(std::string_view)>
  static std::size_t callback(char* data, std::size_t /*one*/, std::size_t size, void* self) {
    Transfer& transfer = *static_cast<Transfer*>(self);
    try {
      (transfer.*kTake)({data, size});
    } catch (...) {
      transfer.thrown = std::current_exception();
    }
    return transfer.thrown || transfer.has_enough ? 0 : size;
  }
};

/// libcurl's own would outlive an exec, and it would not say why there is none.
curl_socket_t open_socket(void* error, curlsocktype /*purpose*/, curl_sockaddr* address) {
  const int made = socket(address->family, address->socktype | SOCK_CLOEXEC, address->protocol);
  *static_cast<int*>(error) = made < 0 ? errno : 0;
  return made;
}

template <typename T, typename Free>
std::unique_ptr<T, Free> own(T* handle, Free free) {
  if (handle == nullptr) throw std::bad_alloc();
  return {handle, free};
}

}  // namespace

class Connections::Connection {
 public:
  explicit Connection(std::string key) : key_(std::move(key)) {
    const ForkDelay delay;
    [[maybe_unused]] static const CURLcode started = curl_global_init(CURL_GLOBAL_DEFAULT);
    multi_ = own(curl_multi_init(), curl_multi_cleanup);
    easy_ = own(curl_easy_init(), curl_easy_cleanup);
    set(CURLOPT_NOSIGNAL, 1L);
    // With one request at a time, HTTP/2 would only cost more.
    set(CURLOPT_HTTP_VERSION, static_cast<long>(CURL_HTTP_VERSION_1_1));
    set(CURLOPT_BUFFERSIZE, kBufferBytes);
    set(CURLOPT_PATH_AS_IS, 1L);
    set(CURLOPT_SUPPRESS_CONNECT_HEADERS, 1L);
    set(CURLOPT_USERAGENT, "feedline");
    set(CURLOPT_OPENSOCKETFUNCTION, open_socket);
    set(CURLOPT_OPENSOCKETDATA, &socket_error_);
    set(CURLOPT_ERRORBUFFER, detail_.data());
    set(CURLOPT_HEADERFUNCTION, Transfer::callback<&Transfer::take_header>);
    set(CURLOPT_WRITEFUNCTION, Transfer::callback<&Transfer::take_body>);
#if LIBCURL_VERSION_NUM >= 0x075700
    set(CURLOPT_QUICK_EXIT, 1L);  // Or else giving up would wait for a name server.
#endif
  }
  Connection(const Connection&) = delete;
  Connection& operator=(const Connection&) = delete;
  ~Connection() {
    const ForkDelay delay;
    curl_multi_remove_handle(multi_.get(), easy_.get());
    easy_.reset();
    multi_.reset();
  }

  const std::string& key() const {
    return key_;
  }

  /// After an exception, the connection is fit only to be destroyed.
  Reply send(const Request& request, Trust& trust, Receiver& receiver,
             const KeepWaiting& keep_waiting) {
    if (request.address.scheme == "https") trust.apply_to(easy_.get());
    describe(request);
    Transfer transfer = {receiver};
    set(CURLOPT_HEADERDATA, &transfer);
    set(CURLOPT_WRITEDATA, &transfer);
    const CURLcode code = perform([&] { return keep_waiting(transfer.received); });
    if (transfer.thrown) std::rethrow_exception(transfer.thrown);
    if (code != CURLE_OK && !transfer.has_enough) return failure(code);
    transfer.begin();  // The body may have been empty.
    char* redirect = nullptr;
    curl_easy_getinfo(easy_.get(), CURLINFO_REDIRECT_URL, &redirect);
    if (redirect != nullptr) transfer.reply.redirect = redirect;
    return std::move(transfer.reply);
  }

 private:
  template <typename T>
  void set(CURLoption option, T value) {
    curl_easy_setopt(easy_.get(), option, value);
  }

  void describe(const Request& request) {
    set(CURLOPT_URL, request.address.url().c_str());
    const bool has_user = !request.address.user.empty();
    const auto [name, password] = ascii::split(request.address.user, ':');
    set(CURLOPT_USERNAME, has_user ? ascii::percent_decode(name).c_str() : nullptr);
    set(CURLOPT_PASSWORD, has_user ? ascii::percent_decode(password).c_str() : nullptr);
    headers_.reset();
    for (const std::string& header : request.headers) {
      curl_slist* list = curl_slist_append(headers_.get(), header.c_str());
      if (list == nullptr) throw std::bad_alloc();
      if (!headers_) headers_.reset(list);
    }
    set(CURLOPT_HTTPHEADER, headers_.get());
  }

  CURLcode perform(const std::function<bool()>& keep_waiting) {
    if (curl_multi_add_handle(multi_.get(), easy_.get()) != CURLM_OK) return CURLE_FAILED_INIT;
    while (advance() && keep_waiting()) {
      curl_multi_poll(multi_.get(), nullptr, 0, static_cast<int>(kWaitSlice.count()), nullptr);
    }
    int others = 0;
    const CURLMsg* end = curl_multi_info_read(multi_.get(), &others);
    const CURLcode code = end != nullptr ? end->data.result : CURLE_OPERATION_TIMEDOUT;
    const ForkDelay delay;
    curl_multi_remove_handle(multi_.get(), easy_.get());
    return code;
  }

  /// Whether the transfer goes on.
  bool advance() {
    const ForkDelay delay;
    int running = 0;
    return curl_multi_perform(multi_.get(), &running) == CURLM_OK && running > 0;
  }

  /// libcurl's detailed message is used only where it cannot hold the address.
  Reply failure(CURLcode code) const {
    Reply reply;
    long error = 0;
    curl_easy_getinfo(easy_.get(), CURLINFO_OS_ERRNO, &error);
    if (error == 0) error = socket_error_;
    if (code == CURLE_PEER_FAILED_VERIFICATION || code == CURLE_SSL_CACERT_BADFILE) {
      reply.fault = concat("its certificate is not trusted (", detail_.data(),
                           "). Name a private authority's file in CURL_CA_BUNDLE, or for S3 in "
                           "AWS_CA_BUNDLE");
      reply.is_transient = false;
    } else if (code == CURLE_OPERATION_TIMEDOUT) {
      reply.fault = "it did not answer";
    } else if (code == CURLE_COULDNT_CONNECT && error != 0) {
      reply.fault = system_message(static_cast<int>(error));
    } else {
      reply.fault = curl_easy_strerror(code);
      reply.is_transient = code != CURLE_URL_MALFORMAT;
    }
    return reply;
  }

  std::string key_;
  int socket_error_ = 0;
  std::array<char, CURL_ERROR_SIZE> detail_ = {};
  std::unique_ptr<curl_slist, void (*)(curl_slist*)> headers_ = {nullptr, curl_slist_free_all};
  std::unique_ptr<CURLM, CURLMcode (*)(CURLM*)> multi_ = {nullptr, nullptr};
  std::unique_ptr<CURL, void (*)(CURL*)> easy_ = {nullptr, nullptr};
};

std::shared_ptr<Connections> Connections::shared() {
  struct Latest {
    Mutex mutex;
    std::weak_ptr<Connections> connections GUARDED_BY(mutex);
  };
  static const auto* const per_process = new PerProcess<Latest>;  // Threads may outlive main.
  Latest& latest = **per_process;
  const MutexLock lock(latest.mutex);
  std::shared_ptr<Connections> connections = latest.connections.lock();
  if (!connections) latest.connections = connections = std::make_shared<Connections>();
  return connections;
}

Connections::Connections() : most_(std::max(descriptors_to_spare(), kFewestKept)) {}
Connections::~Connections() = default;

Reply Connections::send(const Request& request, Trust& trust, Receiver& receiver,
                        const KeepWaiting& keep_waiting) {
  const std::string key = request.address.origin() + '\0' + trust.name();
  List connection = borrow(key);
  try {
    if (connection.empty()) connection.emplace_back(key);
    Reply reply = connection.front().send(request, trust, receiver, keep_waiting);
    if (!reply.fault.empty()) connection.clear();  // Others may need its descriptors.
    give_back(std::move(connection));
    return reply;
  } catch (...) {
    give_back({});
    throw;
  }
}

Connections::List Connections::borrow(const std::string& key) {
  List found;
  List surplus;  // Closed after the lock is released.
  const MutexLock lock(mutex_);
  const auto match = std::find_if(idle_.begin(), idle_.end(),
                                  [&](const Connection& idle) { return idle.key() == key; });
  if (match != idle_.end()) found.splice(found.end(), idle_, match);
  ++busy_;
  while (!idle_.empty() && busy_ + idle_.size() > most_) {
    surplus.splice(surplus.end(), idle_, std::prev(idle_.end()));
  }
  return found;
}

void Connections::give_back(List connection) {
  const MutexLock lock(mutex_);
  --busy_;
  idle_.splice(idle_.begin(), connection);
}

}  // namespace feedline
