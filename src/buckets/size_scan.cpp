// The cache holds each image's size under an identity, of which there are two kinds. A video has
// that of its frames. A sound counts as one row, with a column for each millisecond.
//
// A local file is known by its path, range, size and times. So a changed file is read again, and
// all the sources that list a file share its entry.
//
// Any other sample must be known without reading it: by its index and name, its source's size and
// fingerprint, and the content of a few dozen samples, since a fingerprint may leave content out.
// Where a fingerprint is missing, nothing tells two data sets apart, and no such entry is made.
#include "buckets/size_scan.h"

#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cmath>
#include <string>
#include <vector>

#include "codecs/audio/open.h"
#include "codecs/header.h"
#include "core/array_traits.h"
#include "core/failures.h"
#include "core/text.h"
#include "core/threads.h"
#include "core/warning_queue.h"
#include "feedline/detail/mutex.h"
#include "feedline/detail/waiting.h"
#include "feedline/sources/concat.h"
#include "feedline/sources/mixture.h"
#include "feedline/sources/subset.h"
#include "feedline/sources/zip.h"
#include "fields/numbers.h"
#include "fields/segment.h"
#include "fields/video/size.h"
#include "io/fetch.h"
#include "io/file.h"
#include "io/size_cache.h"
#include "sources/digest.h"

namespace feedline {
namespace {

constexpr std::int64_t kProbes = 32;
constexpr int kScanThreads = 32;  // They mostly wait for storage.

/// Whether it has a fingerprint, and so has each source that it is made of.
// NOLINTNEXTLINE(misc-no-recursion): it goes no deeper than reading a sample does.
bool is_identified(const Source& source) {
  std::vector<AnySource> parts;
  if (const auto* subset = dynamic_cast<const Subset*>(&source)) parts = {subset->source()};
  if (const auto* chain = dynamic_cast<const Concat*>(&source)) parts = chain->sources();
  if (const auto* mixture = dynamic_cast<const Mixture*>(&source)) parts = mixture->sources();
  if (const auto* zip = dynamic_cast<const Zip*>(&source)) parts = zip->sources();
  for (const AnySource& part : parts) {
    if (!is_identified(*part)) return false;
  }
  return source.fingerprint() != 0;
}

Size size_of_sound(double seconds) {
  return {1, static_cast<int>(std::clamp<double>(std::round(seconds * 1000), 1, kMaxSide))};
}

/// Finds the sizes of one source's samples, in the cache or else in their headers. Thread-safe.
class SizeReader {
 public:
  /// It measures the first field of `kind`, which is an image, a video or a sound.
  SizeReader(const Source& source, Kind kind, bool orients, const std::filesystem::path& cache_dir,
             const ReadContext& context)
      : source_(source),
        stage_({source.schema(), "the source's"}),
        kind_(kind),
        field_(position_of(kind)),
        mask_(kind == Kind::kVideo ? schema_.size() : position_of(Kind::kMask)),
        orients_(orients),
        cache_(CacheFolder(cache_dir)) {
    if (field_ == schema_.size()) {
      throw ConfigError(
          kind == Kind::kAudio
              ? "LengthBuckets reads the lengths of the source's sounds, and it has no audio field"
              : "Buckets reads the sizes of the source's images or videos, and it has no image "
                "field, nor a video");
    }
    if (kind == Kind::kAudio) segment_.emplace(stage_, schema_[field_].name);
    const Shape& shape = schema_[field_].shape;
    if (shape.size() >= 3 && shape.end()[-3] > 0 && shape.end()[-2] > 0) {
      declared_ = frame_size(shape);
    } else if (is_identified(source)) {
      source_identity_ = probe(context);
    }
  }

  /// Nothing for a bad sample, which is not cached, so that a repair is noticed.
  std::optional<Size> size_of(std::int64_t index, const ReadContext& context) {
    if (declared_) return declared_;
    std::optional<Size> size;
    unless_bad(index, [&] {
      const std::string identity =
          source_identity_.empty() ? "" : concat(source_identity_, index, " ", source_.name(index));
      if (!identity.empty()) size = cache_.find(identity);
      if (size) return;
      Sample sample(schema_);
      check_is_done(source_.try_read(index, sample, context));
      size = segment_ ? measure_part(sample) : measure(sample);
      if (!identity.empty() && !is_file(sample[field_])) cache_.insert(identity, *size);
    });
    return size;
  }

 private:
  static bool is_file(const Value& value) { return value.form() == Value::Form::kLocated; }

