#pragma once

#include <initializer_list>
#include <string>
#include <vector>

#include "feedline/op.h"

namespace feedline {

/// Several augmented views of each image, from one decode. The ops before it run once, and the ops
/// after it run on every view, as if they ended each group's list. In the batch, a field of shape
/// (rows, count, channels, height, width) for each group takes the image's place.
class Views final : public Op {
 public:
  struct Group {
    std::string name;
    int count;
    std::vector<AnyOp> ops;
  };

  explicit Views(std::vector<Group> groups);
  Views(std::initializer_list<Group> groups) : Views(std::vector(groups)) {}

  const std::vector<Group>& groups() const { return groups_; }
  std::string describe() const override;

 private:
  std::vector<Group> groups_;
};

}  // namespace feedline
