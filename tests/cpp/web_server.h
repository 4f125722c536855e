#pragma once

#include <filesystem>
#include <string>
#include <thread>

namespace feedline::test {

/// Serves a folder's files, whole, on the loopback interface. The Python tests have real servers;
/// this one lets the sanitizers see remote reads.
class WebServer {
 public:
  explicit WebServer(std::filesystem::path folder);
  WebServer(const WebServer&) = delete;
  WebServer& operator=(const WebServer&) = delete;
  ~WebServer();

  /// It ends in a slash.
  const std::string& address() const { return address_; }

 private:
  void accept_connections() const;
  void answer_requests(int connection) const;

  std::filesystem::path folder_;
  int listener_;
  std::string address_;
  std::thread acceptor_;
};

}  // namespace feedline::test
