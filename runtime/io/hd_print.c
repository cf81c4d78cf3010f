/* Formats the lines of `print`, for every back end, and brings those of a GPU to standard output. */
#include "hd_internal.h"

#include "hd_float_state.h"
#include "hd_print.h"

#include <float.h>
#include <locale.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

static locale_t plain_locale;

static void make_plain_locale(void) { plain_locale = newlocale(LC_ALL_MASK, "C", (locale_t)0); }

/* The digits must not depend on the program's locale, nor on its rounding mode. */
static void put_real(double value, bool is_single) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, make_plain_locale);
  const locale_t own_locale = uselocale(plain_locale);
  hd_float_state own_state;
  hd_get_float_state(&own_state);
  hd_reset_float_state();
  char text[48];
  for (int digits = is_single ? FLT_DIG : DBL_DIG; digits <= DBL_DECIMAL_DIG; digits++) {
    snprintf(text, sizeof text, "%.*g", digits, value);
    const double read = is_single ? strtof(text, NULL) : strtod(text, NULL);
    if (memcmp(&read, &value, sizeof value) == 0) break; /* NOLINT: the bits are what is meant */
  }
  /* A NaN's sign depends on the hardware. */
  fputs(strcmp(text, "-nan") == 0 ? "nan" : text, stdout);
  hd_set_float_state(&own_state);
  uselocale(own_locale);
}

static bool takes_real(char code) { return code == 'g' || code == 'f'; }

static void put_value(char code, uint64_t word) {
  double real;
  memcpy(&real, &word, sizeof real);
  if (takes_real(code))
    put_real(real, code == 'f');
  else if (code == 'b')
    fputs(word ? "true" : "false", stdout);
  else if (code == 'u')
    printf("%llu", (unsigned long long)word);
  else
    printf("%lld", (long long)word);
}

/* Writes a format's text up to its next code, and returns the code. At the end of the line it returns 0. */
static char put_text(const char **format) {
  for (const char *at = *format; *at; at++) {
    if (at[0] == '%' && *++at != '%') {
      *format = at + 1;
      return *at;
    }
    putc_unlocked(*at, stdout);
  }
  putc_unlocked('\n', stdout);
  return 0;
}

void hd_print(const char *format, ...) {
  va_list values;
  va_start(values, format);
  flockfile(stdout);
  for (char code; (code = put_text(&format));) {
    uint64_t word;
    if (takes_real(code))
      memcpy(&word, &(double){va_arg(values, double)}, sizeof word);
    else
      word = va_arg(values, uint64_t);
    put_value(code, word);
  }
  fflush(stdout);
  funlockfile(stdout);
  va_end(values);
}

/* ---- The GPU's lines ---- */

/* The ring, and room to lay out a line that wraps round its end. */
typedef struct print_memory {
  hd_print_ring ring;
  uint64_t line[HD_PRINT_WORDS];
} print_memory;

static bool put_next_line(print_memory *memory) {
  hd_print_ring *ring = &memory->ring;
  const uint64_t header = __atomic_load_n(&ring->words[ring->consumed % HD_PRINT_WORDS], __ATOMIC_ACQUIRE);
  if (!header) return false;
  const uint32_t words = (uint32_t)header;
  for (uint32_t k = 0; k < words; k++) {
    uint64_t *word = &ring->words[(ring->consumed + k) % HD_PRINT_WORDS];
    memory->line[k] = *word;
    *word = 0;
  }
  __atomic_store_n(&ring->consumed, ring->consumed + words, __ATOMIC_RELEASE);

  const uint64_t *value = memory->line + 1;
  const char *format = (const char *)(value + (header >> 32));
  for (char code; (code = put_text(&format));) put_value(code, *value++);
  return true;
}

/* The lock of stdout guards the host's end of the ring too. Each line is one write, as other processes may share it. */
void hd_print_flush(hd_queue_state *q) {
  for (bool more = q->printer.is_open; more;) {
    flockfile(stdout);
    more = put_next_line((print_memory *)(void *)q->printer.memory.memory);
    if (more) fflush(stdout);
    funlockfile(stdout);
  }
}

/* A thread of its own, because a launch may block the calling one until the kernel has ended. */
static void *empty_ring(void *queue) {
  hd_queue_state *q = queue;
  while (!__atomic_load_n(&q->printer.must_stop, __ATOMIC_ACQUIRE)) {
    hd_print_flush(q);
    nanosleep(&(struct timespec){.tv_nsec = 50000}, NULL);
  }
  return NULL;
}

static hd_status make_ring(hd_queue_state *q) {
  const hd_device *device = q->lane.device;
  hd_printer *printer = &q->printer;
  if (!printer->counter.memory) HD_TRY(device->allocate(&q->lane, &printer->counter, sizeof(uint64_t)));
  static const uint64_t zero = 0;
  HD_TRY(device->move(&q->lane, printer->counter.memory, &zero, sizeof zero, HD_HOST_TO_DEVICE));
  HD_TRY(device->allocate_pinned(&q->lane, &printer->memory, sizeof(print_memory)));
  hd_print_ring *ring = memset(printer->memory.memory, 0, sizeof *ring);
  ring->reserved = (uint64_t *)(void *)printer->counter.memory;
  q->resources.fault->ring = ring;
  return HD_OK;
}

hd_status hd_print_open(hd_call *call) {
  hd_queue_state *q = hd_queue_of(call);
  if (!hd_call_on_gpu(call) || q->printer.is_open) return HD_OK;
  const hd_status status = q->printer.memory.memory ? HD_OK : make_ring(q);
  if (status != HD_OK) return hd_fail_within(status, "%s: print", call->kernel);
  q->printer.must_stop = false;
  q->printer.is_open = true;
  if (pthread_create(&q->printer.thread, NULL, empty_ring, q) == 0) return HD_OK;
  q->printer.is_open = false;
  return hd_call_fail(call, HD_ERR_MEMORY, "print: cannot start a thread");
}

hd_status hd_print_close(hd_queue_state *q) {
  if (!q->printer.is_open) return HD_OK;
  const hd_status status = hd_lane_wait(&q->lane);
  __atomic_store_n(&q->printer.must_stop, true, __ATOMIC_RELEASE);
  pthread_join(q->printer.thread, NULL);
  hd_print_flush(q);
  q->printer.is_open = false;
  return status;
}
