#include "core/read_scope.h"

#include <utility>

namespace feedline {
namespace {

thread_local ReadTerms* innermost = nullptr;

}  // namespace

ReadScope::ReadScope(ReadTerms& terms) : outer_(std::exchange(innermost, &terms)) {}

ReadScope::~ReadScope() {
  innermost = outer_;
}

ReadTerms& read_terms() {
  thread_local ReadTerms defaults;
  return innermost != nullptr ? *innermost : defaults;
}

}  // namespace feedline
