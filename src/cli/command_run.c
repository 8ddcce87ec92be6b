/* `memtop -- CMD` and `memtop run -- CMD`. */
#include "cli/cli.h"
#include "cli/launch.h"

static int start(int argc, char **argv, bool wants_screen)
{
	struct job_options options;
	int status = job_options_parse(&options, argc, argv);

	if (status != GO_ON)
		return status;
	if (!options.command[0])
		return complain(EXIT_USAGE, "no command to run. Try: memtop %s-- python infer.py",
				wants_screen ? "" : "run ");
	return launch(&options, wants_screen);
}

int command_watch(int argc, char **argv)
{
	return start(argc, argv, true);
}

int command_run(int argc, char **argv)
{
	return start(argc, argv, false);
}
