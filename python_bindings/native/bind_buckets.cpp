#include "bindings.h"
#include "feedline/ops/buckets.h"

namespace feedline::python {
namespace {

using SizeList = std::vector<std::array<int, 2>>;

AnyOp buckets(const SizeList& given, const std::string& interpolation, bool antialias,
              bool random_crop) {
  std::vector<Size> sizes;
  for (const auto [height, width] : given) sizes.emplace_back(height, width);
  return Buckets(sizes, {interpolation, antialias, random_crop});
}

SizeList bucket_sizes(std::int64_t area, int step, double max_ratio) {
  const Buckets usual = Buckets::for_area(area, step, max_ratio);
  SizeList sizes;
  for (const Size size : usual.sizes()) sizes.push_back({size.height, size.width});
  return sizes;
}

}  // namespace

void bind_buckets(nb::module_& module) {
  module.def("buckets", buckets);
  module.def("bucket_sizes", bucket_sizes);
}

}  // namespace feedline::python
