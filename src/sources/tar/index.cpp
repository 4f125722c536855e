#include "sources/tar/index.h"

#include <algorithm>
#include <limits>
#include <optional>
#include <utility>

#include "core/file_formats.h"
#include "core/text.h"
#include "feedline/error.h"
#include "io/ascii.h"
#include "sources/digest.h"
#include "sources/file_names.h"
#include "sources/listing.h"

namespace feedline {
namespace {

std::uint32_t narrow(std::uint64_t count) {
  if (count <= std::numeric_limits<std::uint32_t>::max()) return count;
  throw DataError("a member, or all the keys together, take 4 GiB or more");
}

struct MemberName {
  std::string_view key;
  std::string extension;  // Empty if it has none.
};

std::optional<MemberName> split_name(std::string_view path) {
  path = without_leading_dots(path);
  // WebDataset keeps `__meta__` and its like for what is no sample.
  const std::string_view top = path.substr(0, path.find('/'));
  if (top.starts_with("__") && top.ends_with("__")) return std::nullopt;
  std::string_view name = path;
  for (std::size_t slash = 0; (slash = name.find('/')) != std::string_view::npos;) {
    const std::string_view folder = name.substr(0, slash);
    if (folder != "." && folder != ".." && is_litter(folder, true)) return std::nullopt;
    name.remove_prefix(slash + 1);
  }
  if (name.empty() || is_litter(name, false)) return std::nullopt;
  const bool is_hidden_data = has_extension(name, image_extensions()) || name.ends_with(".cls");
  if (name.starts_with('.') && !is_hidden_data) return std::nullopt;
  const std::size_t dot = name.find('.', 1);
  if (dot >= name.size() - 1) return MemberName{path, ""};
  return MemberName{path.substr(0, path.size() - name.size() + dot),
                    ascii::lower(name.substr(dot + 1))};
}

class IndexBuilder {
 public:
  explicit IndexBuilder(const ByteSource& bytes) : bytes_(&bytes) {}

  void add(const ArchivedFile& file) {
    std::optional<MemberName> name = split_name(file.name);
    if (!name) return;
    if (name->extension.empty()) {
      if (!is_image(file)) return;
      name->extension = kImageExtension;
    }
    if (found_.empty() || name->key != last_key_) {
      last_key_ = name->key;
      last_sample_ = number_of(name->key, samples_);
      if (last_sample_ == latest_.size()) latest_.push_back(kNoMember);
    }
    TarMember member = file.type == ArchivedFile::Type::kRegular ? place(file) : follow(file);
    member.extension = number_of(name->extension, extensions_);
    // tar stores a file that it was given twice as a link to itself.
    if (file.type == ArchivedFile::Type::kHardLink && file.target == file.name) return;
    found_.push_back({member, std::exchange(latest_[last_sample_], narrow(found_.size()))});
  }

  TarIndex finish() const {
    TarIndex index;
    index.extensions = texts_of(extensions_);
    index.ends.reserve(latest_.size());
    index.members.reserve(found_.size());
    for (const std::string& key : texts_of(samples_)) {
      const std::size_t first = index.members.size();
      for (std::uint32_t at = latest_[index.size()]; at != kNoMember; at = found_[at].previous) {
        index.members.push_back(found_[at].member);
      }
      std::reverse(index.members.begin() + first, index.members.end());
      index.end_sample(key);
    }
    index.keys.shrink_to_fit();
    return index;
  }

  /// Where the walk has got to.
  std::string describe_place() const {
    if (latest_.empty()) return "";
    const TarIndex index = finish();
    return concat(". The last key is \"", last_key_,
                  "\", with the members: ", index.describe_members(last_sample_));
  }

 private:
  static constexpr std::uint32_t kNoMember = -1;
  static constexpr std::string_view kImageExtension = "image";

  struct Found {
    TarMember member;
    std::uint32_t previous;  // Of the same sample.
  };

  bool is_image(const ArchivedFile& file) const {
    constexpr std::int64_t kStartBytes = 512;
    if (file.type == ArchivedFile::Type::kHardLink) return find_target(file).has_value();
    return file.type == ArchivedFile::Type::kRegular &&
           starts_as_image(bytes_->read_text(file.offset, std::min(file.size, kStartBytes)));
  }

