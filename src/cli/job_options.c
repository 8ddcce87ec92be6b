#include "cli/job_options.h"

#include <string.h>
#include <strings.h>

#include "cli/cli.h"
#include "cli/option_values.h"
#include "ipc/wire.h"
#include "util/format.h"
#include "util/number.h"

#define DEFAULT_KEEP_BYTES (256 * MIB)

enum {
	DIR = 256,
	KEEP,
	NAME,
	SOCKET,
	DEVICES,
	STACKS,
	DEPTH,
	STEPS,
	PAUSED,
	HEAP,
	OPS,
	KERNEL_TIMES,
	NO_POOLS,
	ATB,
	NO_ATB,
	OOM,
	METRICS,
	LIST
};

static const struct {
	int id;				 /* below 256, also its short form */
	const char *name, *value, *help; /* a value in brackets may be left out */
} table[] = {
	{ 'o', "output", "FILE", "record everything to FILE" },
	{ KEEP, "keep", "SIZE", "without -o, the newest SIZE stays if the job fails (256M)" },
	{ DIR, "dir", "DIR", "where that recording, and the screen's log, are kept" },
	{ NAME, "name", "NAME", "the job's name; launches with one name join one job" },
	{ SOCKET, "socket", "PATH", "where the job's socket goes" },
	{ DEVICES, "devices", "LIST", "only these, as in npu:0,cuda:4-7,host" },
	{ STACKS, "stacks", "KIND", "both (default), python, native or none; an OOM has both" },
	{ DEPTH, "depth", "N", "frames kept of a stack, from both its ends (default 256)" },
	{ STEPS, "steps", "LIST", "stacks only in these marked steps, as in 2,10-12" },
	{ PAUSED, "paused", NULL, "no stacks until 'memtop ctl JOB resume'" },
	{ HEAP, "heap", "[=all]", "also malloc, new and mmap: a sample, or every block" },
	{ OPS, "ops", NULL, "also operators, kernels and accesses; slow, for a few steps" },
	{ KERNEL_TIMES, "kernel-times", NULL,
	  "--ops, and when Ascend ran each; takes CANN's profiler" },
	{ NO_POOLS, "no-pools", NULL, "leave all of the frameworks' reporting off" },
	{ ATB, "atb", NULL, "switch ATB's reporting on too; read the manual first" },
	{ NO_ATB, "no-atb", NULL, "leave ATB's off (default)" },
	{ OOM, "oom", "WHICH", "failed (default), or any: also those that a retry cures" },
	{ METRICS, "metrics", "PORT", "serve Prometheus metrics on loopback, or at ADDR:PORT" },
	{ 'q', "quiet", NULL, "no summary" },
	{ LIST, "list" },
	{ 'h', "help" },
};

void job_options_put_help(struct buf *out)
{
	for (size_t i = 0; i < ARRAY_LEN(table) && table[i].help; i++) {
		size_t start = out->len;

		if (table[i].id < DIR)
			buf_printf(out, "  -%c, --%s", table[i].id, table[i].name);
		else
			buf_printf(out, "  --%s", table[i].name);
		if (table[i].value)
			buf_printf(out, "%s%s", *table[i].value == '[' ? "" : " ", table[i].value);
		buf_printf(out, "%*s%s\n", 22 - (int)(out->len - start), "", table[i].help);
	}
}

static int parse_stacks(const char *value, uint32_t *features)
{
	static const struct {
		const char *name;
		unsigned features;
	} kinds[] = {
		{ "both", FEATURE_NATIVE_STACKS | FEATURE_PYTHON_STACKS },
		{ "python", FEATURE_PYTHON_STACKS },
		{ "native", FEATURE_NATIVE_STACKS },
		{ "c", FEATURE_NATIVE_STACKS },
		{ "none", 0 },
	};

	for (size_t i = 0; i < ARRAY_LEN(kinds); i++) {
		if (strcasecmp(value, kinds[i].name) == 0) {
			*features = (*features & ~kinds[0].features) | kinds[i].features;
			return GO_ON;
		}
	}
	return complain(EXIT_USAGE, "--stacks takes both, python, native or none, not '%s'.",
			value);
}

static int parse_heap(const char *value, uint32_t *features)
{
	*features = (*features & ~FEATURE_WHOLE_HEAP) | FEATURE_HEAP;
	if (!value || strcasecmp(value, "sampled") == 0 || strcasecmp(value, "sample") == 0)
		return GO_ON;
	if (strcasecmp(value, "all") != 0)
		return complain(EXIT_USAGE, "--heap takes =all or =sampled, not '%s'.", value);
	*features |= FEATURE_WHOLE_HEAP;
	return GO_ON;
}

/* An optional value needs its '=', but "--heap all -- CMD" is what people type. */
static const char *heap_value(char **argv)
{
	const char *next = argv[optind];

	if (!optarg && next && (strcmp(next, "all") == 0 || strcmp(next, "sampled") == 0))
		return argv[optind++];
	return optarg;
}

