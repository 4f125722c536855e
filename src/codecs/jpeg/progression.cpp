#include "codecs/jpeg/progression.h"

#include <numeric>
#include <optional>

#include "codecs/jpeg/huffman.h"
#include "codecs/jpeg/segments.h"
#include "core/sample_limits.h"

namespace feedline::jpeg {
namespace {

/// Which bits of each coefficient have come so far.
class Progress {
 public:
  Progress() {
    for (auto& component : low_bits_) component.fill(kNone);
  }

  /// False if the scan does not follow on from those before it.
  bool add(const Scan& scan) {
    const int expected = scan.refines ? scan.low_bit + 1 : kNone;
    for (const Scan::Part& part : std::span(scan.parts).first(scan.part_count)) {
      auto& low_bits = low_bits_[part.component];
      for (int at = scan.first; at <= scan.last; ++at) {
        if (low_bits[at] != expected) return false;
        low_bits[at] = static_cast<std::int8_t>(scan.low_bit);
      }
    }
    return true;
  }

  bool is_complete(int components) const {
    return std::all_of(low_bits_.begin(), low_bits_.begin() + components,
                       [](const LowBits& low_bits) { return low_bits == LowBits{}; });
  }

 private:
  using LowBits = std::array<std::int8_t, kBlockLength>;
  static constexpr int kNone = -1;

  std::array<LowBits, kMaxComponents> low_bits_ = {};
};

bool read_huffman_tables(Bytes content, HuffmanTables& tables) {
  constexpr std::size_t kHeaderBytes = 1 + HuffmanCode::kLongest;
  while (content.size() >= kHeaderBytes) {
    const int kind = content[0] / 16;
    const int number = content[0] % 16;
    const Bytes counts = content.subspan(1, HuffmanCode::kLongest);
    const std::size_t count = std::accumulate(counts.begin(), counts.end(), std::size_t{0});
    if (kind > 1 || number >= HuffmanTables::kCount || count > 256 ||
        kHeaderBytes + count > content.size()) {
      return false;
    }
    (kind == 0 ? tables.dc : tables.ac)[number] = {counts, content.subspan(kHeaderBytes, count)};
    content = content.subspan(kHeaderBytes + count);
  }
  return content.empty();
}

void count_units(const Frame& frame, Scan& scan) {
  const bool is_luma_alone = scan.part_count == 1 && scan.parts[0].component == 0;
  scan.units_per_mcu = is_luma_alone ? frame.luma_blocks() : Size(1);
  scan.units = is_luma_alone ? Size(divide_up(frame.size.height, kBlockSide),
                                    divide_up(frame.size.width, kBlockSide))
                             : frame.mcus();
}

std::optional<Scan> read_scan_header(Bytes content, const Frame& frame,
                                     const HuffmanTables& tables) {
  constexpr int kHighestLowBit = 13;
  if (content.size() < 6 || content[0] > frame.components ||
      content.size() != 4 + 2U * content[0]) {
    return std::nullopt;
  }
  const Bytes band = content.last(3);
  const int bit_before = band[2] / 16;
  Scan scan;
  scan.part_count = content[0];
  scan.first = band[0];
  scan.last = band[1];
  scan.low_bit = band[2] % 16;
  scan.refines = bit_before != 0;
  const bool is_dc = scan.first == 0;
  const bool is_band =
      is_dc ? scan.last == 0
            : scan.first <= scan.last && scan.last < kBlockLength && scan.part_count == 1;
  if (!is_band || scan.low_bit > kHighestLowBit ||
      (scan.refines && bit_before != scan.low_bit + 1)) {
    return std::nullopt;
  }

  const auto components = std::span(frame.component).first(frame.components);
  for (int part = 0; part < scan.part_count; ++part) {
    const int id = content[1 + 2 * part];
    const int table = is_dc ? content[2 + 2 * part] / 16 : content[2 + 2 * part] % 16;
    const auto component =
        static_cast<int>(std::ranges::find(components, id, &Component::id) - components.begin());
    const bool is_in_order = part == 0 || component > scan.parts[part - 1].component;
    if (component == frame.components || !is_in_order || table >= HuffmanTables::kCount) {
      return std::nullopt;
    }
    scan.parts[part] = {component, (is_dc ? tables.dc : tables.ac)[table]};
  }
  count_units(frame, scan);
  return scan;
}

}  // namespace

bool read_progression(const Frame& frame, std::vector<Scan>& scans, Bitstream& stream) {
  scans.clear();
  stream.reset(frame.file);
  Progress progress;
  HuffmanTables tables = frame.tables;
  int restart_interval = frame.restart_interval;
  Bytes rest = frame.file.subspan(frame.scan_start);
  while (rest.size() >= 2 && rest[0] == 0xff) {
    const std::uint8_t marker = rest[1];
    if (marker == kEndOfImage) return progress.is_complete(frame.components);
    const std::size_t end = rest.size() < 4 ? 0 : 2 + 256 * rest[2] + rest[3];
    if (end < 4 || end > rest.size()) return false;
    const Bytes content = rest.subspan(4, end - 4);
    rest = rest.subspan(end);

    if (marker == kStartOfScan) {
      std::optional<Scan> scan = read_scan_header(content, frame, tables);
      if (!scan || !progress.add(*scan) || std::ssize(scans) >= limits().max_jpeg_scans)
        return false;
      scan->restart_interval = restart_interval;
      scan->first_interval = stream.intervals();
      if (!stream.add_scan(rest, scan->units.height * scan->units.width, restart_interval))
        return false;
      scans.push_back(*scan);
    } else if (marker == kHuffmanTables) {
      if (!read_huffman_tables(content, tables)) return false;
    } else if (marker == kRestartInterval && content.size() == 2) {
      restart_interval = 256 * content[0] + content[1];
    } else if (marker != kComment) {
      return false;
    }
  }
  return false;
}

}  // namespace feedline::jpeg
