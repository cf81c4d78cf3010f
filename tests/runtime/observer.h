// What the serial code of openmp.lua calls in each step. It gives 1.
double observe_step(int64_t step);
