// DLPack import and export, through the structs of the real dlpack.h.
#include "support.h"

#include "hd_dlpack.h"

#if __has_include(<dlpack/dlpack.h>)
#include <dlpack/dlpack.h>

static void count_deletion(DLManagedTensor *self) { ++*(int *)self->manager_ctx; }

static DLManagedTensor matrix(double *data, const int64_t *shape, const int64_t *strides, int *deletions) {
  const DLTensor tensor = {data, {kDLCPU, 0}, 2, {kDLFloat, 64, 1}, (int64_t *)shape, (int64_t *)strides, 0};
  return (DLManagedTensor){tensor, deletions, count_deletion};
}

TEST(an_import_uses_the_memory_in_place_until_the_last_handle_goes) {
  double memory[7] = {-1, 0, 1, 2, 3, 4, 5};
  int deletions = 0;
  DLManagedTensor tensor = matrix(memory, LIST(2, 3), NULL, &deletions);
  tensor.dl_tensor.byte_offset = 8;
  hd_array a;
  OK(hd_array_from_dlpack(test_queue(), &a, &Mat, &tensor));
  ck_assert_ptr_eq(hd_array_host_data(&a), memory + 1);
  expect_counting(&a);
  hd_array row = slice(&a, LIST(1, 0), LIST(2, 3));
  DESTROY(&a);
  fill(test_queue(), &row, 9);
  view(&row, HD_READ);
  ck_assert(deletions == 0 && memory[3] == 2 && memory[6] == 9);
  DESTROY(&row);
  ck_assert_int_eq(deletions, 1);
}

TEST(strides_are_taken_where_the_layout_allows) {
  double memory[12] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11};
  int deletions = 0;
  DLManagedTensor reversed = matrix(memory + 11, LIST(2, 3), LIST(-6, -2), &deletions);
  DLManagedTensor column = matrix(memory, LIST(3, 1), LIST(4, 77), &deletions);
  DLManagedTensor none = matrix(NULL, LIST(0, 3), LIST(0, 0), &deletions);
  hd_array a, b, c;
  REFUSED(hd_array_from_dlpack(NULL, &a, &Mat, &reversed), HD_ERR_ARGUMENT);
  MESSAGE_HAS("stride 1 is -2, but the right layout needs 1");
  OK(hd_array_from_dlpack(NULL, &a, &Strided, &reversed));
  OK(hd_array_from_dlpack(NULL, &b, &Mat, &column));
  OK(hd_array_from_dlpack(NULL, &c, &Left, &none));
  ck_assert(element(&a, 5) == 1 && element(&b, 2) == 8 && c.extent[1] == 3);
  DESTROY(&a, &b, &c);
  ck_assert_int_eq(deletions, 3);
}

TEST(a_refused_tensor_stays_the_callers) {
  double memory[8] = {0};
  int deletions = 0;
  hd_queue *cpu = new_queue("cpu");
  hd_array a = {0};
  DLManagedTensor tensor = matrix(memory, LIST(2, 4), NULL, &deletions);
  REFUSED(hd_array_from_dlpack(cpu, &a, &Vec, &tensor), HD_ERR_ARGUMENT);
  MESSAGE_HAS("rank is 2, but the array's is 1");
  REFUSED(hd_array_from_dlpack(cpu, &a, &Triples, &tensor), HD_ERR_ARGUMENT);
  REFUSED(hd_array_from_dlpack(cpu, &a, &Left, &tensor), HD_ERR_ARGUMENT);
  REFUSED(hd_array_from_dlpack(cpu, &a, &Ragged, &tensor), HD_ERR_ARGUMENT);
  tensor.dl_tensor.device.device_type = kDLCUDA;
  REFUSED(hd_array_from_dlpack(cpu, &a, &Mat, &tensor), HD_ERR_STATE);
  MESSAGE_HAS("on cuda:0, but the queue is on cpu");
  tensor.dl_tensor.device.device_type = kDLOpenCL;
  REFUSED(hd_array_from_dlpack(cpu, &a, &Mat, &tensor), HD_ERR_ARGUMENT);
  tensor.dl_tensor.dtype = (DLDataType){kDLInt, 32, 1};
  REFUSED(hd_array_from_dlpack(cpu, &a, &Mat, &tensor), HD_ERR_ARGUMENT);
  MESSAGE_HAS("element type is int32, but the array's is float64");
  ck_assert(!a.storage && deletions == 0);
  hd_queue_destroy(cpu);
}

