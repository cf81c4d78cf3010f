/* The table of HEDDLE_PROFILE=1. */
#include "hd_profile.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void sort_by_time(hd_kernel_totals **kernels) {
  hd_kernel_totals *rest = *kernels;
  for (*kernels = NULL; rest;) {
    hd_kernel_totals *kernel = rest, **link = kernels;
    rest = rest->next;
    while (*link && (*link)->time >= kernel->time) link = &(*link)->next;
    kernel->next = *link;
    *link = kernel;
  }
}

static int wider(int width, size_t length) { return (int)length > width ? (int)length : width; }
static double ratio(double part, double whole) { return whole > 0 ? part / whole : 0; }

static void print_kernels(FILE *out, const hd_kernel_totals *kernels, int width, int64_t total) {
  fprintf(out, "%-*s %10s %12s %7s %12s %9s\n", width, "kernel", "calls", "time (ms)", "share", "each (us)", "GB/s");
  for (const hd_kernel_totals *k = kernels; k; k = k->next) {
    const double time = (double)k->time;
    if (k->calls > 0)
      fprintf(out, "%-*s %10lld %12.3f %6.1f%% %12.2f %9.2f\n", width, k->name, (long long)k->calls, time / 1e6,
              100 * ratio(time, (double)total), time / 1e3 / (double)k->calls, ratio(k->bytes, time));
  }
}

static bool has_moved(const hd_argument_totals *a) { return a->transfers[HD_HOST] + a->transfers[HD_DEVICE] > 0; }

static void print_argument(FILE *out, const char *kernel, const hd_argument_totals *a, const int widths[2]) {
  if (has_moved(a))
    fprintf(out, "%-*s %-*s %16lld %7lld %16lld %7lld\n", widths[0], kernel, widths[1], a->name ? a->name : "",
            (long long)a->bytes[HD_DEVICE], (long long)a->transfers[HD_DEVICE], (long long)a->bytes[HD_HOST],
            (long long)a->transfers[HD_HOST]);
}

static void print_transfers(FILE *out, const hd_kernel_totals *kernels, const hd_argument_totals *elsewhere,
                            int width) {
  int widths[2] = {width, (int)strlen("argument")};
  bool any = has_moved(elsewhere);
  for (const hd_kernel_totals *k = kernels; k; k = k->next)
    for (int i = 0; i < k->count; i++) {
      if (!has_moved(&k->arguments[i])) continue;
      any = true;
      widths[1] = wider(widths[1], strlen(k->arguments[i].name));
    }
  if (!any) return;
  fprintf(out, "\n%-*s %-*s %16s %7s %16s %7s\n", widths[0], "kernel", widths[1], "argument", "bytes to device",
          "copies", "bytes to host", "copies");
  for (const hd_kernel_totals *k = kernels; k; k = k->next)
    for (int i = 0; i < k->count; i++) print_argument(out, k->name, &k->arguments[i], widths);
  print_argument(out, "(none)", elsewhere, widths);
}

/* The text goes out in one write, so that the tables of several processes do not mix. */
void hd_profile_print(hd_kernel_totals **kernels, const hd_argument_totals *elsewhere, int64_t run_time) {
  char *text = NULL;
  size_t length = 0;
  FILE *out = open_memstream(&text, &length);
  if (!out) return;
  int64_t total = 0;
  int width = (int)strlen("kernel");
  sort_by_time(kernels);
  for (const hd_kernel_totals *k = *kernels; k; k = k->next) {
    total += k->time;
    width = wider(width, strlen(k->name));
  }
  fputs("Heddle profile", out);
  if (hd_rank_in_job() >= 0) fprintf(out, " of rank %d", hd_rank_in_job());
  fprintf(out, ": kernels took %.3f ms of %.3f ms\n", (double)total / 1e6, (double)run_time / 1e6);
  print_kernels(out, *kernels, width, total);
  print_transfers(out, *kernels, elsewhere, width);
  if (fclose(out) == 0) fwrite(text, 1, length, stderr);
  free(text);
}
