#include "cli/supervise.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cli/cli.h"
#include "cli/title.h"
#include "collector/launch_link.h"
#include "ipc/clock.h"

#define WITNESS_PATIENCE_NS 20000000 /* timeout(1) signals us first and then the group */
#define COLLECTOR_PATIENCE_MS 12000  /* it may wait for names, and then for the disk */
#define OUTSTAY_QUIET_NS 500000000
#define DEAF_MS 2000 /* the Ctrl-C that ended the job must not cost the summary too */

static const int forwarded[] = { SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGALRM };

static void close_all_but(const int *kept_fds, size_t count)
{
	DIR *directory = opendir("/proc/self/fd");
	struct dirent *entry;

	while (directory && (entry = readdir(directory))) {
		int fd = (int)strtol(entry->d_name, NULL, 10);
		bool is_kept = fd <= STDERR_FILENO || fd == dirfd(directory);

		for (size_t i = 0; i < count; i++)
			is_kept |= fd == kept_fds[i];
		if (!is_kept)
			close(fd);
	}
	if (directory)
		closedir(directory);
}

/* So that whoever reads the job's output to its end does not wait for us. */
static void let_go_of_files(const int *kept_fds, size_t count)
{
	int null = open("/dev/null", O_RDWR);

	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
		dup2(null, fd);
	close_all_but(kept_fds, count);
}

bool fork_detached(const int *kept_fds, size_t count, const char *title, int *err)
{
	pid_t middle = fork();
	int status = 0;

	*err = middle < 0 ? errno : 0;
	if (middle == 0) {
		setsid();
		middle = fork();
		if (middle != 0)
			_exit(middle < 0 ? errno : 0);
		title_set(title);
		if (kept_fds)
			let_go_of_files(kept_fds, count);
		return true;
	}
	if (middle > 0 && waitpid(middle, &status, 0) == middle && WIFEXITED(status))
		*err = WEXITSTATUS(status);
	return false;
}

static void send_news(const struct supervised *job, struct launch_news news)
{
	send(job->link, &news, sizeof(news), MSG_NOSIGNAL | MSG_DONTWAIT);
}

/* It must neither take the screen's keys nor die with the screen's terminal. */
static void leave_terminal(int log_fd)
{
	int null = open("/dev/null", O_RDONLY | O_CLOEXEC);

	setsid();
	dup2(null, STDIN_FILENO);
	dup2(log_fd, STDOUT_FILENO);
	if (isatty(STDERR_FILENO))
		dup2(log_fd, STDERR_FILENO);
}

static int exit_status(int wait_status)
{
	return WIFSIGNALED(wait_status) ? 128 + WTERMSIG(wait_status) : WEXITSTATUS(wait_status);
}

static void on_early_signal(int signal_number)
{
	if (getpid() == 1)
		_exit(128 + signal_number);
	signal(signal_number, SIG_DFL);
	raise(signal_number);
}

void supervise_prepare(void)
{
	static const int ending[] = { SIGINT, SIGTERM };

	for (size_t i = 0; i < ARRAY_LEN(ending) && getpid() == 1; i++)
		if (signal(ending[i], on_early_signal) == SIG_IGN)
			signal(ending[i], SIG_IGN);
}

static void block_handled(sigset_t *handled, sigset_t *before)
{
	sigemptyset(handled);
	sigaddset(handled, SIGCHLD);
	sigaddset(handled, SIGPIPE);
	for (size_t i = 0; i < ARRAY_LEN(forwarded); i++)
		sigaddset(handled, forwarded[i]);
	sigprocmask(SIG_BLOCK, handled, before);
}

