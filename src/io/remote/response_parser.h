#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace feedline {

/// Cuts one HTTP/1 response to a GET into the lines of its head and the pieces of its body, as RFC
/// 9112 has it. Like libcurl, it also takes lines that end without a carriage return.
class ResponseParser {
 public:
  class Listener {
   public:
    virtual ~Listener() = default;

    /// Without its line break. The lines of any interim responses come first.
    virtual void take_header(std::string_view line) = 0;
    virtual void take_body(std::string_view piece) = 0;
  };

  /// `listener` must outlive it.
  explicit ResponseParser(Listener& listener) : listener_(listener) {}

  /// The bytes may be cut anywhere. False if they are no HTTP, after which it is of no more use.
  bool add(std::string_view bytes);

  bool is_in_head() const { return state_ == State::kStatus || state_ == State::kHeaders; }
  /// How many of the next bytes are known to be the body's.
  std::int64_t body_ahead() const { return state_ == State::kBody ? left_ : 0; }
  bool is_done() const { return state_ == State::kDone; }
  /// Whether only the connection's end ends the body.
  bool awaits_close() const { return state_ == State::kBodyUntilClose; }
  /// Whether another request may follow on the connection.
  bool allows_reuse() const { return is_done() && keeps_alive_; }
  /// The Location of a redirect, as it was sent. Else empty.
  const std::string& location() const { return location_; }

 private:
  enum class State : std::uint8_t {
    kStatus,
    kHeaders,
    kBody,  // All of it, or a chunk.
    kBodyUntilClose,
    kChunkSize,
    kChunkEnd,
    kTrailers,
    kDone,
  };

  void add_body(std::string_view& bytes);
  bool add_line(std::string_view line);
  bool add_status(std::string_view line);
  bool add_header(std::string_view line);
  void end_head();

  Listener& listener_;
  State state_ = State::kStatus;
  std::string unfinished_line_;
  std::size_t line_bytes_ = 0;  // Since the body's last.
  std::int64_t left_ = 0;

  std::int64_t status_ = 0;
  std::optional<std::int64_t> length_;
  bool is_chunked_ = false;
  bool keeps_alive_ = false;
  std::string location_;
};

}  // namespace feedline
