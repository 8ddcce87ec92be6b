/* Small arithmetic that several layers share. */
#ifndef MEMTOP_UTIL_NUMBER_H
#define MEMTOP_UTIL_NUMBER_H

#include <stdint.h>

#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))
#define CLAMP(value, low, high) MAX(low, MIN(value, high))

/* For qsort: negative, zero or positive. */
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

#define KIB INT64_C(1024)
#define MIB (KIB * 1024)
#define GIB (MIB * 1024)

/* A figure that nobody has measured. Never shown as 0. */
#define UNKNOWN INT64_MIN

#endif
