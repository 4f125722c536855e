#pragma once

#include <map>
#include <memory>
#include <string>

#include "core/clock.h"
#include "feedline/detail/mutex.h"
#include "feedline/error.h"
#include "io/remote/azure_session.h"
#include "io/remote/connections.h"
#include "io/remote/google_session.h"
#include "io/remote/hub_settings.h"
#include "io/remote/retries.h"
#include "io/remote/s3_session.h"
#include "io/remote/stragglers.h"
#include "io/remote/throttle.h"

namespace feedline {

/// The server will not let us read that. Trying again would not help.
class AccessRefused : public StorageError {
 public:
  using StorageError::StorageError;
};

/// S3 knows the reader, and denies it that object. It says the same of a missing one to those who
/// may not list the bucket.
class ObjectDenied : public AccessRefused {
 public:
  using AccessRefused::AccessRefused;
};

class NoSuchObject : public DataError {
 public:
  using DataError::DataError;
};

/// What a client takes from the environment, once, on the thread that makes the source.
struct ClientSettings {
  explicit ClientSettings(Clock::duration read_timeout);

  Clock::duration timeout;
  std::string ca_file;
  std::string ca_folder;
  AwsEnvironment aws;
  GoogleEnvironment google;
  AzureSettings azure;
  HubSettings hub;
};

/// What an object's cache entries are named after. No secret can be worked out from it, unless an
/// ordinary parameter of the query is one.
struct Identity {
  /// As Address::identity(). The same bucket's name on another endpoint is another bucket.
  std::string object;
  /// `object`, as one account sees it. Without an account, the two are equal.
  std::string of_account;
  /// Differs for all credentials, even for those of one account.
  std::string credentials;
  /// What release 0.1.0 named them after, if that held this very signature. Else empty.
  std::string former = {};
};

/// Gets objects, through redirects, resets and outages. Thread-safe, but not across a fork.
class Client {
 public:
  /// `settings` must outlive it.
  explicit Client(const ClientSettings& settings);
  Client(const Client&) = delete;
  Client& operator=(const Client&) = delete;
  ~Client();

  struct Get {
    const Address& address;
    std::string header = {};  ///< A range or a condition.
    /// For an object that is read many times: later reads go straight to where it was found.
    bool remembers_redirect = false;
  };

  /// The status is 200, 206, 304 or 416. It always waits, unless it is cancelled. Throws
  /// NoSuchObject or StorageError. No message has a credential, or the object's name.
  ResponseHead get(const Get& request, Receiver& receiver, const ReadContext& context);

  /// It may wait for the credential provider.
  Identity identify(const Address& address, const ReadContext& context);
  /// The object of the same S3 bucket that was read last, unless that is this one.
  std::optional<Address> last_read_beside(const Address& address);

 private:
  class Call;

  /// Null for HTTP.
  Service* service_of(const Address& address);
  std::string hub_token(bool reads_again = false);
  void note_read(const Address& address);
  Trust& trust_in(const std::string& ca_file);
  std::optional<Address> find_redirect(const Address& from);
  void set_redirect(const Address& from, std::optional<Address> to);

  const ClientSettings& settings_;
  S3Session s3_;
  GoogleSession google_;
  AzureSession azure_;
  OutageWatch outages_;
  Throttle throttle_;
  StragglerWatch stragglers_;
  Mutex mutex_;
  std::optional<std::string> hub_token_ GUARDED_BY(mutex_);
  std::map<std::string, std::string> last_read_ GUARDED_BY(mutex_);  // Paths, by bucket.
  std::map<std::string, std::unique_ptr<Trust>> trusts_ GUARDED_BY(mutex_);
  std::map<std::string, Address> redirects_ GUARDED_BY(mutex_);
  std::shared_ptr<Connections> connections_;
};

}  // namespace feedline
