#include "feedline/sources/tokens.h"

#include <algorithm>
#include <exception>
#include <map>
#include <utility>

#include "core/array_traits.h"
#include "core/file_formats.h"
#include "core/sample_limits.h"
#include "core/tensors.h"
#include "core/text.h"
#include "io/open.h"
#include "io/patterns.h"
#include "io/waiting.h"
#include "sources/arrays/array_rows.h"
#include "sources/arrays/llmc_header.h"
#include "sources/arrays/npy.h"
#include "sources/digest.h"
#include "sources/indexing.h"
#include "sources/listing.h"

namespace feedline {
namespace {

void check_options(std::int64_t length, const TokensOptions& options) {
  if (length < 1) throw ConfigError(concat("length must be at least 1, not ", length));
  if (!within_byte_limit(bytes_of(DType::kInt64, {length}))) {
    throw ConfigError(concat("a window of ", length, " tokens is over the limit of ",
                             byte_limit_text(), " per sample"));
  }
  if (options.stride.value_or(1) < 1) {
    throw ConfigError(concat("stride must be at least 1, not ", options.stride.value_or(1)));
  }
  if (options.header_bytes.value_or(0) < 0) {
    throw ConfigError(
        concat("header_bytes must be at least 0, not ", options.header_bytes.value_or(0)));
  }
  if (options.dtype && !is_integer(*options.dtype)) {
    throw ConfigError(concat("dtype must be an integer type, not ", options.dtype->name()));
  }
}

/// A file's first bytes and its size, which show its format.
struct FileStart {
  std::string bytes;
  std::int64_t file_size;
};

/// Fills in what the header of an llm.c file says, unless the options state another header.
TokensOptions with_llmc_header(const FileStart& start, TokensOptions options) {
  if (options.header_bytes.value_or(kLlmcHeaderBytes) != kLlmcHeaderBytes) return options;
  if (options.header_bytes && options.dtype) return options;
  const std::optional<LlmcHeader> header =
      parse_llmc_header(start.bytes.substr(0, kMagicBytes), start.file_size);
  if (!header) return options;
  const auto width = static_cast<std::int64_t>(size_of(header->dtype));
  if (options.dtype && size_of(*options.dtype) != size_of(header->dtype)) {
    throw DataError(concat("its llm.c header says that it holds ", Choice(header->dtype).name(),
                           ", not ", options.dtype->name(), ". Leave dtype out."));
  }
  if (!options.header_bytes && start.file_size != kLlmcHeaderBytes + header->tokens * width) {
    throw DataError(concat(
        "its llm.c header counts ", header->tokens, " tokens, which take ",
        kLlmcHeaderBytes + header->tokens * width, " bytes, and it has ", start.file_size,
        ". Download it again, or pass header_bytes=", kLlmcHeaderBytes, " to read what is there."));
  }
  options.header_bytes = kLlmcHeaderBytes;
  if (!options.dtype) options.dtype = header->dtype;
  return options;
}

NpyHeader raw_header(const FileStart& start, const TokensOptions& options) {
  const std::int64_t header_bytes = options.header_bytes.value_or(0);
  // Any bytes are valid tokens, so other formats are looked for, unless each token is one byte.
  if (header_bytes == 0 && (!options.dtype || size_of(*options.dtype) > 1)) {
    refuse_if_other_format(start.bytes.substr(0, kMagicBytes), "a file of tokens");
  }
  if (!options.dtype) {
    throw DataError("it is no .npy file, so give the type of its tokens, such as dtype=\"uint16\"");
  }
  const auto width = static_cast<std::int64_t>(size_of(*options.dtype));
  const std::int64_t bytes = start.file_size - header_bytes;
  if (bytes < 0 || bytes % width != 0) {
    throw DataError(concat("its ", start.file_size, " bytes are not a header of ", header_bytes,
                           " and a whole number of ", options.dtype->name(),
                           " tokens. Check dtype and header_bytes."));
  }
  return {{*options.dtype, {bytes / width}, {width}}, header_bytes};
}

/// With the shape (sequences, tokens).
NpyHeader find_tokens(const FileStart& start, const TokensOptions& options) {
  const std::optional<NpyHeader> npy = parse_npy_header(start.bytes);
  NpyHeader header = npy ? *npy : raw_header(start, with_llmc_header(start, options));
  ArrayFormat& format = header.format;
  if (!is_integer(format.dtype) || format.shape.empty() || format.shape.size() > 2) {
    throw DataError(concat("it holds ", Choice(format.dtype).name(), " of shape ",
                           to_text(format.shape), ", and tokens are integers on one axis or two"));
  }
  if (options.dtype && *options.dtype != format.dtype) {
    throw DataError(concat("it holds ", Choice(format.dtype).name(), ", not ",
                           options.dtype->name(), ". Leave dtype out."));
  }
  if (format.shape.size() == 1) {
    format.shape.insert(format.shape.begin(), 1);
    format.strides.insert(format.strides.begin(), 0);
  }
  return header;
}

/// The windows of one file: some of the rows of an array that has one starting at every token.
struct TokenFile {
  std::string shown_path;
  ArrayRows rows;
  std::int64_t windows_per_sequence;
  std::int64_t rows_per_window;
  std::int64_t rows_per_sequence;
  std::int64_t windows;

