/* Includes the file named by SECTION once for each instruction set, as a generated file repeats its workers. */
#define HD_ISA generic
#include SECTION
#undef HD_ISA

#if HD_X86
#define HD_ISA avx2
#include SECTION
#undef HD_ISA

#define HD_ISA avx512
#include SECTION
#undef HD_ISA
#endif
