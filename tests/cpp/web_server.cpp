#include "cpp/web_server.h"

#include <netinet/in.h>
#include <sys/socket.h>
#include <unistd.h>

#include <cerrno>
#include <system_error>
#include <utility>
#include <vector>

#include "core/text.h"
#include "support/files.h"

namespace feedline::test {

WebServer::WebServer(std::filesystem::path folder)
    : folder_(std::move(folder)), listener_(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0)) {
  sockaddr_in place = {};
  place.sin_family = AF_INET;
  place.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
  auto* const any_place = reinterpret_cast<sockaddr*>(&place);
  socklen_t length = sizeof(place);
  if (bind(listener_, any_place, length) != 0 || listen(listener_, SOMAXCONN) != 0 ||
      getsockname(listener_, any_place, &length) != 0) {
    throw std::system_error(errno, std::generic_category(), "the test's server cannot listen");
  }
  address_ = concat("http://127.0.0.1:", ntohs(place.sin_port), "/");
  acceptor_ = std::thread([this] { accept_connections(); });
}

WebServer::~WebServer() {
  shutdown(listener_, SHUT_RDWR);
  acceptor_.join();
  close(listener_);
}

void WebServer::accept_connections() const {
  std::vector<std::pair<int, std::thread>> connections;
  for (int connection = 0; (connection = accept(listener_, nullptr, nullptr)) >= 0;) {
    connections.emplace_back(connection, [this, connection] { answer_requests(connection); });
  }
  for (auto& [connection, thread] : connections) {
    shutdown(connection, SHUT_RDWR);
    thread.join();
    close(connection);
  }
}

void WebServer::answer_requests(int connection) const {
  std::string request;
  for (char letter = 0; recv(connection, &letter, 1, 0) == 1;) {
    request += letter;
    if (!request.ends_with("\r\n\r\n")) continue;
    const std::size_t start = request.find('/') + 1;
    const std::string body =
        read_file(folder_ / request.substr(start, request.find(' ', start) - start));
    const std::string reply =
        concat("HTTP/1.1 200 OK\r\nETag: \"1\"\r\nContent-Length: ", body.size(), "\r\n\r\n", body);
    send(connection, reply.data(), reply.size(), MSG_NOSIGNAL);
    request.clear();
  }
}

}  // namespace feedline::test
