#include "cli/launch.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <unistd.h>

#include "cli/cli.h"
#include "cli/environment.h"
#include "cli/output_file.h"
#include "cli/placeholders.h"
#include "cli/places.h"
#include "cli/program.h"
#include "cli/show.h"
#include "cli/supervise.h"
#include "collector/collector.h"
#include "store/source.h"

struct launch {
	const struct job_options *options;
	bool has_screen;
	const char *name;
	struct claim claim;
	struct supervised job;
	int recording_fd, metrics_fd;
	char *warning, *socket_directory, *output, *recording_path, *log_path;
};

static bool is_first(const struct launch *launch)
{
	return launch->claim.welcome.launch == FIRST_LAUNCH;
}

static bool name_kept_files(struct launch *launch)
{
	bool keeps = launch->options->terms.keep_bytes;
	char *directory, *stem;

	if (!keeps && !launch->has_screen)
		return true;
	directory = data_directory(launch->options->directory);
	if (!directory)
		return false;
	prune_kept_files(directory);
	stem = kept_file_stem(launch->name);
	if (keeps)
		launch->recording_path = xasprintf("%s/%s.kept.memtop", directory, stem);
	if (launch->has_screen)
		launch->log_path = xasprintf("%s/%s.kept.log", directory, stem);
	free(stem);
	free(directory);
	return true;
}

/* A job has one log, whichever launch began it. */
static bool open_log(struct launch *launch)
{
	const char *shared = launch->claim.welcome.log_path;
	bool is_own = !*shared || strcmp(shared, launch->log_path) == 0;

	if (!is_own) {
		free(launch->log_path);
		launch->log_path = xstrdup(shared);
	}
	launch->job.log_fd = open(launch->log_path,
				  O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC | O_NOFOLLOW |
					  (is_first(launch) ? O_EXCL : 0),
				  0600);
	if (launch->job.log_fd < 0)
		return complain(false,
				"cannot write the job's output to %s: %s. Choose another place "
				"with --dir.",
				launch->log_path, strerror(errno));
	flock(launch->job.log_fd, LOCK_SH | LOCK_NB);
	return true;
}

/* Nobody asked for the flight recorder, so a full disk must not keep the job from starting. */
static void open_flight_recording(struct launch *launch)
{
	launch->recording_fd =
		open(launch->recording_path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	if (launch->recording_fd >= 0) {
		flock(launch->recording_fd, LOCK_EX | LOCK_NB);
		return;
	}
	complain(0, "nothing will be kept of this job: %s: %s. Choose another place with --dir.",
		 launch->recording_path, strerror(errno));
	free(launch->recording_path);
	launch->recording_path = NULL;
}

static bool open_recording(struct launch *launch)
{
	const char *output = launch->output;

	if (launch->recording_path)
		open_flight_recording(launch);
	if (!output)
		return true;
	launch->recording_fd = output_file_open(output);
	launch->recording_path = absolute_path(output);
	return launch->recording_fd >= 0;
}

static bool open_metrics(struct launch *launch)
{
	return !launch->options->terms.serves_metrics ||
	       (launch->metrics_fd = metrics_port_open(&launch->options->metrics)) >= 0;
}

static void launch_free(struct launch *launch)
{
	environment_free(launch->job.variables);
	free(launch->warning);
	free(launch->socket_directory);
	free(launch->claim.socket_path);
	free(launch->output);
	free(launch->recording_path);
	free(launch->log_path);
}

static bool start_collector(struct launch *launch)
{
	static const int ignored[] = { SIGPIPE, SIGHUP, SIGINT, SIGXFSZ };
	struct collector_config config = {
		.name = launch->name,
		.socket_path = launch->claim.socket_path,
		.label = launch->options->label,
		.notice = launch->has_screen || launch->options->output ? launch->warning : NULL,
		.log_path = launch->log_path,
		.recording_path = launch->recording_path,
		.command = launch->options->command,
		.terms = launch->options->terms,
		.listener = launch->claim.listener,
		.recording_fd = launch->recording_fd,
		.metrics_fd = launch->metrics_fd,
		.launcher = getpid(),
		.started_ns = clock_now_ns(),
		.is_joinable = launch->claim.is_joinable,
	};
	int pair[2], err;

	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, pair) < 0)
		return complain(false, "cannot start the collector: %s.", strerror(errno));
	config.link = pair[0];
	if (fork_detached(
		    (int[]){ config.link, config.listener, config.recording_fd, config.metrics_fd },
		    4, "memtop-collector", &err)) {
		for (size_t i = 0; i < ARRAY_LEN(ignored); i++)
			signal(ignored[i], SIG_IGN);
		if (chdir("/") == 0) /* or it would keep a file system from being unmounted */
			collector_run(&config);
		launch_free(launch);
		exit(EXIT_SUCCESS);
	}
	close(config.link);
	launch->claim.link = pair[1];
	if (err)
		return complain(false, "cannot start the collector: %s.", strerror(err));
	close(config.listener);
	if (config.recording_fd >= 0)
		close(config.recording_fd);
	if (config.metrics_fd >= 0)
		close(config.metrics_fd);
	return true;
}

