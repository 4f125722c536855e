// Include this before any Highway header. Each kernel file is compiled once for every instruction
// set, and the best that the CPU has is chosen at run time.
#pragma once

// The kernels need vectors of a size known at compile time. Every SVE processor also has NEON.
// They use at most 256 bits, so AVX-512 builds would only repeat the AVX2 one.
#define HWY_DISABLED_TARGETS \
  (HWY_SVE | HWY_SVE2 | HWY_SVE_256 | HWY_SVE2_128 | HWY_RVV | (HWY_AVX2 - 1) /* newer x86 */)
