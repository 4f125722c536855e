#pragma once

#include <string>

namespace feedline::detail {

/// An hf:// address, with the commit that its revision stood for when a source of this process last
/// asked. Any other text is returned as it is.
std::string pinned_address(const std::string& text);

}  // namespace feedline::detail