  /// One file may be measured as a video and as a sound.
  std::string prefix() const {
    if (kind_ == Kind::kImage) return "";
    return kind_ == Kind::kAudio ? "sound " : "video ";
  }

  std::size_t position_of(Kind kind) const {
    return std::ranges::find(schema_, kind, &Field::kind) - schema_.begin();
  }

  /// Runs `work`, and throws only what is no fault of the sample's.
  void unless_bad(std::int64_t index, const std::function<void()>& work) const try {
    work();
  } catch (...) {
    const std::exception_ptr thrown = std::current_exception();
    if (is_fault_of_sample(thrown)) return source_.discard(index);
    throw_blameless(thrown, DataError(source_.name(index), index, cause_of(thrown)));
  }

  /// What begins the identity of each sample that is no local file.
  std::string probe(const ReadContext& context) const {
    const std::int64_t size = source_.size();
    const std::int64_t count = std::min(size, kProbes);
    Digest digest;
    for (std::int64_t probe = 0; probe < count; ++probe) {
      const std::int64_t index = size / count * probe + size % count * probe / count;
      unless_bad(index, [&] {
        Sample sample(schema_);
        check_is_done(source_.try_read(index, sample, context));
        const Value& image = sample[field_];
        if (!is_file(image)) digest.add(image.bytes()).add(to_text(image.shape()));
      });
    }
    return concat(prefix(), "sample ", size, " ", source_.fingerprint(), " ", digest.value(), " ",
                  orients_, mask_ < schema_.size(), " ");
  }

  Size measure(Sample& sample) {
    const Value& image = sample[field_];
    // An annotated image is turned so that it fits its annotations, whatever `orients` says.
    if (image.expected_size()) return *image.expected_size();
    if (mask_ < schema_.size() && image.form() != Value::Form::kArray) {
      return measure(sample[mask_], Kind::kMask);
    }
    return measure(image, kind_);
  }

  Size measure_part(Sample& sample) {
    const Value& sound = sample[field_];
    if (sound.form() == Value::Form::kArray && !sound.shape().empty()) {
      const auto rate = std::ranges::find(schema_, schema_[field_].name + "_rate", &Field::name);
      double per_second = 16000;  // Any rate sorts them alike.
      if (rate != schema_.end() && holds_reals(*rate) && !sample[rate->name].bytes().empty()) {
        const Value& stated = sample[rate->name];
        per_second = std::max(1.0, load_real(stated.bytes().data(), stated.dtype()));
      }
      return size_of_sound(static_cast<double>(sound.shape().back()) / per_second);
    }
    const Size whole = is_file(sound) ? measure_file(sound.location()) : measure_media(sound);
    const auto [start, end] = segment_->of(sample);
    return size_of_sound(std::min(end, whole.width / 1000.0) - std::max(start, 0.0));
  }

  Size measure(const Value& value, Kind kind) {
    if (is_file(value)) return measure_file(value.location());
    if (kind == Kind::kVideo && MediaFile::is_in(value)) return measure_media(value);
    if (value.form() == Value::Form::kBytes) {
      const auto* bytes = reinterpret_cast<const char*>(value.bytes().data());
      return oriented(read_image_header(std::ssize(value.bytes()),
                                        [&](std::int64_t offset, std::int64_t count) {
                                          return std::string(bytes + offset, count);
                                        }));
    }
    if (value.shape().size() < (kind == Kind::kVideo ? 4U : 2U) || value.bytes().empty()) {
      throw DataError("it has no pixels");
    }
    if (kind == Kind::kVideo) return frame_size(value.shape());
    return kind == Kind::kImage ? packed_size(value.shape()) : picture_size(value.shape());
  }

  Size measure_media(const Value& file) const {
    if (kind_ == Kind::kVideo) return stated_frame_size(MediaFile(file), orients_);
    const std::unique_ptr<SoundDecoder> decoder = open_sound(MediaFile(file));
    return size_of_sound(static_cast<double>(decoder->info().length) / decoder->info().rate);
  }

