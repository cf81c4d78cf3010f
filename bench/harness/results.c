/* The two forms of a result; docs/performance.md lists the JSON fields. */
#include "results.h"

#include <err.h>
#include <stdio.h>

static struct {
  const char *family, *machine, *target;
  double copy_rate;
  FILE *file;
} run;

void results_open(const char *family, const char *path, double copy_rate) {
  run.family = family;
  run.machine = device_name();
  run.target = ON_GPU ? "cuda" : hd_queue_isa(queue);
  run.copy_rate = copy_rate;
  if (path && !(run.file = fopen(path, "w"))) err(1, "%s", path);
  printf("%s: %s on %s%s\n", family, run.target, run.machine, ON_GPU ? text(", copy %.0f GB/s", copy_rate / 1e9) : "");
}

void results_close(void) {
  if (run.file && fclose(run.file) != 0) err(1, "cannot write the results");
}

static const char *duration(double seconds) {
  if (seconds >= 1) return text("%.2f s", seconds);
  if (seconds >= 1e-3) return text("%.2f ms", 1e3 * seconds);
  return seconds >= 1e-6 ? text("%.2f us", 1e6 * seconds) : text("%.1f ns", 1e9 * seconds);
}

static void print_progress(const Result *result) {
  const Row *row = &result->row;
  printf("  %-28s %-22s", row->name, row->size);
  if (result->seconds > 0) printf(" %10s", duration(result->seconds));
  if (result->seconds > 0 && row->flops > 0)
    printf(" %8.1f GF/s", row->flops / result->seconds / 1e9);
  else if (result->seconds > 0 && row->bytes > 0)
    printf(" %8.1f GB/s", row->bytes / result->seconds / 1e9);
  if (result->generated_bytes > 0) printf(" %6.0f kB", result->generated_bytes / 1e3);
  if (result->share > 0) printf(" %5.1f%% of floor", 100 * result->share);
  if (result->ratio > 0) printf(" %6.2fx %s", result->ratio, result->peer.name ? result->peer.name : "");
  if (result->note)
    printf(" %s: %s", result->verdict, result->note);
  else if (row->goal.kind == GOAL_RATIO)
    printf("  [%s: %.3gx]", result->verdict, row->goal.value);
  else if (row->goal.kind == GOAL_SHARE)
    printf("  [%s: %.0f%%]", result->verdict, 100 * row->goal.value);
  else if (row->goal.kind == GOAL_SECONDS)
    printf("  [%s: %s]", result->verdict, duration(row->goal.value));
  putchar('\n');
  fflush(stdout);
}

static void put_text(const char *key, const char *value) {
  if (!value) return;
  fprintf(run.file, "\"%s\":\"", key);
  for (const unsigned char *c = (const unsigned char *)value; *c; c++)
    fprintf(run.file, *c < ' ' || *c == '"' || *c == '\\' ? "\\u%04x" : "%c", *c);
  fputs("\",", run.file);
}

static void put_number(const char *key, double value) {
  if (value > 0) fprintf(run.file, "\"%s\":%.6g,", key, value);
}

static void put_json(const Result *result) {
  static const char *const GOAL_KEYS[] = {"", "goal_ratio", "goal_share", "goal_seconds"};
  const Row *row = &result->row;
  fputc('{', run.file);
  put_text("family", run.family);
  put_text("name", row->name);
  put_text("size", row->size);
  put_text("machine", run.machine);
  put_text("target", run.target);
  put_number("threads", ON_GPU ? 0 : row->threads);
  put_number("copy_rate", run.copy_rate);
  put_number("x", row->x);
  put_number("bytes", row->bytes);
  put_number("flops", row->flops);
  put_number("work", row->work);
  put_number("generated_bytes", result->generated_bytes);
  put_number("seconds", result->seconds);
  put_text("peer", result->peer.name);
  put_number("peer_seconds", result->peer.seconds);
  put_number("ratio", result->ratio);
  put_number("share", result->share);
  put_number(GOAL_KEYS[row->goal.kind], row->goal.value);
  put_text("note", result->note);
  fprintf(run.file, "\"verdict\":\"%s\"}\n", result->verdict);
  fflush(run.file);
}

void results_add(const Result *result) {
  print_progress(result);
  if (run.file) put_json(result);
}
