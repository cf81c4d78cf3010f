/* Heddle's version, which the generator and the CMake package read from here, and the machines that it supports. */
#ifndef HD_VERSION_H
#define HD_VERSION_H

#include <stdint.h>

#define HD_VERSION_MAJOR 0
#define HD_VERSION_MINOR 2
#define HD_VERSION_PATCH 0

#define HD_VERSION_NUMBER(major, minor, patch) (10000 * (major) + 100 * (minor) + (patch))
#define HD_VERSION HD_VERSION_NUMBER(HD_VERSION_MAJOR, HD_VERSION_MINOR, HD_VERSION_PATCH)

#define HD_VERSION_APPLY(macro, ...) macro(__VA_ARGS__)
#define HD_VERSION_AS(macro) HD_VERSION_APPLY(macro, HD_VERSION_MAJOR, HD_VERSION_MINOR, HD_VERSION_PATCH)
#define HD_VERSION_DOTTED(major, minor, patch) #major "." #minor "." #patch
#define HD_VERSION_STRING HD_VERSION_AS(HD_VERSION_DOTTED)

/* Symbol versioning: every kernel calls this function, so one that is linked to another version's runtime fails. */
#define HD_OPEN_SYMBOL(major, minor, patch) hd_runtime_##major##_##minor##_##patch##_or_generate_again
#define hd_call_open_general HD_VERSION_AS(HD_OPEN_SYMBOL)

#if UINTPTR_MAX != UINT64_MAX || __BYTE_ORDER__ != __ORDER_LITTLE_ENDIAN__
#error "Heddle needs a 64-bit, little-endian machine."
#endif

#endif
