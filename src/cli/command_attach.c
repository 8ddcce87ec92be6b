/* `memtop attach` and `memtop replay`: the screen, on a running job or on a recording. */
#include "cli/cli.h"
#include "cli/job_options.h"
#include "cli/jobs.h"
#include "cli/remote.h"
#include "cli/show.h"
#include "cli/show_nodes.h"
#include "cli/subject.h"
#include "store/source.h"
#include "util/format.h"

static int take_option(struct screen_config *config, int id, char **argv)
{
	long pid;

	switch (id) {
	case 'o':
		return parse_oom_option(optarg, &config->shows_recovered);
	case 'a':
		if (when_parse(optarg, &config->when))
			return GO_ON;
		return complain(EXIT_USAGE, "--at takes " WHEN_FORMS ", not '%s'.", optarg);
	case 'p':
		if (!parse_integer(optarg, 1, INT32_MAX, &pid))
			return complain(EXIT_USAGE, "--process takes a pid, not '%s'.", optarg);
		config->pid = pid;
		return GO_ON;
	default:
		return id == 'h' ? print_help() : complain_of_option(id, argv);
	}
}

static int parse(int argc, char **argv, struct screen_config *config)
{
	static const struct option options[] = {
		{ "oom", required_argument, NULL, 'o' },
		{ "at", required_argument, NULL, 'a' },
		{ "process", required_argument, NULL, 'p' },
		{ "help", no_argument, NULL, 'h' },
		{ 0 },
	};
	int id, status = GO_ON;

	while (status == GO_ON && (id = getopt_long(argc, argv, ":h", options, NULL)) != -1)
		status = take_option(config, id, argv);
	return status;
}

/* Returns GO_ON with *index set, or the exit status. */
static int pick(const json_t *jobs, int *index)
{
	size_t count = json_array_size(jobs);
	char **lines;
	int status;

	*index = 0;
	if (!count)
		return complain(EXIT_FAILURE, "no job is running. Start one with 'memtop -- python "
					      "infer.py', or try 'memtop demo'.");
	if (count == 1 || !show_check_terminal())
		return count == 1 ? GO_ON : EXIT_FAILURE;
	lines = xcalloc(count, sizeof(*lines));
	for (size_t i = 0; i < count; i++)
		lines[i] = job_describe(json_array_get(jobs, i));
	status = status_of_ending(picker_run(JOB_HEADINGS, lines, count, index));
	for (size_t i = 0; i < count; i++)
		free(lines[i]);
	free(lines);
	return status == GO_ON && *index < 0 ? EXIT_SUCCESS : status;
}

/* NULL, with *status set, if there is none to show. */
static char *choose_job(int *status)
{
	json_t *jobs = jobs_list();
	char *socket_path = NULL;
	int index;

	*status = jobs ? pick(jobs, &index) : EXIT_FAILURE;
	if (*status == GO_ON)
		socket_path = xstrdup(job_text(json_array_get(jobs, index), "socket"));
	json_decref(jobs);
	return socket_path;
}

static bool needs_relays(int argc, char **argv)
{
	return argc - optind > 1 || (optind < argc && *remote_address(argv[optind]).host);
}

int command_attach(int argc, char **argv)
{
	struct screen_config config = { 0 };
	int status = parse(argc, argv, &config), fd;
	char *socket_path, *why = NULL;

	if (status != GO_ON)
		return status;
	if (needs_relays(argc, argv))
		return show_nodes(argv + optind, argc - optind, ERRAND_ATTACH, config);
	status = EXIT_FAILURE;
	socket_path = optind < argc ? jobs_find(argv[optind], false) : choose_job(&status);
	if (!socket_path)
		return status;
	fd = source_connect(socket_path, ROLE_VIEWER, &why);
	free(socket_path);
	if (fd < 0)
		return complain_with(EXIT_FAILURE, why);
	return show_attached(fd, config);
}

int command_replay(int argc, char **argv)
{
	struct screen_config config = { .fd = -1 };
	int status = parse(argc, argv, &config);
	char *why = NULL;

	if (status != GO_ON)
		return status;
	if (needs_relays(argc, argv))
		return show_nodes(argv + optind, argc - optind, ERRAND_REPLAY, config);
	if (optind == argc)
		return complain(EXIT_USAGE, "replay takes a recording, or one for each node. "
					    "'memtop ls' lists those that were kept.");
	config.seeker = seeker_open(argv[optind], &why);
	config.stream = config.seeker ? seeker_read_all(config.seeker, &why) : NULL;
	if (config.stream)
		return show_recording(config);
	seeker_close(config.seeker);
	subject_complain_of_file(argv[optind], why);
	return EXIT_FAILURE;
}
