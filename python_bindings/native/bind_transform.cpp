#include <nanobind/ndarray.h>

#include <algorithm>
#include <climits>
#include <memory>

#include "bindings.h"
#include "feedline/transform.h"
#include "interpreter.h"

namespace feedline::python {
namespace {

using Seed = std::optional<std::uint64_t>;
using PixelArray = nb::ndarray<const std::uint8_t, nb::ndim<3>, nb::c_contig, nb::device::cpu>;

/// The usual types skip DLPack, which takes longer than a small image's ops.
nb::object to_python(Tensor tensor) {
  const DType dtype = tensor.dtype();
  if (dtype != DType::kUInt8 && dtype != DType::kFloat32) return nb::cast(std::move(tensor));
  auto held = std::make_unique<Tensor>(std::move(tensor));
  const nb::capsule owner(held.get(),
                          [](void* kept) noexcept { delete static_cast<Tensor*>(kept); });
  const Tensor& array = *held.release();
  const std::vector<std::size_t> shape(array.shape().begin(), array.shape().end());
  return nb::cast(nb::ndarray<nb::numpy>(
      array.raw_data(), shape.size(), shape.data(), owner, array.strides().data(),
      dtype == DType::kUInt8 ? nb::dtype<std::uint8_t>() : nb::dtype<float>()));
}

nb::dict run(const Transform& transform, const Transform::Image& image, Seed seed) {
  nb::dict arrays;
  for (auto& [name, tensor] : without_gil([&] { return transform.fields(image, seed); })) {
    arrays[decode(name)] = to_python(std::move(tensor));
  }
  return arrays;
}

nb::dict from_pixels(const Transform& transform, const PixelArray& array, Seed seed) {
  // A side that is cut down here is still far over the limit.
  const auto extent = [&](int axis) {
    return static_cast<int>(std::min<std::size_t>(array.shape(axis), INT_MAX));
  };
  auto* data = const_cast<std::uint8_t*>(array.data());  // NOLINT: a Transform only reads it.
  return run(transform, Pixels{data, {extent(0), extent(1)}, extent(2)}, seed);
}

}  // namespace

void bind_transform(nb::module_& module) {
  nb::class_<Transform>(module, "Transform")
      .def("from_path",
           [](const Transform& transform, const nb::bytes& path, Seed seed) {
             return run(transform, std::filesystem::path(path.c_str()), seed);
           })
      .def("from_bytes",
           [](const Transform& transform, const nb::bytes& file, Seed seed) {
             return run(transform, std::as_bytes(std::span(file.c_str(), file.size())), seed);
           })
      .def("from_pixels", from_pixels)
      .def("explain", &Transform::explain);
  module.def("transform", [](const std::vector<AnyOp>& ops, const std::string& layout, Seed seed,
                             bool seek_index) {
    return Transform(ops, {layout, seed, seek_index});
  });
}

}  // namespace feedline::python
