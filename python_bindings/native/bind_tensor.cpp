// A tensor, and its export through DLPack. nanobind's ndarray is of no use here: it ignores the
// consumer's stream, and its deleter needs the interpreter. The structs are DLPack 1.1's ABI,
// declared here since Debian's header predates 1.0.
#include <algorithm>
#include <memory>
#include <type_traits>
#include <utility>

#include "bindings.h"
#include "feedline/detail/storage.h"
#include "feedline/tensor.h"
#include "interpreter.h"

namespace feedline::python {
namespace {

constexpr std::int32_t kCpuDevice = 1;
constexpr std::int32_t kCudaDevice = 2;
constexpr std::uint64_t kCopiedFlag = 2;

enum class TypeCode : std::uint8_t {
  kInt = 0,
  kUInt = 1,
  kFloat = 2,
  kBFloat = 4,
  kComplex = 5,
  kBool = 6
};

struct DlTensor {
  void* data;
  std::int32_t device_type;
  std::int32_t device_id;
  std::int32_t ndim;
  TypeCode code;
  std::uint8_t bits;
  std::uint16_t lanes;
  const std::int64_t* shape;
  const std::int64_t* strides;
  std::uint64_t byte_offset;
};

struct Legacy {
  static constexpr const char* kCapsuleName = "dltensor";
  DlTensor tensor;
  void* owner;
  void (*deleter)(Legacy*);
};

struct Versioned {
  static constexpr const char* kCapsuleName = "dltensor_versioned";
  std::uint32_t major;
  std::uint32_t minor;
  void* owner;
  void (*deleter)(Versioned*);
  std::uint64_t flags;
  DlTensor tensor;
};

TypeCode type_code(DType dtype) {
  if (dtype == DType::kBool) return TypeCode::kBool;
  if (dtype <= DType::kUInt64) return TypeCode::kUInt;
  if (dtype <= DType::kInt64) return TypeCode::kInt;
  if (dtype == DType::kBFloat16) return TypeCode::kBFloat;
  return dtype <= DType::kFloat64 ? TypeCode::kFloat : TypeCode::kComplex;
}

/// Pure C++, so that the consumer may delete it from any thread, even after Python has exited.
struct Export {
  std::shared_ptr<void> memory;  // Points at the data, and owns it.
  Device device;
  DType dtype;
  Shape shape;
  Shape strides;
  bool copied;

  DlTensor describe() const {
    const bool empty = std::find(shape.begin(), shape.end(), 0) != shape.end();
    return {.data = empty ? nullptr : memory.get(),
            .device_type = device.is_cuda() ? kCudaDevice : kCpuDevice,
            .device_id = std::max(device.index, 0),
            .ndim = static_cast<std::int32_t>(shape.size()),
            .code = type_code(dtype),
            .bits = static_cast<std::uint8_t>(8 * size_of(dtype)),
            .lanes = 1,
            .shape = shape.data(),
            .strides = strides.data(),
            .byte_offset = 0};
  }
};

template <typename Managed>
void delete_if_unused(PyObject* capsule) {
  // A consumer renames the capsule when it takes ownership.
  if (PyCapsule_IsValid(capsule, Managed::kCapsuleName) == 0) return;
  auto* managed = static_cast<Managed*>(PyCapsule_GetPointer(capsule, Managed::kCapsuleName));
  managed->deleter(managed);
}

template <typename Managed>
nb::object wrap(Export exported) {
  using Owner = std::pair<Export, Managed>;
  auto owner = std::make_unique<Owner>(std::move(exported), Managed{});
  Managed& managed = owner->second;
  managed.tensor = owner->first.describe();
  managed.deleter = [](Managed* self) { delete static_cast<Owner*>(self->owner); };
  if constexpr (std::is_same_v<Managed, Versioned>) {
    managed.major = 1;
    managed.minor = 1;
    managed.flags = owner->first.copied ? kCopiedFlag : 0;
  }
  PyObject* capsule = PyCapsule_New(&managed, Managed::kCapsuleName, delete_if_unused<Managed>);
  if (capsule == nullptr) throw nb::python_error();
  managed.owner = owner.release();
  return nb::steal(capsule);
}

std::shared_ptr<void> share_memory(const Tensor& tensor, std::optional<Stream> stream) {
  if (stream) {
    tensor.record_stream(*stream);
  } else {
    tensor.storage()->add_reader(nullptr);  // With no stream named, the default one is likeliest.
  }
  return {tensor.storage(), tensor.raw_data()};
}

detail::Buffer duplicate(const Tensor& tensor, Stream stream, bool to_host) {
  const GilRelease release;
  detail::Storage& storage = *tensor.storage();
  return to_host ? storage.clone_to_host(tensor.raw_data(), tensor.bytes())
                 : storage.clone(tensor.raw_data(), tensor.bytes(), stream);
}

/// Returns a capsule that shares ownership of the tensor's memory, or of a copy. On a GPU it is
/// safe to use on the stream `handle`; with none, the consumer has taken the ordering upon itself.
/// `to_host` says where a copy goes.
nb::object to_capsule(const Tensor& tensor, std::optional<std::uintptr_t> handle, bool versioned,
                      bool copy, bool to_host) {
  std::optional<Stream> stream;
  if (handle) stream = to_pointer<Stream>(*handle);
  Export exported = {
      copy ? duplicate(tensor, stream.value_or(nullptr), to_host) : share_memory(tensor, stream),
      copy && to_host ? Device{} : tensor.device(),
      tensor.dtype(),
      tensor.shape(),
      tensor.strides(),
      copy};
  return versioned ? wrap<Versioned>(std::move(exported)) : wrap<Legacy>(std::move(exported));
}

}  // namespace

void bind_tensor(nb::module_& module) {
  nb::class_<Tensor>(module, "Tensor")
      .def("shape", &Tensor::shape)
      .def("strides", &Tensor::strides)
      .def("dtype", [](const Tensor& tensor) { return Choice(tensor.dtype()).name(); })
      .def("gpu", [](const Tensor& tensor) { return tensor.device().index; })
      .def("address",
           [](const Tensor& tensor) { return reinterpret_cast<std::uintptr_t>(tensor.raw_data()); })
      .def("bits",
           [](const Tensor& tensor) {
             const DType dtype =
                 tensor.dtype() == DType::kBFloat16 ? DType::kUInt16 : tensor.dtype();
             return Tensor(tensor.storage(), tensor.raw_data(), dtype, tensor.shape(),
                           tensor.strides());
           })
      .def("record_stream",
           [](const Tensor& tensor, std::uintptr_t stream) {
             tensor.record_stream(to_pointer<Stream>(stream));
           })
      .def("capsule", to_capsule);
}

}  // namespace feedline::python
