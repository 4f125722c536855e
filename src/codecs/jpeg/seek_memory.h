#pragma once

#include <array>
#include <memory>

#include "codecs/jpeg/component_rows.h"
#include "codecs/jpeg/progressive_decoder.h"
#include "codecs/jpeg/sequential_decoder.h"

namespace feedline::jpeg {

/// What one thread's seeking decoder reuses from image to image. It is small until it is used.
class SeekMemory {
 public:
  BlockDecoder& decoder_for(const Frame& frame) {
    if (frame.is_progressive) return progressive_;
    if (!sequential_) sequential_ = std::make_unique<SequentialDecoder>();
    return *sequential_;
  }

  std::span<ComponentRows> components_of(const Frame& frame) {
    return std::span(components_).first(frame.components);
  }

  void release_if_large() {
    if (sequential_) sequential_->release_if_large();
    progressive_.release_if_large();
  }

 private:
  std::array<ComponentRows, kMaxComponents> components_;
  std::unique_ptr<SequentialDecoder> sequential_;
  ProgressiveDecoder progressive_;
};

}  // namespace feedline::jpeg
