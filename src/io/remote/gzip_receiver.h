#pragma once

#include <memory>

#include "io/remote/connections.h"

struct z_stream_s;

namespace feedline {

/// Undoes `Content-Encoding: gzip` for another receiver, which is then told no length. A body that
/// only claims to be gzipped passes as it is.
///
/// libcurl can decode too, but it then refuses every encoding that it does not know, and objects in
/// buckets often name one by mistake.
class GzipReceiver final : public Receiver {
 public:
  explicit GzipReceiver(Receiver& inner) : inner_(inner) {}

  void begin(const ResponseHead& head) override;
  /// This and finish() throw DataError for damaged data.
  bool take(std::span<const std::byte> piece) override;
  std::span<std::byte> room() override {
    return may_be_encoded_ || stream_ ? std::span<std::byte>() : inner_.room();
  }
  /// For when the response has ended.
  void finish() const;

 private:
  Receiver& inner_;
  bool may_be_encoded_ = false;  // Until the first byte tells.
  bool is_in_member_ = false;
  std::shared_ptr<z_stream_s> stream_;
};

}  // namespace feedline
