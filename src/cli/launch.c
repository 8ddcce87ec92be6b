#include "cli/launch.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/file.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/cli.h"
#include "cli/places.h"
#include "cli/program.h"
#include "cli/show.h"
#include "cli/supervise.h"
#include "collector/collector.h"
#include "store/source.h"

#define HOOK_FILE "memtop-libascend_kernel_hook.so"

struct launch {
	const struct job_options *options;
	bool has_screen;
	struct collector_config config;
	struct supervised job;
	char *warning, *socket_directory, *socket_path, *recording_path, *keep_path, *log_path;
	VEC(char *) variables;
};

/* LD_PRELOAD splits at spaces and colons. torch_npu tests the name after resolving links. */
static char *preloadable(const struct launch *launch, char *hook)
{
	char *link;

	if (!hook || !strpbrk(hook, " :\t\n$"))
		return hook;
	link = xasprintf("%s/%016" PRIx64 "-" HOOK_FILE, launch->socket_directory,
			 hash_bytes(hook, strlen(hook)));
	if (strpbrk(link, " :\t\n$") || (symlink(hook, link) < 0 && errno != EEXIST)) {
		complain(0,
			 "cannot preload %s, whose path has a space or a colon, by way of %s. "
			 "Set " ENV_SOCKET_ROOT " to a plain path.",
			 hook, link);
		free(link);
		link = NULL;
	}
	free(hook);
	return link;
}

static char *put_first(const char *name, const char *ours, const char *others)
{
	return xasprintf("%s=%s%s%s", name, ours, others && *others ? ":" : "",
			 others ? others : "");
}

/* Under another memtop, which put its hook first. Two hooks would report everything twice. */
static const char *skip_outer_hook(const char *preload)
{
	const char *end = preload ? strstr(preload, HOOK_FILE) : NULL;

	if (!end || strcspn(preload, ": ") != (size_t)(end - preload) + strlen(HOOK_FILE))
		return preload;
	end += strlen(HOOK_FILE);
	return end + !!*end;
}

static bool set_variables(struct launch *launch)
{
	char *hook = preloadable(launch, installed_file(HOOK_FILE));

	if (!hook)
		return false;
	*vec_add(&launch->variables) =
		put_first("LD_PRELOAD", hook, skip_outer_hook(getenv("LD_PRELOAD")));
	/* Or a program built with AddressSanitizer refuses to start behind any preload. */
	*vec_add(&launch->variables) =
		put_first("ASAN_OPTIONS", "verify_asan_link_order=0", getenv("ASAN_OPTIONS"));
	*vec_add(&launch->variables) = xasprintf(ENV_SOCKET "=%s", launch->socket_path);
	*vec_add(&launch->variables) =
		xasprintf(ENV_FEATURES "=%u", launch->options->coverage.features);
	*vec_add(&launch->variables) = xasprintf(ENV_DEPTH "=%u", launch->options->coverage.depth);
	*vec_add(&launch->variables) = coverage_devices_variable(&launch->options->coverage);
	*vec_add(&launch->variables) = coverage_steps_variable(&launch->options->coverage);
	/* Its output goes to a file, where Python would hold it back. */
	if (launch->has_screen && !getenv("PYTHONUNBUFFERED"))
		*vec_add(&launch->variables) = xstrdup("PYTHONUNBUFFERED=1");
	*vec_add(&launch->variables) = NULL;
	launch->job.variables = launch->variables.items;
	free(hook);
	return true;
}

/* A socket that nobody listens on was left by a collector that was killed. */
static int listen_on(const char *path)
{
	int fd = socket_listen(path), probe;
	struct stat file;

	if (fd != -EADDRINUSE || lstat(path, &file) < 0 || !S_ISSOCK(file.st_mode))
		return fd;
	probe = socket_connect(path);
	if (probe >= 0)
		close(probe);
	return probe == -ECONNREFUSED && unlink(path) == 0 ? socket_listen(path) : fd;
}

/* So that `ls` finds the job. It removes the link once that leads nowhere. */
static void link_socket(const struct launch *launch)
{
	char *link = xasprintf("%s/%016" PRIx64 ".sock", launch->socket_directory,
			       hash_bytes(launch->socket_path, strlen(launch->socket_path)));

	if (symlink(launch->socket_path, link) < 0 && errno != EEXIST)
		complain(0, "'memtop ls' will not list this job: %s: %s.", link, strerror(errno));
	free(link);
}

