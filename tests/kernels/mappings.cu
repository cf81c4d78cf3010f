// What mappings.c asks of CUDA itself.
#include <cstdint>

extern "C" int64_t free_on_device(void) {
  size_t unused = 0, all = 0;
  cudaMemGetInfo(&unused, &all);
  return static_cast<int64_t>(unused);
}