  Size measure_file(const Location& location) {
    const File file(location.path);
    const FileStamp stamp = file.stamp_at_opening();
    const std::int64_t rest = stamp.size - std::max<std::int64_t>(location.offset, 0);
    const std::int64_t length = location.length.value_or(rest);
    if (location.offset < 0 || length < 0 || length > rest) throw DataError("it is cut short");
    const std::string identity =
        concat(prefix(), "file ", stamp.size, " ", stamp.modified_ns, " ", stamp.changed_ns, " ",
               location.offset, " ", length, " ", orients_, " ", location.path);
    if (const std::optional<Size> known = cache_.find(identity)) return *known;
    Size size;
    if (kind_ != Kind::kImage) {
      Value pieces;  // Most formats then need only their two ends.
      pieces.locate({location.path, location.offset, length});
      fetch(pieces, detail::ContextScope::current(), 0);
      size = measure_media(pieces);
    } else {
      size = oriented(read_image_header(length, [&](std::int64_t offset, auto count) {
        return file.read_text(location.offset + offset, count);
      }));
    }
    cache_.insert(identity, size);
    return size;
  }

  Size oriented(const ImageHeader& header) const {
    return orients_ ? header.upright() : header.stored;
  }

  const Source& source_;
  const StageSpec stage_;
  const Schema& schema_ = stage_.schema;
  const Kind kind_;
  const std::size_t field_;
  const std::size_t mask_;  // Past the end if none can tell the size.
  const bool orients_;
  SizeCache cache_;
  std::optional<Segment> segment_;  // For a sound.
  std::optional<Size> declared_;    // If the schema gives every image one size.
  std::string source_identity_;     // Empty if only local files can be cached.
};

/// Calls `work` with each number below `count` on other threads, while this one watches for Ctrl-C.
/// The first exception stops the rest, and is thrown here.
void run_interruptibly(std::int64_t count, std::int64_t threads,
                       const std::function<void(std::int64_t, const ReadContext&)>& work) {
  std::atomic<std::int64_t> next = 0;
  std::stop_source stop;
  WarningQueue warnings;
  Mutex mutex;
  CondVar ended;
  std::size_t finished = 0;  // The mutex guards these two.
  std::exception_ptr failure;

  const auto run = [&] {
    const std::stop_token token = stop.get_token();
    const ReadContext context(token, nullptr, &warnings);
    const detail::ContextScope scope(context);
    std::exception_ptr thrown;
    try {
      for (std::int64_t at = next++; at < count && !stop.stop_requested(); at = next++)
        work(at, context);
    } catch (...) {
      if (stop.request_stop()) thrown = std::current_exception();  // Later ones may be its doing.
    }
    const MutexLock lock(mutex);
    if (thrown) failure = thrown;
    ++finished;
    ended.notify_one();
  };
  const auto workers = start_threads("feedline-sizes", std::min(threads, count), run);
  try {
    const MutexLock lock(mutex);
    while (finished < workers.size()) {
      ended.wait_until(mutex, std::chrono::steady_clock::now() + detail::kWaitSlice);
      const MutexUnlock unlock(mutex);
      detail::ContextScope::current().check_cancelled();
    }
  } catch (...) {
    stop.request_stop();
    throw;
  }
  warnings.issue();
  if (failure) std::rethrow_exception(failure);
}

void scan_field(const Source& source, Kind kind, bool orients, const LoaderOptions& options,
                const SizeVisitor& visit) {
  // The probes too are read on another thread, where Ctrl-C is never taken for a bad sample.
  std::optional<SizeReader> reader;
  run_interruptibly(1, 1, [&](auto, const ReadContext& context) {
    reader.emplace(source, kind, orients, options.cache_dir, context);
  });

  // Each process starts at a place of its own, so ranks with one cache share the reading.
  const std::int64_t size = source.size();
  const auto first = static_cast<std::int64_t>(scramble(getpid()) % size);
  const int threads = std::clamp(options.reads_in_flight.value_or(kScanThreads), 1, kScanThreads);
  run_interruptibly(size, threads, [&](std::int64_t count, const ReadContext& context) {
    const std::int64_t index = (first + count) % size;
    visit(index, reader->size_of(index, context));
  });
}

}  // namespace

void scan_sizes(const Source& source, bool orients, const LoaderOptions& options,
                const SizeVisitor& visit) {
  const Schema schema = source.schema();
  const auto first = [&](Kind kind) { return std::ranges::find(schema, kind, &Field::kind); };
  const bool is_video = first(Kind::kVideo) < first(Kind::kImage);
  scan_field(source, is_video ? Kind::kVideo : Kind::kImage, orients, options, visit);
}

std::vector<int> scan_durations(const Source& source, const LoaderOptions& options) {
  std::vector<int> durations(source.size());
  scan_field(source, Kind::kAudio, false, options,
             [&](std::int64_t index, std::optional<Size> size) {
               durations[index] = size ? size->width : 0;
             });
  return durations;
}

}  // namespace feedline
