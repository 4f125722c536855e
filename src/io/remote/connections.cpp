// Each connection has a multi handle of its own, which the reading thread drives. So a read is
// handed to no other thread, TLS spreads over the cores, and a wait can end at any moment.
//
// libcurl opens every connection, and does its TLS. A whole transfer of libcurl's, with its
// allocations, polls and copy, takes a fifth as much CPU time as decoding a photograph. So the
// usual request is written to the connection directly, and its body is read straight into place.
// libcurl does those that need a proxy or a password.
#include "io/remote/connections.h"

#include <curl/curl.h>
#include <poll.h>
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
#include "io/environment.h"
#include "io/file.h"
#include "io/remote/forking.h"
#include "io/remote/response_parser.h"
#include "io/remote/trust.h"
#include "io/waiting.h"

namespace feedline {
namespace {

/// A usual image then takes one system call.
constexpr long kBufferBytes = 256 << 10;
/// What is read before it is known where the body goes, and when the receiver has no room to offer.
constexpr std::size_t kHeadBytes = 2 << 10;
constexpr std::size_t kPieceBytes = 64 << 10;
constexpr std::size_t kLongestErrorPage = 16 << 10;
/// Connections, of three descriptors each.
constexpr std::size_t kFewestKept = 4;

/// Where libcurl's callbacks, or a ResponseParser, leave what they get.
struct Transfer final : ResponseParser::Listener {
  explicit Transfer(Receiver& to) : receiver(to) {}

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

  void take_header(std::string_view line) override {
    if (!has_begun) reply.head.add_line(line);
  }

  void take_body(std::string_view piece) override {
    if (has_enough) return;
    begin();
    if (is_success()) {
      received += std::ssize(piece);
      has_enough = !receiver.take(std::as_bytes(std::span(piece)));
    } else {
      has_enough = reply.error_page.append(piece).size() > kLongestErrorPage;
    }
  }

  /// For up to `count` bytes that are known to be the body's. It may be empty.
  std::span<char> room(std::size_t count) {
    if (count == 0 || !is_success()) return {};
    begin();
    const std::span<std::byte> offered = receiver.room();
    return {reinterpret_cast<char*>(offered.data()), std::min(count, offered.size())};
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

/// False only if libcurl would surely use none. It knows more ways to exempt a host.
bool may_use_proxy(const Address& address) {
  const std::string proxy = address.scheme == "https"
                                ? variable("https_proxy", "HTTPS_PROXY", "all_proxy", "ALL_PROXY")
                                : variable("http_proxy", "all_proxy", "ALL_PROXY");
  const std::string exempt = ascii::lower(variable("no_proxy", "NO_PROXY"));
  if (proxy.empty() || exempt == "*") return false;
  const std::string_view host = ascii::split(address.host, ':').first;
  for (std::string_view rest = exempt; !rest.empty(); rest = ascii::split(rest, ',').second) {
    if (ascii::trim(ascii::split(rest, ',').first) == host) return false;
  }
  return true;
}

/// Whether it can be sent just as it is spelled.
bool is_plain_request(const Request& request) {
  const auto is_plain = [](char letter) { return letter > ' ' && letter <= '~' && letter != '#'; };
  const Address& address = request.address;
  return address.user.empty() && address.path.starts_with('/') &&
         std::ranges::all_of(address.path, is_plain) &&
         std::ranges::all_of(address.query, is_plain);
}

void spell_request(const Request& request, std::string& text) {
  const Address& address = request.address;
  text.assign("GET ").append(address.path);
  if (!address.query.empty()) text.append("?").append(address.query);
  text.append(" HTTP/1.1\r\nHost: ").append(address.host);
  text.append("\r\nUser-Agent: feedline\r\nAccept: */*\r\n");
  for (const std::string& header : request.headers) text.append(header).append("\r\n");
  text.append("\r\n");
}

/// A Location as a whole address. One that libcurl cannot make sense of stays as it is.
std::string resolve_location(const Address& from, const std::string& location) {
  if (location.empty() || is_address(location)) return location;
  const auto url = own(curl_url(), curl_url_cleanup);
  char* whole = nullptr;
  if (curl_url_set(url.get(), CURLUPART_URL, from.url().c_str(), CURLU_PATH_AS_IS) != CURLUE_OK ||
      curl_url_set(url.get(), CURLUPART_URL, location.c_str(), 0) != CURLUE_OK ||
      curl_url_get(url.get(), CURLUPART_URL, &whole, 0) != CURLUE_OK) {
    return location;
  }
  return own(whole, curl_free).get();
}

}  // namespace

class Connections::Connection {
 public:
  Connection(std::string key, const Address& server)
      : key_(std::move(key)), may_use_proxy_(may_use_proxy(server)) {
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
    Transfer transfer(receiver);
    const std::function<bool()> goes_on = [&] { return keep_waiting(transfer.received); };
    const CURLcode code = may_use_proxy_ || !is_plain_request(request)
                              ? send_by_curl(request, trust, transfer, goes_on)
                              : send_directly(request, trust, transfer, goes_on);
    if (code != CURLE_OK && !transfer.has_enough) return failure(code);
    transfer.begin();  // The body may have been empty.
    return std::move(transfer.reply);
  }

 private:
  enum class Task : std::uint8_t { kConnect, kTransfer };

  template <typename T>
  void set(CURLoption option, T value) {
    curl_easy_setopt(easy_.get(), option, value);
  }

