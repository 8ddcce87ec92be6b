/* `memtop export`: a running job or a recording in another tool's format. */
#include <errno.h>
#include <signal.h>
#include <sys/stat.h>

#include "cli/cli.h"
#include "cli/export_target.h"
#include "cli/subjects.h"
#include "model/names.h"

struct request_for_export {
	const char *format_name, *path;
	const struct export_format *format;
	struct when at, from;
	bool has_at, has_from, is_quiet, is_any_kind;
	uint32_t pid;
	int device;
};

static int take_when(const char *option, struct when *when, bool *has_when)
{
	*has_when = when_parse(optarg, when);
	return *has_when
		       ? GO_ON
		       : complain(EXIT_USAGE, "%s takes " WHEN_FORMS ", not '%s'.", option, optarg);
}

static int take_option(struct request_for_export *wanted, int id, char **argv)
{
	uint16_t device;
	long number;

	switch (id) {
	case 'f':
		wanted->format_name = optarg;
		return GO_ON;
	case 'o':
		wanted->path = optarg;
		return *optarg ? GO_ON : complain(EXIT_USAGE, "-o needs a file, or - for stdout.");
	case 'q':
		wanted->is_quiet = true;
		return GO_ON;
	case 'a':
		return take_when("--at", &wanted->at, &wanted->has_at);
	case 's':
		return take_when("--from", &wanted->from, &wanted->has_from);
	case 'p':
		if (!parse_integer(optarg, 1, INT32_MAX, &number))
			return complain(EXIT_USAGE, "--process takes a pid, not '%s'.", optarg);
		wanted->pid = number;
		return GO_ON;
	case 'd':
		if (!device_parse(optarg, &device))
			return complain(EXIT_USAGE,
					"--device takes one such as npu:0 or host, not "
					"'%s'.",
					optarg);
		wanted->device = device;
		wanted->is_any_kind = device_is_bare_number(optarg);
		return GO_ON;
	default:
		return id == 'h' ? print_help() : complain_of_option(id, argv);
	}
}

static int parse(struct request_for_export *wanted, int argc, char **argv)
{
	static const struct option options[] = {
		{ "format", required_argument, NULL, 'f' },
		{ "output", required_argument, NULL, 'o' },
		{ "at", required_argument, NULL, 'a' },
		{ "from", required_argument, NULL, 's' },
		{ "process", required_argument, NULL, 'p' },
		{ "device", required_argument, NULL, 'd' },
		{ "quiet", no_argument, NULL, 'q' },
		{ "help", no_argument, NULL, 'h' },
		{ 0 },
	};
	int id, status = GO_ON;

	while (status == GO_ON && (id = getopt_long(argc, argv, ":f:o:qh", options, NULL)) != -1)
		status = take_option(wanted, id, argv);
	if (status != GO_ON)
		return status;
	if (optind == argc)
		return complain(EXIT_USAGE, "export takes a recording or a running job. 'memtop "
					    "ls' lists them.");
	wanted->format = export_format_find(wanted->format_name, wanted->path);
	if (!wanted->format)
		return EXIT_USAGE;
	if (argc - optind > 1 && !wanted->format->holds_machines)
		return complain(EXIT_USAGE,
				"the format %s holds one machine. Export each source alone, or "
				"take perfetto, folded or html, which hold several.",
				wanted->format->name);
	if (wanted->has_from && !wanted->format->has_history)
		return complain(EXIT_USAGE,
				"the format %s shows one instant, so it takes --at and "
				"no --from.",
				wanted->format->name);
	return sources_take_when(argv + optind, &wanted->at, &wanted->has_at);
}

static bool check_filters(struct request_for_export *wanted, const struct subjects *subjects)
{
	bool has_pid = !wanted->pid, has_device = wanted->device == ANY_DEVICE;

	vec_each(subject, &subjects->all) {
		if (!has_device && wanted->is_any_kind)
			wanted->device = (int)model_device_numbered(subject->model, wanted->device);
		has_pid = has_pid || model_has_pid(subject->model, wanted->pid);
		has_device = has_device || model_device(subject->model, wanted->device);
	}
	if (!has_pid)
		return complain(false,
				"the job has no process %u. --process takes a pid, and "
				"'memtop report --json' lists them.",
				wanted->pid);
	return has_device || complain(false,
				      "the job never used %s. 'memtop report' shows those "
				      "that it did.",
				      device_name(wanted->device).text);
}

/* Peaks, OOMs and snapshots outlive their events, but their blocks do not. NULL if it is kept. */
static char *refuse_instant(struct subject *subject)
{
	uint64_t time_ns = subject->when.time_ns;
	struct seeker *seeker = subject_seeker(subject);
	char *instant, *why;

	if (time_ns == subject->then->time_ns ||
	    (seeker && seeker_nearest_ns(seeker, time_ns, true) == time_ns))
		return NULL;
	instant = when_describe(subject->when);
	if (seeker)
		why = xasprintf(
			"the events %s, %s into the run, are not kept: the nearest are at %s",
			instant, format_instant(time_ns).text,
			format_instant(seeker_nearest_ns(seeker, time_ns, true)).text);
	else
		why = xasprintf("the events %s are not kept, as the job has no recording", instant);
	free(instant);
	return why;
}

static bool look_at_end(const struct request_for_export *wanted, struct subjects *subjects,
			struct export_job *job)
{
	const struct export_format *format = wanted->format;
	const struct when *when = wanted->has_at	? &wanted->at
				  : format->runs_to_end ? &(struct when){ WHEN_NOW }
							: NULL;

