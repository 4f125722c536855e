#include "bindings.h"
#include "feedline/sources/image_folder.h"
#include "interpreter.h"

namespace feedline::python {
namespace {

std::string to_string(const nb::bytes& bytes) {
  return {bytes.c_str(), bytes.size()};
}

nb::tuple open_image_folder(const nb::bytes& root,
                            const std::optional<std::vector<nb::bytes>>& classes) {
  const std::string path = to_string(root);
  std::vector<std::string> names;
  for (const nb::bytes& name : classes.value_or(std::vector<nb::bytes>()))
    names.push_back(to_string(name));
  const ImageFolder folder = with_warnings([&] {
    return without_gil([&] { return classes ? ImageFolder(path, names) : ImageFolder(path); });
  });
  nb::list found;
  for (const std::string& name : folder.classes()) found.append(decode(name));
  return nb::make_tuple(AnySource(folder), found);
}

}  // namespace

void bind_file_sources(nb::module_& module) {
  module.def("image_folder", open_image_folder);
}

}  // namespace feedline::python