  CURLcode send_by_curl(const Request& request, Trust& trust, Transfer& transfer,
                        const std::function<bool()>& goes_on) {
    const CURLcode code = perform(request, trust, transfer, goes_on, Task::kTransfer);
    detach();
    if (transfer.thrown) std::rethrow_exception(transfer.thrown);
    char* redirect = nullptr;
    curl_easy_getinfo(easy_.get(), CURLINFO_REDIRECT_URL, &redirect);
    if (redirect != nullptr) transfer.reply.redirect = redirect;
    return code;
  }

  CURLcode send_directly(const Request& request, Trust& trust, Transfer& transfer,
                         const std::function<bool()>& goes_on) {
    if (socket_ != CURL_SOCKET_BAD) {
      const CURLcode code = exchange(request, transfer, goes_on);
      // If nothing came, the server had probably closed the connection while it was idle.
      if (code == CURLE_OPERATION_TIMEDOUT || transfer.reply.head.status != 0) return code;
    }
    const CURLcode code = perform(request, trust, transfer, goes_on, Task::kConnect);
    if (code != CURLE_OK) return code;
    curl_easy_getinfo(easy_.get(), CURLINFO_ACTIVESOCKET, &socket_);
    return exchange(request, transfer, goes_on);
  }

  CURLcode exchange(const Request& request, Transfer& transfer,
                    const std::function<bool()>& goes_on) {
    ResponseParser parser(transfer);
    CURLcode code = write_request(request, goes_on);
    if (code == CURLE_OK) code = read_response(parser, transfer, goes_on);
    if (!parser.allows_reuse()) detach();
    transfer.reply.redirect = resolve_location(request.address, parser.location());
    return code;
  }

  CURLcode write_request(const Request& request, const std::function<bool()>& goes_on) {
    spell_request(request, request_text_);
    for (std::string_view rest = request_text_;; wait_for(POLLOUT)) {
      std::size_t count = 0;
      const CURLcode code = without_forks(curl_easy_send, rest, count);
      if (code != CURLE_OK && code != CURLE_AGAIN) return code;
      rest.remove_prefix(count);
      if (rest.empty()) return CURLE_OK;
      if (!goes_on()) return CURLE_OPERATION_TIMEDOUT;
    }
  }

  CURLcode read_response(ResponseParser& parser, Transfer& transfer,
                         const std::function<bool()>& goes_on) {
    wait_for(POLLIN);
    while (true) {
      std::span<char> into = transfer.room(parser.body_ahead());
      if (into.empty()) into = {buffer_.get(), parser.is_in_head() ? kHeadBytes : kPieceBytes};
      std::size_t count = 0;
      const CURLcode code = without_forks(curl_easy_recv, into, count);
      if (code != CURLE_OK && code != CURLE_AGAIN) return code;
      if (code == CURLE_OK && count == 0) {
        if (parser.awaits_close()) return CURLE_OK;
        return parser.is_in_head() ? CURLE_GOT_NOTHING : CURLE_PARTIAL_FILE;
      }
      if (!parser.add({into.data(), count})) return CURLE_WEIRD_SERVER_REPLY;
      if (parser.is_done() || transfer.has_enough) return CURLE_OK;
      if (!goes_on()) return CURLE_OPERATION_TIMEDOUT;
      if (code == CURLE_AGAIN) wait_for(POLLIN);
    }
  }

  /// `move` is libcurl's function that sends or receives.
  CURLcode without_forks(auto move, auto bytes, std::size_t& count) {
    const ForkDelay delay;
    return move(easy_.get(), bytes.data(), bytes.size(), &count);
  }

  /// For one slice at most.
  void wait_for(short event) const {
    pollfd wanted = {.fd = socket_, .events = event, .revents = 0};
    poll(&wanted, 1, static_cast<int>(kWaitSlice.count()));
  }

  /// Ends libcurl's transfer. That closes a connection that was used directly.
  void detach() {
    const ForkDelay delay;
    curl_multi_remove_handle(multi_.get(), easy_.get());
    socket_ = CURL_SOCKET_BAD;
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

  CURLcode perform(const Request& request, Trust& trust, Transfer& transfer,
                   const std::function<bool()>& goes_on, Task task) {
    detach();
    set(CURLOPT_CONNECT_ONLY, task == Task::kConnect ? 1L : 0L);
    if (request.address.scheme == "https") trust.apply_to(easy_.get());
    describe(request);
    set(CURLOPT_HEADERDATA, &transfer);
    set(CURLOPT_WRITEDATA, &transfer);
    if (curl_multi_add_handle(multi_.get(), easy_.get()) != CURLM_OK) return CURLE_FAILED_INIT;
    while (advance() && goes_on()) {
      curl_multi_poll(multi_.get(), nullptr, 0, static_cast<int>(kWaitSlice.count()), nullptr);
    }
    int others = 0;
    const CURLMsg* end = curl_multi_info_read(multi_.get(), &others);
    return end != nullptr ? end->data.result : CURLE_OPERATION_TIMEDOUT;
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
  bool may_use_proxy_;
  curl_socket_t socket_ = CURL_SOCKET_BAD;  // While it is open for direct use.
  std::string request_text_;
  std::unique_ptr<char[]> buffer_ = std::make_unique_for_overwrite<char[]>(kPieceBytes);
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
    if (connection.empty()) connection.emplace_back(key, request.address);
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
