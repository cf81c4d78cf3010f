/* The values that arguments start with. They depend on the case alone, so every run sees the same. */
#include "hd_tool.h"

#include <math.h>

uint64_t mixed(uint64_t seed, uint64_t value) {
  uint64_t bits = (seed + 1) * UINT64_C(0xd6e8feb86659fd93) + value;
  for (int round = 0; round < 2; round++) bits = (bits ^ bits >> 32) * UINT64_C(0xd6e8feb86659fd93);
  return bits ^ bits >> 32;
}

/* From 0 up to, not including, 1. */
static double fraction(uint64_t bits) { return (double)(bits >> 11) * 0x1p-53; }

number read_scalar(const leaf *l, const char *element, int64_t position) {
  const void *p = element + l->offsets[position];
  if (l->kind == 'f') return (number){.real = l->bytes == 4 ? *(const float *)p : *(const double *)p};
  const bool is_signed = l->kind == 'i';
  if (l->bytes == 1) return (number){.whole = is_signed ? (int64_t)(*(const int8_t *)p) : *(const uint8_t *)p};
  if (l->bytes == 2) return (number){.whole = is_signed ? (int64_t)(*(const int16_t *)p) : *(const uint16_t *)p};
  if (l->bytes == 4) return (number){.whole = is_signed ? (int64_t)(*(const int32_t *)p) : *(const uint32_t *)p};
  return (number){.whole = *(const int64_t *)p};
}

static void write_scalar(const leaf *l, char *element, int64_t position, number value) {
  void *p = element + l->offsets[position];
  if (l->kind == 'f' && l->bytes == 4)
    *(float *)p = (float)value.real;
  else if (l->kind == 'f')
    *(double *)p = value.real;
  else if (l->bytes == 1)
    *(uint8_t *)p = (uint8_t)value.whole;
  else if (l->bytes == 2)
    *(uint16_t *)p = (uint16_t)value.whole;
  else if (l->bytes == 4)
    *(uint32_t *)p = (uint32_t)value.whole;
  else
    *(int64_t *)p = value.whole;
}

/* The value that lies `share` of the way from the least to the greatest. */
static number between(const leaf *l, double share) {
  const number least = l->values[0], greatest = l->values[1];
  if (l->kind == 'f') return (number){.real = least.real * (1 - share) + greatest.real * share};
  const uint64_t span = (uint64_t)greatest.whole - (uint64_t)least.whole;
  return (number){.whole = (int64_t)((uint64_t)least.whole + (share < 1 ? (uint64_t)(share * (double)span) : span))};
}

static number value_at(const leaf *l, int64_t ordinal, int64_t total, uint64_t bits) {
  if (l->fill == 'v') return l->values[ordinal % l->value_count];
  /* Sorted values start at the least and end at the greatest, as the offsets of rows do. */
  if (l->fill == 's' && (ordinal == 0 || ordinal == total - 1)) return l->values[ordinal > 0];
  if (l->fill == 's') return between(l, ((double)ordinal + fraction(bits) - 0.5) / (double)(total - 1));
  if (l->fill == 'w') return (number){.real = floor(between(l, fraction(bits)).real)};
  if (l->kind == 'f') return between(l, fraction(bits));
  const uint64_t least = (uint64_t)l->values[0].whole, choices = (uint64_t)l->values[1].whole - least + 1;
  return (number){.whole = (int64_t)(least + (choices ? bits % choices : bits))};
}

static void fill_leaf(const argument *a, const leaf *l, uint64_t seed) {
  const int64_t total = a->elements * l->count;
  int64_t *shuffled = l->fill == 'p' ? allocate((size_t)total, sizeof *shuffled) : NULL;
  for (int64_t at = 0; shuffled && at < total; at++) {
    const uint64_t other = mixed(seed, (uint64_t)at) % (uint64_t)(at + 1);
    shuffled[at] = shuffled[other];
    shuffled[other] = at;
  }
  for (int64_t element = 0, ordinal = 0; element < a->elements; element++) {
    for (int64_t position = 0; position < l->count; position++, ordinal++) {
      number value = shuffled ? l->values[0] : value_at(l, ordinal, total, mixed(seed, (uint64_t)ordinal));
      if (shuffled && l->kind == 'f') value.real += (double)shuffled[ordinal];
      if (shuffled && l->kind != 'f') value.whole += shuffled[ordinal];
      write_scalar(l, a->contents + (size_t)element * a->element_bytes, position, value);
    }
  }
  free(shuffled);
}

void make_contents(argument *a, uint64_t seed) {
  for (int at = 0; at < a->leaf_count; at++) fill_leaf(a, &a->leaves[at], mixed(seed, (uint64_t)at));
}
