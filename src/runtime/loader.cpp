#include "feedline/loader.h"

#include <algorithm>
#include <utility>

#include "core/launch.h"
#include "core/media_file.h"
#include "core/text.h"
#include "device/select.h"
#include "feedline/detail/loader_access.h"
#include "feedline/random.h"
#include "runtime/session.h"
#include "sampling/ranks.h"

namespace feedline {
namespace {

using detail::Session;

Session& live(const std::shared_ptr<Session>& session) {
  if (!session) throw Error("this loader or epoch was moved from");
  return *session;
}

/// The default stream exists on every GPU. Any other belongs to one.
std::vector<Stream> on_each_device(Stream stream, const std::vector<Device>& devices) {
  return std::vector<Stream>(stream == nullptr ? devices.size() : 1, stream);
}

std::vector<Stream> checked(std::vector<Stream> streams, const std::vector<Device>& devices) {
  if (streams.size() != devices.size()) {
    throw ConfigError(concat("give one stream for each of the loader's ", devices.size(),
                             " devices, not ", streams.size()));
  }
  if (!devices.front().is_cuda()) streams.clear();
  return streams;
}

}  // namespace

Epoch::Epoch(std::shared_ptr<Session> session, std::vector<Stream> streams)
    : session_(std::move(session)), streams_(std::move(streams)) {
  live(session_).require_open();
}

Epoch& Epoch::operator=(Epoch&& other) noexcept {
  Epoch old(std::move(other));
  std::swap(session_, old.session_);
  std::swap(streams_, old.streams_);
  std::swap(pass_, old.pass_);
  return *this;
}

Epoch::~Epoch() {
  if (session_) session_->abandon(pass_);
}

std::optional<Batch> Epoch::next() {
  return live(session_).next(pass_, streams_);
}

bool Epoch::wait_for(std::chrono::nanoseconds timeout) {
  return live(session_).wait_for_next(pass_, deadline_after(timeout));
}

Loader::Loader(const AnySource& source, const std::vector<AnyOp>& ops, const LoaderOptions& options)
    : Loader(detail::LoaderAccess::make(source, ops, options, {})) {}

std::int64_t Loader::size() const {
  if (const std::optional<std::int64_t> count = live(session_).schedule().batch_count())
    return *count;
  throw Error("the loader has no length, since its sampler cannot tell how many batches it gives");
}

Epoch Loader::epoch(Stream stream) {
  return epoch(on_each_device(stream, devices()));
}

Epoch Loader::epoch(std::vector<Stream> streams) {
  return {session_, checked(std::move(streams), devices())};
}

std::optional<Batch> Loader::peek(Stream stream) {
  return live(session_).peek(checked(on_each_device(stream, devices()), devices()));
}

void Loader::set_epoch(std::int64_t epoch) {
  live(session_).set_epoch(epoch);
}

std::int64_t Loader::next_epoch() const {
  return live(session_).schedule().upcoming().epoch;
}

LoaderState Loader::state_dict() const {
  return live(session_).schedule().save();
}

void Loader::load_state_dict(const LoaderState& state) {
  live(session_).restore(state);
}

std::vector<DataError> Loader::errors() const {
  return live(session_).errors();
}

LoaderStats Loader::stats() const {
  return live(session_).stats();
}

std::string Loader::explain() const {
  return concat(live(session_).schedule().describe(), "\n", session_->resources().explain());
}

const Source& Loader::source() const {
  return *live(session_).resources().source;
}

Device Loader::device() const {
  return devices().front();
}

const std::vector<Device>& Loader::devices() const {
  return live(session_).resources().destination.devices();
}

void Loader::trace(const std::filesystem::path& file) {
  if (file.empty()) throw ConfigError("trace needs the name of a file to write");
  live(session_).require_open();
  session_->resources().gauges.timeline->start(file);
}

void Loader::stop_trace() {
  live(session_).require_own_process();
  session_->resources().gauges.timeline->stop();
}

void Loader::trim() {
  live(session_).require_own_process();
  session_->resources().destination.trim();
}

void Loader::close() {
  if (session_) session_->close();
}

namespace detail {

Loader LoaderAccess::make(const AnySource& source, const std::vector<AnyOp>& ops,
                          const LoaderOptions& options, Allocator host_allocator,
                          std::optional<std::uint64_t> drawn_seed, int python_workers) {
  return Loader(make_shared_unless_forked<Session>(source, ops, options, std::move(host_allocator),
                                                   drawn_seed, python_workers));
}

void LoaderAccess::take_seed(Loader& loader, std::uint64_t seed) {
  live(loader.session_).take_seed(seed);
}

Schedule LoaderAccess::schedule(const Loader& loader) {
  return live(loader.session_).schedule();
}

Epoch LoaderAccess::epoch(Loader& loader) {
  return {loader.session_, {}};
}

std::optional<Batch> LoaderAccess::peek(Loader& loader) {
  return live(loader.session_).peek({});
}

bool LoaderAccess::wait_to_peek(Loader& loader, std::chrono::nanoseconds timeout) {
  return live(loader.session_).wait_to_peek(deadline_after(timeout));
}

Device LoaderAccess::select_device(const DeviceChoice& choice) {
  const std::vector<Device> devices = select_devices(choice);
  if (devices.size() == 1) return devices.front();
  throw ConfigError(concat("device must be one device here, not a list of ", devices.size()));
}

std::int64_t LoaderAccess::read(const Source& source, std::int64_t index, Sample& sample,
                                std::int64_t piece) {
  try {
    read_sample(source, index, sample);
    std::int64_t left_out = 0;
    for (Value& value : sample) {
      if (value.form() != Value::Form::kLargeFile) continue;
      Value bytes;
      const MediaFile file(value);
      const std::int64_t spare = file.size() - std::min(piece, file.size());
      // Samples that share a file get different pieces of it.
      const auto offset = static_cast<std::int64_t>(scramble(index) % (spare + 1));
      file.read(offset, bytes.allocate_bytes(file.size() - spare));
      value = std::move(bytes);
      left_out += spare;
    }
    return left_out;
  } catch (const StorageError& error) {
    throw StorageError(source.name(index), index, error.cause());
  } catch (const DataError& error) {
    std::throw_with_nested(DataError(source.name(index), index, error.cause()));
  }
}

std::optional<std::pair<int, int>> LoaderAccess::launcher_ranks() {
  if (!detect_launch()) return std::nullopt;
  const Ranks ranks = resolve_ranks({.distributed = true});
  return std::pair(ranks.rank, ranks.world_size);
}

void LoaderAccess::set_process_group(int rank, int size, const std::string& host) {
  feedline::set_process_group({rank, size, host});
}

}  // namespace detail
}  // namespace feedline
