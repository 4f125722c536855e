// The package checks every step's arguments before it makes one.
#include <nanobind/ndarray.h>
#include <nanobind/stl/variant.h>

#include <cstring>

#include "bindings.h"
#include "feedline/detail/deferred.h"
#include "interpreter.h"

namespace feedline::python {
namespace {

namespace step = detail::step;
using detail::DeferredRenderer;
using detail::ImageStep;

using PixelArray = nb::ndarray<const std::uint8_t, nb::ndim<3>, nb::c_contig, nb::device::cpu>;
using PixelRows = nb::ndarray<const std::uint8_t, nb::ndim<3>, nb::device::cpu>;
using NewPixels = nb::ndarray<std::uint8_t, nb::ndim<3>, nb::c_contig, nb::device::cpu>;
using Source = std::variant<nb::bytes, PixelArray>;

std::span<const std::byte> span_of(const nb::bytes& bytes) {
  return std::as_bytes(std::span(bytes.c_str(), bytes.size()));
}

template <typename Array>
Pixels pixels_of(const Array& array) {
  const auto extent = [&](int axis) { return static_cast<int>(array.shape(axis)); };
  auto* data = const_cast<std::uint8_t*>(array.data());  // NOLINT: a source is only read.
  return Pixels{data, {extent(0), extent(1)}, extent(2)};
}

DeferredRenderer::Source to_native(const Source& source) {
  if (const auto* file = std::get_if<nb::bytes>(&source)) return span_of(*file);
  return pixels_of(std::get<PixelArray>(source));
}

void render(const DeferredRenderer& renderer, const Source& source,
            const std::vector<const ImageStep*>& steps, std::uintptr_t address, std::size_t size,
            bool is_packed, const nb::bytes& table) {
  const DeferredRenderer::Source from = to_native(source);
  const DeferredRenderer::Destination to = {
      {to_pointer<std::byte*>(address), size}, is_packed, span_of(table)};
  without_gil([&] { renderer.render(from, steps, to); });
}

void bind_steps(nb::class_<ImageStep>& steps) {
  steps.def_static("crop", [](int top, int left, int height, int width, Color fill) {
    return ImageStep{step::Crop{{top, left, height, width}, fill}};
  });
  steps.def_static("flip", [](bool across, bool down) {
    return ImageStep{step::Flip{across, down}};
  });
  steps.def_static("resize", [](int height, int width, std::string_view filter, step::Resizer by,
                                std::array<float, 4> box) {
    return ImageStep{step::Resize{
        {height, width}, Choice<Interpolation>(filter), by, {box[0], box[1], box[2], box[3]}}};
  });
  steps.def_static("transform", [](int height, int width, std::string_view filter,
                                   const Matrix& to_input, Color fill) {
    return ImageStep{
        step::Transform{{to_input, {height, width}, Choice<Interpolation>(filter), fill}}};
  });
  steps.def_static("lookup", [](const nb::bytes& levels) {
    step::Lookup lookup = {};
    std::memcpy(&lookup.table, levels.c_str(), std::min(levels.size(), sizeof(lookup.table)));
    return ImageStep{lookup};
  });
  steps.def_static("channels", [](int count) { return ImageStep{step::Channels{count}}; });
  steps.def_static("permute",
                   [](std::array<int, 3> from) { return ImageStep{step::Permute{from}}; });
  steps.def_static("adjust", [](step::Adjustment kind, double amount) {
    return ImageStep{step::Adjust{kind, amount}};
  });
  steps.def_static("blur", [](int height, int width, double across, double down) {
    return ImageStep{step::Blur{{height, width}, across, down}};
  });
}

}  // namespace

void bind_deferred(nb::module_& module) {
  nb::enum_<step::Resizer>(module, "Resizer")
      .value("PILLOW_ACROSS_FIRST", step::Resizer::kPillowAcrossFirst)
      .value("PILLOW_DOWN_FIRST", step::Resizer::kPillowDownFirst)
      .value("TORCH", step::Resizer::kTorch);
  using enum step::Adjustment;
  nb::enum_<step::Adjustment>(module, "Adjustment")
      .value("BRIGHTNESS", kBrightness)
      .value("CONTRAST", kContrast)
      .value("COLOR", kColor)
      .value("SHARPNESS", kSharpness)
      .value("HUE", kHue)
      .value("GAUSSIAN_BLUR", kGaussianBlur)
      .value("AUTOCONTRAST", kAutocontrast)
      .value("EQUALIZE", kEqualize)
      .value("TENSOR_GRAY", kTensorGray)
      .value("TENSOR_SATURATION", kTensorSaturation)
      .value("TENSOR_HUE", kTensorHue);
  nb::class_<ImageStep> steps(module, "Step");
  bind_steps(steps);

  nb::class_<DeferredRenderer>(module, "DeferredRenderer")
      .def(nb::init<>())
      .def("inspect",
           [](const DeferredRenderer& renderer, const nb::bytes& file) -> nb::object {
             const auto found =
                 without_gil([&, bytes = span_of(file)] { return renderer.inspect(bytes); });
             if (!found) return nb::none();
             return nb::make_tuple(found->size.height, found->size.width, found->channels,
                                   found->orientation, found->is_sound);
           })
      .def("render", render);

  module.def("resize_linear", [](const PixelRows& from, const NewPixels& to) {
    without_gil([&] { detail::resize_linear(pixels_of(from), from.stride(0), pixels_of(to)); });
  });
  module.def("shift_hsv", [](const PixelArray& from, std::array<int, 3> by, const NewPixels& to) {
    return without_gil(
        [&] { return detail::shift_hue_saturation_value(pixels_of(from), by, pixels_of(to)); });
  });
}

}  // namespace feedline::python