int parse_oom_option(const char *value, bool *shows_recovered)
{
	*shows_recovered = strcasecmp(value, "any") == 0 || strcasecmp(value, "all") == 0;
	if (*shows_recovered || strcasecmp(value, "failed") == 0)
		return GO_ON;
	return complain(EXIT_USAGE, "--oom takes failed or any, not '%s'.", value);
}

static int set_text(const char **option, const char *name)
{
	*option = optarg;
	return *optarg ? GO_ON
		       : complain(EXIT_USAGE, "--%s needs a value that is not empty.", name);
}

static int take(struct job_options *options, int id, char **argv)
{
	long depth;

	switch (id) {
	case 'o':
		if (strcmp(optarg, "-") == 0)
			return complain(EXIT_USAGE,
					"-o takes a file: standard output is the job's.");
		return set_text(&options->output, "output");
	case DIR:
		return set_text(&options->directory, "dir");
	case KEEP:
		return parse_keep_option(optarg, &options->terms.keep_bytes);
	case NAME:
		return set_text(&options->name, "name");
	case SOCKET:
		return set_text(&options->socket_path, "socket");
	case DEVICES:
		return parse_devices_option(optarg, &options->terms.coverage);
	case STACKS:
		return parse_stacks(optarg, &options->terms.coverage.features);
	case DEPTH:
		if (!parse_integer(optarg, MIN_DEPTH, WIRE_MAX_DEPTH, &depth))
			return complain(EXIT_USAGE,
					"--depth takes a number from %d to %d, not '%s'.",
					MIN_DEPTH, WIRE_MAX_DEPTH, optarg);
		options->terms.coverage.depth = depth;
		return GO_ON;
	case STEPS:
		return parse_steps_option(optarg, &options->terms.coverage);
	case PAUSED:
		options->terms.starts_paused = true;
		return GO_ON;
	case HEAP:
		return parse_heap(heap_value(argv), &options->terms.coverage.features);
	case KERNEL_TIMES:
		options->terms.coverage.features |= FEATURE_OPS | FEATURE_KERNEL_TIMES;
		return GO_ON;
	case OPS:
		options->terms.coverage.features |= FEATURE_OPS;
		return GO_ON;
	case NO_POOLS:
		options->terms.coverage.features &= ~FEATURE_POOLS;
		return GO_ON;
	case ATB:
		options->terms.coverage.features |= FEATURE_ATB;
		return GO_ON;
	case NO_ATB:
		options->terms.coverage.features &= ~FEATURE_ATB;
		return GO_ON;
	case OOM:
		return parse_oom_option(optarg, &options->shows_recovered);
	case METRICS:
		options->terms.serves_metrics = true;
		return parse_metrics_option(optarg, &options->metrics);
	case 'q':
		options->quiet = true;
		return GO_ON;
	case LIST:
		options->lists = strcmp(argv[0], "demo") == 0;
		return options->lists ? GO_ON : complain_of_option('?', argv);
	case 'h':
		return print_help();
	default:
		return complain_of_option(id, argv);
	}
}

static int reconcile(struct job_options *options)
{
	if (options->output && options->terms.keep_bytes > 0)
		return complain(EXIT_USAGE,
				"-o records everything, and --keep only the newest part. Use one.");
	if (options->terms.coverage.features & FEATURE_ATB &&
	    !(options->terms.coverage.features & FEATURE_POOLS))
		return complain(EXIT_USAGE, "--no-pools leaves ATB's reporting off too, so it "
					    "cannot go with --atb.");
	if (options->terms.keep_bytes == UNKNOWN)
		options->terms.keep_bytes = options->output ? 0 : DEFAULT_KEEP_BYTES;
	return GO_ON;
}

static int argument_kind(const char *value)
{
	return !value ? no_argument : *value == '[' ? optional_argument : required_argument;
}

int job_options_parse(struct job_options *options, int argc, char **argv)
{
	struct option long_options[ARRAY_LEN(table) + 1] = { 0 };
	/* A command's own options are not ours. A scenario has none, so ours may follow it. */
	const char *letters = strcmp(argv[0], "demo") == 0 ? ":o:qh" : "+:o:qh";
	int id, status = GO_ON;

	*options = (struct job_options){ .terms = { { FEATURE_DEFAULT, DEFAULT_DEPTH }, UNKNOWN } };
	for (size_t i = 0; i < ARRAY_LEN(table); i++)
		long_options[i] = (struct option){ table[i].name, argument_kind(table[i].value),
						   NULL, table[i].id };
	while (status == GO_ON && (id = getopt_long(argc, argv, letters, long_options, NULL)) != -1)
		status = take(options, id, argv);
	options->command = argv + optind;
	return status == GO_ON ? reconcile(options) : status;
}
