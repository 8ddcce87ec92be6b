/* `memtop attach` and `memtop replay`: the screen, on a running job or on a recording. */
#include "cli/cli.h"
#include "cli/job_options.h"
#include "cli/jobs.h"
#include "cli/show.h"
#include "store/source.h"
#include "tui/screen.h"

static int parse(int argc, char **argv, bool *shows_recovered)
{
	static const struct option options[] = {
		{ "oom", required_argument, NULL, 'o' },
		{ "help", no_argument, NULL, 'h' },
		{ 0 },
	};
	int id, status = GO_ON;

	*shows_recovered = false;
	while (status == GO_ON && (id = getopt_long(argc, argv, ":h", options, NULL)) != -1)
		status = id == 'o'   ? parse_oom_option(optarg, shows_recovered)
			 : id == 'h' ? print_help()
				     : complain_of_option(id, argv);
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

int command_attach(int argc, char **argv)
{
	bool shows_recovered;
	int status = parse(argc, argv, &shows_recovered), fd;
	char *socket_path, *why = NULL;

	if (status != GO_ON)
		return status;
	if (argc - optind > 1)
		return complain(EXIT_USAGE, "attach takes one job. 'memtop ls' lists them.");
	status = EXIT_FAILURE;
	socket_path = optind < argc ? jobs_find(argv[optind], false) : choose_job(&status);
	if (!socket_path)
		return status;
	fd = source_connect(socket_path, ROLE_VIEWER, &why);
	free(socket_path);
	if (fd < 0)
		return complain_with(EXIT_FAILURE, why);
	return show_check_terminal() ? show_job(fd, shows_recovered, false) : EXIT_FAILURE;
}

int command_replay(int argc, char **argv)
{
	struct screen_config config = { .fd = -1 };
	int status = parse(argc, argv, &config.shows_recovered);
	char *why = NULL;

	if (status != GO_ON)
		return status;
	if (argc - optind != 1)
		return complain(
			EXIT_USAGE,
			"replay takes one recording. 'memtop ls' lists those that were kept.");
	config.stream = source_read_file(argv[optind], UINT64_MAX, &why);
	if (!config.stream)
		return complain_with(EXIT_FAILURE, why);
	status = show_check_terminal() ? status_of_ending(screen_run(&config)) : EXIT_FAILURE;
	stream_free(config.stream);
	return status == GO_ON ? EXIT_SUCCESS : status;
}
