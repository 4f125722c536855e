// Undoes PNG's row filters.
#pragma once

#include <cstddef>
#include <cstdint>

namespace feedline {

/// As the first byte of each row numbers them.
enum class PngFilter : std::uint8_t { kNone, kSub, kUp, kAverage, kPaeth };

/// Gives the leading bytes of consecutive rows, which it unfilters a band at a time.
class Unfilterer {
 public:
  static constexpr std::size_t kBandRows = 16;

  struct Rows {
    /// The first row's filter, which its bytes follow. Every row's must be a PngFilter. The row
    /// above the first counts as zeros.
    const std::uint8_t* first = nullptr;
    std::size_t stride = 0;
    std::size_t count = 0;
    std::size_t bytes = 0;        ///< How many of each row are wanted.
    std::size_t pixel_bytes = 1;  ///< From 1 to 8.
  };

  static std::size_t memory_needed(const Rows& rows);

  /// Borrows the rows and `memory`, whose contents do not matter.
  Unfilterer(const Rows& rows, std::uint8_t* memory);

  /// Valid until the next call.
  const std::uint8_t* next_row();

 private:
  void next_band();
  std::uint8_t* row_in_band(std::size_t row) const;

  Rows unread_;
  std::size_t band_stride_;
  std::uint8_t* above_;
  std::uint8_t* band_;
  std::size_t rows_given_ = kBandRows;
};

}  // namespace feedline