  static TarMember place(const ArchivedFile& file) {
    TarMember member = {file.offset, narrow(file.size), 0};
    if (member.is_small()) {
      member.place = 0;
      file.content.copy(reinterpret_cast<char*>(&member.place), sizeof(member.place));
    }
    return member;
  }

  std::optional<TarMember> find_target(const ArchivedFile& link) const {
    const std::optional<MemberName> target = split_name(link.target);
    if (!target) return std::nullopt;
    const auto sample = samples_.find(target->key);
    const auto extension =
        extensions_.find(target->extension.empty() ? kImageExtension : target->extension);
    if (sample == samples_.end() || extension == extensions_.end()) return std::nullopt;
    for (std::uint32_t at = latest_[sample->second]; at != kNoMember; at = found_[at].previous) {
      if (found_[at].member.extension == extension->second) return found_[at].member;
    }
    return std::nullopt;
  }

  TarMember follow(const ArchivedFile& file) const {
    if (file.type == ArchivedFile::Type::kSparse) {
      throw DataError(concat(file.name, " is a sparse file. Pack it again without --sparse"));
    }
    if (file.type == ArchivedFile::Type::kHardLink) {
      if (const std::optional<TarMember> target = find_target(file)) return *target;
    }
    throw DataError(concat(file.name, " is only a link to ", file.target,
                           ". Pack it again with --dereference --hard-dereference"));
  }

  const ByteSource* bytes_;
  TextMap<std::uint32_t> samples_;
  TextMap<std::uint32_t> extensions_;
  std::vector<Found> found_;
  std::vector<std::uint32_t> latest_;  // Each sample's, in found_.
  std::string last_key_;
  std::uint32_t last_sample_ = 0;
};

}  // namespace

std::string_view TarIndex::key(std::int64_t sample) const {
  const std::uint32_t start = sample == 0 ? 0 : ends[sample - 1].key;
  return std::string_view(keys).substr(start, ends[sample].key - start);
}

std::span<const TarMember> TarIndex::members_of(std::int64_t sample) const {
  const std::uint32_t start = sample == 0 ? 0 : ends[sample - 1].members;
  return std::span(members).subspan(start, ends[sample].members - start);
}

std::string TarIndex::describe_members(std::int64_t sample) const {
  constexpr std::size_t kShown = 20;
  std::vector<std::string> names;
  for (const TarMember& member : members_of(sample)) names.push_back(extensions[member.extension]);
  return names.empty() ? "none" : first_few(names, kShown);
}

void TarIndex::end_sample(std::string_view key) {
  ends.push_back({narrow(members.size()), narrow(keys.append(key).size())});
}

void TarIndex::erase_if(const std::function<bool(std::int64_t)>& is_unwanted) {
  std::int64_t sample = 0;
  while (sample < size() && !is_unwanted(sample)) ++sample;
  if (sample == size()) return;
  TarIndex kept;
  kept.extensions = extensions;
  for (sample = 0; sample < size(); ++sample) {
    if (is_unwanted(sample)) continue;
    const std::span<const TarMember> own = members_of(sample);
    kept.members.insert(kept.members.end(), own.begin(), own.end());
    kept.end_sample(key(sample));
  }
  *this = std::move(kept);
}

std::uint64_t TarIndex::fingerprint() const {
  Digest digest;
  for (const std::string_view extension : extensions) digest.add(extension);
  for (const TarMember& member : members) {
    digest.add(member.extension).add(member.size).add(member.is_small() ? member.place : 0);
  }
  return digest.add(std::string_view(keys)).value();
}

std::uint64_t TarIndex::checksum() const {
  Digest digest;
  for (const std::string_view extension : extensions) digest.add(extension);
  digest.add(std::as_bytes(std::span(ends))).add(std::as_bytes(std::span(members)));
  return digest.add(std::string_view(keys)).value();
}

TarIndex index_archive(const ByteSource& bytes) {
  IndexBuilder builder(bytes);
  try {
    walk_archive(bytes, [&](const ArchivedFile& file) { builder.add(file); });
  } catch (const StorageError&) {
    throw;
  } catch (const DataError& error) {
    throw DataError(error.cause() + builder.describe_place());
  }
  return builder.finish();
}

}  // namespace feedline
