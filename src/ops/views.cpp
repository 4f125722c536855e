#include "feedline/ops/views.h"

#include <utility>

#include "core/text.h"
#include "feedline/error.h"
#include "ops/arguments.h"

namespace feedline {

Views::Views(std::vector<Group> groups) : groups_(std::move(groups)) {
  constexpr int kMaxViews = 1024;
  if (groups_.empty()) throw ConfigError("Views needs at least one name, with a count and ops");
  for (const Group& group : groups_) {
    if (group.count >= 1 && group.count <= kMaxViews) continue;
    throw ConfigError(concat("Views: the count of \"", group.name, "\" must be from 1 to ",
                             kMaxViews, ", not ", group.count));
  }
}

std::string Views::describe() const {
  std::vector<std::string> groups;
  for (const Group& group : groups_) {
    groups.push_back(
        concat("\"", group.name, "\": (", group.count, ", ", describe_list(group.ops), ")"));
  }
  return concat("Views({", join(groups), "})");
}

}  // namespace feedline
