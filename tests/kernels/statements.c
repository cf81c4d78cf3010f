#define _POSIX_C_SOURCE 200809L
#include "statements.h"
#include "support.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

TEST_EACH(a_sort_is_stable_and_moves_its_values, 3) {
  const int64_t n = _i * _i * 300;
  NEW(Vec, keys, n);
  NEW(Ints, from, n);
  SET(Vec, keys, (double)(2 - i % 3));
  OK(sort_with_places(Q, &keys, &from));
  SAME(Vec, keys, (3 * i >= n) + (3 * i >= 2 * n));
  SAME(Ints, from, (int32_t)(3 * (i % (n / 3)) + 2 - i / (n / 3)));
  NEW(Ints, other, n + 1);
  EQUAL(finished(sort_with_places(Q, &keys, &other)), HD_ERR_BOUNDS);
}

TEST(records_are_sorted_by_a_local_array) {
  NEW(Items, items, 90);
  for (int i = 0; i < 90; i++) WRITE(Items, items)[i] = (Item){i, {i, -i}};
  OK(sort_items(Q, &items));
  for (int i = 0; i < 90; i++) {
    const Item item = READ(Items, items)[i];
    EXPECT(item.id == 3 * (i % 30) + i / 30 && item.x[1] == -item.id, "item %d is %d", i, item.id);
  }
}

TEST(sections_and_fields_are_sorted) {
  NEW(Mat, m, 20, 3);
  SET(Mat, m, (double)(100 * j + i * 7 % 20));
  Item few = {0, {2, 1}};
  OK(sort_columns(Q, &m, &few));
  SAME(Mat, m, (double)(100 * j + i));
  EXPECT(few.x[0] == 1 && few.x[1] == 2, "%g, %g", few.x[0], few.x[1]);
}

TEST(each_line_is_printed_once_and_before_a_later_failure) {
  NEW(Vec, v, 5000);
  SET(Vec, v, i == 4017 ? -1.1 : 1);
  FILE *file = tmpfile();
  const int saved = dup(STDOUT_FILENO);
  EXPECT(file && saved >= 0 && !fflush(stdout) && dup2(fileno(file), STDOUT_FILENO) >= 0, "no file");
  const hd_status status = finished(report(Q, &v, UINT64_MAX));
  EXPECT(!fflush(stdout) && dup2(saved, STDOUT_FILENO) >= 0 && !close(saved), "no standard output");
  char text[4096] = "";
  rewind(file);
  EXPECT(fread(text, 1, sizeof text - 1, file) > 0 && !fclose(file), "nothing was printed");
  EQUAL(status, HD_ERR_ARGUMENT);
  const char *first = "100% \"sure\": 5000 18446744073709551615 true 0.1 (1, -2)\n"
                      "zone 4017 has volume -1.1\nthen\nnumber 1\n";
  EXPECT(!strncmp(text, first, strlen(first)), "%s", text);
  const char *rest = text + strlen(first);
  EXPECT(!strcmp(rest, "team\nmember 2\nprefix 8\ntotal 4999\n\n") ||
             !strcmp(rest, "member 2\nteam\nprefix 8\ntotal 4999\n\n"),
         "%s", text);
}