  std::int64_t row_of(std::int64_t window) const {
    return window / windows_per_sequence * rows_per_sequence +
           window % windows_per_sequence * rows_per_window;
  }
};

struct OpenedTokens {
  std::int64_t sequence_length = 0;
  std::optional<TokenFile> file = {};  ///< Unless it has no window.
  std::vector<std::byte> first_window = {};
  std::exception_ptr error = {};
};

OpenedTokens open_tokens(const std::string& place, std::int64_t length,
                         const TokensOptions& options, const RemoteStore& store,
                         const ReadContext& context) {
  const std::shared_ptr<const Input> input =
      open_input(place, InputUse::kRandomReads, store, context);
  const auto [stored, offset] =
      find_tokens({input->read_text(0, kMaxNpyHeaderBytes, context), input->size()}, options);
  const std::int64_t sequences = stored.shape[0];
  const std::int64_t tokens = sequences == 0 ? 0 : stored.shape[1];
  if (tokens < length) return {tokens};

  const auto width = static_cast<std::int64_t>(size_of(stored.dtype));
  const std::int64_t token_step = stored.strides[1] / width;
  const std::int64_t sequence_step = stored.strides[0] / width;
  const ArrayFormat everywhere = {
      stored.dtype,
      {(sequences - 1) * sequence_step + (tokens - length) * token_step + 1, length},
      {width, stored.strides[1]},
      stored.big_endian};
  const std::int64_t stride = options.stride.value_or(length);
  const std::int64_t windows = (tokens - length) / stride + 1;
  TokenFile file = {
      shown_path(place), ArrayRows(shown_path(place), input, offset, everywhere, context),
      windows,           std::min(stride, tokens) * token_step,
      sequence_step,     sequences * windows};
  const std::int64_t first_row = 0;
  std::vector<std::byte> window(length * sizeof(std::int64_t));
  file.rows.gather({&first_row, 1}, DType::kInt64, window.data(), context);
  return {tokens, std::move(file), std::move(window)};
}

}  // namespace

struct Tokens::Corpus {
  Corpus(const std::vector<std::string>& patterns, std::int64_t window_length,
         const TokensOptions& options);

  /// Writes one window after another, and throws DataError if any has changed. Returns false if it
  /// would wait and may not.
  bool read(std::span<const std::int64_t> windows, std::byte* out,
            const ReadContext& context) const;

