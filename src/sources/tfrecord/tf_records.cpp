#include "feedline/sources/tf_records.h"

#include <unistd.h>

#include <algorithm>

#include "core/sample_limits.h"
#include "io/open.h"
#include "sources/digest.h"
#include "sources/indexing.h"
#include "sources/packed_files.h"
#include "sources/tfrecord/feature_fields.h"
#include "sources/tfrecord/records.h"

namespace feedline {

struct TFRecords::Catalog {
  struct RecordFile {
    std::shared_ptr<const Input> input;
    tfrecord::RecordIndex index;
  };

  Catalog(const std::vector<std::string>& patterns, const TFRecordsOptions& options)
      : store(RemoteOptions::of(options)),
        places(find_packed_files(patterns, kTFRecordFormat, {}, store)),
        files(places.size()) {
    open_files(CacheFolder(options.cache_dir));
    for (const RecordFile& file : files) records.append(file.index.size());
    if (records.size() == 0)
      throw ConfigError(concat("found no records in ", shown_path(places[0])));
    log = ContentLog(records.size());
    fields = opening(places[0],
                     [&] { return tfrecord::choose_feature_fields(options.fields, survey()); });
  }

  void open_files(const CacheFolder& cache) {
    // Ranks start at different files, and so share the work.
    std::vector<std::string> turned = places;
    const std::size_t turn = scramble(getpid()) % places.size();
    std::rotate(turned.begin(), turned.begin() + static_cast<std::ptrdiff_t>(turn), turned.end());
    ProgressLine progress("indexing TFRecord files", places.size());
    for_each_file(turned, progress, [&](std::size_t at, const ReadContext& context) {
      RecordFile& file = files[(at + turn) % files.size()];
      file.input = open_input(turned[at], InputUse::kRandomReads, store, context);
      file.index = tfrecord::find_record_index(*file.input, cache, context, progress.reporter(at));
    });
  }

  /// Calls `use` with a record's data. False if it would wait and the context may not.
  template <typename Use>
  bool read(std::int64_t index, const ReadContext& context, Use use) const {
    const auto [part, record] = records.find(index);
    const RecordFile& file = files[part];
    const std::int64_t start = file.index.starts[record];
    const std::size_t size = file.index.starts[record + 1] - start;
    check_byte_limit(size);
    const auto memory = std::make_unique_for_overwrite<char[]>(size);
    const std::span bytes = std::as_writable_bytes(std::span(memory.get(), size));
    if (!file.input->try_read(start, bytes, context)) return false;
    const std::optional<std::uint64_t> version = file.input->check(context);
    if (!version) return false;
    const std::string_view data = tfrecord::data_of_record({memory.get(), size});
    log.check(index, *version, bytes.last(sizeof(std::uint32_t)));  // Its CRC stands for it.
    use(data);
    return true;
  }

  /// The data of some records from all over the files. Bad ones are reported at their batches.
  std::vector<std::string> survey() const {
    const std::int64_t count = std::min<std::int64_t>(records.size(), 32);
    std::vector<std::string> found;
    std::string fault;
    for (std::int64_t at = 0; at < count; ++at) {
      try {
        read(at * records.size() / count, {}, [&](std::string_view data) {
          for (const tfrecord::Feature& feature : tfrecord::parse_example(data)) feature.count();
          found.emplace_back(data);
        });
      } catch (const StorageError&) {
        throw;
      } catch (const DataError& error) {
        fault = error.cause();
      }
    }
    if (found.empty()) throw DataError(fault);
    return found;
  }

  RemoteStore store;
  std::vector<std::string> places;
  std::vector<RecordFile> files;
  PartIndex records;
  ContentLog log;
  std::vector<tfrecord::FeatureField> fields;
};

TFRecords::TFRecords(const std::vector<std::string>& files, const TFRecordsOptions& options)
    : catalog_(std::make_shared<Catalog>(files, options)) {}

std::vector<std::string> TFRecords::files() const {
  std::vector<std::string> names;
  for (const std::string& place : catalog_->places) names.push_back(shown_path(place));
  return names;
}

std::int64_t TFRecords::size() const {
  return catalog_->records.size();
}

Schema TFRecords::schema() const {
  Schema schema;
  for (const tfrecord::FeatureField& each : catalog_->fields) schema.push_back(each.field);
  return schema;
}

ReadStatus TFRecords::try_read(std::int64_t index, Sample& sample,
                               const ReadContext& context) const {
  const bool is_done = catalog_->read(index, context, [&](std::string_view data) {
    const std::vector<tfrecord::Feature> features = tfrecord::parse_example(data);
    for (std::size_t at = 0; at < catalog_->fields.size(); ++at) {
      catalog_->fields[at].read(features, sample[at]);
    }
  });
  return is_done ? ReadStatus::kDone : ReadStatus::kWouldWait;
}

SourceTraits TFRecords::traits() const {
  return {.is_slow = std::ranges::any_of(catalog_->files, [](const Catalog::RecordFile& file) {
            return file.input->local() == nullptr;
          })};
}

void TFRecords::discard(std::int64_t index) const {
  const auto [part, record] = catalog_->records.find(index);
  const auto& [input, records] = catalog_->files[part];
  input->discard(records.starts[record], records.starts[record + 1] - records.starts[record]);
}

std::string TFRecords::name(std::int64_t index) const {
  const auto [part, record] = catalog_->records.find(index);
  return concat(shown_path(catalog_->places[part]), ':', record);
}

std::uint64_t TFRecords::fingerprint() const {
  Digest digest;
  for (const Catalog::RecordFile& file : catalog_->files) digest.add(file.index.checksum);
  return digest.value();
}

}  // namespace feedline
