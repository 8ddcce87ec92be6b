#include "cli/option_values.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "cli/cli.h"
#include "model/names.h"
#include "store/recorder.h"
#include "util/number.h"

#define MAX_KEEP_BYTES (GIB * 1024 * 1024)

/* Commas part the items, and so does a space that follows one and is not next to a dash. */
static char *with_commas_only(const char *list)
{
	struct buf items = { 0 };

	for (const char *at = list + strspn(list, " "); *at; at++) {
		char before = items.len ? items.data[items.len - 1] : ',';
		char after = at[strspn(at, " ")];
		bool follows_item =
			isdigit((unsigned char)before) ||
			(isalpha((unsigned char)before) && !isdigit((unsigned char)after));

		if (*at != ' ')
			buf_add(&items, at, 1);
		else if (follows_item && isalnum((unsigned char)after))
			buf_puts(&items, ",");
	}
	return buf_text(&items);
}

/* False if the list is empty, or add refuses an item. */
static bool add_each(const char *list, struct coverage *coverage,
		     bool (*add)(struct coverage *coverage, const char *first, const char *last))
{
	char *items = with_commas_only(list), *state;
	char *item = strtok_r(items, ",", &state);
	bool is_sound = item;

	for (; item && is_sound; item = strtok_r(NULL, ",", &state)) {
		char *dash = strchr(item, '-');

		if (dash)
			*dash = '\0';
		is_sound = add(coverage, item, dash ? dash + 1 : item);
	}
	free(items);
	return is_sound;
}

static bool add_devices(struct coverage *coverage, const char *first, const char *last)
{
	uint16_t low, high;

	if (!device_parse(first, &low) || !device_parse(last, &high))
		return false;
	if (isdigit((unsigned char)*last) && low != DEVICE_HOST)
		high = device_id(device_kind(low), device_index(high));
	if (device_kind(low) != device_kind(high) || high < low)
		return false;
	for (unsigned device = low; device <= high; device++) {
		coverage_add_device(coverage, device);
		if (isdigit((unsigned char)*first)) /* of whichever kind the machine has */
			coverage_add_device(coverage,
					    device_id(DEVICE_KIND_CUDA, device_index(device)));
	}
	return true;
}

int parse_devices_option(const char *value, struct coverage *coverage)
{
	if (add_each(value, coverage, add_devices))
		return GO_ON;
	return complain(
		EXIT_USAGE,
		"--devices takes a list such as npu:0,cuda:4-7,host, with numbers below %u, "
		"not '%s'.",
		DEVICE_INDEX_LIMIT, value);
}

static bool add_steps(struct coverage *coverage, const char *first, const char *last)
{
	long low, high = LAST_STEP;

	return parse_integer(first, 0, LAST_STEP, &low) &&
	       (!*last || parse_integer(last, low, LAST_STEP, &high)) &&
	       coverage_add_steps(coverage, (struct step_range){ low, high });
}

int parse_steps_option(const char *value, struct coverage *coverage)
{
	if (add_each(value, coverage, add_steps))
		return GO_ON;
	return complain(EXIT_USAGE,
			"--steps takes up to %d steps or ranges, such as 2,10-12,500-, not '%s'.",
			MAX_STEP_RANGES, value);
}

bool parse_size(const char *text, double *bytes)
{
	static const char units[] = "kmgt";
	const char *unit;
	char *rest;

	text += strspn(text, " ");
	*bytes = strtod(text, &rest);
	if (rest == text || rest > text + strspn(text, "0123456789."))
		return false;
	rest += strspn(rest, " ");
	unit = *rest ? strchr(units, tolower((unsigned char)*rest)) : NULL;
	if (unit) {
		*bytes *= (double)(KIB << 10 * (unit - units));
		rest += tolower((unsigned char)rest[1]) == 'i' ? 2 : 1;
	}
	rest += tolower((unsigned char)*rest) == 'b';
	return !rest[strspn(rest, " ")];
}

int parse_keep_option(const char *value, int64_t *bytes)
{
	double size = 0;

	if (strcasecmp(value, "none") != 0 && strcasecmp(value, "off") != 0 &&
	    !parse_size(value, &size))
		return complain(EXIT_USAGE,
				"--keep takes a size such as 256M or 2G, or none, not '%s'.",
				value);
	if (size > 0 && (size < (double)MIN_KEEP_BYTES || size > (double)MAX_KEEP_BYTES))
		return complain(EXIT_USAGE,
				"--keep takes from 1M to 1024T, not '%s'. To keep nothing, use "
				"--keep none.",
				value);
	*bytes = (int64_t)size;
	return GO_ON;
}
