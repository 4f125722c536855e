// The ops that are made of other ops.
#include "feedline/ops/compose.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "core/text.h"
#include "feedline/error.h"
#include "feedline/ops/views.h"
#include "ops/arguments.h"

namespace feedline {
namespace {

std::string describe_list(const std::vector<AnyOp>& ops) {
  std::vector<std::string> names;
  names.reserve(ops.size());
  for (const AnyOp& op : ops) names.push_back(op->describe());
  return concat("[", join(names), "]");
}

}  // namespace

Compose::Compose(std::vector<AnyOp> ops) {
  alternatives_.push_back(std::move(ops));
}

std::string Compose::describe() const {
  return concat("Compose(", describe_list(alternatives_.front()), ")");
}

RandomApply::RandomApply(std::vector<AnyOp> ops, double p) : alternatives_(2), p_(p) {
  check_probability("RandomApply", p);
  alternatives_.front() = std::move(ops);
}

std::string RandomApply::describe() const {
  return concat("RandomApply(", describe_list(alternatives_.front()), ", p=", p_, ")");
}

RandomChoice::RandomChoice(const std::vector<AnyOp>& ops, std::vector<double> p)
    : p_(std::move(p)), running_share_(p_.empty() ? std::vector<double>(ops.size(), 1) : p_) {
  if (ops.empty()) throw ConfigError("RandomChoice needs at least one op");
  for (const AnyOp& op : ops) alternatives_.push_back({op});
  std::partial_sum(running_share_.begin(), running_share_.end(), running_share_.begin());
  const double total = running_share_.back();
  if (running_share_.size() != ops.size() || !std::isfinite(total) || total <= 0 ||
      std::any_of(p_.begin(), p_.end(), [](double weight) { return weight < 0; })) {
    throw ConfigError(concat("RandomChoice: p needs a weight for each of the ", ops.size(),
                             " ops, none negative and not all zero, not [", join(p_), "]"));
  }
  for (double& share : running_share_) share /= total;
}

std::size_t RandomChoice::choose(Rng& rng) const {
  return std::upper_bound(running_share_.begin(), running_share_.end(), rng.uniform()) -
         running_share_.begin();
}

std::string RandomChoice::describe() const {
  std::vector<AnyOp> ops;
  for (const std::vector<AnyOp>& alternative : alternatives_) ops.push_back(alternative.front());
  return concat("RandomChoice(", describe_list(ops), p_.empty() ? "" : ", p=[" + join(p_) + "]",
                ")");
}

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
