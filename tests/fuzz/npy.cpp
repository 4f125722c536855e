// The header of a .npy file, and then the rows that it describes.
#include "sources/arrays/npy.h"

#include <utility>

#include "core/array_traits.h"
#include "core/tensors.h"
#include "feedline/error.h"
#include "fuzz/target.h"
#include "sources/arrays/array_rows.h"
#include "sources/arrays/numbers.h"

namespace feedline::test {
namespace {

std::string npy(char version, const std::string& dict) {
  std::string file = std::string("\x93NUMPY") + version + '\0' + static_cast<char>(dict.size());
  return file.append(version == 1 ? 1 : 3, '\0').append(dict).append(96, '\x01');
}

void check(std::string_view file) {
  const std::optional<NpyHeader> header = parse_npy_header(file);
  if (!header) return;
  require(header->data_offset <= std::ssize(file), "the header lies within the file");
  const auto data = std::as_bytes(std::span(file)).subspan(header->data_offset);
  const ArrayRows rows(data.data(), header->format, nullptr);
  const ByteReach reach = reach_of(rows.dtype(), rows.shape(), header->format.strides);
  require(reach.low == 0 && std::cmp_equal(reach.bytes, bytes_of(rows.dtype(), rows.shape())),
          "the array is dense");
  if (rows.shape()[0] == 0 || reach.bytes > std::ssize(data)) return;

  const std::vector<std::int64_t> indices = {rows.shape()[0] - 1, 0};
  const DType dtype = is_integer(rows.dtype()) ? DType::kInt64 : rows.dtype();
  std::vector<std::byte> out(indices.size() * rows.row_elements() * size_of(dtype));
  rows.gather(indices, dtype, out.data());
}

}  // namespace

std::vector<std::string> fuzz_seeds() {
  return {npy(1, "{'descr': '<f4', 'fortran_order': False, 'shape': (4, 3, 2), }  \n"),
          npy(1, "{'descr': '>u8', 'fortran_order': True, 'shape': (2L, 3L, 2L), }\n"),
          npy(2, R"({"shape": (96,), "descr": "|b1", "fortran_order": False})"),
          npy(3, "{'descr': '>c16', 'fortran_order': True, 'shape': (3, 0, 9999999999)}"),
          npy(1, "{'descr': [('a', '<i2')], 'fortran_order': False, 'shape': ()}")};
}

}  // namespace feedline::test

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  try {
    feedline::test::check({reinterpret_cast<const char*>(data), size});
  } catch (const feedline::DataError&) {
    // The right answer to a damaged file.
  }
  return 0;
}
