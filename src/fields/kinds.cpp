// The list of the kinds of field.
#include "feedline/detail/field_names.h"
#include "fields/processor.h"

namespace feedline {

extern const FieldKind kImageKind, kMaskKind, kBoxesKind, kLabelKind, kArrayKind, kTextKind,
    kBytesKind, kTransformKind, kVideoKind, kAudioKind, kKeypointsKind, kOrientedBoxesKind;

namespace {

/// Returns null for a number that is no Kind.
const FieldKind* find_kind(Kind kind) {
#pragma GCC diagnostic push
#pragma GCC diagnostic error "-Wswitch"
  switch (kind) {
    case Kind::kImage: return &kImageKind;
    case Kind::kMask: return &kMaskKind;
    case Kind::kBoxes: return &kBoxesKind;
    case Kind::kLabel: return &kLabelKind;
    case Kind::kArray: return &kArrayKind;
    case Kind::kText: return &kTextKind;
    case Kind::kBytes: return &kBytesKind;
    case Kind::kTransform: return &kTransformKind;
    case Kind::kVideo: return &kVideoKind;
    case Kind::kAudio: return &kAudioKind;
    case Kind::kKeypoints: return &kKeypointsKind;
    case Kind::kOrientedBoxes: return &kOrientedBoxesKind;
  }
#pragma GCC diagnostic pop
  return nullptr;
}

}  // namespace

const FieldKind& traits_of(Kind kind) {
  if (const FieldKind* found = find_kind(kind)) return *found;
  throw ConfigError(concat("a field has the kind ", static_cast<int>(kind), ", which is no Kind"));
}

Spelling spelling(Kind /*tag*/) {
  // It is never destroyed, since workers may still run while the process exits.
  static const auto* const names = [] {
    auto* all = new std::vector<std::string_view>();
    while (const FieldKind* kind = find_kind(static_cast<Kind>(all->size()))) {
      all->push_back(kind->name);
    }
    return all;
  }();
  return {"a field's kind", *names};
}

std::string_view detail::kind_phrase(Kind kind) {
  return traits_of(kind).phrase;
}

}  // namespace feedline
