#include "bindings.h"
#include "feedline/detail/loader_access.h"
#include "feedline/sources/concat.h"
#include "feedline/sources/mixture.h"
#include "feedline/sources/per_object.h"
#include "feedline/sources/subset.h"
#include "feedline/sources/zip.h"
#include "interpreter.h"
#include "opening.h"
#include "samples.h"

namespace feedline::python {
namespace {

nb::list read(const AnySource& source, std::int64_t index) {
  const Schema schema = source->schema();
  Sample sample(schema);
  without_gil([&] { detail::LoaderAccess::read(*source, index, sample); });
  return to_python(sample);
}

/// Also returns how many bytes of large files it left out.
nb::tuple read_piece(const AnySource& source, std::int64_t index, std::int64_t piece) {
  const Schema schema = source->schema();
  Sample sample(schema);
  const std::int64_t left_out =
      without_gil([&] { return detail::LoaderAccess::read(*source, index, sample, piece); });
  return nb::make_tuple(to_python(sample), left_out);
}

nb::bytes to_bytes(std::span<const std::int64_t> numbers) {
  return nb::bytes(numbers.data(), numbers.size_bytes());
}

/// Returns the bytes of each part's indices.
nb::list split_indices(const AnySource& source, const std::vector<double>& fractions,
                       std::uint64_t seed) {
  nb::list parts;
  for (const Subset& part : slowly([&] { return split(source, fractions, seed); })) {
    parts.append(to_bytes(part.indices()));
  }
  return parts;
}

}  // namespace

void bind_sources(nb::module_& module) {
  nb::class_<AnySource>(module, "Source")
      .def("size", [](const AnySource& source) { return source->size(); })
      .def("fields", [](const AnySource& source) { return to_python(source->schema()); })
      .def("fingerprint",
           [](const AnySource& source) {
             return without_gil([&] { return source->fingerprint(); });
           })
      .def("read", read)
      .def("read_piece", read_piece)
      .def("name",
           [](const AnySource& source, std::int64_t index) { return decode(source->name(index)); })
      .def("classes", [](const AnySource& source) { return decode_each(source->classes()); })
      .def("labels", [](const AnySource& source) {
        return to_bytes(without_gil([&] { return source->labels(); }));
      });

  using Sources = std::vector<AnySource>;
  module.def("subset", [](const AnySource& source, const Integers& indices) {
    return AnySource(Subset(source, {indices.data(), indices.data() + indices.size()}));
  });
  module.def("per_object", [](const AnySource& source, int min_keypoints, bool crowds) {
    const auto objects = open<PerObject>(source, PerObjectOptions{min_keypoints, crowds});
    return nb::make_tuple(AnySource(objects), to_bytes(objects.indices()),
                          to_bytes(objects.rows()));
  });
  module.def("same_objects", [](const AnySource& objects, const AnySource& source) {
    return AnySource(dynamic_cast<const PerObject&>(*objects).with_source(source));
  });
  module.def("split", split_indices);
  module.def("concat", [](const Sources& sources) { return AnySource(Concat(sources)); });
  module.def("mixture", [](const Sources& sources, const std::vector<double>& weights,
                           std::optional<std::int64_t> length, bool shuffle) {
    const Mixture mixture(sources, {weights, length, shuffle});
    return std::tuple(AnySource(mixture), mixture.weights(), mixture.length());
  });
  module.def("zip", [](const Sources& sources, const std::vector<std::string>& prefixes) {
    return AnySource(Zip(sources, {.prefixes = prefixes}));
  });
}

}  // namespace feedline::python
