#include "deferred/result_writer.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <utility>

#include "kernels/convert.h"
#include "kernels/expand.h"

namespace feedline {

void ResultWriter::write(StepRunner& runner, const detail::DeferredRenderer::Destination& to) {
  RowReader* chain = runner.whole_chain();
  const Size size = chain != nullptr ? chain->size() : runner.image().size();
  const int channels = chain != nullptr ? chain->channels() : runner.image().channels();
  const std::size_t area = std::size_t{1} * size.height * size.width;
  const std::size_t entry = to.table.empty() ? 1 : to.table.size() / 256 / channels;
  if (!std::has_single_bit(entry) || entry > 8 || to.memory.size() != area * channels * entry) {
    throw ConfigError("the steps give an image of another size than its destination");
  }
  const Finish finish = {{}, to.is_packed ? Layout::kNHWC : Layout::kNCHW};
  if (to.table.empty()) return runner.image().write(to.memory.data(), finish, true);

  const bool suits_formulas = !to.is_packed && entry == sizeof(float) &&
                              area % TableFormula::kStep == 0 &&
                              reinterpret_cast<std::uintptr_t>(to.memory.data()) % 64 == 0;
  const auto formulas = suits_formulas ? formulas_for(to.table) : std::span<TableFormula>();
  auto* floats = reinterpret_cast<float*>(to.memory.data());
  if (!formulas.empty() && chain != nullptr && size.width % TableFormula::kStep == 0) {
    return write_rows(*chain, runner.is_mirrored(), formulas, floats);
  }

  const std::span levels(levels_.take(area * channels), area * channels);
  runner.image().write(std::as_writable_bytes(levels).data(), finish, true);
  if (to.is_packed) return expand_levels(levels, channels, to.table, to.memory.data());
  for (std::size_t channel = 0; std::cmp_less(channel, channels); ++channel) {
    const auto plane = levels.subspan(channel * area, area);
    if (formulas.empty()) {
      expand_levels(plane, 1, to.table.subspan(channel * 256 * entry, 256 * entry),
                    &to.memory[channel * area * entry]);
    } else {
      formulas[channel].write(plane, false, floats + channel * area);
    }
  }
  finish_bypassing_writes();
}

std::span<const TableFormula> ResultWriter::formulas_for(std::span<const std::byte> table) {
  // A table that is new for each image would not repay the search.
  if (table.size() != latest_.table.size() ||
      std::memcmp(table.data(), latest_.table.data(), table.size()) != 0) {
    latest_ = {{table.begin(), table.end()}, {}, false};
  } else if (!std::exchange(latest_.has_tried, true)) {
    std::array<float, 256> entries = {};
    for (std::size_t at = 0; at < table.size(); at += sizeof(entries)) {
      std::memcpy(entries.data(), &table[at], sizeof(entries));
      const std::optional<TableFormula> formula = TableFormula::fit(entries);
      if (!formula) {
        latest_.formulas.clear();
        break;
      }
      latest_.formulas.push_back(*formula);
    }
  }
  return latest_.formulas;
}

// The memory takes each row while the next is decoded.
void ResultWriter::write_rows(RowReader& reader, bool is_mirrored,
                              std::span<const TableFormula> formulas, float* output) {
  const std::size_t height = reader.size().height;
  const std::size_t width = reader.size().width;
  const Planes<std::uint8_t> row = take_row(levels_, width, reader.channels());
  reader.start(View::whole(reader.size()).window);
  for (std::size_t y = 0; y < height; ++y) {
    reader.read_row(row);
    for (int channel = 0; channel < row.channels; ++channel) {
      formulas[channel].write({row[channel], width}, is_mirrored,
                              output + (channel * height + y) * width);
    }
  }
  finish_bypassing_writes();
}

}  // namespace feedline
