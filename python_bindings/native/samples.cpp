#include "samples.h"

#include <algorithm>

#include "callbacks.h"

namespace feedline::python {
namespace {

/// The memory of a contiguous Python object, for a scope.
class BufferView {
 public:
  explicit BufferView(nb::handle object) {
    if (PyObject_GetBuffer(object.ptr(), &view_, PyBUF_C_CONTIGUOUS) == 0) return;
    PyErr_Clear();
    throw DataError("one of its fields has bytes that are not contiguous");
  }
  BufferView(const BufferView&) = delete;
  BufferView& operator=(const BufferView&) = delete;
  ~BufferView() { PyBuffer_Release(&view_); }

  Shape shape() const { return {view_.shape, view_.shape + view_.ndim}; }
  std::size_t size() const { return view_.len; }
  void copy_to(std::span<std::byte> memory) const {
    std::copy_n(static_cast<const std::byte*>(view_.buf), memory.size(), memory.data());
  }

 private:
  Py_buffer view_ = {};
};

nb::object to_item(const Value& value, Kind kind) {
  const std::string_view bytes(reinterpret_cast<const char*>(value.bytes().data()),
                               value.bytes().size());
  if (value.form() == Value::Form::kBytes) return to_string_item(bytes, kind);
  if (value.form() != Value::Form::kArray) return nb::none();
  return nb::make_tuple(Choice(value.dtype()).name(), value.shape(),
                        nb::bytearray(bytes.data(), bytes.size()));
}

void fill_value(nb::handle item, Value& value) {
  if (item.is_none()) return;
  if (nb::isinstance<nb::list>(item)) return value.locate({from_bytes(item[0])});
  if (nb::isinstance<nb::tuple>(item)) {
    const bool states_shape = nb::len(item) == 3;
    const BufferView array(item[states_shape ? 2 : 1]);
    const DType dtype = Choice<DType>(nb::cast<std::string_view>(item[0]));
    const Shape shape = states_shape ? nb::cast<Shape>(item[1]) : array.shape();
    return array.copy_to(value.allocate(dtype, shape));
  }
  const BufferView bytes(item);
  bytes.copy_to(value.allocate_bytes(bytes.size()));
}

}  // namespace

nb::object to_string_item(std::string_view bytes, Kind kind) {
  if (kind != Kind::kText) return nb::bytes(bytes.data(), bytes.size());
  PyObject* text = PyUnicode_DecodeUTF8(bytes.data(), std::ssize(bytes), "surrogateescape");
  if (text == nullptr) throw nb::python_error();
  return nb::steal(text);
}

nb::list to_python(const Schema& schema) {
  nb::list fields;
  for (const Field& field : schema) {
    fields.append(nb::make_tuple(field.name, kind_name(field.kind), Choice(field.dtype).name(),
                                 field.shape, field.per_box, field.flip_idx));
  }
  return fields;
}

Schema to_schema(nb::handle fields) {
  using Plain = std::tuple<std::string, std::string, std::string, Shape, bool, std::vector<int>>;
  Schema schema;
  for (auto& [name, kind, dtype, shape, per_box, flip_idx] : nb::cast<std::vector<Plain>>(fields)) {
    schema.push_back({std::move(name), Choice<Kind>(kind), Choice<DType>(dtype), std::move(shape),
                      per_box, std::move(flip_idx)});
  }
  return schema;
}

nb::list to_python(Sample& sample) {
  nb::list items;
  for (std::size_t position = 0; position < sample.schema().size(); ++position) {
    items.append(to_item(sample[position], sample.schema()[position].kind));
  }
  return items;
}

void fill_sample(nb::handle items, Sample& sample) {
  std::size_t position = 0;
  for (const nb::handle item : nb::borrow<nb::list>(items)) fill_value(item, sample[position++]);
}

}  // namespace feedline::python