	if (!subjects_look_at(subjects, when))
		return false;
	vec_each(subject, &subjects->all) {
		char *why = format->has_history && subject->then ? refuse_instant(subject) : NULL;

		if (!why)
			continue;
		if (wanted->has_at) {
			complain(0,
				 "%s. The formats folded and html need no events. To keep more, "
				 "raise --keep or record with -o.",
				 why);
			free(why);
			return false;
		}
		export_note(job, NULL, "This is the state at exit, since %s.", why);
		free(why);
		if (!subject_look_at(subject, &(struct when){ WHEN_EXIT }))
			return false;
	}
	return true;
}

static struct export_machine machine_of(const struct request_for_export *wanted,
					struct subject *subject)
{
	return (struct export_machine){
		.report = { subject->model, subject->then, &subject->moment, subject->when,
			    wanted->pid, REPORT_DEFAULT_TOP, subject->shortfall, subject->is_live },
		.seeker = wanted->format->has_history ? subject_seeker(subject) : NULL,
		.is_cut = wanted->has_from,
		.is_approximate = subject->stream->approximate ||
				  (subject->past && seeker_is_approximate(subject->seeker)),
		.offset_ns = subject->offset_ns,
	};
}

static bool find_starts(const struct request_for_export *wanted, struct subjects *subjects,
			struct export_job *job, uint64_t *starts)
{
	/* First of all, so that a running job's recording is waited for up to the present. */
	vec_each(subject, &subjects->all)
		if (wanted->format->has_history)
			subject_seeker(subject);
	if (!wanted->has_from)
		return true;
	if (!subjects_look_at(subjects, &wanted->from))
		return false;
	vec_each(subject, &subjects->all) {
		if (!subject->then)
			export_note(job, NULL, "%s is shown from its start: %s", subject->node,
				    subject->refusal);
		*starts++ = subject->then ? subject->when.time_ns : 0;
	}
	return true;
}

static bool find_machines(const struct request_for_export *wanted, struct subjects *subjects,
			  struct export_job *job)
{
	uint64_t *starts = xcalloc(subjects->all.count, sizeof(*starts));
	bool is_found =
		find_starts(wanted, subjects, job, starts) && look_at_end(wanted, subjects, job);

	for (size_t at = 0; is_found && at < subjects->all.count; at++) {
		struct subject *subject = &subjects->all.items[at];
		struct export_machine *machine;

		if (!subject->then) {
			export_note(job, NULL, "%s is left out: %s", subject->node,
				    subject->refusal);
			continue;
		}
		machine = vec_add(&job->machines);
		*machine = machine_of(wanted, subject);
		machine->from_ns = starts[at];
		machine->node = subjects->all.count > 1 ? subject->node : NULL;
		if (machine->from_ns > subject->when.time_ns)
			is_found = complain(false,
					    "--from is %s into the run, and the export ends "
					    "before that, at %s. Give a later --at.",
					    format_instant(machine->from_ns).text,
					    format_instant(subject->when.time_ns).text);
		else if (machine->from_ns > model_duration_ns(subject->model))
			export_note(job, NULL,
				    "%s has had no process since %s, which is before --from.",
				    machine->node ? machine->node : "The job",
				    format_instant(model_duration_ns(subject->model)).text);
	}
	if (subjects->all.count > 1 && !subjects->share_clock && wanted->format->has_history)
		export_note(job, NULL,
			    "The machines' clocks or runs do not overlap, so each is "
			    "shown from its own start.");
	free(starts);
	return is_found;
}

static void tell_of_success(const struct request_for_export *wanted, const struct export_job *job,
			    const char *path)
{
	const struct export_format *format = wanted->format;
	struct stat file;
	struct when when;
	char *instant;

	vec_each(note, &job->notes.all)
		complain(0, "Note: %s", *note);
	if (path && format == &export_memscope_db && !export_suits_insight(path))
		complain(0,
			 "Note: Insight opens it only by a name such as memscope_dump_1.db. With "
			 "-o DIRECTORY it gets one.");
	if (!path || wanted->is_quiet || !job->machines.items || stat(path, &file) < 0)
		return;
	when = job->machines.items->report.when;
	instant = when.kind == WHEN_NOW || when.kind == WHEN_TIME
			  ? xasprintf("at %s", format_instant(when.time_ns).text)
			  : when_describe(when);
	complain(0, "wrote %s (%s), %s %s. Open it %s", path, format_bytes(file.st_size).text,
		 format->has_history ? "which ends" : "with the job", instant, format->opened_with);
	free(instant);
}

static bool write_export(const struct request_for_export *wanted, struct subjects *subjects)
{
	struct export_job job = { .device = wanted->device };
	struct export_target target;
	bool is_written = export_target_open(&target, wanted->format, wanted->path,
					     subjects->all.items->model) &&
			  find_machines(wanted, subjects, &job);
	char *why = NULL;

	job.fd = target.fd;
	if (is_written && (why = export_write(&job, wanted->format)))
		is_written = complain_with(false, why);
	is_written = export_target_close(&target, is_written ? job.err : -ECANCELED);
	if (is_written)
		tell_of_success(wanted, &job, target.path);
	free(target.path);
	export_free(&job);
	return is_written;
}

int command_export(int argc, char **argv)
{
	struct request_for_export wanted = { .device = ANY_DEVICE };
	int status = parse(&wanted, argc, argv);
	struct subjects subjects;
	bool is_done;

	if (status != GO_ON || !wanted.format)
		return status;
	signal(SIGXFSZ, SIG_IGN); /* so that a limit on files is an error to tell of */
	is_done = subjects_open(&subjects, argv + optind, argc - optind) &&
		  check_filters(&wanted, &subjects) && write_export(&wanted, &subjects);
	subjects_close(&subjects);
	return is_done ? EXIT_SUCCESS : EXIT_FAILURE;
}
