/* Reads the frameworks' messages. Each function moves the text on past what it has read. */
#ifndef MEMTOP_HOOK_SCAN_H
#define MEMTOP_HOOK_SCAN_H

#include <stdbool.h>
#include <string.h>

#include "ipc/vocabulary.h"

static inline bool scan_skip(const char **text, const char *expected)
{
	size_t len = strlen(expected);

	if (strncmp(*text, expected, len) != 0)
		return false;
	*text += len;
	return true;
}

static inline bool scan_number(const char **text, uint64_t *number)
{
	const char *start = *text;

	for (*number = 0; **text >= '0' && **text <= '9' && *text - start < 12; ++*text)
		*number = *number * 10 + (**text - '0');
	return *text != start;
}

/* "512 bytes", "2.00 MiB", "26.44 GiB". Not strtod(), which follows the job's locale. */
static inline bool scan_size(const char **text, uint64_t *bytes, uint8_t *flags)
{
	static const char *const units[] = { " bytes", " KiB", " MiB", " GiB" };
	uint64_t whole, hundredths = 0;

	if (!scan_number(text, &whole) || (scan_skip(text, ".") && !scan_number(text, &hundredths)))
		return false;
	for (unsigned i = 0; i < sizeof(units) / sizeof(units[0]); i++) {
		if (!scan_skip(text, units[i]))
			continue;
		*bytes = whole >> (62 - 10 * i)
				 ? INT64_MAX
				 : (whole << 10 * i) + (hundredths % 100 << 10 * i) / 100;
		*flags |= i == 3 || hundredths ? ALLOC_ROUNDED : 0;
		return true;
	}
	return false;
}

#endif
