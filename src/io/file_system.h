#pragma once

#include <cstdint>
#include <filesystem>

namespace feedline {

enum class FileSystemType : std::uint8_t { kLocal, kMemory, kNetwork };

/// Where an absolute path lies, or would lie once it is created.
FileSystemType file_system_of(std::filesystem::path path);

}  // namespace feedline
