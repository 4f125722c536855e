#include "runtime/building/completion.h"

namespace feedline {

std::int64_t Completion::prepare(std::int64_t rows, std::uint64_t key) {
  rows_ = rows;
  ungathered_.clear();
  mix_.clear();
  for (Column& column : columns_) {
    if (column.settle()) ungathered_.push_back(&column);
  }
  if (layout_.soft_labels) prepare_mix(key);
  const std::int64_t pieces = mix_.strips() + std::ssize(ungathered_) * rows;
  if (pieces != 1) return pieces;
  run(0);  // There is nothing to share.
  return 0;
}

void Completion::prepare_mix(std::uint64_t key) {
  std::optional<float> label_share;
  for (std::size_t position = 0; position < columns_.size(); ++position) {
    const Output& output = layout_.entries[position].output;
    if (output.field.kind != Kind::kImage) continue;
    Column& images = columns_[position];
    // One key for all fields, so that each gets the same draw, at its own size.
    const std::optional<Mix> mix = plan_.draw_mix(picture_size(images.row_shape()), key);
    if (!mix) return;
    if (!label_share) label_share = mix->own_share;
    if (output.device_finish) {
      images.defer(*mix);
    } else if (mix->box) {
      mix_.add_box(rows_of(position), output.host_finish.interleaved(), *mix->box);
    } else {
      mix_.add_blend(rows_of(position), mix->own_share);
    }
  }
  if (label_share) mix_.add_blend(rows_of(layout_.soft_labels->position()), *label_share);
}

HostMix::Rows Completion::rows_of(std::size_t position) const {
  const Column& column = columns_[position];
  return {column.address(0), rows_, layout_.entries[position].output.field.dtype,
          column.row_shape()};
}

void Completion::run(std::int64_t piece) noexcept {
  if (piece < mix_.strips()) return mix_.run(piece);
  const std::int64_t place = piece - mix_.strips();
  ungathered_[place / rows_]->gather(place % rows_);
}

}  // namespace feedline
