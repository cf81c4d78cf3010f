#ifndef TESTS_KERNELS_EXTERNS_HOST_H
#define TESTS_KERNELS_EXTERNS_HOST_H

double law_counted(double x);

#endif
