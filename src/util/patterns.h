/* Trying a text against a table of patterns. */
#ifndef MEMTOP_UTIL_PATTERNS_H
#define MEMTOP_UTIL_PATTERNS_H

#include <stdbool.h>
#include <string.h>

#include "util/alloc.h"

static inline bool text_matches_any(const char *const *patterns, size_t count, const char *text,
				    bool (*matches)(const char *text, const char *pattern))
{
	for (size_t i = 0; i < count; i++)
		if (matches(text, patterns[i]))
			return true;
	return false;
}

#define TEXT_MATCHES_ANY(patterns, text, matches) \
	text_matches_any(patterns, ARRAY_LEN(patterns), text, matches)

static inline bool text_contains(const char *text, const char *pattern)
{
	return strstr(text, pattern);
}

static inline bool text_equals(const char *text, const char *pattern)
{
	return strcmp(text, pattern) == 0;
}

#endif
