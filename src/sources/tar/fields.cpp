#include "sources/tar/fields.h"

#include <algorithm>
#include <array>
#include <map>
#include <optional>
#include <set>

#include "core/text.h"
#include "feedline/detail/field_names.h"
#include "io/ascii.h"
#include "sources/file_names.h"
#include "sources/listing.h"
#include "sources/medium.h"

namespace feedline {
namespace {

using Names = std::vector<std::string>;

constexpr std::size_t kMostFields = 64;
constexpr int kNoImage = 1000;

/// Lower for the likelier photograph. "seg.png" has none: only its owner knows what it is.
int image_rank(const std::string& extension) {
  const std::span<const std::string> known = image_extensions();
  const int rank = std::find(known.begin(), known.end(), "." + extension) - known.begin();
  const bool is_other =
      extension == "image" || extension == "img" ||
      (extension.find('.') == std::string::npos && is_foreign_image("." + extension));
  // Those from AVIF on rank alike. Which member is a sample's image depends on that, and so states
  // do.
  const int last = std::find(known.begin(), known.end(), ".avif") - known.begin();
  return rank < std::ssize(known) || is_other ? std::min(rank, last) : kNoImage;
}

Kind usual_kind(std::string_view extension) {
  constexpr auto kTexts = std::to_array<std::string_view>(
      {"caption", "csv", "htm", "html", "jsn", "json", "jsonl", "md", "text", "transcript", "tsv",
       "txt", "xml", "yaml", "yml", kKeyExtension});
  if (last_part(extension) == "cls") return Kind::kLabel;
  return std::count(kTexts.begin(), kTexts.end(), last_part(extension)) ? Kind::kText
                                                                        : Kind::kBytes;
}

/// How often each extension comes.
struct Census {
  struct Count {
    std::int64_t all = 0;
    std::int64_t with_image = 0;
    std::int64_t with_better_image = 0;
  };

  explicit Census(const Shards& shards) {
    for (const auto& shard : shards) add(shard->index());
  }

  void add(const TarIndex& index) {
    std::vector<std::pair<Count*, int>> known;
    for (const std::string& extension : index.extensions) {
      known.emplace_back(&counts[extension], image_rank(extension));
    }
    for (std::int64_t sample = 0; sample < index.size(); ++sample) {
      int best = kNoImage;
      for (const TarMember& member : index.members_of(sample)) {
        best = std::min(best, known[member.extension].second);
      }
      for (const TarMember& member : index.members_of(sample)) {
        const auto [count, rank] = known[member.extension];
        ++count->all;
        count->with_image += best < kNoImage;
        count->with_better_image += best < rank;
      }
      ++keys;
      keys_with_image += best < kNoImage;
    }
  }

  /// Whether at least half of the samples have it.
  bool is_common(const std::string& extension) const {
    const Count& count = counts.at(extension);
    return keys_with_image > 0 ? 2 * count.with_image >= keys_with_image : 2 * count.all >= keys;
  }

  /// The formats of the one image, and not those that mostly come beside it.
  Names main_image() const {
    Names plain;
    Names qualified;
    for (const auto& [extension, count] : counts) {
      if (image_rank(extension) < kNoImage) {
        if (2 * count.with_better_image <= count.all) plain.push_back(extension);
      } else if (has_extension(extension, image_extensions()) && is_common(extension)) {
        qualified.push_back(extension);
      }
    }
    std::stable_sort(plain.begin(), plain.end(),
                     [](const auto& a, const auto& b) { return image_rank(a) < image_rank(b); });
    return plain.empty() && qualified.size() == 1 ? qualified : plain;
  }

  /// The extensions of the videos or the sounds. One such as "front.mp4" counts only if it is
  /// alone.
  Names media(const Medium& medium) const {
    Names plain;
    Names qualified;
    for (const std::string& known : medium.extensions) {
      for (const auto& [extension, count] : counts) {
        if (extension == known.substr(1)) plain.push_back(extension);
        if (extension.ends_with(known)) qualified.push_back(extension);
      }
    }
    return plain.empty() && qualified.size() == 1 ? qualified : plain;
  }

  std::string describe() const {
    Names names;
    for (const auto& [extension, count] : counts) names.push_back(extension);
    return first_few(names, kMostFields / 4);
  }

