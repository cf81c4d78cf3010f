/* Stops the build under those of nvcc's flags that device code cannot undo, as hd_float.h does for the host. */
#ifndef HD_GPU_FLOAT_CUH
#define HD_GPU_FLOAT_CUH

#ifdef __NVCC__
extern "C" __device__ int __nvvm_reflect(const char *option);

/* No macro tells of them, so the assembler is left to stop the build. */
static __global__ __attribute__((used)) void hd_check_flags() {
#if defined(__CUDA_ARCH__) && !defined(__CUDACC_DEBUG__)
  if (__nvvm_reflect("__CUDA_FTZ"))
    asm volatile("\"error: Heddle's files must not flush subnormals, as --use_fast_math does: add --ftz=false "
                 "--prec-div=true --prec-sqrt=true\"");
#endif
}
#endif

#endif