TEST(an_export_is_current_and_outlives_its_array) {
  hd_array a = counting(&Left, LIST(4, 3));
  hd_array part = slice(&a, LIST(1, 1), LIST(3, 3));
  DLManagedTensor *tensor;
  fill(test_queue(), &part, 7);
  OK(hd_array_to_dlpack(NULL, &part, HD_DLPACK_HOST, HD_READ, &tensor));
  const DLTensor *t = &tensor->dl_tensor;
  ck_assert_ptr_eq(t->data, hd_array_host_data(&part));
  DESTROY(&a, &part);
  ck_assert(t->device.device_type == kDLCPU && t->ndim == 2 && t->byte_offset == 0);
  ck_assert(t->dtype.code == kDLFloat && t->dtype.bits == 64 && t->dtype.lanes == 1);
  ck_assert(t->shape[0] == 2 && t->strides[0] == 1 && t->strides[1] == 4 && ((double *)t->data)[5] == 7);
  tensor->deleter(tensor);
}

TEST(the_device_side_goes_out_and_comes_back_with_no_transfer) {
  const hd_array_type complex_type = {.name = "Z", .rank = 1, .element_size = 16, .dtype = "<c16"};
  hd_queue *q = new_queue(test_device());
  hd_array a, b;
  DLManagedTensor *tensor;
  OK(hd_array_create_device(q, &a, &complex_type, LIST(5)));
  OK(hd_array_to_dlpack(q, &a, HD_DLPACK_DEVICE, HD_READ_WRITE, &tensor));
  ck_assert(tensor->dl_tensor.dtype.code == kDLComplex && tensor->dl_tensor.dtype.bits == 128);
  ck_assert_int_eq(tensor->dl_tensor.device.device_type, test_on_cuda()         ? kDLCUDA
                                                         : test_has_two_sides() ? kDLExtDev
                                                                                : kDLCPU);
  OK(hd_array_from_dlpack(q, &b, &complex_type, tensor));
  OK(hd_array_fill(q, &b, (double[]){3, 4}));
  EXPECT_MOVED(q, 0, 0);
  ck_assert_int_eq(hd_array_use_count(&a), 2);
  DESTROY(&b);
  ck_assert(hd_array_use_count(&a) == 1 && view(&a, HD_READ)[9] == 4);
  DESTROY(&a);
  hd_queue_destroy(q);
}
#else
TEST(against_dlpack_h) { SKIP("dlpack/dlpack.h is missing"); }
#endif

TEST(a_read_only_tensor_is_never_written) {
  hd_array a = counting(&Vec, LIST(4)), b;
  struct DLManagedTensorVersioned *tensor;
  double x = 0;
  OK(hd_array_to_dlpack_versioned(NULL, &a, HD_DLPACK_HOST, HD_READ, &tensor));
  OK(hd_array_from_dlpack_versioned(NULL, &b, &Vec, tensor));
  REFUSED(hd_array_fill(test_queue(), &b, &x), HD_ERR_STATE);
  MESSAGE_HAS("read-only");
  ck_assert_ptr_null(hd_array_host_view(&b, HD_READ_WRITE));
  expect_counting(&b);
  DESTROY(&b);
  ck_assert_int_eq(hd_array_use_count(&a), 1);
  DESTROY(&a);
}
