#include "scene/op_node.h"

#include <utility>

#include "core/text.h"

namespace feedline {

OpNode::OpNode(AnyOp given, std::size_t at)
    : op(std::move(given)),
      place(at),
      scene(as<SceneOp>(op)),
      value(as<ValueOp>(op)),
      erase(as<EraseOp>(op)),
      mix(as<MixOp>(op)),
      choice(as<ChoiceOp>(op)),
      combine(as<CombineOp>(op)) {
  if (choice == nullptr) return;
  for (const std::vector<AnyOp>& ops : choice->alternatives()) {
    alternatives.push_back(to_nodes(ops));
  }
  if (alternatives.empty()) {
    throw ConfigError(concat(op->describe(), " has nothing to choose from"));
  }
}

std::vector<AnyOp> spliced(std::span<const AnyOp> ops) {
  std::vector<AnyOp> flat;
  for (const AnyOp& op : ops) {
    const auto* choice = as<ChoiceOp>(op);
    if (choice != nullptr && choice->alternatives().size() == 1) {
      const std::vector<AnyOp> inner = spliced(choice->alternatives().front());
      flat.insert(flat.end(), inner.begin(), inner.end());
    } else {
      flat.push_back(op);
    }
  }
  return flat;
}

std::vector<OpNode> to_nodes(std::span<const AnyOp> ops) {
  std::vector<OpNode> nodes;
  for (AnyOp& op : spliced(ops)) nodes.emplace_back(std::move(op), nodes.size());
  return nodes;
}

const std::vector<OpNode>& draw_alternative(const OpNode& choice, Rng& rng) {
  const std::size_t drawn = choice.choice->choose(rng);
  if (drawn < choice.alternatives.size()) return choice.alternatives[drawn];
  throw DataError(concat(choice.op->describe(), " chose list ", drawn, ", and has only ",
                         choice.alternatives.size()));
}

}  // namespace feedline
