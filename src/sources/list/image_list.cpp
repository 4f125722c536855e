#include "feedline/sources/image_list.h"

#include "core/array_traits.h"
#include "io/file.h"
#include "io/open.h"
#include "sources/file_tree.h"
#include "sources/list/cells.h"
#include "sources/list/contents.h"
#include "sources/plain_text.h"
#include "sources/splits.h"

namespace feedline {
namespace {

namespace fs = std::filesystem;

class LabelledFiles final : public Source {
 public:
  LabelledFiles(std::span<const std::string_view> paths, std::span<const std::int64_t> labels)
      : contents_(paths, labels) {}

  std::int64_t size() const override { return contents_.size(); }
  Schema schema() const override { return {Field::image("image"), Field::label("label")}; }

  void read(std::int64_t index, Sample& sample) const override {
    sample["image"].locate({directory_ / contents_.path(index)});
    sample["label"].set(contents_.labels().values[index]);
  }

  std::string name(std::int64_t index) const override { return contents_.path(index); }
  std::uint64_t fingerprint() const override { return fingerprint_; }

 private:
  fs::path directory_ = fs::current_path();
  ListContents contents_;
  std::uint64_t fingerprint_ = contents_.fingerprint();
};

/// On this machine, and perhaps in an archive.
bool is_local_folder(const std::string& path, ZipOpener& zips) {
  const std::optional<ZipFolder> zip = opening(path, [&] { return zips.open_folder(path); });
  return zip ? zip->archive->index().has_folder(zip->path) : fs::is_directory(look_up(path));
}

const ImageListOptions& checked(const ImageListOptions& options, Kind kind) {
  const bool has_times = options.start || options.end || options.duration;
  if (has_times && !is_media(kind)) throw ConfigError("an image has no start, end or duration");
  if (has_times && options.whole_files)
    throw ConfigError("whole_files cannot go with start, end or duration");
  if (options.end && options.duration) throw ConfigError("give either end or duration, not both");
  if (options.label && options.labels) throw ConfigError("give either label or labels, not both");
  if (!options.root.empty() && !is_address(options.root.native()) &&
      !fs::is_directory(look_up(options.root)) && !split_zip_path(options.root)) {
    refuse_list("root must be a folder, and ", options.root.string(), " is none");
  }
  const DType dtype = options.label_dtype.value_or(DType::kInt64);
  if (!is_integer(dtype) && dtype != DType::kBool && !is_real(dtype)) {
    refuse_list("label_dtype must be an integer type, bool, float32 or float64, not ",
                options.label_dtype->name());
  }
  if (options.multi_label == false && !options.label_separators.empty()) {
    throw ConfigError("label_separators cannot go with multi_label=False");
  }
  return options;
}

/// S3 refuses to say that an object is missing, to those who may not list the bucket.
bool is_known_to_exist(const Address& address, const RemoteStore& store) try {
  return store.exists(address);
} catch (const AccessRefused&) {
  return false;
}

bool list_exists(const std::string& place, ZipOpener& zips) try {
  if (const auto zipped = zips.open_file(place)) return zipped->member != nullptr;
  if (is_address(place)) return zips.store().exists(Address::parse(place));
  return fs::is_regular_file(look_up(place));
} catch (const AccessRefused&) {
  return false;
} catch (const DataError& error) {
  refuse_to_open(shown_path(place), error);
}

/// The list beside `file` that sets the class numbers, as train.csv does for val.csv.
std::optional<std::string> find_first_split(const std::string& file, ZipOpener& zips) {
  for (const std::string& other : places_of_earlier_splits(file)) {
    if (list_exists(other, zips)) return other;
  }
  return std::nullopt;
}

}  // namespace

struct detail::FileList::Listing {
  /// With a text, `file` is only its name.
  Listing(Kind kind, const std::string& file, std::optional<std::string_view> text,
          const ImageListOptions& options)
      : medium(Medium::of(kind)),
        store(RemoteOptions::of(options)),
        root(ImageRoot::of_list(options.root, text ? "" : file, zips)),
        contents(read(file, text, root, options, false)) {
    if (!options.classes.empty() && !contents.labels().shape) {
      refuse_list("classes were given, but no column of ", shown_path(file),
                  " has labels. Pass label=, or leave classes out.");
    }
    if (!text && options.classes.empty() && !contents.labels().classes.empty()) {
      if (const auto first = find_first_split(file, zips)) agree_with(*first, file, options);
    }
    warn_if_files_are_missing(shown_path(file));
    fingerprint = contents.fingerprint();
  }

  ListContents read(const std::string& file, std::optional<std::string_view> text,
                    const ImageRoot& start, const ImageListOptions& options,
                    bool classes_only) try {
    TextMap<bool> answers;  // The parser asks about many cells, and a request is slow.
    const auto exists = [&](const std::string& path) {
      if (is_address(path)) return true;
      if (const std::optional<bool> known = start.has_file(path)) return *known;
      // Such a cell is a label, or a row that was split at the wrong delimiter.
      const char* marks =
          options.suffix.empty() && has_medium_extension(path, medium) ? ",;|\t" : ",;|\t ";
      if (parse_number(path) || path.find_first_of(marks) != std::string::npos) return false;
      const auto [known, is_new] = answers.try_emplace(path, false);
      if (is_new) known->second = is_known_to_exist(*start.address_of(path), store);
      return known->second;
    };
    if (const auto zipped = text ? std::nullopt : zips.open_file(file)) {
      return ListContents({*zipped->unpack(), options, exists, classes_only, medium});
    }
    if (text || is_address(file)) {
      const std::string fetched = text ? "" : store.read_text(Address::parse(file));
      return ListContents(
          {TextBytes(text.value_or(fetched)), options, exists, classes_only, medium});
    }
    const File bytes(file);
    ListContents found({bytes, options, exists, classes_only, medium});
    bytes.check_not_modified();
    return found;
  } catch (const StorageError& error) {
    refuse_to_open(shown_path(file), error);
  } catch (const Error& error) {
    refuse_list("the list ", shown_path(file), ": ", without_credentials(error.what()));
  }