int supervise_start(struct supervised *job)
{
	struct sigaction standard = { .sa_handler = SIG_DFL }, inherited;
	int failure[2], err = 0, status;
	sigset_t before;

	block_handled(&job->handled, &before);
	sigaction(SIGCHLD, &standard,
		  &inherited); /* if it is ignored, there is no status to wait for */
	if (pipe2(failure, O_CLOEXEC) < 0)
		return errno;
	job->pid = fork();
	if (job->pid == 0) {
		if (job->log_fd >= 0)
			leave_terminal(job->log_fd);
		for (char **variable = job->variables; *variable; variable++)
			strchr(*variable, '=') ? putenv(*variable) : unsetenv(*variable);
		sigaction(SIGCHLD, &inherited, NULL);
		sigprocmask(SIG_SETMASK, &before, NULL);
		execvp(job->command[0], job->command);
		err = errno;
		write_all(failure[1], &err, sizeof(err));
		_exit(EXIT_NOT_FOUND);
	}
	err = job->pid < 0 ? errno : 0;
	close(failure[1]);
	if (!err && read(failure[0], &err, sizeof(err)) > 0)
		waitpid(job->pid, &status, 0);
	close(failure[0]);
	if (!err)
		send_news(job, (struct launch_news){ LAUNCH_STARTED, job->pid, job->flags });
	return err;
}

/* `pkill memtop` must miss the witness as it misses the job, and `pkill -f infer.py` hit both. */
static void name_witness(char *const *command)
{
	struct buf title = { 0 };

	buf_puts(&title, "witness");
	for (; *command; command++)
		buf_printf(&title, " %s", *command);
	title_set(buf_text(&title));
	prctl(PR_SET_NAME, "signal-witness");
	buf_free(&title);
}

/*
 * A signal to the whole process group, such as Ctrl-C, has reached the job already, and one to us
 * alone has not. Only another member of the group can tell which it was. Returns its socket, or -1.
 */
static int start_witness(char *const *command)
{
	unsigned char signal_number;
	int pair[2];
	sigset_t asked;
	pid_t pid;

	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, pair) < 0)
		return -1;
	pid = fork();
	if (pid != 0) {
		close(pair[1]);
		return pair[0];
	}
	name_witness(command);
	let_go_of_files(&pair[1], 1);
	while (read(pair[1], &signal_number, 1) == 1) {
		struct timespec patience = { .tv_nsec = WITNESS_PATIENCE_NS };
		unsigned char got;

		sigemptyset(&asked);
		sigaddset(&asked, signal_number);
		got = sigtimedwait(&asked, NULL, &patience) > 0;
		write_all(pair[1], &got, 1);
	}
	_exit(0);
}

static bool group_got(int witness, unsigned char signal_number)
{
	struct pollfd answer = { .fd = witness, .events = POLLIN };
	unsigned char got;

	return send(witness, &signal_number, 1, MSG_NOSIGNAL) == 1 && poll(&answer, 1, 1000) == 1 &&
	       read(witness, &got, 1) == 1 && got;
}

static void pass_on(const struct supervised *job, int witness, int signal_number)
{
	struct timespec at_once = { 0 };
	sigset_t same;

	if (!group_got(witness, signal_number) || getpgid(job->pid) != getpgrp()) {
		kill(job->pid, signal_number);
		return;
	}
	/* If it came to us twice, alone and with the group, the job has still had it. */
	sigemptyset(&same);
	sigaddset(&same, signal_number);
	sigtimedwait(&same, NULL, &at_once);
}

enum link_state {
	LINK_OPEN,
	LINK_FINISHED, /* the collector has said all */
	LINK_BROKEN,
};

static enum link_state relay_text(int link)
{
	char text[4096];
	ssize_t got = read(link, text, sizeof(text));
	bool is_last = got > 0 && !text[got - 1];

	if (got <= 0)
		return LINK_BROKEN;
	write_all(STDERR_FILENO, text, got - is_last);
	return is_last ? LINK_FINISHED : LINK_OPEN;
}

/* Waits for text, and then for room: a stalled stderr must not hold up the job's signals. */
static struct pollfd relay_step(int link, struct pollfd ready)
{
	if (ready.fd == link)
		return (struct pollfd){ STDERR_FILENO, POLLOUT };
	return (struct pollfd){ relay_text(link) == LINK_OPEN ? link : -1, POLLIN };
}

