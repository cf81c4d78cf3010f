/* The device of device.h when it is the host. Loops are dealt to threads as a plain OpenMP loop would be, so that
   pages are first touched by the threads that use them. */
#include "elements.h"

#include <err.h>
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum { PAGE = 4096, HUGE_PAGE = 2 << 20 };

/* The text after the colon of the line that starts with `key`, in one of the kernel's tables; null if there is none. */
static const char *system_fact(const char *path, const char *key) {
  static char line[256];
  FILE *file = fopen(path, "r");
  if (!file) return NULL;
  bool found = false;
  while (!found && fgets(line, sizeof line, file)) found = strncmp(line, key, strlen(key)) == 0;
  fclose(file);
  line[strcspn(line, "\n")] = '\0';
  return found ? strchr(line, ':') + 2 : NULL;
}

const char *device_name(void) {
  static char name[320];
  const char *model = system_fact("/proc/cpuinfo", "model name");
  snprintf(name, sizeof name, "%s, %d cores", model ? model : "CPU", omp_get_num_procs());
  return name;
}

void *device_stream(void) { return NULL; }

double device_free_bytes(void) {
  const char *kibibytes = system_fact("/proc/meminfo", "MemAvailable");
  return kibibytes ? 1024 * strtod(kibibytes, NULL) : INFINITY;
}

void *device_allocate(size_t bytes, bool tuned) {
  size_t alignment = bytes < HUGE_PAGE ? 64 : HUGE_PAGE;
  size_t rounded = (bytes + alignment - 1) / alignment * alignment;
  void *memory = tuned ? aligned_alloc(alignment, rounded) : malloc(bytes);
  if (!memory) errx(1, "cannot allocate %zu bytes", bytes);
#ifdef MADV_HUGEPAGE
  if (tuned && alignment == HUGE_PAGE) madvise(memory, rounded, MADV_HUGEPAGE);
#endif
  return memory;
}

void device_release(void *memory) { free(memory); }

void device_copy(void *to, const void *from, size_t bytes) {
#pragma omp parallel for
  for (size_t at = 0; at < bytes; at += PAGE)
    memcpy((char *)to + at, (const char *)from + at, bytes - at < PAGE ? bytes - at : PAGE);
}

void device_fill(Span span, uint64_t seed, double low, double high) {
#pragma omp parallel for
  for (int64_t i = 0; i < span.count; i++) set_random(span, i, seed, low, high);
}

double device_difference(Span got, const void *wanted) {
  double gap = 0, magnitude = 0;
#pragma omp parallel for reduction(max : gap, magnitude)
  for (int64_t i = 0; i < got.count; i++) widen_maxima(got, wanted, i, &gap, &magnitude);
  return relative_gap(gap, magnitude);
}

static double started;

void clock_start(void) { started = omp_get_wtime(); }

double clock_stop(void) { return omp_get_wtime() - started; }
