/* The `print` statement. A format has text and these codes, and a line ends after it:
 *
 *   %d  int64_t     %b  a bool, passed as int64_t     %g  double
 *   %u  uint64_t    %%  a percent sign                %f  an f32, passed as double
 *
 * A real gets enough digits to read back as the same value of its own type. */
#ifndef HD_PRINT_H
#define HD_PRINT_H

#include "hd_call.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Writes one whole line to standard output, from any host thread. hd_gpu_print.cuh has the GPU's. */
void hd_print(const char *format, ...);

/* Lets the launches of a call that has begun print on a GPU. The call then waits for them at its end. */
hd_status hd_print_open(hd_call *call);

enum { HD_PRINT_WORDS = 1 << 16 };

/* A ring buffer in pinned memory, which GPU threads fill and a host thread empties, so it holds up a kernel that
 * outruns the host and loses nothing. A line is a header, its values and its format. The header is written last, and
 * has the line's words in its low half and the number of values in its high half. Free words are zeros. */
struct hd_print_ring {
  uint64_t *reserved; /* on the GPU: how many words have been given out */
  uint64_t consumed;  /* how many of them are free again */
  uint64_t words[HD_PRINT_WORDS];
};

#ifdef __cplusplus
}
#endif

#endif
