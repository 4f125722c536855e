#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "feedline/byte_size.h"
#include "feedline/source.h"

namespace feedline {

/// A column of a list: its name in the header, in any case, or its position. The first is 0, and
/// the last -1.
using ListColumn = std::variant<std::string, int>;

/// Keeps the rows that have one of `values` in `column`.
struct ListFilter {
  ListColumn column;
  std::vector<std::string> values;
};

/// Also those of VideoList and AudioList.
struct ImageListOptions {
  /// What relative paths start from. By default, the folder that holds the list.
  std::filesystem::path root = {};
  /// Both are found by their content and their usual names, unless that is ambiguous.
  std::optional<ListColumn> path = {};
  std::optional<ListColumn> label = {};
  /// Instead of `label`: K columns give labels of shape (K), and none gives no label.
  std::optional<std::vector<ListColumn>> labels = {};
  /// The names of the labels, in order. By default, the names in the list, sorted; but a list such
  /// as val.csv takes those of the train.csv beside it.
  std::vector<std::string> classes = {};
  /// By default int64 for names and integers, and float32 for real numbers.
  std::optional<Choice<DType>> label_dtype = {};
  /// Take labels for names even if they look like numbers.
  bool labels_are_names = false;
  /// Only the rows that pass all of these are samples, as in {{"split", {"train"}}}. The classes
  /// and the labels' type are still those of the whole list, so that its parts agree.
  std::vector<ListFilter> where = {};
  /// Appended to each path: ".jpg", for a list of bare identifiers.
  std::string suffix = {};
  /// Between columns; ' ' stands for any white space. By default it is detected.
  std::optional<char> delimiter = {};
  /// As iconv names it. By default UTF-8, unless a byte-order mark says UTF-16 or UTF-32.
  std::string encoding = {};
  /// For addresses, as in TarShardsOptions.
  std::filesystem::path cache_dir = {};
  std::optional<ByteSize> cache_limit = {};
  std::optional<double> timeout = {};
  /// Whether a row has any number of classes. Its label is then a 0 or 1 for each class. By default
  /// the cells show it.
  std::optional<bool> multi_label = {};
  /// Any of these characters parts the classes in a cell. It implies `multi_label`.
  std::string label_separators = {};
  /// The column that gives the text field `caption`. It is found in a list that has no labels.
  std::optional<ListColumn> caption = {};
  /// Whether the first row of the table is a header. By default the rows show it.
  std::optional<bool> header = {};
  /// Take "Cat" and "cat" for different, among the classes and in `where`.
  bool match_case = false;
  /// For videos and sounds: the columns that choose a part of each file, in seconds or as 1:02.5.
  /// By default they are `start` and `end`, perhaps after the field's name, or `offset` and
  /// `duration`. A list that seems to have others is refused, since its files may be cut already.
  std::optional<ListColumn> start = {};
  std::optional<ListColumn> end = {};
  std::optional<ListColumn> duration = {};  ///< Instead of `end`.
  /// Take the whole of each file, whatever times the list has.
  bool whole_files = false;
};

/// A list in memory, in any of the formats. Its default root is the working directory.
struct ListText {
  std::string_view text;
};

namespace detail {

/// What ImageList, VideoList and AudioList are.
class FileList : public NonBlockingSource {
 public:
  std::int64_t size() const override;
  Schema schema() const override;
  ReadStatus try_read(std::int64_t index, Sample& sample,
                      const ReadContext& context) const override;
  SourceTraits traits() const override;
  void discard(std::int64_t index) const override;
  /// The file's path, or its address without credentials.
  std::string name(std::int64_t index) const override;
  std::vector<std::string> classes() const override;
  /// None unless each sample has one integer.
  std::vector<std::int64_t> labels() const override;
  /// Covers the relative paths, the labels and the times, and not how the list was saved.
  std::uint64_t fingerprint() const override;

 protected:
  FileList(Kind kind, const std::filesystem::path& file, const ImageListOptions& options);
  FileList(Kind kind, ListText text, const ImageListOptions& options);

 private:
  struct Listing;
  std::shared_ptr<const Listing> listing_;
};

}  // namespace detail

/// The images that a CSV, TSV or JSON Lines file names, or a file of `path label` lines, in its
/// order. Its fields are `image` and, if the list has them, `label` and `caption`. The list is read
/// once, at construction. Copies share the listing.
class ImageList final : public detail::FileList {
 public:
  /// Throws ConfigError, which names the line, for whatever is malformed or ambiguous.
  explicit ImageList(const std::filesystem::path& file, const ImageListOptions& options = {})
      : FileList(Kind::kImage, file, options) {}
  explicit ImageList(ListText text, const ImageListOptions& options = {})
      : FileList(Kind::kImage, text, options) {}
};

}  // namespace feedline
