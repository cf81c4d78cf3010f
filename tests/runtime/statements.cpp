// Only nvcc's builds compile a test's .cu file.
#ifdef TEST_EMULATED
#include "statements.cu"
#endif
