// In a.seg.png the "seg" qualifies an extension, and in cat.17.jpg the "17" is part of a name. One
// name cannot tell which, but all of them can: a field is what many keys have in common.
#include "sources/tar/grouping.h"

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "core/text.h"
#include "sources/listing.h"
#include "sources/tar/fields.h"

namespace feedline {
namespace {

using ExtensionSet = std::set<std::string, std::less<>>;

struct NamedMember {
  TarMember member;
  std::string_view extension;
};

struct MemberGroup {
  std::string key;
  std::vector<NamedMember> members = {};
  std::int64_t place = 0;  // In the tar.
};
using MemberGroups = std::vector<MemberGroup>;

bool is_dotted(std::string_view extension) {
  return extension.find('.') != std::string_view::npos;
}

/// What precedes the last dot.
std::string_view qualifier_of(std::string_view extension) {
  return extension.substr(0, is_dotted(extension) ? extension.rfind('.') : 0);
}

bool has_digit(std::string_view text) {
  return text.find_first_of("0123456789") != std::string_view::npos;
}

MemberGroup group_at(const TarIndex& index, std::int64_t sample) {
  MemberGroup group = {std::string(index.key(sample))};
  for (const TarMember& member : index.members_of(sample)) {
    group.members.push_back({member, index.extensions[member.extension]});
  }
  return group;
}

/// Replaces each sample by the groups that `split` gives for it, if it gives any.
template <typename Split>
bool regroup(TarIndex& index, Split split) {
  std::int64_t sample = 0;
  while (sample < index.size() && split(sample).empty()) ++sample;
  if (sample == index.size()) return false;

  MemberGroups all;
  for (sample = 0; sample < index.size(); ++sample) {
    MemberGroups groups = split(sample);
    if (groups.empty()) groups.push_back(group_at(index, sample));
    for (MemberGroup& group : groups) {
      const auto placed = std::ranges::find_if(
          group.members, [](const NamedMember& each) { return !each.member.is_small(); });
      group.place = placed != group.members.end() ? placed->member.place
                    : all.empty()                 ? 0
                                                  : all.back().place;
      all.push_back(std::move(group));
    }
  }
  std::ranges::stable_sort(all, {}, &MemberGroup::place);

  TarIndex regrouped;
  TextMap<std::uint32_t> extensions;
  for (const MemberGroup& group : all) {
    for (const auto& [member, extension] : group.members) {
      regrouped.members.push_back({member.place, member.size, number_of(extension, extensions)});
    }
    regrouped.end_sample(group.key);
  }
  regrouped.extensions = texts_of(extensions);
  index = std::move(regrouped);
  return true;
}

/// Decides for all the shards which dotted extensions are fields.
class DottedNames {
 public:
  DottedNames(std::span<const TarField> wanted, const Shards& shards) {
    for (const auto& shard : shards) {
      for (const std::string& extension : shard->index().extensions) {
        has_images_ |= is_image_extension(last_part(extension));
        counts_.try_emplace(extension);
      }
    }
    if (std::ranges::none_of(counts_, [](const auto& each) { return is_dotted(each.first); }))
      return;
    for (auto& [extension, count] : counts_) {
      count.is_main = !has_images_ || is_image_extension(last_part(extension));
    }
    for (const auto& shard : shards) add(shard->index());
    decide(wanted, shards.front()->name());
  }

  /// Whether any extension has part of a name in it.
  bool any() const {
    return std::ranges::any_of(counts_, [](const auto& each) { return each.second.is_name; });
  }

  /// None if it is one sample, with the right key.
  MemberGroups split(const MemberGroup& whole) const;

 private:
  struct Count {
    // Whether it makes a sample: an image does, or anything if there is none.
    bool is_main = false;
    bool is_name = false;
    std::int64_t all = 0;
    std::int64_t beside_plain = 0;  // On keys that have a member with no further dot.
    std::int64_t beside_main = 0;   // Likewise, and that member is a main one.
  };

  void add(const TarIndex& index);
  void decide(std::span<const TarField> wanted, const std::string& shard);

