/* The trace of HEDDLE_PROFILE=FILE.json, in Chrome's format. It is written as the program runs, so its memory does not
 * grow, and through a buffer of its own, which a child of fork cannot flush a second time. */
#include "hd_profile.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

static struct {
  bool is_open;
  int descriptor, process;
  char path[PATH_MAX + 32];
  size_t length;
  char buffer[1 << 16];
} trace_file;

void hd_trace_abandon(void) {
  if (trace_file.is_open) close(trace_file.descriptor);
  trace_file.is_open = false;
}

static void trace_failed(void) {
  fprintf(stderr, "heddle: cannot write the profile %s: %s\n", trace_file.path, strerror(errno));
  hd_trace_abandon();
}

static void flush_trace(void) {
  for (size_t done = 0; trace_file.is_open && done < trace_file.length;) {
    const ssize_t written = write(trace_file.descriptor, trace_file.buffer + done, trace_file.length - done);
    if (written >= 0)
      done += (size_t)written;
    else if (errno != EINTR)
      trace_failed();
  }
  trace_file.length = 0;
}

static void trace_char(char c) {
  if (trace_file.length == sizeof trace_file.buffer) flush_trace();
  trace_file.buffer[trace_file.length++] = c;
}

static void trace_text(const char *text) {
  while (*text) trace_char(*text++);
}

static void trace_string(const char *text) {
  trace_char('"');
  for (; *text; text++) {
    char escape[8];
    if ((unsigned char)*text >= ' ' && *text != '"' && *text != '\\') {
      trace_char(*text);
    } else {
      snprintf(escape, sizeof escape, "\\u%04x", (unsigned char)*text);
      trace_text(escape);
    }
  }
  trace_char('"');
}

/* A number that is not negative, with so many of its digits after the point. printf would double a call's cost. */
static void trace_number(const char *before, int64_t number, int decimals) {
  char digits[24];
  int count = 0;
  for (; number > 0 || count <= decimals; number /= 10) digits[count++] = (char)('0' + number % 10);
  trace_text(before);
  while (count-- > 0) {
    trace_char(digits[count]);
    if (count == decimals && decimals > 0) trace_char('.');
  }
}

static void trace_metadata(const char *kind, int track, const char *name) {
  trace_text("{\"ph\":\"M\",\"name\":");
  trace_string(kind);
  trace_number(",\"pid\":", trace_file.process, 0);
  trace_number(",\"tid\":", track, 0);
  trace_text(",\"args\":{\"name\":");
  trace_string(name);
  trace_text("}}");
}

void hd_trace_name_track(int track, const char *name) {
  trace_text(",\n");
  trace_metadata("thread_name", track, name);
}

void hd_trace_add(const hd_trace_event *event) {
  trace_text(",\n{\"ph\":\"X\",\"name\":");
  trace_string(event->name);
  trace_text(",\"cat\":");
  trace_string(event->category);
  trace_number(",\"pid\":", trace_file.process, 0);
  trace_number(",\"tid\":", event->track, 0);
  trace_number(",\"ts\":", event->start, 3);
  trace_number(",\"dur\":", event->time, 3);
  trace_number(",\"args\":{\"bytes\":", event->bytes, 0);
  trace_text("}}");
}

/* run.json becomes run.RANK.json under MPI, and run-2.json for a second writer. */
static void name_trace(const char *path, int rank, int writer) {
  char rank_text[16] = "", writer_text[16] = "";
  if (rank >= 0) snprintf(rank_text, sizeof rank_text, ".%d", rank);
  if (writer > 1) snprintf(writer_text, sizeof writer_text, "-%d", writer);
  const int stem = (int)(strlen(path) - strlen(".json"));
  snprintf(trace_file.path, sizeof trace_file.path, "%.*s%s%s.json", stem, path, rank_text, writer_text);
}

/* A file that is locked is being written by another process, or by another copy of the runtime in this one. */
static bool claim_trace(const char *path, int rank) {
  for (int writer = 1;; writer++) {
    name_trace(path, rank, writer);
    /* Without O_NONBLOCK, a named pipe would hang here. */
    trace_file.descriptor = open(trace_file.path, O_WRONLY | O_CREAT | O_CLOEXEC | O_NONBLOCK, 0666);
    trace_file.is_open = trace_file.descriptor >= 0;
    if (!trace_file.is_open) return false;
    if (flock(trace_file.descriptor, LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK)
      return ftruncate(trace_file.descriptor, 0) == 0 || errno == EINVAL; /* it is a device or a pipe */
    hd_trace_abandon();
  }
}

void hd_trace_open(const char *path) {
  const int rank = hd_rank_in_job();
  char name[24] = "Heddle";
  if (!claim_trace(path, rank)) trace_failed();
  if (rank >= 0) snprintf(name, sizeof name, "rank %d", rank);
  trace_file.process = rank >= 0 ? rank : (int)getpid();
  trace_text("{\"traceEvents\":[\n");
  trace_metadata("process_name", 0, name);
}

void hd_trace_close(void) {
  trace_text("\n]}\n");
  flush_trace();
  const bool was_open = trace_file.is_open;
  trace_file.is_open = false;
  if (was_open && close(trace_file.descriptor) != 0) trace_failed();
}
