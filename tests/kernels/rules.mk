skip.kernels/huge := generic avx2 avx512 neon debug reference checked
flags.kernels/externs := -Itests/kernels
