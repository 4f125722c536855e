// Single HTTP requests over libcurl, on the caller's thread.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <list>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "feedline/detail/mutex.h"
#include "io/remote/address.h"
#include "io/remote/response_head.h"

namespace feedline {

/// Takes the body of a successful response. What it throws ends the request, and is passed on.
class Receiver {
 public:
  virtual ~Receiver() = default;

  /// Called again for each new try, which starts from nothing.
  virtual void begin(const ResponseHead& head) = 0;
  /// False if it wants no more of the body, which costs the connection.
  virtual bool take(std::span<const std::byte> piece) = 0;
  /// Where it will put the next bytes, if it knows. A piece may then come at that very place.
  virtual std::span<std::byte> room() { return {}; }
};

class Trust;

/// A GET.
struct Request {
  Address address;
  std::vector<std::string> headers = {};
};

struct Reply {
  /// Why no whole response came, if none did.
  std::string fault;
  bool is_transient = true;  ///< Whether another try might succeed.

  ResponseHead head;
  std::string redirect;
  std::string error_page;  ///< Its start. It may repeat credentials.
};

/// Called at least every kWaitSlice, with how many bytes the receiver has been given. It returns
/// false, or throws, to give up.
using KeepWaiting = std::function<bool(std::int64_t received)>;

/// The open connections of a process, so that all its sources keep within one share of its
/// descriptors. Thread-safe.
class Connections {
 public:
  /// The connections close when the last owner lets go.
  static std::shared_ptr<Connections> shared();

  Connections();
  Connections(const Connections&) = delete;
  Connections& operator=(const Connections&) = delete;
  ~Connections();

  /// Tries once, and follows no redirect. The receiver gets only responses of status 200 and 206.
  Reply send(const Request& request, Trust& trust, Receiver& receiver,
             const KeepWaiting& keep_waiting);

 private:
  class Connection;
  using List = std::list<Connection>;

  /// These move one connection out of idle_, and back.
  List borrow(const std::string& key);
  void give_back(List connection);

  const std::size_t most_;
  Mutex mutex_;
  List idle_ GUARDED_BY(mutex_);  // The latest used first.
  std::size_t busy_ GUARDED_BY(mutex_) = 0;
};

}  // namespace feedline