static int run_here(struct launch *launch)
{
	int err;

	if (launch->warning)
		complain(0, "%s", launch->warning);
	err = supervise_start(&launch->job);
	return err ? program_complain(launch->job.command[0], err) : supervise_wait(&launch->job);
}

/* The command's parent is a keeper, which outlives the screen to record how it ended. */
static int run_under_screen(struct launch *launch)
{
	char *why = NULL;
	int viewer = source_connect(launch->claim.socket_path, ROLE_VIEWER, &why), pipe[2], status;
	struct {
		int err;
		pid_t keeper;
	} outcome;

	if (viewer < 0)
		return complain_with(EXIT_FAILURE, why);
	if (pipe2(pipe, O_CLOEXEC) < 0)
		return complain(EXIT_FAILURE, "cannot start the job: %s.", strerror(errno));
	if (fork_detached(NULL, 0, "memtop-keeper", &outcome.err)) {
		if (launch->job.flags & LAUNCH_ENDS_ALL) /* the screen reaps no orphans */
			prctl(PR_SET_CHILD_SUBREAPER, 1);
		outcome.err = supervise_start(&launch->job);
		outcome.keeper = getpid();
		write_all(pipe[1], &outcome, sizeof(outcome));
		_exit(outcome.err ? EXIT_FAILURE : supervise_wait(&launch->job));
	}
	close(pipe[1]);
	close(launch->job.link);
	close(launch->job.log_fd);
	if (!outcome.err && read(pipe[0], &outcome, sizeof(outcome)) != sizeof(outcome))
		outcome.err = ECHILD;
	close(pipe[0]);
	if (outcome.err && is_first(launch))
		unlink(launch->log_path);
	if (outcome.err)
		return program_complain(launch->job.command[0], outcome.err);
	status = show_job(viewer, launch->options->shows_recovered, true);
	return getpid() == 1 ? supervise_outstay(outcome.keeper, status == 128 + SIGTERM) : status;
}

/* The recording comes last, since opening it gives up what the file held. */
static bool prepare(struct launch *launch)
{
	if (launch->options->output &&
	    !(launch->output = placeholders_fill(launch->options->output, launch->name)))
		return false;
	launch->socket_directory = socket_directory();
	if (!launch->socket_directory || (launch->has_screen && !show_check_terminal()) ||
	    !name_kept_files(launch) ||
	    !claim_socket(&launch->claim, launch->options, launch->socket_directory,
			  launch->log_path))
		return false;
	launch->job.variables =
		environment_new(&launch->claim, launch->socket_directory, launch->has_screen);
	return launch->job.variables && (!launch->has_screen || open_log(launch)) &&
	       (!is_first(launch) ||
		(open_metrics(launch) && open_recording(launch) && start_collector(launch)));
}

static void undo(struct launch *launch)
{
	if (launch->job.log_fd >= 0 && is_first(launch))
		unlink(launch->log_path);
	if (launch->recording_fd >= 0 && !launch->options->output)
		unlink(launch->recording_path);
	claim_give_up(&launch->claim);
}

static const char *recording_of(const struct launch *launch)
{
	const char *joined = launch->claim.welcome.recording_path;

	return is_first(launch) ? launch->recording_path : *joined ? joined : NULL;
}

static uint32_t flags_of(const struct launch *launch)
{
	return (launch->has_screen ? 0 : LAUNCH_TELLS_OOMS) |
	       (launch->options->shows_recovered ? LAUNCH_TELLS_RECOVERED : 0) |
	       (launch->has_screen || launch->options->quiet ? 0 : LAUNCH_TELLS_SUMMARY) |
	       (getpid() == 1 ? LAUNCH_ENDS_ALL : 0);
}

int launch(const struct job_options *options, bool wants_screen)
{
	struct launch launch = {
		.options = options,
		.has_screen = wants_screen && isatty(STDIN_FILENO) && isatty(STDOUT_FILENO),
		.name = options->name ? options->name : program_job_name(options->command),
		.claim = { .listener = -1 },
		.job = { .command = options->command, .log_fd = -1 },
		.recording_fd = -1,
		.metrics_fd = -1,
	};
	int status = program_check(options->command[0], &launch.warning);

	if (status != GO_ON)
		return status;
	supervise_prepare();
	if (prepare(&launch)) {
		launch.job.link = launch.claim.link;
		launch.job.recording_path = recording_of(&launch);
		launch.job.flags = flags_of(&launch);
		status = launch.has_screen ? run_under_screen(&launch) : run_here(&launch);
	} else {
		status = EXIT_FAILURE;
		undo(&launch);
	}
	launch_free(&launch);
	return status;
}
