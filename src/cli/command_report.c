/* `memtop report`: the findings of a running job or a recording, as text or JSON. */
#include <sys/stat.h>

#include "cli/cli.h"
#include "cli/jobs.h"
#include "export/report.h"
#include "store/source.h"
#include "util/text.h"

#define FLUSH_PATIENCE_NS (3 * SECOND) /* a recording is written once a second */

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
		return complain(EXIT_USAGE,
				"--at takes now, peak[:DEVICE], oom[:N], exit or a time such as "
				"90s, not '%s'.",
				optarg);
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
	if (optind != argc - 1) {
		complain(0, "report takes one recording or running job. 'memtop ls' lists them.");
		return EXIT_USAGE;
	}
	wanted->source = argv[optind];
	return GO_ON;
}

/* A job is often called after its script, which may well be in this directory. */
static bool means_file(const char *source)
{
	struct stat file;

	if (stat(source, &file) < 0)
		return text_ends_with(source, ".memtop") ||
		       (strchr(source, '/') && !text_ends_with(source, ".sock"));
	return !S_ISSOCK(file.st_mode) &&
	       (strchr(source, '/') || text_ends_with(source, ".memtop") || !jobs_include(source));
}

/* NULL unless the recording has that instant, or soon gets it. */
static struct stream *read_past(const char *path, uint64_t wanted_ns)
{
	uint64_t start_ns = clock_now_ns();
	struct stat file;

	/* Reading a pipe would take the recording from whoever is at its end. */
	if (stat(path, &file) < 0 || !S_ISREG(file.st_mode))
		return NULL;
	do {
		char *why = NULL;
		struct stream *past = source_read_file(path, wanted_ns, &why);

		free(why);
		if (past && past->has_wanted)
			return past;
		stream_free(past);
		clock_sleep_ns(200 * MILLISECOND);
	} while (clock_now_ns() - start_ns < FLUSH_PATIENCE_NS);
	return NULL;
}

/* A running job's earlier instants are in its recording, if it has one. */
static struct stream *glance(const char *job, uint64_t wanted_ns)
{
	char *socket_path = jobs_find(job, true), *why = NULL;
	struct stream *stream = socket_path ? source_glance(socket_path, &why) : NULL, *past;

	free(socket_path);
	if (stream && wanted_ns < stream->model->time_ns && stream->model->job.recording_path) {
		past = read_past(model_string(stream->model, stream->model->job.recording_path),
				 wanted_ns);
		if (past) {
			stream_free(stream);
			return past;
		}
	}
	if (why)
		complain(0, "%s", why);
	free(why);
	return stream;
}

static char *find_moment(struct report *report, const struct stream *stream, struct moment *moment)
{
	const struct model *model = stream->model;

	if (report->when.kind != WHEN_TIME)
		return when_resolve(&report->when, model, moment);
	if (stream->has_wanted) {
		moment_copy(moment, &stream->wanted);
		return NULL;
	}
	if (report->when.time_ns >= model->time_ns)
		return xasprintf("that time has not been reached: the last instant is %s.",
				 format_instant(model->time_ns).text);
	return xasprintf("that instant is not kept: the earliest is %s, but for 'peak' and 'oom'. "
			 "Record with -o to keep them all.",
			 format_instant(stream->earliest_ns).text);
}

static int print_report(struct request_for_report *wanted, const struct stream *stream)
{
	struct report report = wanted->report;
	struct moment moment = { 0 };
	struct buf text = { 0 };
	char *why;

	report.model = stream->model;
	report.moment = &moment;
	report.shortfall = stream_shortfall(stream, report.is_live);
	if (report.pid && !model_has_pid(report.model, report.pid))
		return complain(EXIT_FAILURE,
				"the job has no process %u. 'memtop report --json' lists them.",
				report.pid);
	if (!wanted->has_when && !report.is_live)
		report.when = when_at_rest(report.model);
	why = find_moment(&report, stream, &moment);
	if (!why)
		(wanted->as_json ? report_put_json : report_put_text)(&text, &report);
	moment_free(&moment);
	return why ? complain_with(EXIT_FAILURE, why) : print_output(&text);
}

int command_report(int argc, char **argv)
{
	struct request_for_report wanted = { .report = { .top = REPORT_DEFAULT_TOP } };
	int status = parse(&wanted, argc, argv);
	uint64_t wanted_ns =
		wanted.report.when.kind == WHEN_TIME ? wanted.report.when.time_ns : UINT64_MAX;
	struct stream *stream;
	char *why = NULL;

	if (status != GO_ON)
		return status;
	wanted.report.is_live = !means_file(wanted.source);
	if (wanted.report.is_live)
		stream = glance(wanted.source, wanted_ns);
	else if (!(stream = source_read_file(wanted.source, wanted_ns, &why)))
		return complain_with(EXIT_FAILURE, why);
	status = stream ? print_report(&wanted, stream) : EXIT_FAILURE;
	stream_free(stream);
	return status;
}
