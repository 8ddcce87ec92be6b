/* `memtop doctor`: what can be seen on this machine or in a job, what cannot, and the fix. */
#include <ctype.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "cli/cli.h"
#include "cli/doctor_audit.h"
#include "cli/jobs.h"
#include "cli/remote.h"
#include "export/json_value.h"
#include "model/names.h"
#include "store/source.h"
#include "util/text.h"

#define INDENT 18
#define USUAL_WIDTH 100
#define MIN_WIDTH 50

static const struct vendor_doctor *const vendors[] = { &cuda_doctor, &ascend_doctor };

static size_t page_width(void)
{
	struct winsize size;

	if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) < 0 || !size.ws_col)
		return USUAL_WIDTH;
	return CLAMP(size.ws_col - 1, MIN_WIDTH, USUAL_WIDTH);
}

/* The line so far is INDENT long. A long word, such as a path, is left whole. */
static void put_wrapped(struct buf *out, const char *label, const char *text)
{
	size_t column = INDENT, width = page_width();
	struct buf safe = { 0 };
	char *rest;

	buf_puts(&safe, label);
	text_put_printable(&safe, text);
	rest = buf_text(&safe);
	for (const char *word; (word = strsep(&rest, " ")); column += strlen(word)) {
		if (column > INDENT && column + 1 + strlen(word) > width) {
			buf_printf(out, "\n%*s", INDENT, "");
			column = INDENT;
		} else if (column > INDENT) {
			buf_puts(out, " ");
			column++;
		}
		buf_puts(out, word);
	}
	buf_puts(out, "\n");
	buf_free(&safe);
}

static void put_modules(struct buf *out, const json_t *modules)
{
	if (json_array_size(modules))
		buf_printf(out, "%*s%-16s %14s %14s\n", INDENT, "", "MODULE", "MEMTOP", "DRIVER");
	for (size_t i = 0; i < json_array_size(modules); i++) {
		const json_t *row = json_array_get(modules, i);
		struct buf name = { 0 };

		text_put_printable(&name, job_text(row, "module"));
		buf_printf(out, "%*s%-16s %14s %14s\n", INDENT, "", buf_text(&name),
			   format_count(json_integer_value(json_object_get(row, "memtop"))).text,
			   format_count(json_integer_value(json_object_get(row, "driver"))).text);
		buf_free(&name);
	}
}

static bool is_gap(const json_t *found)
{
	return strcmp(job_text(found, "status"), "gap") == 0;
}

static void print_finding(const json_t *found)
{
	struct buf out = { 0 };

	buf_printf(&out, "%-5s %-*s", is_gap(found) ? "GAP" : job_text(found, "status"), INDENT - 6,
		   job_text(found, "title"));
	put_wrapped(&out, "", job_text(found, "finding"));
	put_modules(&out, json_object_get(json_object_get(found, "details"), "modules"));
	if (*job_text(found, "fix")) {
		buf_printf(&out, "%*s", INDENT, "");
		put_wrapped(&out, is_gap(found) ? "Fix: " : "", job_text(found, "fix"));
	}
	write_all(STDOUT_FILENO, out.data, out.len);
	buf_free(&out);
}

/* Text is printed as it is found, since a real device takes seconds to open. Returns the gaps. */
static size_t run_checks(struct patient *patient, const struct check *checks, bool as_json)
{
	size_t gaps = 0;

	for (const struct check *check = checks; check->id; check++) {
		size_t before = json_array_size(patient->findings);
		const json_t *found;

		patient_examine(patient, check);
		found = json_array_get(patient->findings, before);
		gaps += found && is_gap(found);
		if (found && !as_json)
			print_finding(found);
	}
	return gaps;
}

static int examine(struct patient *patient, bool as_json)
{
	size_t gaps = run_checks(patient, general_checks, as_json);
	struct buf text = { 0 };

	for (size_t i = 0; i < ARRAY_LEN(vendors); i++)
		gaps += run_checks(patient, vendors[i]->checks, as_json);
	if (as_json)
		json_put(&text,
			 json_pack("{si so sI sO}", "schema", 1, "job",
				   patient->job ? json_name(patient->job, patient->job->job.name)
						: json_null(),
				   "gaps", (json_int_t)gaps, "checks", patient->findings),
			 true);
	else if (gaps)
		buf_printf(&text, "\n%zu gap%s.\n", gaps, gaps == 1 ? "" : "s");
	else
		buf_puts(&text, "\nNo gaps.\n");
	return print_output(&text) == EXIT_SUCCESS && !gaps ? EXIT_SUCCESS : EXIT_FAILURE;
}

static int examine_job(struct patient *patient, const char *name, bool as_json)
{
	char *socket_path = jobs_find(name, false), *why = NULL;
	struct stream *stream = socket_path ? source_glance(socket_path, &why) : NULL;
	int status;

	free(socket_path);
	if (!stream)
		return why ? complain_with(EXIT_FAILURE, why) : EXIT_FAILURE;
	patient->job = stream->model;
	vec_each(process, &stream->model->processes)
		if (process->info.pid && !process->ended)
			*vec_add(&patient->pids) = (pid_t)process->info.pid;
	status = examine(patient, as_json);
	vec_free(&patient->pids);
	stream_free(stream);
	return status;
}

static int become_probe(const char *vendor)
{
	for (size_t i = 0; i < ARRAY_LEN(vendors); i++) {
		if (strcmp(vendor, vendors[i]->name) == 0) {
			vendors[i]->probe();
			_exit(EXIT_SUCCESS);
		}
	}
	return complain(EXIT_USAGE, "there is no vendor '%s'.", vendor);
}

int command_doctor(int argc, char **argv)
{
	static const struct option options[] = {
		{ "json", no_argument, NULL, 'j' },
		{ "device", required_argument, NULL, 'd' },
		{ "no-test", no_argument, NULL, 'n' },
		{ AUDIT_OPTION, required_argument, NULL, 'p' },
		{ "help", no_argument, NULL, 'h' },
		{ 0 },
	};
	struct patient patient = { .may_open_device = true, .device = DEVICE_UNKNOWN };
	bool as_json = false;
	int id, status;

	while ((id = getopt_long(argc, argv, ":h", options, NULL)) != -1) {
		if (id == 'j')
			as_json = true;
		else if (id == 'n')
			patient.may_open_device = false;
		else if (id == 'p')
			return become_probe(optarg);
		else if (id != 'd')
			return id == 'h' ? print_help() : complain_of_option(id, argv);
		else if (!device_parse(optarg, &patient.device) || patient.device == DEVICE_HOST)
			return complain(EXIT_USAGE,
					"--device takes one accelerator, such as npu:3 or cuda:0, "
					"not '%s'.",
					optarg);
		else
			patient.device_is_of_any_kind = isdigit((unsigned char)*optarg);
	}
	if (argc - optind > 1)
		return complain(EXIT_USAGE, "doctor examines one job at a time.");
	if (patient.device != DEVICE_UNKNOWN && (optind < argc || !patient.may_open_device))
		return complain(EXIT_USAGE,
				"--device is for the test job, which does not run with %s.",
				optind < argc ? "a JOB" : "--no-test");
	if (optind < argc && *remote_address(argv[optind]).host)
		return remote_doctor(argv[optind], as_json, patient.may_open_device);
	patient.findings = json_array();
	status = optind < argc ? examine_job(&patient, argv[optind], as_json)
			       : examine(&patient, as_json);
	json_decref(patient.findings);
	return status;
}
