#pragma once

#include "core/meter.h"
#include "core/row_reader.h"

namespace feedline {

/// Tells a decoder's time from that of the pass that it feeds, row by row.
class MeteredReader final : public RowReader {
 public:
  explicit MeteredReader(RowReader& decoder) : decoder_(decoder) {}

  Size size() const override { return decoder_.size(); }
  int channels() const override { return decoder_.channels(); }
  bool try_shrink(int factor) override { return decoder_.try_shrink(factor); }
  void start(Rect region) override {
    const Charge charge(Activity::kDecode);
    decoder_.start(region);
  }
  void read_row(Planes<std::uint8_t> row) override {
    const Charge charge(Activity::kDecode);
    decoder_.read_row(row);
  }

 private:
  RowReader& decoder_;
};

}  // namespace feedline
