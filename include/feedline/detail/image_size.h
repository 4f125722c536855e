#pragma once

#include <cstddef>
#include <span>

#include "feedline/view.h"

namespace feedline::detail {

/// That of an encoded image once it is turned upright. It decodes nothing. Throws DataError.
Size upright_size(std::span<const std::byte> file);
/// Likewise, as its pixels are stored.
Size stored_size(std::span<const std::byte> file);

}  // namespace feedline::detail