/* Reaps others too, since as a container's first process we inherit every orphan. */
static bool has_ended(pid_t child, int *status)
{
	pid_t pid;

	while ((pid = waitpid(-1, status, WNOHANG)) > 0)
		if (pid == child)
			return true;
	return false;
}

/* The next signal that is for the job, or 0. */
static int next_signal(int signals)
{
	struct signalfd_siginfo caught;

	while (read(signals, &caught, sizeof(caught)) == sizeof(caught))
		if (caught.ssi_signo != SIGCHLD && caught.ssi_signo != SIGPIPE)
			return (int)caught.ssi_signo;
	return 0;
}

/* Still open if the collector is stuck, or the user has tired of waiting for it. */
static enum link_state relay_last_text(int link, int signals)
{
	uint64_t start_ns = clock_now_ns(), waited_ms = 0;
	struct pollfd text = { link, POLLIN };

	while (waited_ms < COLLECTOR_PATIENCE_MS) {
		if (poll(&text, 1, 100) == 1) {
			enum link_state state = relay_text(link);

			if (state != LINK_OPEN)
				return state;
			continue;
		}
		waited_ms = (clock_now_ns() - start_ns) / MILLISECOND;
		if (next_signal(signals) && waited_ms > DEAF_MS)
			break;
	}
	return LINK_OPEN;
}

int supervise_wait(struct supervised *job)
{
	enum {
		SIGNALS,
		TEXT
	};
	int witness = job->log_fd < 0 ? start_witness(job->command) : -1, status = 0;
	struct pollfd waits[] = {
		[SIGNALS] = { signalfd(-1, &job->handled, SFD_CLOEXEC | SFD_NONBLOCK), POLLIN },
		[TEXT] = { job->link, POLLIN },
	};
	enum link_state state;
	int caught;

	if (job->log_fd >= 0)
		let_go_of_files((int[]){ waits[SIGNALS].fd, job->link }, 2);
	while (!has_ended(job->pid, &status)) {
		poll(waits, ARRAY_LEN(waits), waits[SIGNALS].fd < 0 ? 100 : -1);
		if (waits[TEXT].revents)
			waits[TEXT] = relay_step(job->link, waits[TEXT]);
		if ((caught = next_signal(waits[SIGNALS].fd)))
			pass_on(job, witness, caught);
	}
	send_news(job, (struct launch_news){ LAUNCH_EXITED, status });
	state = waits[TEXT].fd < 0 ? LINK_BROKEN : relay_last_text(job->link, waits[SIGNALS].fd);
	if (state == LINK_BROKEN)
		return complain(
			exit_status(status),
			"the collector ended before the job did, so there is no summary%s%s",
			job->recording_path ? ", and this recording stops short: " : ".",
			job->recording_path ? job->recording_path : "");
	if (state == LINK_OPEN)
		complain(0, "the collector does not answer, so there is no summary.");
	return exit_status(status);
}

int supervise_outstay(pid_t keeper, bool was_terminated)
{
	struct timespec moment = { .tv_nsec = OUTSTAY_QUIET_NS };
	sigset_t handled;
	bool has_said = false;
	int status = 0;

	block_handled(&handled, NULL);
	if (was_terminated)
		kill(keeper, SIGTERM);
	while (!has_ended(keeper, &status) && kill(keeper, 0) == 0) {
		int caught = sigtimedwait(&handled, NULL, &moment);

		if (caught < 0 && !has_said && !was_terminated)
			has_said =
				complain(true, "the container would end with this process, so it "
					       "stays until the job ends. Ctrl-C ends the job.");
		if (caught > 0 && caught != SIGCHLD && caught != SIGPIPE && caught != SIGHUP)
			kill(keeper, caught);
	}
	return exit_status(status);
}
