/* `memtop check`: a gate for CI. */
#include <ctype.h>

#include "cli/cli.h"
#include "cli/option_values.h"
#include "cli/subjects.h"
#include "export/text_check.h"
#include "model/names.h"
#include "util/text.h"

static bool parse_limit(char *text, struct peak_limit *limit)
{
	char *size = strchr(text, '=');
	uint16_t device = 0;

	if (size)
		*size++ = '\0';
	if (size && !device_parse(text, &device))
		return false;
	limit->device = size ? device : ANY_DEVICE;
	limit->is_any_kind = size && device_is_bare_number(text);
	size = size ? size : text;
	limit->is_percent = text_ends_with(size, "%");
	if (limit->is_percent)
		size[strlen(size) - 1] = '\0';
	return parse_size(size, &limit->amount) && (!limit->is_percent || limit->amount <= 100);
}

/* "60G", "80%" or "host=8G" */
static int add_peak(struct conditions *conditions, const char *value)
{
	struct peak_limit *limit = vec_add(&conditions->peaks);
	char *text = xstrdup(value);
	bool is_valid = parse_limit(text, limit);

	free(text);
	if (!is_valid)
		return complain(EXIT_USAGE,
				"--max-peak takes a size such as 60G, 80%% or host=8G, not '%s'.",
				value);
	if (limit->amount > 0 && limit->amount < (double)KIB &&
	    isdigit((unsigned char)value[strlen(value) - 1]))
		return complain(EXIT_USAGE, "--max-peak %s would be bytes. Did you mean %sG?",
				value, value);
	return GO_ON;
}

static int parse(struct conditions *conditions, int argc, char **argv)
{
	static const struct option options[] = {
		{ "max-peak", required_argument, NULL, 'p' },
		{ "no-leaks", no_argument, NULL, 'l' },
		{ "no-oom", no_argument, NULL, 'o' },
		{ "help", no_argument, NULL, 'h' },
		{ 0 },
	};
	int id, status = GO_ON;

	while (status == GO_ON && (id = getopt_long(argc, argv, ":h", options, NULL)) != -1) {
		if (id == 'p')
			status = add_peak(conditions, optarg);
		else if (id == 'l')
			conditions->no_leaks = true;
		else if (id == 'o')
			conditions->no_oom = true;
		else
			status = id == 'h' ? print_help() : complain_of_option(id, argv);
	}
	if (status != GO_ON)
		return status;
	if (optind == argc)
		return complain(EXIT_USAGE, "check takes one recording or running job, or one for "
					    "each node. 'memtop ls' lists them.");
	if (!conditions->peaks.count && !conditions->no_leaks && !conditions->no_oom)
		return complain(
			EXIT_USAGE,
			"check needs a condition: --max-peak SIZE, --no-leaks or --no-oom.");
	return GO_ON;
}

static void put_line(struct buf *out, const char *before, const char *text)
{
	buf_puts(out, before);
	text_put_printable(out, text);
	buf_puts(out, "\n");
}

/* The nodes that fail come first. What was not seen cannot be vouched for. */
static bool check_nodes(struct buf *out, const struct conditions *conditions,
			const struct subjects *subjects)
{
	size_t failures = subjects->absent.count, count = failures + subjects->all.count;
	struct buf passed = { 0 }, own = { 0 };

	vec_each(subject, &subjects->all) {
		bool passes;

		own.len = 0;
		put_line(&own, "== ", subject->node);
		passes = check_put_text(&own, conditions, subject->model, subject->shortfall);
		buf_puts(passes ? &passed : out, buf_text(&own));
		failures += !passes;
	}
	vec_each(absentee, &subjects->absent) {
		put_line(out, "== ", absentee->node);
		put_line(out, "FAIL  recording  The node is missing: ", absentee->why);
	}
	buf_puts(out, buf_text(&passed));
	if (failures)
		buf_printf(out, "\nFAIL on %zu of %zu nodes.\n", failures, count);
	else
		buf_printf(out, "\nok on all %zu nodes.\n", count);
	buf_free(&passed);
	buf_free(&own);
	return !failures;
}

static int check(const struct conditions *conditions, char **sources, size_t count)
{
	struct subjects subjects;
	struct buf text = { 0 };
	bool passes = subjects_open(&subjects, sources, count);

	if (passes && count == 1)
		passes = check_put_text(&text, conditions, subjects.all.items->model,
					subjects.all.items->shortfall);
	else if (subjects.all.count)
		passes = check_nodes(&text, conditions, &subjects);
	subjects_close(&subjects);
	return print_output(&text) == EXIT_SUCCESS && passes ? EXIT_SUCCESS : EXIT_FAILURE;
}

int command_check(int argc, char **argv)
{
	struct conditions conditions = { 0 };
	int status = parse(&conditions, argc, argv);

	if (status == GO_ON)
		status = check(&conditions, argv + optind, argc - optind);
	vec_free(&conditions.peaks);
	return status;
}
