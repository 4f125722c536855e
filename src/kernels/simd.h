// Include this before any Highway header. Each kernel file is compiled once for every instruction
// set, and the best that the CPU has is chosen at run time.
//
// On x86 the best is AVX2, unless the file defines FEEDLINE_AVX512 before it includes this. Then it
// is also compiled for AVX-512, which is Highway's AVX3, and there its vectors have 512 bits.
#pragma once

#ifdef FEEDLINE_AVX512
#define FEEDLINE_BEST_X86_TARGET HWY_AVX3
// This inline function of Highway's depends on which targets a file has. An unoptimised build would
// share one copy among all files, and call a kernel that was never compiled, so it is renamed here.
#define GetIndex GetIndexWithAvx512  // NOLINT(readability-identifier-naming)
#else
#define FEEDLINE_BEST_X86_TARGET HWY_AVX2
#endif

// The kernels need vectors of a size known at compile time. Every SVE processor also has NEON.
// Better targets have lower bits, and x86's are the lowest.
#define HWY_DISABLED_TARGETS \
  (HWY_SVE | HWY_SVE2 | HWY_SVE_256 | HWY_SVE2_128 | HWY_RVV | (FEEDLINE_BEST_X86_TARGET - 1))

// So on aarch64 there is nothing to choose, and this turns the choosing off. With it on, Highway's
// NEON needs the optional AES extension, and GCC cannot inline it into implicit constructors.
#ifdef __aarch64__
#define TOOLCHAIN_MISS_SYS_AUXV_H
#endif
