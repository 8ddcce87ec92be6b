#include "util/format.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "util/alloc.h"
#include "util/number.h"

static struct figure figure(const char *format, ...) PRINTF_LIKE(1, 2);

static struct figure figure(const char *format, ...)
{
	struct figure result;
	va_list args;

	va_start(args, format);
	vsnprintf(result.text, sizeof(result.text), format, args);
	va_end(args);
	return result;
}

/* Scales value to under 1000 in magnitude, and returns how often it was divided. */
static int scale_down(double *value, double base)
{
	int power = 0;

	for (; *value >= 999.5 || *value <= -999.5; power++)
		*value /= base;
	return power;
}

struct figure format_bytes(int64_t bytes)
{
	double value = (double)bytes;
	int power = scale_down(&value, 1024);

	if (bytes == UNKNOWN)
		return figure("?");
	if (!power)
		return figure("%" PRId64 " B", bytes);
	return figure("%.*f %ciB", value < 99.95 && value > -99.95, value, " KMGTPE"[power]);
}

struct figure format_bytes_short(int64_t bytes)
{
	double value = (double)bytes;
	int power = scale_down(&value, 1024);

	if (bytes == UNKNOWN)
		return figure("?");
	if (!power)
		return figure("%" PRId64, bytes);
	return figure("%.3g%c", value, " KMGTPE"[power]);
}

struct figure format_change(int64_t bytes)
{
	return figure("%s%s", bytes > 0 ? "+" : "", format_bytes(bytes).text);
}

struct figure format_count(int64_t count)
{
	struct figure digits = figure("%" PRId64, count), result;
	size_t len = strlen(digits.text), out = 0;

	if (count == UNKNOWN)
		return figure("?");
	for (size_t i = 0; i <= len; i++) {
		if (i && i < len && (len - i) % 3 == 0 && digits.text[i - 1] != '-')
			result.text[out++] = ',';
		result.text[out++] = digits.text[i];
	}
	return result;
}

struct figure format_count_short(int64_t count)
{
	double value = (double)count;
	int power = scale_down(&value, 1000);

	if (count == UNKNOWN)
		return figure("?");
	if (!power)
		return figure("%" PRId64, count);
	return figure("%.*f%c", value < 9.95 && value > -9.95, value, " kMGTPE"[power]);
}

struct figure format_clock(uint64_t ns)
{
	unsigned long s = ns / 1000000000;
	struct figure clock = figure("%02lu:%02lu:%02lu", s / 3600 % 24, s / 60 % 60, s % 60);

	return s < 86400 ? clock : figure("%lud %s", s / 86400, clock.text);
}

struct figure format_duration(uint64_t ns)
{
	double s = (double)ns / 1e9;

	if (s < 0.9995)
		return figure("%.0f ms", s * 1000);
	if (s < 99.95)
		return figure("%.1f s", s);
	if (s < 99.5 * 60)
		return figure("%.0f min", s / 60);
	if (s < 48 * 3600)
		return figure("%.1f h", s / 3600);
	return figure("%.1f days", s / 86400);
}

struct figure format_instant(uint64_t ns)
{
	return ns < UINT64_C(99950000000) ? format_duration(ns) : format_clock(ns);
}

/* Reads digits with an optional fraction, whatever the locale. NULL if there are none. */
static const char *read_decimal(const char *at, double *value)
{
	const char *start = at;
	double place = 1;

	for (*value = 0; isdigit((unsigned char)*at); at++)
		*value = *value * 10 + (*at - '0');
	if (*at == '.' && isdigit((unsigned char)at[1]))
		for (at++; isdigit((unsigned char)*at); at++)
			*value += (*at - '0') * (place /= 10);
	return at == start ? NULL : at;
}

/* The seconds in the unit that is spelled by len letters, or 0. */
static double unit_seconds(const char *word, size_t len)
{
	static const struct {
		const char *name;
		double seconds;
	} units[] = {
		{ "seconds", 1 },  { "secs", 1 },   { "minutes", 60 }, { "mins", 60 },
		{ "hours", 3600 }, { "hrs", 3600 }, { "days", 86400 }, { "ms", 0.001 },
	};

	for (size_t i = 0; i < ARRAY_LEN(units); i++)
		if (strncasecmp(units[i].name, word, len) == 0)
			return units[i].seconds;
	return 0;
}

/* "01:30" or "1:02:03". Returns where it ends, or NULL. */
static const char *read_clock(const char *at, double *seconds)
{
	double value;

	for (int parts = 1; (at = read_decimal(at, &value)); parts++, at++) {
		*seconds = *seconds * 60 + value;
		if (*at != ':' || parts == 3)
			return at + strspn(at, " ");
	}
	return NULL;
}

/* "1h 30min". Only the last number may go without a unit. Returns where it ends, or NULL. */
static const char *read_amounts(const char *at, double *seconds)
{
	double value;

	while ((at = read_decimal(at, &value))) {
		size_t letters = 0;

		at += strspn(at, " ");
		while (isalpha((unsigned char)at[letters]))
			letters++;
		if (!unit_seconds(at, letters))
			return NULL;
		*seconds += value * unit_seconds(at, letters);
		at += letters + strspn(at + letters, " ");
		if (!*at || !letters)
			return at;
	}
	return NULL;
}

bool parse_duration(const char *text, uint64_t *ns)
{
	const char *at = text + strspn(text, " ");
	double seconds = 0;

	at = strchr(at, ':') ? read_clock(at, &seconds) : read_amounts(at, &seconds);
	if (!at || *at || seconds > 1e9)
		return false;
	/* Rounded, or "4.1" would name the instant before an event at 4.1 s. */
	*ns = ((uint64_t)(seconds * 2e9) + 1) / 2;
	return true;
}

bool parse_integer(const char *text, long low, long high, long *value)
{
	char *end;

	errno = 0;
	*value = strtol(text, &end, 10);
	return !errno && end != text && !*end && *value >= low && *value <= high;
}
