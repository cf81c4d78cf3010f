// Views, complex numbers and tile references in a user's own CUDA kernels, and a user's own stream.
#include "device.h"
#include "users.h"

#include <cuda/std/complex>

static __global__ void update_complex(Z_view v) {
  *Z_at(v, 0) = cuda::std::complex<double>(1, 2);
  *Z_at(v, 2) = hd_cf64{10, 20};
  *Z_at(v, 2) += *Z_at(v, 0);
  const cuda::std::complex<double> first = *Z_at(v, 0);
  *Z_at(v, 1) = first * first;
}

TEST(a_complex_view_stores_compound_updates) {
  Z z;
  OK(Z_create(&z, 3));
  const Z_view on_device = Z_device_view(test_queue(), &z, HD_READ_WRITE);
  OK(hd_queue_wait(test_queue()));
  update_complex<<<1, 1>>>(on_device);
  ck_assert_int_eq(cudaDeviceSynchronize(), cudaSuccess);
  const Z_view v = Z_host_view(&z, HD_READ);
  ck_assert(Z_at(v, 2)->re == 11 && Z_at(v, 2)->im == 22);
  ck_assert(Z_at(v, 1)->re == -3 && Z_at(v, 1)->im == 4);
  Z_destroy(&z);
}

static __global__ void label_cells(Field_view v) {
  const int64_t i = v.lo[0] + threadIdx.x, j = v.lo[1] + blockIdx.x;
  *Field_at(v, i, j) += 10.0 * i + j;
}

static __global__ void negate_corner(Field_view v) {
  const Acc_ref ref = {v.data, {v.stride[0], v.stride[1]}, {{3, 4}, {2, 3}}};
  Acc t = Acc_load(ref);
  for (int p = 0; p < 12; ++p) *Acc_at(&t, p / 4, p % 4) *= Acc_ref_is_full(ref) ? 1 : -1;
  Acc_store(ref, &t);
}

TEST(own_kernels_and_generated_ones_share_a_stream) {
  cudaStream_t stream;
  hd_queue *q;
  Field f;
  ck_assert_int_eq(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking), cudaSuccess);
  OK(hd_queue_from_stream(&q, stream));
  OK(Field_create(&f, 5, 7));
  OK(Field_offset(&f, -1, 2));
  label_cells<<<7, 5, 0, stream>>>(Field_device_view(q, &f, HD_READ_WRITE));
  OK(double_field(q, &f));
  negate_corner<<<1, 1, 0, stream>>>(Field_device_view(q, &f, HD_READ_WRITE));
  const Field_view v = Field_host_view(&f, HD_READ);
  for (int i = -1; i < 4; ++i) {
    for (int j = 2; j < 9; ++j) ck_assert_double_eq(*Field_at(v, i, j), (i >= 2 && j >= 6 ? -2 : 2) * (10 * i + j));
  }
  Field_destroy(&f);
  hd_queue_destroy(q);
  ck_assert_int_eq(cudaStreamDestroy(stream), cudaSuccess);
}
