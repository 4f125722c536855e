#include "runtime/stats/timeline.h"

#include <pthread.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <iomanip>
#include <nlohmann/json.hpp>
#include <utility>

#include "core/text.h"
#include "device/gpu.h"
#include "feedline/error.h"

namespace feedline {
namespace {

constexpr std::string_view kEnding = "\n]}\n";

std::string name_this_thread() {
  std::array<char, 16> name = {};
  pthread_getname_np(pthread_self(), name.data(), name.size());
  const nlohmann::json event = {{"ph", "M"},
                                {"name", "thread_name"},
                                {"pid", getpid()},
                                {"tid", gettid()},
                                {"args", {{"name", name.data()}}}};
  return ",\n" + event.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

}  // namespace

void Timeline::start(const std::filesystem::path& file) {
  stop();
  const MutexLock file_lock(file_mutex_);
  const MutexLock events_lock(events_mutex_);
  path_ = file;
  file_ = std::ofstream(file);
  file_.imbue(std::locale::classic());
  file_ << std::fixed << std::setprecision(3) << R"({"traceEvents":[)" << '\n'
        << R"({"ph":"M","name":"process_name","pid":)" << getpid()
        << R"(,"args":{"name":"feedline"}})" << kEnding << std::flush;
  if (!file_) {
    const std::string cause = system_message(errno);
    file_.close();
    throw ConfigError(concat("the trace cannot be written to ", file.native(), ": ", cause));
  }
  events_.clear();
  known_threads_.clear();
  new_thread_names_.clear();
  is_recording_ = true;
}

void Timeline::stop() {
  const MutexLock lock(file_mutex_);
  is_recording_ = false;
  if (!file_.is_open()) return;
  write_pending();
  file_.close();
  if (!file_)
    throw Error(concat("the trace in ", path_.native(), " is cut short. Is the disk full?"));
}

void Timeline::add_span(const char* name, Clock::time_point start, std::int64_t number) noexcept {
  if (is_recording()) add({name, start, Clock::now(), number, gettid()});
}

void Timeline::add(const Event& event) noexcept {
  const MutexLock lock(events_mutex_);
  try {
    events_.push_back(event);
    if (event.thread != 0 && known_threads_.insert(event.thread).second) {
      new_thread_names_ += name_this_thread();
    }
  } catch (const std::bad_alloc&) {
    is_recording_ = false;
  }
}

void Timeline::flush() noexcept {
  if (!is_recording()) return;
  const MutexLock lock(file_mutex_);
  const Clock::time_point now = Clock::now();
  if (!file_.is_open() || now - flushed_ < std::chrono::milliseconds(100)) return;
  flushed_ = now;
  write_pending();
}

void Timeline::write_pending() {
  MutexLock lock(events_mutex_);
  const std::vector<Event> events = std::exchange(events_, {});
  const std::string names = std::exchange(new_thread_names_, {});
  lock.unlock();
  if (events.empty()) return;

  const int process = getpid();
  file_.seekp(-std::ssize(kEnding), std::ios::cur);
  file_ << names;
  for (const Event& event : events) {
    file_ << ",\n"
          << R"({"name":")" << event.name << R"(","pid":)" << process << R"(,"ts":)"
          << 1e6 * seconds(event.start.time_since_epoch());
    if (event.thread == 0) {
      file_ << R"(,"ph":"C")";
    } else {
      file_ << R"(,"ph":"X","tid":)" << event.thread << R"(,"dur":)"
            << 1e6 * seconds(event.end - event.start);
    }
    file_ << R"(,"args":{"n":)" << event.number << "}}";
  }
  file_ << kEnding << std::flush;
}

Span::Span(Timeline& timeline, const char* name, std::int64_t number)
    : timeline_(timeline.is_recording() ? &timeline : nullptr), name_(name), number_(number) {
  push_profiler_range(name);
  if (timeline_ != nullptr) start_ = Clock::now();
}

Span::~Span() {
  if (timeline_ != nullptr) timeline_->add_span(name_, start_, number_);
  pop_profiler_range();
}

}  // namespace feedline
