// The paths and the names of splits that an export holds. They were written on another machine, or
// for another working directory.
#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace feedline {

/// Whether they are equal but for case, or are two spellings of one split, as "val" and "valid".
bool is_same_split(std::string_view one, std::string_view other);

/// The position of `split` among `names`, of which an equal one comes first.
std::optional<std::size_t> find_split(std::span<const std::string> names, const std::string& split);

/// The first path that `exists`: `written` as seen from each of `bases`, and then the same without
/// its first folder, its first two, and so on. The last part that names a split always stays, so
/// that "val/images" is never taken for "images".
std::optional<std::string> resolve_written(std::string_view written,
                                           std::span<const std::string> bases,
                                           const std::function<bool(const std::string&)>& exists);

}  // namespace feedline
