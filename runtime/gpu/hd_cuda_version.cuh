/* Stops a build with a CUDA toolkit, or for a GPU, that is older than Heddle supports. */
#ifndef HD_CUDA_VERSION_CUH
#define HD_CUDA_VERSION_CUH

#if defined(HD_CUDA) && defined(__CUDACC_VER_MAJOR__) && __CUDACC_VER_MAJOR__ < 12
#error "Heddle needs CUDA 12.0 or later."
#endif

#if defined(HD_CUDA) && defined(__CUDA_ARCH__) && __CUDA_ARCH__ < 750
#error "Heddle needs a GPU of compute capability 7.5 or later: give nvcc -arch=native, or -arch=sm_75 or above."
#endif

#endif
