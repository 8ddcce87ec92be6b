#include "basics.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

void sim_die(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	fputs("simnpu: ", stderr);
	vfprintf(stderr, format, args);
	fputc('\n', stderr);
	va_end(args);
	/* Exit handlers may call back in, and the caller may hold a lock. */
	_exit(2);
}

void *sim_realloc(void *ptr, size_t size)
{
	void *moved = realloc(ptr, size);

	if (!moved)
		sim_die("the host is out of memory");
	return moved;
}

void *sim_zalloc(size_t size)
{
	return memset(sim_realloc(NULL, size), 0, size);
}

uint64_t sim_setting(const char *name, uint64_t fallback)
{
	static const char units[] = "KMGT";
	const char *text = getenv(name);
	const char *unit;
	unsigned shift = 0;
	uint64_t value;
	char *end;

	if (!text || !*text)
		return fallback;
	value = strtoull(text, &end, 10);
	unit = *end ? strchr(units, *end) : NULL;
	if (unit) {
		shift = 10 * (unit - units + 1);
		end++;
	}
	if (*text < '0' || *text > '9' || *end || value > SIM_MAX_BYTES >> shift)
		sim_die("%s=%s: expected a whole number, such as 8, 512M or 64G", name, text);
	return value << shift;
}
