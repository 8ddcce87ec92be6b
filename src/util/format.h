/* Figures as people read them, and as they type them. */
#ifndef MEMTOP_UTIL_FORMAT_H
#define MEMTOP_UTIL_FORMAT_H

#include <stdbool.h>
#include <stdint.h>

/* Returned by value, so that a call can stand among printf's arguments. UNKNOWN is "?". */
struct figure {
	char text[32];
};

struct figure format_bytes(int64_t bytes);	 /* "926 MiB", "12.4 GiB" */
struct figure format_bytes_short(int64_t bytes); /* "64G", "1.5M": for an axis */
struct figure format_change(int64_t bytes);	 /* "+28.0 MiB" */
struct figure format_count(int64_t count);	 /* "3,344" */
struct figure format_count_short(int64_t count); /* "38k" */
struct figure format_clock(uint64_t ns);	 /* "00:03:12", "2d 04:00:10" */
struct figure format_duration(uint64_t ns);	 /* "41.2 s", "6 min", "3.5 h" */
struct figure format_instant(uint64_t ns);	 /* "41.2 s", "00:06:03": fit to find in a log */

/* "90", "90s", "1.5 min", "2h", "1m30s", "01:30", "1:02:03". */
bool parse_duration(const char *text, uint64_t *ns);

/* A whole number from low to high, with nothing after it. */
bool parse_integer(const char *text, long low, long high, long *value);

#endif
