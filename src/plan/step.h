#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "core/meter.h"
#include "feedline/op.h"

namespace feedline {

template <typename OpKind>
const OpKind* as(const AnyOp& op) {
  return dynamic_cast<const OpKind*>(&*op);
}

/// An op at its place in a list, with its kind looked up once.
struct Step {
  Step(AnyOp given, std::size_t at);

  std::uint64_t key(std::uint64_t list_key) const { return derive_key(list_key, place); }

  AnyOp op;
  std::size_t place;
  // One of these is set, unless the op is of a kind that the plan itself handles.
  const SceneOp* scene;
  const ValueOp* value;
  const EraseOp* erase;
  const MixOp* mix;
  const ChoiceOp* choice;
  std::vector<std::vector<Step>> alternatives;
};

/// The first of `steps`, or of their alternatives at any depth, that passes `test`; else null.
template <typename Test>
const Step* find_step(std::span<const Step> steps, const Test& test) {
  for (const Step& step : steps) {
    if (test(step)) return &step;
    for (const std::vector<Step>& alternative : step.alternatives) {
      if (const Step* found = find_step(alternative, test)) return found;
    }
  }
  return nullptr;
}

/// Whether `test` holds for `step`, or for any that it may choose.
template <typename Test>
bool any_part(const Step& step, const Test& test) {
  return find_step({&step, 1}, test) != nullptr;
}

/// `ops` with each choice of a single list, such as Compose, replaced by that list.
std::vector<AnyOp> spliced(std::span<const AnyOp> ops);
std::vector<Step> to_steps(std::span<const AnyOp> ops);

/// Which of a choice's alternatives is drawn. Throws DataError if there is no such one.
const std::vector<Step>& draw_alternative(const Step& choice, Rng& rng);

/// Calls `visit(step, rng)` for each step that runs under this key, in order.
template <typename Visit>
void for_each_drawn(std::span<const Step> steps, std::uint64_t key, const Visit& visit) {
  for (const Step& step : steps) {
    Rng rng(step.key(key));
    if (step.choice == nullptr) {
      const Charge charge(Activity::kOp, &*step.op);
      visit(step, rng);
      continue;
    }
    const std::uint64_t inner_key = rng.bits();
    for_each_drawn(draw_alternative(step, rng), inner_key, visit);
  }
}

}  // namespace feedline
