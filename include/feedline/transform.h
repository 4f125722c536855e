#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "feedline/op.h"

namespace feedline {

struct TransformOptions {
  /// "NCHW" gives (channels, height, width), and "NHWC" (height, width, channels).
  Choice<Layout> layout = Layout::kNCHW;
  /// Decides the sequence of random draws. If it is unset, each call draws a fresh one.
  std::optional<std::uint64_t> seed = {};
  /// Whether JPEGs are decoded through the seek index in the cache folder, to the same pixels.
  bool seek_index = true;
};

/// Runs a loader's ops on one image, on the calling thread, with the same results. It starts no
/// thread. Safe from any thread, and in a forked child.
class Transform {
 public:
  /// A file, its bytes, or pixels, which are only read.
  using Image = std::variant<std::filesystem::path, std::span<const std::byte>, Pixels>;

  /// Throws ConfigError if the ops cannot run in this order, or if they mix rows.
  explicit Transform(const std::vector<AnyOp>& ops, const TransformOptions& options = {});

  /// With a `seed`, the result is a function of it and the image. Without, each call draws anew.
  /// Throws DataError for a bad image, and ConfigError if the ops give several fields.
  Tensor operator()(const Image& image, std::optional<std::uint64_t> seed = {}) const;

  /// As above, for ops that give several fields, such as Views.
  std::vector<std::pair<std::string, Tensor>> fields(const Image& image,
                                                     std::optional<std::uint64_t> seed = {}) const;

  std::string explain() const;

 private:
  class Runner;
  std::shared_ptr<Runner> runner_;
};

}  // namespace feedline
