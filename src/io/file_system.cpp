#include "io/file_system.h"

#include <sys/vfs.h>

#include <algorithm>
#include <array>

namespace feedline {

FileSystemType file_system_of(std::filesystem::path path) {
  constexpr auto kInMemory = std::to_array<std::uint32_t>({
      0x01021994,  // tmpfs
      0x858458f6,  // ramfs
  });
  constexpr auto kOnNetwork = std::to_array<std::uint32_t>({
      0x00006969,  // NFS
      0x0000517b,  // SMB
      0xff534d42,  // CIFS
      0xfe534d42,  // SMB2
      0x0bd00bd0,  // Lustre
      0x47504653,  // GPFS
      0x19830326,  // BeeGFS
      0xaad7aaea,  // PanFS
      0x00c36400,  // Ceph
      0x5346414f,  // OpenAFS
      0x6b414653,  // The kernel's AFS
      0x01021997,  // 9P
      0x01161970,  // GFS2
      0x7461636f,  // OCFS2
      0x65735546,  // FUSE, as for sshfs, GlusterFS and buckets
  });
  struct statfs status = {};
  while (statfs(path.c_str(), &status) != 0 && path.has_relative_path()) path = path.parent_path();
  const auto magic = static_cast<std::uint32_t>(status.f_type);
  if (std::ranges::count(kOnNetwork, magic) > 0) return FileSystemType::kNetwork;
  return std::ranges::count(kInMemory, magic) > 0 ? FileSystemType::kMemory
                                                  : FileSystemType::kLocal;
}

}  // namespace feedline