static bool open_socket(struct launch *launch)
{
	const char *chosen = launch->options->socket_path;
	int fd = -EADDRINUSE;

	/* Containers that share /tmp can share a pid too. */
	for (int attempt = 0; fd == -EADDRINUSE && attempt < (chosen ? 1 : 64); attempt++) {
		free(launch->socket_path);
		launch->socket_path = chosen ? absolute_path(chosen)
					     : xasprintf("%s/%d-%d.sock", launch->socket_directory,
							 (int)getpid(), attempt);
		fd = listen_on(launch->socket_path);
	}
	if (fd == -ENAMETOOLONG)
		complain(0,
			 "the socket's path is over %d bytes: %s. Choose a shorter one with "
			 "--socket.",
			 SOCKET_PATH_BYTES - 1, launch->socket_path);
	else if (fd < 0)
		complain(0, "cannot listen on %s: %s. Choose another path with --socket.",
			 launch->socket_path,
			 fd == -EADDRINUSE ? "a file or a running job has that name"
					   : strerror(-fd));
	else if (chosen)
		link_socket(launch);
	launch->config.listener = fd;
	return fd >= 0;
}

/* An earlier recording is replaced, but not one in progress, and no file of another kind. */
static const char *objection_to_replacing(int fd, const char *path)
{
	char preamble[PREAMBLE_BYTES];
	struct stat file;
	bool is_recording;
	int reading;

	if (fstat(fd, &file) < 0 || !S_ISREG(file.st_mode))
		return NULL;
	if (flock(fd, LOCK_EX | LOCK_NB) < 0 && errno == EWOULDBLOCK)
		return "a running job is recording to it";
	reading = open(path, O_RDONLY | O_CLOEXEC);
	is_recording = reading >= 0 &&
		       read(reading, preamble, sizeof(preamble)) == sizeof(preamble) &&
		       preamble_version(preamble);
	if (reading >= 0)
		close(reading);
	if (file.st_size && !is_recording)
		return "it exists and is not a recording, so it is left as it is";
	return ftruncate(fd, 0) < 0 ? strerror(errno) : NULL;
}

static bool open_recording(struct launch *launch)
{
	const char *path = launch->options->output, *objection;
	int fd;

	if (!path)
		return true;
	/* Non-blocking only so that a pipe with no reader is an error and not a hang. */
	fd = open(path, O_WRONLY | O_CREAT | O_CLOEXEC | O_NOCTTY | O_NONBLOCK, 0600);
	objection = fd < 0 ? strerror(errno) : objection_to_replacing(fd, path);
	launch->config.recording_fd = fd;
	if (objection) {
		complain(0, "cannot record to %s: %s. Choose another file with -o.", path,
			 objection);
		return false;
	}
	fcntl(fd, F_SETFL, 0);
	launch->recording_path = absolute_path(path);
	return true;
}

static bool open_kept_files(struct launch *launch)
{
	char *directory, *stem;

	if (!launch->options->keep_bytes && !launch->has_screen)
		return true;
	directory = data_directory(launch->options->directory);
	if (!directory)
		return false;
	prune_kept_files(directory);
	stem = kept_file_stem(launch->config.name);
	if (launch->options->keep_bytes)
		launch->keep_path = xasprintf("%s/%s.kept.memtop", directory, stem);
	if (launch->has_screen) {
		launch->log_path = xasprintf("%s/%s.kept.log", directory, stem);
		launch->job.log_fd = open(launch->log_path,
					  O_WRONLY | O_CREAT | O_EXCL | O_APPEND | O_CLOEXEC, 0600);
		if (launch->job.log_fd < 0)
			complain(0,
				 "cannot write the job's output to %s: %s. Choose another place "
				 "with --dir.",
				 launch->log_path, strerror(errno));
		else
			flock(launch->job.log_fd, LOCK_SH | LOCK_NB);
	}
	free(stem);
	free(directory);
	return !launch->has_screen || launch->job.log_fd >= 0;
}

