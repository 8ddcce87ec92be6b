#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cli/cli.h"
#include "cli/command_word.h"
#include "cli/job_options.h"
#include "cli/relay.h"
#include "cli/title.h"
#include "config.h"

static const struct command {
	const char *name, *arguments, *help;
	int (*run)(int argc, char **argv);
} commands[] = {
	{ "run", "[OPTIONS] -- CMD...", "run CMD with no screen; report on stderr", command_run },
	{ "attach", "[JOB...]", "show a running job; bare 'memtop' too", command_attach },
	{ "replay", "FILE...", "show a recording", command_replay },
	{ "ls", "[--json] [HOST:...]", "list running jobs and kept recordings", command_ls },
	{ "report", "[OPTIONS] SOURCE...", "print the findings of a job or a recording",
	  command_report },
	{ "diff", "SOURCE[@WHEN] ...", "compare two instants, steps or runs", command_diff },
	{ "check", "CONDITION... SOURCE", "for CI: exit 1 when a condition fails", command_check },
	{ "export", "-o OUT SOURCE...", "write it for another tool, or as a web page",
	  command_export },
	{ "ctl", "JOB ORDER", "pause, resume, snapshot [NAME] or save FILE", command_ctl },
	{ "doctor", "[OPTIONS] [JOB]", "say what can be seen, what not, and the fix",
	  command_doctor },
	{ "demo", "[--list] [SCENARIO]", "watch an example on a simulated NPU", command_demo },
};

int print_help(void)
{
	struct buf text = { 0 };

	buf_puts(&text,
		 "See which Python line and C frame holds each byte of accelerator memory.\n\n");
	buf_printf(&text, "  memtop %-27s %s\n", "[OPTIONS] -- CMD...", "run CMD and watch it");
	for (size_t i = 0; i < ARRAY_LEN(commands); i++)
		buf_printf(&text, "  memtop %s %-*s %s\n", commands[i].name,
			   26 - (int)strlen(commands[i].name), commands[i].arguments,
			   commands[i].help);
	buf_puts(&text, "\nOptions for a job:\n");
	job_options_put_help(&text);
	buf_puts(&text,
		 "\nOptions for report. attach and replay take --at and --process too.\n"
		 "  --json              for programs\n"
		 "  --at WHEN           now, peak[:DEVICE], oom[:N], step:N, mark:NAME, exit,\n"
		 "                      or a time such as 90s\n"
		 "  --top N             how many stacks; 0 for all (default 10)\n"
		 "  --by operator       group what is held by PyTorch operator, not by site\n"
		 "  --process PID       only that process\n"
		 "\ndiff takes two sources, --json and --top N. Conditions for check:\n"
		 "  --max-peak SIZE     on each device, as 60G or 80%; host=8G for one\n"
		 "  --no-leaks          no site's low-water mark keeps rising\n"
		 "  --no-oom            no OOM, unless a retry cured it\n"
		 "\nOptions for export, with --at, --process and -q as above:\n"
		 "  -o, --output OUT    a new file, a directory, or - for stdout\n"
		 "  -f, --format FORMAT torch, perfetto, folded, html, memscope-db or\n"
		 "                      memscope-csv. By default it follows from OUT's ending\n"
		 "  --from WHEN         leave out the events before that\n"
		 "  --device DEVICE     only that device\n"
		 "\nOptions for doctor. With no JOB, it opens a device for a test of 6 MiB.\n"
		 "  --json              for programs\n"
		 "  --device DEVICE     test on that one, and not on the emptiest\n"
		 "  --no-test           open no device\n"
		 "\nJOB is a name, a pid or a socket. SOURCE is a JOB or a recording.\n"
		 "HOST:SOURCE is on another machine, through ssh. Several are the nodes of one\n"
		 "job; -o keeps their files apart with {node}, {node_rank}, {time} and more.\n"
		 "--help and --version print and exit. More: man memtop\n");
	return print_output(&text);
}

static int print_version(void)
{
	struct buf text = { 0 };

	buf_puts(&text, PACKAGE_STRING "\n");
	return print_output(&text);
}

/* Or a socket of ours could become the job's stdout. The job still finds them closed. */
static void fill_closed_stdio(void)
{
	int fd;

	while ((fd = open("/dev/null", O_RDWR | O_CLOEXEC)) >= 0 && fd <= STDERR_FILENO)
		continue;
	if (fd >= 0)
		close(fd);
}

static const char *similar_command(const char *word)
{
	for (size_t i = 0; i < ARRAY_LEN(commands); i++)
		if (word_is_slip_for(word, commands[i].name))
			return commands[i].name;
	return NULL;
}

int main(int argc, char **argv)
{
	fill_closed_stdio();
	argv = title_prepare(argc, argv);
	opterr = 0;
	if (argc < 2)
		return command_attach(argc, argv);
	if (strcmp(argv[1], "help") == 0)
		return print_help();
	if (strcmp(argv[1], "--version") == 0 || strcmp(argv[1], "-V") == 0 ||
	    strcmp(argv[1], "version") == 0)
		return print_version();
	if (strcmp(argv[1], RELAY_COMMAND) == 0)
		return command_relay();
	if (argv[1][0] == '-')
		return command_watch(argc, argv);
	for (size_t i = 0; i < ARRAY_LEN(commands); i++)
		if (strcmp(argv[1], commands[i].name) == 0)
			return commands[i].run(argc - 1, argv + 1);
	return word_complain(argv + 1, similar_command(argv[1]));
}
