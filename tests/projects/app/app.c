/* Passes one buffer through kernels of two libraries, and prints the result and the launches of their one queue. */
#include "extra.h"
#include "kernels.h"

#include <stdio.h>

int main(void) {
  double data[] = {1, 2, 3, 4};
  double result = 0;
  hd_queue *q = NULL;
  Vec x;
  Values y;
  if (hd_queue_create(&q, "cpu") || Vec_init(&x, 4) || Vec_alias_host(&x, data) || scale(q, &x) || Values_init(&y, 4) ||
      Values_alias_host(&y, data) || total(q, &y, &result)) {
    puts(hd_last_error());
    return 1;
  }
  printf("%g in %d launches\n", result, (int)hd_queue_stats(q).launches);
  Vec_destroy(&x);
  Values_destroy(&y);
  hd_queue_destroy(q);
  return 0;
}
