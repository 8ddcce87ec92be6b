/* `memtop report`: the findings of a running job or a recording, as text or JSON. */
#include "cli/cli.h"
#include "cli/subjects.h"
#include "export/report_nodes.h"

#define MAX_LISTED_PIDS 16

struct request_for_report {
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
	case 'b':
		wanted->report.by_operator =
			strcasecmp(optarg, "operator") == 0 || strcasecmp(optarg, "op") == 0;
		if (wanted->report.by_operator || strcasecmp(optarg, "site") == 0)
			return GO_ON;
		return complain(EXIT_USAGE, "--by takes site or operator, not '%s'.", optarg);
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
		{ "by", required_argument, NULL, 'b' },
		{ "process", required_argument, NULL, 'p' },
		{ "help", no_argument, NULL, 'h' },
		{ 0 },
	};
	int id, status = GO_ON;

	while (status == GO_ON && (id = getopt_long(argc, argv, ":h", options, NULL)) != -1)
		status = take_option(wanted, id, argv);
	if (status != GO_ON)
		return status;
	if (optind == argc)
		return complain(EXIT_USAGE, "report takes one recording or running job, or one for "
					    "each node. 'memtop ls' lists them.");
	return sources_take_when(argv + optind, &wanted->report.when, &wanted->has_when);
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

static struct report report_of(const struct request_for_report *wanted,
			       const struct subject *subject)
{
	struct report report = wanted->report;

	report.model = subject->model;
	report.then = subject->then;
	report.moment = subject->then ? &subject->moment : NULL;
	report.when = subject->when;
	report.shortfall = subject->shortfall;
	report.is_live = subject->is_live;
	return report;
}

static int print_report(const struct request_for_report *wanted, struct subject *subject)
{
	struct buf text = { 0 };
	struct report report;

	if (wanted->report.pid && !model_has_pid(subject->model, wanted->report.pid))
		return complain_of_pid(subject->model, wanted->report.pid);
	if (!subject_look_at(subject, wanted->has_when ? &wanted->report.when : NULL))
		return EXIT_FAILURE;
	report = report_of(wanted, subject);
	(wanted->as_json ? report_put_json : report_put_text)(&text, &report);
	return print_output(&text);
}

/* A pid means something on one node only. */
static int print_process(const struct request_for_report *wanted, struct subjects *subjects)
{
	struct subject *home = NULL;

	vec_each(subject, &subjects->all) {
		if (!model_has_pid(subject->model, wanted->report.pid))
			continue;
		if (home)
			return complain(EXIT_FAILURE,
					"both %s and %s have a process %u. Give one source alone.",
					home->source, subject->source, wanted->report.pid);
		home = subject;
	}
	return home ? print_report(wanted, home)
		    : complain(EXIT_FAILURE,
			       "no node has a process %u. Without --process, the ranks' pids are "
			       "listed.",
			       wanted->report.pid);
}

static int print_nodes(const struct request_for_report *wanted, struct subjects *subjects)
{
	struct nodes_report report = { .shares_clock = subjects->share_clock,
				       .top = wanted->report.top };
	struct buf text = { 0 };

	if (!subjects_look_at(subjects, wanted->has_when ? &wanted->report.when : NULL))
		return EXIT_FAILURE;
	vec_each(subject, &subjects->all) {
		struct node_report *node = vec_add(&report.nodes);

		*node = (struct node_report){ subject->node, subject->source, subject->refusal,
					      subject->offset_ns, report_of(wanted, subject) };
		if (subject->refusal)
			free(subject_try(subject, NULL));
		subject_digest(subject, &node->digest);
	}
	vec_each(absentee, &subjects->absent)
		*vec_add(&report.nodes) =
			(struct node_report){ absentee->node, absentee->source, absentee->why };
	nodes_report_order(&report);
	(wanted->as_json ? nodes_put_json : nodes_put_text)(&text, &report);
	nodes_report_free(&report);
	return print_output(&text);
}

int command_report(int argc, char **argv)
{
	struct request_for_report wanted = { .report = { .top = REPORT_DEFAULT_TOP } };
	int status = parse(&wanted, argc, argv);
	struct subjects subjects;
	bool is_whole;

	if (status != GO_ON)
		return status;
	is_whole = subjects_open(&subjects, argv + optind, argc - optind);
	if (!subjects.all.count)
		status = EXIT_FAILURE;
	else if (argc - optind == 1)
		status = print_report(&wanted, subjects.all.items);
	else
		status = (wanted.report.pid ? print_process : print_nodes)(&wanted, &subjects);
	subjects_close(&subjects);
	return is_whole ? status : EXIT_FAILURE;
}