  /// Takes the classes of another split, unless the labels need no change.
  void agree_with(const std::string& first, const std::string& file, ImageListOptions options) try {
    ImageListOptions theirs = options;
    theirs.where.clear();
    theirs.caption.reset();
    for (const std::string& folder : earlier_splits(options.root.native())) {
      if (theirs.root == options.root && !is_address(folder) && is_local_folder(folder, zips))
        theirs.root = folder;
    }
    const ListContents other =
        read(first, {}, ImageRoot::of_list(theirs.root, first, zips), theirs, true);
    const LabelFormat& format = other.label_format();
    options.classes = other.labels().classes;
    const bool keeps_own =
        !format.sets && !contents.label_format().sets &&
        keeps_own_classes(contents.labels().classes, options.classes, fold_spelling);
    if (keeps_own || options.classes.empty()) return;
    options.multi_label = format.sets;
    options.label_separators = format.separators;
    contents = read(file, {}, root, options, false);
  } catch (const ConfigError& error) {
    refuse_list(shown_path(file), " must number its classes as ", shown_path(first),
                " does, so pass the same classes= for both. See ", error.what());
  }

  /// A missing file is a bad sample. When all that are tried are missing, the root is wrong.
  void warn_if_files_are_missing(const std::string& list) const {
    constexpr std::int64_t kTried = 8;
    for (std::int64_t step = 0; step < kTried; ++step) {
      const std::string file = contents.path(step * contents.size() / kTried);
      // Rows that are addresses are taken on trust, since each may have a server of its own.
      if (is_address(file)) return;
      const auto exists = [&] { return store.exists(*root.address_of(file)); };
      const std::optional<bool> known = root.has_file(file);
      if (known ? *known : opening(root.shown(file), exists)) return;
    }
    warn(concat("the list ", list, " names files that are not there, such as ",
                root.shown(contents.path(0)), ". Pass root= to say where its paths start."));
  }

  const Medium& medium;
  const std::string start_name = concat(medium.name, "_start");
  const std::string end_name = concat(medium.name, "_end");
  RemoteStore store;
  ZipOpener zips = ZipOpener(store, medium);
  ImageRoot root;
  ListContents contents;
  ContentLog log = ContentLog(contents.size());
  std::uint64_t fingerprint = 0;
};

detail::FileList::FileList(Kind kind, const fs::path& file, const ImageListOptions& options)
    : listing_(std::make_shared<Listing>(kind, file, std::nullopt, checked(options, kind))) {}

detail::FileList::FileList(Kind kind, ListText text, const ImageListOptions& options)
    : listing_(std::make_shared<Listing>(kind, "in memory", text.text, checked(options, kind))) {}

std::vector<std::string> detail::FileList::classes() const {
  return listing_->contents.labels().classes;
}

std::vector<std::int64_t> detail::FileList::labels() const {
  const Labels& labels = listing_->contents.labels();
  if (labels.shape != Shape{} || is_real(labels.dtype)) return {};
  return {labels.values.begin(), labels.values.end()};
}

std::int64_t detail::FileList::size() const {
  return listing_->contents.size();
}

Schema detail::FileList::schema() const {
  const Labels& labels = listing_->contents.labels();
  Schema fields = {listing_->medium.field(listing_->medium.name)};
  if (labels.shape) fields.push_back(Field::label("label", labels.dtype, *labels.shape));
  if (!listing_->contents.captions().empty()) fields.push_back(Field::text("caption"));
  if (!listing_->contents.parts().empty()) {
    fields.push_back(Field::array(listing_->start_name, DType::kFloat64, {}));
    fields.push_back(Field::array(listing_->end_name, DType::kFloat64, {}));
  }
  return fields;
}

SourceTraits detail::FileList::traits() const {
  return {.is_slow = listing_->root.address_of(listing_->contents.path(0)).has_value()};
}

ReadStatus detail::FileList::try_read(std::int64_t index, Sample& sample,
                                      const ReadContext& context) const {
  const std::string path = listing_->contents.path(index);
  const ReadStatus status =
      listing_->root.read(path, sample[listing_->medium.name], listing_->log.share(index), context);
  if (status == ReadStatus::kWouldWait) return status;
  const ListContents& contents = listing_->contents;
  const Labels& labels = contents.labels();
  if (labels.shape) labels.copy(index, sample["label"].allocate(labels.dtype, *labels.shape));
  if (!contents.captions().empty()) sample["caption"].set_bytes(contents.captions()[index]);
  if (!contents.parts().empty()) {
    sample[listing_->start_name].set(contents.parts()[index].start);
    sample[listing_->end_name].set(contents.parts()[index].end);
  }
  return ReadStatus::kDone;
}

void detail::FileList::discard(std::int64_t index) const {
  listing_->root.discard(listing_->contents.path(index));
  listing_->log.forget(index);
}

std::string detail::FileList::name(std::int64_t index) const {
  return listing_->root.shown(listing_->contents.path(index));
}

std::uint64_t detail::FileList::fingerprint() const {
  return listing_->fingerprint;
}

AnySource detail::labelled_files(std::span<const std::string_view> paths,
                                 std::span<const std::int64_t> labels) {
  if (paths.empty() || paths.size() != labels.size()) {
    refuse_list("a list needs a path or more, and a label for each, not ", paths.size(),
                " paths and ", labels.size(), " labels");
  }
  return std::make_shared<LabelledFiles>(paths, labels);
}

}  // namespace feedline
