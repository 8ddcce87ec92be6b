/* `memtop check`: a gate for CI. */
#include <ctype.h>

#include "cli/cli.h"
#include "cli/option_values.h"
#include "cli/subject.h"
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
	if (optind != argc - 1)
		return complain(
			EXIT_USAGE,
			"check takes one recording or running job. 'memtop ls' lists them.");
	if (!conditions->peaks.count && !conditions->no_leaks && !conditions->no_oom)
		return complain(
			EXIT_USAGE,
			"check needs a condition: --max-peak SIZE, --no-leaks or --no-oom.");
	return GO_ON;
}

static int check(const struct conditions *conditions, const char *source)
{
	struct subject subject;
	struct buf text = { 0 };
	bool passes = subject_open(&subject, source) &&
		      check_put_text(&text, conditions, subject.model, subject.shortfall);

	subject_close(&subject);
	return print_output(&text) == EXIT_SUCCESS && passes ? EXIT_SUCCESS : EXIT_FAILURE;
}

int command_check(int argc, char **argv)
{
	struct conditions conditions = { 0 };
	int status = parse(&conditions, argc, argv);

	if (status == GO_ON)
		status = check(&conditions, argv[optind]);
	vec_free(&conditions.peaks);
	return status;
}
