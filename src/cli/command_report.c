/* `memtop report`: the findings of a running job or a recording, as text or JSON. */
#include <string.h>
#include <unistd.h>

#include "cli/cli.h"
#include "cli/jobs.h"
#include "cli/subject.h"
#include "export/report.h"

#define MAX_LISTED_PIDS 16

struct request_for_report {
	const char *source;
	bool as_json, has_when;
	struct report report;
};

static int take_option(struct request_for_report *wanted, int id, char **argv)
{
	long number;

	switch (id) {
	case 'j':
		wanted->as_json = true;
		return GO_ON;
	case 'a':
		wanted->has_when = true;
		if (when_parse(optarg, &wanted->report.when))
			return GO_ON;
		return complain(EXIT_USAGE, "--at takes " WHEN_FORMS ", not '%s'.", optarg);
	case 't':
		if (!parse_integer(optarg, 0, INT32_MAX, &number))
			return complain(EXIT_USAGE, "--top takes a number, 0 for all, not '%s'.",
					optarg);
		wanted->report.top = number;
		wanted->report.lists_small = true;
		return GO_ON;
	case 'p':
		if (!parse_integer(optarg, 1, INT32_MAX, &number))
			return complain(EXIT_USAGE, "--process takes a pid, not '%s'.", optarg);
		wanted->report.pid = number;
		return GO_ON;
	default:
		return id == 'h' ? print_help() : complain_of_option(id, argv);
	}
}

/* SOURCE@WHEN, as diff takes it. */
static void take_source(struct request_for_report *wanted, char *word)
{
	wanted->source = word;
	if (wanted->has_when || !strchr(word, '@') || access(word, F_OK) == 0 || jobs_include(word))
		return;
	for (char *at = strchr(word + 1, '@'); at && !wanted->has_when; at = strchr(at + 1, '@')) {
		wanted->has_when = when_parse(at + 1, &wanted->report.when);
		if (wanted->has_when)
			*at = '\0';
	}
}

static int parse(struct request_for_report *wanted, int argc, char **argv)
{
	static const struct option options[] = {
		{ "json", no_argument, NULL, 'j' },
		{ "at", required_argument, NULL, 'a' },
		{ "top", required_argument, NULL, 't' },
		{ "process", required_argument, NULL, 'p' },
		{ "help", no_argument, NULL, 'h' },
		{ 0 },
	};
	int id, status = GO_ON;

	while (status == GO_ON && (id = getopt_long(argc, argv, ":h", options, NULL)) != -1)
		status = take_option(wanted, id, argv);
	if (status != GO_ON)
		return status;
	if (optind < argc - 1) {
		complain(0, "report takes one recording or running job, and cannot merge several. "
			    "Report each alone, or compare two with 'memtop diff'.");
		return EXIT_USAGE;
	}
	if (optind == argc) {
		complain(0, "report takes one recording or running job. 'memtop ls' lists them.");
		return EXIT_USAGE;
	}
	take_source(wanted, argv[optind]);
	return GO_ON;
}

/* Those with a rank come first: a small number is likely to have been meant as one. */
static int complain_of_pid(const struct model *model, uint32_t pid)
{
	struct buf text = { 0 };
	size_t count = 0;

	buf_printf(&text, "the job has no process %u. --process takes a pid", pid);
	for (int ranked = 1; ranked >= 0; ranked--) {
		vec_each(process, &model->processes) {
			const struct process_info *info = &process->info;

			if (!info->pid || (info->rank >= 0) != ranked || ++count > MAX_LISTED_PIDS)
				continue;
			buf_printf(&text, "%s %u", count == 1 ? ":" : ",", info->pid);
			if (ranked)
				buf_printf(&text, " (rank %d)", info->rank);
		}
	}
	buf_puts(&text, count > MAX_LISTED_PIDS ? ", and more that --json lists." : ".");
	return complain_with(EXIT_FAILURE, buf_text(&text));
}

static int print_report(const struct request_for_report *wanted, struct subject *subject)
{
	struct report report = wanted->report;
	struct buf text = { 0 };

	if (report.pid && !model_has_pid(subject->model, report.pid))
		return complain_of_pid(subject->model, report.pid);
	if (!subject_look_at(subject, wanted->has_when ? &report.when : NULL))
		return EXIT_FAILURE;
	report.model = subject->model;
	report.then = subject->then;
	report.moment = &subject->moment;
	report.when = subject->when;
	report.shortfall = subject->shortfall;
	report.is_live = subject->is_live;
	(wanted->as_json ? report_put_json : report_put_text)(&text, &report);
	return print_output(&text);
}

int command_report(int argc, char **argv)
{
	struct request_for_report wanted = { .report = { .top = REPORT_DEFAULT_TOP } };
	int status = parse(&wanted, argc, argv);
	struct subject subject;

	if (status != GO_ON)
		return status;
	status = subject_open(&subject, wanted.source) ? print_report(&wanted, &subject)
						       : EXIT_FAILURE;
	subject_close(&subject);
	return status;
}