  std::map<std::string, Count> counts;
  std::int64_t keys = 0;
  std::int64_t keys_with_image = 0;
};

std::set<std::string> extensions_of(std::span<const TarField> fields) {
  std::set<std::string> all;
  for (const TarField& field : fields) all.insert(field.extensions.begin(), field.extensions.end());
  return all;
}

std::vector<TarField> usual_fields(const Census& census) {
  std::vector<TarField> fields;
  if (Names image = census.main_image(); !image.empty()) {
    fields.push_back({"image", std::move(image), Kind::kImage});
  }
  if (census.counts.contains("cls")) fields.push_back({"label", {"cls"}, Kind::kLabel});
  const std::set<std::string> taken = extensions_of(fields);
  for (const auto& [extension, count] : census.counts) {
    if (taken.contains(extension) || !census.is_common(extension)) continue;
    const bool clashes = extension == "valid" || extension == "image" ||
                         (extension == "label" && taken.contains("cls"));
    fields.push_back({clashes ? "." + extension : extension, {extension}, usual_kind(extension)});
  }
  return fields;
}

Kind kind_by_name(const TarField& field, std::span<const TarField> wanted) {
  const auto has = [&](Kind kind, std::string_view name) {
    return std::ranges::any_of(wanted, [&](const TarField& other) {
      return other.kind ? other.kind == kind : other.name == name;
    });
  };
  const std::string_view format = last_part(field.extensions.front());
  const bool is_array = format == "npy";
  if (field.name == "image") return Kind::kImage;
  if (field.name == "mask") return Kind::kMask;
  if (has(Kind::kImage, "image") && (is_array || is_image_extension(format))) {
    const auto holding = is_array ? detail::Holding::kGrid : detail::Holding::kPicture;
    if (const auto kind = detail::annotation_by_name(field.name, holding)) return *kind;
    const bool is_per_box = has(Kind::kBoxes, "boxes") && detail::is_named_per_box(field.name);
    // The shape of the first such member may yet make it points.
    const bool is_named_points =
        detail::may_be_points(Field::array(field.name, DType::kFloat32, {kVarying})).has_value();
    if (is_array && (is_per_box || is_named_points)) return Kind::kArray;
  }
  if (field.name == "label") return is_array ? Kind::kArray : Kind::kLabel;
  return usual_kind(field.extensions.front());
}

/// For a field that is named as a video or a sound, or has that kind. A video has a sound track.
void find_media(TarField& field, const Census& census) {
  for (const Kind kind : {Kind::kVideo, Kind::kAudio}) {
    if (field.kind ? field.kind != kind : field.name != Medium::of(kind).name) continue;
    field.extensions = census.media(Medium::of(kind));
    if (field.extensions.empty()) field.extensions = census.media(Medium::of(Kind::kVideo));
    field.kind = kind;
  }
}

TarField complete(TarField field, std::span<const TarField> wanted, std::span<const TarField> usual,
                  const Census& census) {
  const auto namesake = std::find_if(
      usual.begin(), usual.end(), [&](const TarField& other) { return other.name == field.name; });
  if (field.extensions.empty() && !census.counts.contains(field.name)) find_media(field, census);
  if (field.extensions.empty()) {
    field.extensions = namesake != usual.end() ? namesake->extensions : Names{field.name};
  }
  for (std::string& extension : field.extensions) extension = plain_extension(extension);
  if (std::none_of(field.extensions.begin(), field.extensions.end(), [&](const std::string& name) {
        return name == kKeyExtension || census.counts.contains(name);
      })) {
    throw ConfigError(concat("no sample has a member for the field \"", field.name,
                             "\", which takes ", join(field.extensions),
                             ". The shards have: ", census.describe()));
  }
  if (!field.kind) field.kind = kind_by_name(field, wanted);
  const bool has_no_array = last_part(field.extensions.front()) != "npy";
  const bool needs_array = field.kind == Kind::kBoxes || detail::is_points(*field.kind);
  if (field.kind == Kind::kTransform || (needs_array && has_no_array)) {
    throw ConfigError(concat("the field \"", field.name,
                             "\" must be an image, a mask, a video, a sound, a label, ",
                             "an array, text or bytes; or boxes or points, from a .npy member"));
  }
  return field;
}

/// Whether a key with no field, such as README or stats, only tells about the shard.
bool is_note(const TarIndex& index, std::int64_t sample) {
  return file_name_of(index.key(sample)).find_first_of("0123456789") == std::string_view::npos &&
         std::ranges::all_of(index.members_of(sample), [&](const TarMember& member) {
           return usual_kind(index.extensions[member.extension]) == Kind::kText;
         });
}

bool has_image_member(const TarIndex& index, std::int64_t sample) {
  return std::ranges::any_of(index.members_of(sample), [&](const TarMember& member) {
    const std::string& extension = index.extensions[member.extension];
    const auto word_end = std::ranges::find_if_not(extension, ascii::is_alphanumeric);
    return is_image_extension({extension.begin(), word_end}) || is_undecoded_image("." + extension);
  });
}

bool has_media_member(const TarIndex& index, std::int64_t sample) {
  return std::ranges::any_of(index.members_of(sample), [&](const TarMember& member) {
    return Medium::of(Kind::kAudio).is_listed_as_one("." + index.extensions[member.extension]);
  });
}

/// Refuses the members that the usual fields would not read: those that are not `known`, and a
/// second member for the image.
void refuse_rare_members(const Shards& shards, const std::set<std::string>& known,
                         std::span<const TarField> usual) {
  std::map<std::string_view, std::int64_t> counts;
  std::string example;
  const auto image = std::ranges::find(usual, Kind::kImage, &TarField::kind);
  for (const auto& shard : shards) {
    const TarIndex& index = shard->index();
    std::vector<bool> is_known;
    std::vector<bool> is_image;
    for (const std::string& extension : index.extensions) {
      is_known.push_back(known.contains(extension));
      is_image.push_back(image != usual.end() &&
                         std::ranges::count(image->extensions, extension) > 0);
    }
    for (std::int64_t sample = 0; sample < index.size(); ++sample) {
      std::optional<std::uint32_t> first_image;
      for (const TarMember& member : index.members_of(sample)) {
        if (is_image[member.extension] && !first_image) first_image = member.extension;
        const bool is_second_image = is_image[member.extension] && first_image != member.extension;
        if (is_known[member.extension] && !is_second_image) continue;
        const std::string& extension = index.extensions[member.extension];
        if (counts.empty()) example = concat(shard->name(), ':', index.key(sample), '.', extension);
        ++counts[extension];
      }
    }
  }
  if (counts.empty()) return;
  Names rare;
  for (const auto& [extension, count] : counts) rare.push_back(concat(extension, " (", count, ")"));
  Names names;
  for (const TarField& field : usual) names.push_back(concat('"', field.name, '"'));
  throw ConfigError(
      concat("these members are extra ones that most samples lack, and would be left out: ",
             first_few(rare), ". One is ", example,
             ", whose extension starts at the first dot of its name. To go on "
             "without them, pass skip_strays=True, or name the fields to read: fields=[",
             join(names), "]."));
}

}  // namespace

bool is_image_extension(std::string_view extension) {
  return image_rank(std::string(extension)) < kNoImage;
}

std::string plain_extension(std::string_view given) {
  return ascii::lower(given.substr(given.starts_with('.') ? 1 : 0));
}

std::vector<TarField> choose_fields(const TarShardsOptions& options, Shards& shards) {
  const std::vector<TarField>& wanted = options.fields;
  const Census census(shards);
  if (census.keys == 0) {
    throw ConfigError(concat("found no samples in ", shards.front()->name(),
                             shards.size() > 1 ? " or the other shards" : "",
                             ". A sample is the files named KEY.EXTENSION that share a key."));
  }
  const std::vector<TarField> usual = usual_fields(census);
  if (wanted.empty() && (usual.empty() || usual.size() > kMostFields)) {
    throw ConfigError(concat("the samples of ", shards.front()->name(),
                             " have no clear fields. A key ends at the first "
                             "dot of a file's name, and the extensions that follow are: ",
                             census.describe(), ". Rename the files, or pass fields=."));
  }
  std::vector<TarField> fields = wanted.empty() ? usual : std::vector<TarField>();
  for (const TarField& field : wanted) fields.push_back(complete(field, wanted, usual, census));

  std::set<std::string> known = extensions_of(fields);
  known.merge(extensions_of(usual));
  const bool reads_images = std::ranges::count(fields, Kind::kImage, &TarField::kind) > 0;
  const bool reads_media =
      std::ranges::any_of(fields, [](auto& field) { return is_media(*field.kind); });
  for (const auto& shard : shards) {
    TarIndex& index = shard->index();
    const auto is_known = [&](const std::string& extension) { return known.contains(extension); };
    if (std::ranges::all_of(index.extensions, is_known)) continue;
    index.erase_if([&](std::int64_t sample) {
      const bool has_field = std::ranges::any_of(index.members_of(sample), [&](const auto& member) {
        return is_known(index.extensions[member.extension]);
      });
      if (has_field || options.skip_strays) return !has_field;
      // An image, a video or a sound that the fields miss stays, as a bad sample.
      return wanted.empty() ? is_note(index, sample)
                            : !(reads_images && has_image_member(index, sample)) &&
                                  !(reads_media && has_media_member(index, sample));
    });
  }
  if (wanted.empty() && !options.skip_strays) refuse_rare_members(shards, known, usual);
  return fields;
}

}  // namespace feedline