  std::map<std::string, Count, std::less<>> counts_;
  bool has_images_ = false;
  std::int64_t keys_ = 0;
  std::int64_t keys_with_image_ = 0;
};

void DottedNames::add(const TarIndex& index) {
  std::vector<Count*> known;
  for (const std::string& extension : index.extensions) known.push_back(&counts_[extension]);
  for (std::int64_t sample = 0; sample < index.size(); ++sample) {
    bool has_plain = false;
    bool has_main = false;
    for (const TarMember& member : index.members_of(sample)) {
      if (is_dotted(index.extensions[member.extension])) continue;
      has_plain = true;
      has_main |= known[member.extension]->is_main;
    }
    for (const TarMember& member : index.members_of(sample)) {
      Count& count = *known[member.extension];
      ++count.all;
      count.beside_plain += has_plain;
      count.beside_main += has_main;
    }
    ++keys_;
    keys_with_image_ += has_images_ && has_main;
  }
}

void DottedNames::decide(std::span<const TarField> wanted, const std::string& shard) {
  ExtensionSet asked;
  for (const TarField& field : wanted) {
    if (field.extensions.empty()) asked.insert(plain_extension(field.name));
    for (const std::string& extension : field.extensions) asked.insert(plain_extension(extension));
  }
  std::vector<std::pair<const std::string*, Count*>> shared;
  bool are_numbers = true;
  bool are_alone = true;
  bool is_settled = false;
  for (auto& [extension, count] : counts_) {
    if (!is_dotted(extension)) continue;
    is_settled |= asked.contains(extension);
    if (!count.is_main || asked.contains(extension)) continue;
    const std::string_view qualifier = qualifier_of(extension);
    const bool is_on_most = 2 * count.all >= keys_ && (count.all > 1 || keys_ == 1);
    const bool is_shared = !has_digit(qualifier)  ? is_on_most || count.beside_main > 0
                           : keys_with_image_ > 0 ? 2 * count.beside_main >= keys_with_image_
                                                  : is_on_most;
    const bool is_asked_by_last_part =
        asked.contains(last_part(extension)) && !counts_.contains(last_part(extension));
    count.is_name = !is_shared || is_asked_by_last_part;
    if (count.is_name) continue;
    shared.emplace_back(&extension, &count);
    are_numbers &= qualifier.find_first_not_of("0123456789.") == std::string_view::npos;
    are_alone &= count.beside_plain == 0;
  }
  if (is_settled || shared.size() < 2) return;

  constexpr std::size_t kMostUsualFields = 8;
  const bool are_too_many =
      std::ssize(shared) > keys_ && (are_numbers || shared.size() > kMostUsualFields);
  const bool is_open = are_numbers && are_alone;
  if (are_too_many || (is_open && asked.contains("image"))) {
    for (const auto& [extension, count] : shared) count->is_name = true;
  } else if (is_open && wanted.empty()) {
    const std::string& example = *shared.front().first;
    throw ConfigError(
        concat("the files of ", shard, " have numbers between dots, as in KEY.", example,
               ". They may be ", keys_, " samples of ", shared.size(),
               " parts, or each a sample of its own. For the first, ", R"(pass fields={"first": ")",
               example, R"(", ...}. For the second, pass fields={")",
               has_images_ ? "image" : "data", R"(": ")", last_part(example), R"(", ...}.)"));
  }
}

MemberGroups DottedNames::split(const MemberGroup& whole) const {
  std::map<std::string_view, MemberGroup> named;  // By qualifier.
  std::set<std::string_view> plain;
  bool has_main = false;
  for (const auto& [member, extension] : whole.members) {
    const Count& count = counts_.find(extension)->second;
    if (count.is_name) named.try_emplace(qualifier_of(extension));
    if (!is_dotted(extension)) plain.insert(extension);
    has_main |= count.is_main && !count.is_name;
  }
  if (named.empty() || (has_main && plain.empty())) return {};
  // Beside cat.17.jpg, cat.17.seg.png is no sample of its own.
  std::vector<std::string_view> fields;
  for (const auto& [qualifier, group] : named) {
    const bool has_parent = is_dotted(qualifier) && named.contains(qualifier_of(qualifier));
    if (has_parent && !has_digit(last_part(qualifier))) fields.push_back(qualifier);
  }
  for (const std::string_view field : fields) named.erase(field);

  const auto owner_of = [&](std::string_view extension) {
    while (is_dotted(extension)) {
      extension = qualifier_of(extension);
      if (const auto owner = named.find(extension); owner != named.end()) return owner;
    }
    return named.end();
  };
  for (const auto& [member, extension] : whole.members) {
    const auto owner = owner_of(extension);
    if (owner == named.end()) continue;
    owner->second.members.push_back({member, extension.substr(owner->first.size() + 1)});
  }
  const bool is_one_sample = !has_main && named.size() == 1;
  // Beside a.jpg and a.cls, a.1.jpg is a sample only if there is an a.1.cls too.
  if (!plain.empty() && !is_one_sample) {
    std::erase_if(named, [&](const auto& each) {
      std::set<std::string_view> own;
      for (const auto& [member, extension] : each.second.members) {
        if (!is_dotted(extension)) own.insert(extension);
      }
      return own != plain || !has_digit(each.first);
    });
    if (named.empty()) return {};
  }

  MemberGroup rest = {whole.key};
  for (const NamedMember& each : whole.members) {
    if (owner_of(each.extension) != named.end()) continue;
    (is_one_sample ? named.begin()->second : rest).members.push_back(each);
  }
  MemberGroups groups;
  if (!rest.members.empty()) groups.push_back(std::move(rest));
  for (auto& [qualifier, group] : named) {
    groups.push_back({concat(whole.key, '.', qualifier), std::move(group.members)});
  }
  return groups;
}

/// None unless the members fall plainly into several samples. A member that is merely doubled
/// stays, and makes a bad sample.
MemberGroups split_recurring_key(const MemberGroup& whole) {
  std::map<std::string_view, std::size_t> counts;
  for (const NamedMember& each : whole.members) ++counts[each.extension];
  // As often as the key recurs.
  std::size_t samples = 0;
  std::size_t images = 0;
  for (const auto& [extension, count] : counts) {
    samples = std::max(samples, count);
    if (is_image_extension(last_part(extension))) images += count;
  }
  MemberGroups groups;
  if (samples * counts.size() == whole.members.size()) {
    groups.resize(samples, {whole.key});
    counts.clear();
    for (const NamedMember& each : whole.members) {
      groups[counts[each.extension]++].members.push_back(each);
    }
    return groups;
  }

  // Some samples lack a member, or differ in their image's format, so neighbours go together.
  const auto role_of = [&](std::string_view extension) {
    return images == samples && is_image_extension(extension) ? "" : extension;
  };
  const std::string_view first = role_of(whole.members.front().extension);
  std::set<std::string_view> roles;
  for (const NamedMember& each : whole.members) {
    const std::string_view role = role_of(each.extension);
    if (role == first) {
      groups.push_back({whole.key});
      roles.clear();
    }
    if (!roles.insert(role).second) return {};
    groups.back().members.push_back(each);
  }
  return images > 0 && images < samples ? MemberGroups() : groups;
}

void split_recurring_keys(TarIndex& index) {
  std::vector<std::int64_t> seen_in(index.extensions.size(), -1);
  std::int64_t visit = 0;
  regroup(index, [&](std::int64_t sample) {
    ++visit;
    const bool recurs = std::ranges::any_of(index.members_of(sample), [&](const TarMember& member) {
      return std::exchange(seen_in[member.extension], visit) == visit;
    });
    return recurs ? split_recurring_key(group_at(index, sample)) : MemberGroups();
  });
}

}  // namespace

void separate_samples(std::span<const TarField> wanted, Shards& shards) {
  // The samples that the first pass finds can show that a common qualifier is no field after all.
  for (int pass = 0; pass < 2; ++pass) {
    const DottedNames names(wanted, shards);
    if (!names.any()) break;
    bool has_changed = false;
    for (const auto& shard : shards) {
      TarIndex& index = shard->index();
      has_changed |=
          regroup(index, [&](std::int64_t sample) { return names.split(group_at(index, sample)); });
    }
    if (!has_changed) break;
  }
  for (const auto& shard : shards) split_recurring_keys(shard->index());
}

}  // namespace feedline
