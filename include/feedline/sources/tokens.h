#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <initializer_list>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "feedline/byte_size.h"
#include "feedline/choice.h"
#include "feedline/dtype.h"
#include "feedline/source.h"

namespace feedline {

struct TokensOptions {
  /// The integer type in raw files, which are little-endian. A .npy file states its own, and so
  /// does a file of llm.c.
  std::optional<Choice<DType>> dtype = {};
  /// From the start of one window to that of the next. By default, their length.
  std::optional<std::int64_t> stride = {};
  /// What precedes the tokens in each raw file. By default nothing, or the header of llm.c.
  std::optional<std::int64_t> header_bytes = {};
  /// Leave out the files that are shorter than a window, instead of refusing them.
  bool skip_short = false;
  /// For addresses, as in RemoteOptions.
  std::filesystem::path cache_dir = {};
  std::optional<ByteSize> cache_limit = {};
  std::optional<double> timeout = {};
};

/// Windows of `length` tokens, as the int64 field `tokens`. A window never crosses files, nor the
/// rows of a two-dimensional .npy file: what is left at their ends is not used.
class Tokens final : public NonBlockingSource {
 public:
  /// Each of `files` is a file, a glob or a brace range, such as "train_{000..099}.bin"; or
  /// such an address.
  Tokens(const std::vector<std::string>& files, std::int64_t length,
         const TokensOptions& options = {});
  Tokens(std::initializer_list<std::string> files, std::int64_t length,
         const TokensOptions& options = {})
      : Tokens(std::vector(files), length, options) {}
  Tokens(const std::filesystem::path& files, std::int64_t length, const TokensOptions& options = {})
      : Tokens(std::vector{files.string()}, length, options) {}

  /// Those that the patterns stood for, and the addresses without their credentials.
  std::vector<std::string> files() const;

  std::int64_t size() const override;
  Schema schema() const override;
  ReadStatus try_read(std::int64_t index, Sample& sample,
                      const ReadContext& context) const override;
  SourceTraits traits() const override;
  bool try_read_rows(std::span<const std::int64_t> indices, std::span<std::byte* const> columns,
                     const ReadContext& context) const override;
  /// The file, and where in it the window starts.
  std::string name(std::int64_t index) const override;
  /// Covers the length, the stride, and each file's number of windows and first tokens.
  std::uint64_t fingerprint() const override;

 private:
  struct Corpus;
  std::shared_ptr<const Corpus> corpus_;
};

}  // namespace feedline
