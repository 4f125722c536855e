// A stage's part of what explain() prints.
#include <utility>

#include "core/text.h"
#include "plan/narration.h"
#include "plan/stage.h"

namespace feedline {
namespace {

std::string describe_annotation(const Output& output) {
  const Field& field = output.field;
  if (output.is_string()) return field.name + ": a list on the host\n";
  const bool moves = field.kind == Kind::kMask || field.kind == Kind::kBoxes;
  return concat(field.name, ": ", Choice(field.dtype).name(), " ", to_text(field.shape),
                moves ? ", moved with the image" : "", field.per_box ? ", a row for each box" : "",
                output.is_ragged() ? ", padded, with lengths in " + output.count_name() : "", "\n");
}

}  // namespace

std::string Stage::explain(const std::string& last_pass) const {
  std::string text;
  auto image = images_.begin();
  for (std::size_t position = 0; position < schema().size(); ++position) {
    text += schema()[position].kind == Kind::kImage
                ? explain_image(*image++, last_pass)
                : describe_annotation(outputs_[first_output_[position]]);
  }
  return text;
}

std::string Stage::explain_image(const Image& image, const std::string& last_pass) const {
  const auto indented = [](const std::vector<std::string>& lines) {
    return concat("  ", join(lines, "\n  "), "\n");
  };
  const Field& field = schema()[image.position];
  std::string decoding;
  if (field.dtype == DType::kUInt8) {
    decoding = concat(
        "  decode only the region that the first pass reads",
        input_.decoding.indexes != nullptr ? ", through the seek index" : "",
        input_.decoding.options.downscale ? ", shrunk as far as its resize allows" : "", "\n");
  }
  if (image.deep) decoding = "  decode whole, and run the ops one by one on floats\n";
  if (&image != images_.data() && input_.pairing != Pairing::kNone) {
    decoding += concat("  take the part of the scene that ",
                       schema()[images_.front().position].name, " takes\n");
  }
  std::string text;
  if (image.trunk) {
    text = concat(field.name, ": shared by its views\n", std::exchange(decoding, ""),
                  indented(narrate(*image.trunk, "keep for the views", "")));
  }
  for (const Branch& branch : image.branches) {
    const Output& output = branch.output();
    const Finish& finish = output.device_finish.value_or(output.host_finish);
    text += concat(
        output.field.name, ": ", Choice(finish.levels.dtype).name(), " ",
        to_text(output.field.shape), " in ", Choice(finish.layout).name(), "\n", decoding,
        indented(narrate(branch.recipe(), last_pass, output.device_finish ? target_.gpus : "")));
  }
  return text;
}

}  // namespace feedline
