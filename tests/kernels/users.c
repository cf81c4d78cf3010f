// Tile references and exit handlers, from a user's own C.
#define _POSIX_C_SOURCE 200809L
#include "users.h"
#include "support.h"

#include <stdio.h>
#include <unistd.h>

_Static_assert(Acc_rank == 2 && Acc_stride_one_dim == 1 && Column_stride_one_dim == 0, "tile facts are constants");

TEST(references_load_and_store_full_and_partial_tiles) {
  const int64_t strides[][2] = {{7, 1}, {1, 5}, {2, 11}};
  for (int s = 0; s < COUNT_OF(strides); ++s) {
    for (int64_t shape = 0; shape < 12; ++shape) {
      const int64_t rows = shape / 4 + 1, columns = shape % 4 + 1, *stride = strides[s];
      const int64_t slots = rows * stride[0] + (columns + 1) * stride[1] + 1;
      double *memory = test_guarded_end((size_t)slots * sizeof(double));
      for (int64_t slot = 0; slot < slots; ++slot) memory[slot] = (double)slot + 1;
      const Acc_ref ref = {memory, {stride[0], stride[1]}, {{1, 2}, {rows, columns}}};
      EQUAL(Acc_ref_is_full(ref), shape == 11);

      Acc t = Acc_load(ref);
      for (int p = 0; p < 12; ++p) {
        const int i = p / 4, j = p % 4;
        EQUAL(*Acc_at(&t, i, j), i < rows && j < columns ? (i + 1) * stride[0] + (j + 2) * stride[1] + 1 : 0);
        *Acc_at(&t, i, j) *= -1;
      }
      Acc_store(ref, &t);
      int64_t negated = 0;
      for (int64_t slot = 0; slot < slots; ++slot) {
        EQUAL(fabs(memory[slot]), slot + 1);
        negated += memory[slot] < 0;
      }
      EQUAL(negated, rows * columns);
    }
  }
}

TEST(a_left_tile_has_the_same_subscripts) {
  float memory[8] = {0, 1, 2, 3, 4, 5, 6, 7};
  Column t = Column_load((Column_ref){memory, {1, 4}, {{0, 0}, {4, 2}}});
  EQUAL(*Column_at(&t, 2, 1), 6);
  EQUAL(Column_at(&t, 1, 0) - Column_at(&t, 0, 0), 1);
}

TEST(a_reference_prints_its_strides) {
  static double memory[2000];
  char text[1000] = "";
  FILE *capture = tmpfile();
  ck_assert_ptr_nonnull(capture);
  const int original = dup(STDOUT_FILENO);
  dup2(fileno(capture), STDOUT_FILENO);
  Acc_ref_print((Acc_ref){memory, {731, 1}, {{0, 0}, {2, 3}}});
  fflush(stdout);
  dup2(original, STDOUT_FILENO);
  close(original);
  rewind(capture);
  ck_assert_uint_gt(fread(text, 1, sizeof text - 1, capture), 0);
  fclose(capture);
  ck_assert_ptr_nonnull(strstr(text, "731"));
}

// The handler is registered before any CUDA call, so it runs after CUDA's own. A crash shows in the exit status.
static Field survivor;
static void destroy_survivor(void) { Field_destroy(&survivor); }
__attribute__((constructor)) static void register_exit_handler(void) { atexit(destroy_survivor); }

TEST(a_device_array_may_be_destroyed_at_exit) {
  OK(Field_create_device(Q, &survivor, 100, 100));
  OK(double_field(Q, &survivor));
}
