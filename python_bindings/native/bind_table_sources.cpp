#include <tuple>

#include "bindings.h"
#include "feedline/sources/parquet.h"
#include "feedline/sources/tf_records.h"
#include "opening.h"
#include "samples.h"

namespace feedline::python {
namespace {

using KindOfColumn = std::tuple<std::string, std::string>;
using FeatureChoice =
    std::tuple<std::string, std::string, std::optional<std::string>, std::optional<Shape>>;

/// These two return the source, and its files.
nb::tuple parquet(const Names& patterns, const std::vector<std::string>& columns,
                  const std::vector<KindOfColumn>& kinds, const Remote& remote,
                  const std::string& config, const std::string& split) {
  ParquetOptions options = {.columns = columns, .config = config, .split = split};
  for (const auto& [name, kind] : kinds) options.kinds[name] = Choice<Kind>(kind);
  const auto source = open<Parquet>(to_strings(patterns), with_remote(options, remote));
  return nb::make_tuple(AnySource(source), decode_each(source.files()));
}

nb::tuple tf_records(const Names& patterns, const std::vector<FeatureChoice>& fields,
                     const Remote& remote) {
  TFRecordsOptions options;
  for (const auto& [name, key, kind, shape] : fields) {
    options.fields.push_back({.name = name, .key = key, .shape = shape});
    if (kind) options.fields.back().kind = Choice<Kind>(*kind);
  }
  const auto source = open<TFRecords>(to_strings(patterns), with_remote(options, remote));
  return nb::make_tuple(AnySource(source), decode_each(source.files()));
}

}  // namespace

void bind_table_sources(nb::module_& module) {
  module.def("parquet", parquet);
  module.def("tf_records", tf_records);
}

}  // namespace feedline::python