static void launch_free(struct launch *launch)
{
	vec_each(variable, &launch->variables)
		free(*variable);
	vec_free(&launch->variables);
	free(launch->warning);
	free(launch->socket_directory);
	free(launch->socket_path);
	free(launch->recording_path);
	free(launch->keep_path);
	free(launch->log_path);
}

static bool start_collector(struct launch *launch)
{
	static const int ignored[] = { SIGPIPE, SIGHUP, SIGINT, SIGXFSZ };
	struct collector_config *config = &launch->config;
	int pair[2], err;

	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, pair) < 0)
		return complain(false, "cannot start the collector: %s.", strerror(errno));
	config->link = pair[0];
	config->socket_path = launch->socket_path;
	config->notice = launch->has_screen || launch->recording_path ? launch->warning : NULL;
	config->log_path = launch->log_path;
	config->recording_path = launch->recording_path;
	config->keep_path = launch->keep_path;
	config->started_ns = clock_now_ns();
	if (fork_detached((int[]){ config->link, config->listener, config->recording_fd }, 3,
			  "memtop-collector", &err)) {
		for (size_t i = 0; i < ARRAY_LEN(ignored); i++)
			signal(ignored[i], SIG_IGN);
		if (chdir("/") == 0) /* or it would keep a file system from being unmounted */
			collector_run(config);
		launch_free(launch);
		exit(EXIT_SUCCESS);
	}
	close(config->link);
	launch->job.link = pair[1];
	if (err)
		return complain(false, "cannot start the collector: %s.", strerror(err));
	close(config->listener);
	config->listener = -1;
	if (config->recording_fd >= 0)
		close(config->recording_fd);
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
	int viewer = source_connect(launch->socket_path, ROLE_VIEWER, &why), outcome[2], err;

	if (viewer < 0)
		return complain_with(EXIT_FAILURE, why);
	if (pipe2(outcome, O_CLOEXEC) < 0)
		return complain(EXIT_FAILURE, "cannot start the job: %s.", strerror(errno));
	if (fork_detached(NULL, 0, "memtop-keeper", &err)) {
		err = supervise_start(&launch->job);
		write_all(outcome[1], &err, sizeof(err));
		_exit(err ? EXIT_FAILURE : supervise_wait(&launch->job));
	}
	close(outcome[1]);
	close(launch->job.link);
	close(launch->job.log_fd);
	if (!err && read(outcome[0], &err, sizeof(err)) != sizeof(err))
		err = ECHILD;
	close(outcome[0]);
	if (!err)
		return show_job(viewer, launch->options->shows_recovered, true);
	unlink(launch->log_path);
	return program_complain(launch->job.command[0], err);
}

/* The recording comes last, since opening it gives up what the file held. */
static bool prepare(struct launch *launch)
{
	launch->socket_directory = socket_directory();
	return launch->socket_directory && (!launch->has_screen || show_check_terminal()) &&
	       open_socket(launch) && set_variables(launch) && open_kept_files(launch) &&
	       open_recording(launch);
}

int launch(const struct job_options *options, bool wants_screen)
{
	struct launch launch = {
		.options = options,
		.has_screen = wants_screen && isatty(STDIN_FILENO) && isatty(STDOUT_FILENO),
		.config = { .label = options->label,
			    .command = options->command,
			    .coverage = &options->coverage,
			    .keep_bytes = options->keep_bytes,
			    .starts_paused = options->starts_paused,
			    .listener = -1,
			    .recording_fd = -1 },
		.job = { .command = options->command, .log_fd = -1 },
	};
	int status = program_check(options->command[0], &launch.warning);

	if (status != GO_ON)
		return status;
	launch.config.name = options->name ? options->name : program_job_name(options->command);
	launch.config.tells_ooms = !launch.has_screen;
	launch.config.tells_recovered = options->shows_recovered;
	launch.config.tells_summary = !launch.has_screen && !options->quiet;
	if (prepare(&launch) && start_collector(&launch)) {
		status = launch.has_screen ? run_under_screen(&launch) : run_here(&launch);
	} else {
		status = EXIT_FAILURE;
		if (launch.config.listener >= 0)
			unlink(launch.socket_path);
		if (launch.job.log_fd >= 0)
			unlink(launch.log_path);
	}
	launch_free(&launch);
	return status;
}
