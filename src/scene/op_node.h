#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "core/meter.h"
#include "feedline/combine_op.h"

namespace feedline {

template <typename OpKind>
const OpKind* as(const AnyOp& op) {
  return dynamic_cast<const OpKind*>(&*op);
}

/// An op at its place in a list, with its base class looked up once. Choices make the list a tree.
// NOLINTNEXTLINE(misc-no-recursion): a copy goes no deeper than the ops are nested.
struct OpNode {
  OpNode(AnyOp given, std::size_t at);

  std::uint64_t key(std::uint64_t list_key) const { return derive_key(list_key, place); }

  AnyOp op;
  std::size_t place;
  // One of these is set, unless the op is handled before the list runs, as Views is.
  const SceneOp* scene;
  const ValueOp* value;
  const EraseOp* erase;
  const MixOp* mix;
  const ChoiceOp* choice;
  std::vector<std::vector<OpNode>> alternatives;
  const CombineOp* combine;     ///< If it is set, so is `scene`.
  std::vector<OpNode> earlier;  ///< For that: the ops that its partners go through.
};

/// The first of `nodes`, or of their alternatives at any depth, that passes `test`; else null.
template <typename Test>
// NOLINTNEXTLINE(misc-no-recursion): it goes no deeper than the ops are nested.
const OpNode* find_node(std::span<const OpNode> nodes, const Test& test) {
  for (const OpNode& node : nodes) {
    if (test(node)) return &node;
    for (const std::vector<OpNode>& alternative : node.alternatives) {
      if (const OpNode* found = find_node(alternative, test)) return found;
    }
  }
  return nullptr;
}

/// Whether `test` holds for `node`, or for any that it may choose.
template <typename Test>
bool any_part(const OpNode& node, const Test& test) {
  return find_node({&node, 1}, test) != nullptr;
}

/// `ops` with each choice of a single list, such as Compose, replaced by that list.
std::vector<AnyOp> spliced(std::span<const AnyOp> ops);
std::vector<OpNode> to_nodes(std::span<const AnyOp> ops);

/// Which of a choice's alternatives is drawn. Throws DataError if there is no such one.
const std::vector<OpNode>& draw_alternative(const OpNode& choice, Rng& rng);

/// Calls `visit(node, rng)` for each node that runs under this key, in order.
template <typename Visit>
void for_each_drawn(std::span<const OpNode> nodes, std::uint64_t key, const Visit& visit) {
  for (const OpNode& node : nodes) {
    Rng rng(node.key(key));
    if (node.choice == nullptr) {
      const ScopedTimer timer(Activity::kOp, &*node.op);
      visit(node, rng);
      continue;
    }
    const std::uint64_t inner_key = rng.bits();
    for_each_drawn(draw_alternative(node, rng), inner_key, visit);
  }
}

}  // namespace feedline