  RemoteStore store;
  bool is_remote = false;
  std::int64_t length;
  std::int64_t stride;
  std::vector<std::string> paths;
  std::vector<TokenFile> files;  // Those with any windows.
  PartIndex index;
  Digest digest;
  ContentLog log;
};

Tokens::Corpus::Corpus(const std::vector<std::string>& patterns, std::int64_t window_length,
                       const TokensOptions& options)
    : store(RemoteOptions::of(options)),
      length(window_length),
      stride(options.stride.value_or(window_length)) {
  check_options(length, options);
  if (patterns.empty()) throw ConfigError("Tokens needs at least one file");
  for (const std::string& pattern : patterns) {
    for (std::string& path : expand_place(pattern, store)) paths.push_back(std::move(path));
  }
  refuse_files_behind_links(patterns, paths);
  is_remote = std::ranges::any_of(paths, is_address);

  // Opening an address takes three round trips.
  std::vector<OpenedTokens> opened(paths.size());
  run_in_parallel(
      paths.size(), is_remote ? 32 : 1, [&](std::size_t at, const ReadContext& context) {
        try {
          opened[at] = opening(
              paths[at], [&] { return open_tokens(paths[at], length, options, store, context); });
        } catch (const ConfigError&) {
          opened[at].error = std::current_exception();  // So that every run reports the same one.
        }
      });

  digest.add(length).add(stride);
  std::int64_t longest = 0;
  Tally short_files;
  for (std::size_t at = 0; at < paths.size(); ++at) {
    auto& [tokens, file, first_window, error] = opened[at];
    if (error) std::rethrow_exception(error);
    paths[at] = shown_path(paths[at]);
    if (tokens > 0 && tokens < length) short_files.add("", paths[at]);
    longest = std::max(longest, tokens);
    if (!file) continue;
    index.append(file->windows);
    digest.add(index.size()).add(first_window);
    files.push_back(std::move(*file));
  }
  if (files.empty()) {
    throw ConfigError(
        concat("no window of ", length, " tokens fits: the longest sequence has ", longest));
  }
  log = ContentLog(index.size(), kMostRecordedRows);
  if (short_files.count > 0 && !options.skip_short) {
    throw ConfigError(concat(short_files.count, " of ", paths.size(), " files have fewer than ",
                             length, " tokens in a sequence, such as ", short_files.example,
                             ", and give no window. To leave them out, pass skip_short=True."));
  }
}

bool Tokens::Corpus::read(std::span<const std::int64_t> windows, std::byte* out,
                          const ReadContext& context) const {
  const std::size_t bytes = length * sizeof(std::int64_t);
  for (std::size_t row = 0; row < windows.size(); ++row) {
    const PartIndex::Place place = index.find(windows[row]);
    const TokenFile& file = files[place.part];
    const std::int64_t stored = file.row_of(place.index);
    if (!file.rows.gather({&stored, 1}, DType::kInt64, out + row * bytes, context)) return false;
  }
  // Each file is checked only once.
  std::map<std::size_t, std::optional<std::uint64_t>> versions;
  for (std::size_t row = 0; row < windows.size(); ++row) {
    const std::size_t file = index.find(windows[row]).part;
    if (!files[file].rows.is_in_file()) continue;
    const auto [version, is_new] = versions.try_emplace(file);
    if (is_new) version->second = files[file].rows.check_file(context);
    if (!version->second) return false;
    log.check(windows[row], *version->second, {out + row * bytes, bytes});
  }
  return true;
}

Tokens::Tokens(const std::vector<std::string>& files, std::int64_t length,
               const TokensOptions& options)
    : corpus_(std::make_shared<Corpus>(files, length, options)) {}

std::vector<std::string> Tokens::files() const {
  return corpus_->paths;
}

std::int64_t Tokens::size() const {
  return corpus_->index.size();
}

Schema Tokens::schema() const {
  return {Field::array("tokens", DType::kInt64, {corpus_->length})};
}

SourceTraits Tokens::traits() const {
  return {.is_slow = corpus_->is_remote};
}

ReadStatus Tokens::try_read(std::int64_t index, Sample& sample, const ReadContext& context) const {
  std::byte* out = sample[0].allocate(DType::kInt64, {corpus_->length}).data();
  return corpus_->read({&index, 1}, out, context) ? ReadStatus::kDone : ReadStatus::kWouldWait;
}

bool Tokens::try_read_rows(std::span<const std::int64_t> indices,
                           std::span<std::byte* const> columns, const ReadContext& context) const {
  return corpus_->read(indices, columns[0], context);
}

std::string Tokens::name(std::int64_t index) const {
  const PartIndex::Place place = corpus_->index.find(index);
  const TokenFile& file = corpus_->files[place.part];
  const std::int64_t sequence = place.index / file.windows_per_sequence;
  return concat(file.shown_path, file.rows_per_sequence > 0 ? concat(", row ", sequence) : "",
                ", token ", place.index % file.windows_per_sequence * corpus_->stride);
}

std::uint64_t Tokens::fingerprint() const {
  return corpus_->digest.value();
}

}  // namespace feedline
