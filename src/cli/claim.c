#include "cli/claim.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "cli/cli.h"
#include "cli/placeholders.h"
#include "cli/places.h"
#include "ipc/clock.h"
#include "ipc/wire.h"
#include "util/table.h"

#define LOCK_PATIENCE_NS (5 * SECOND) /* whoever holds it that long has been stopped */
#define WELCOME_PATIENCE_MS 10000
#define MAX_JOIN_ATTEMPTS 50
#define JOIN_GAP_NS (20 * MILLISECOND)
#define MAX_PRIVATE_NAMES 64

/* Held between finding a socket dead and replacing it. Returns what to close, or -1. */
static int lock_directory(const char *directory)
{
	int fd = open(directory, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	uint64_t start_ns = clock_now_ns();

	while (fd >= 0 && flock(fd, LOCK_EX | LOCK_NB) < 0 && errno == EWOULDBLOCK &&
	       clock_now_ns() - start_ns < LOCK_PATIENCE_NS)
		clock_sleep_ns(MILLISECOND);
	return fd;
}

static void close_if_open(int *fd)
{
	if (*fd >= 0)
		close(*fd);
	*fd = -1;
}

static void remove_pause_file(const char *socket_path)
{
	char *path = xasprintf("%s" PAUSE_SUFFIX, socket_path);

	unlink(path);
	free(path);
}

/* A socket that nobody listens on was left by a collector that was killed. */
static void remove_if_dead(const char *path)
{
	int probe = socket_connect(path);
	struct stat file;

	if (probe == -ECONNREFUSED && lstat(path, &file) == 0 && S_ISSOCK(file.st_mode)) {
		remove_pause_file(path);
		unlink(path);
	}
	close_if_open(&probe);
}

/* path is in memtop's own directory, where a link leads to a socket that was put elsewhere. */
static void clear_stale(const char *path)
{
	char *target = realpath(path, NULL);

	if (target)
		remove_if_dead(target);
	if (access(path, F_OK) < 0 && errno == ENOENT)
		unlink(path);
	free(target);
}

void claim_clear_stale(const char *directory, const char *path)
{
	int lock = lock_directory(directory);

	clear_stale(path);
	close_if_open(&lock);
}

/* Machines and containers may share the directory, but one's pids mean nothing in another. */
static char *path_for_name(const char *directory, const char *name)
{
	struct utsname machine = { 0 };
	struct stat pids = { 0 };
	char *key, *path;

	uname(&machine);
	stat("/proc/self/ns/pid", &pids);
	key = xasprintf("%s %ju %s", machine.nodename, (uintmax_t)pids.st_ino, name);
	path = xasprintf("%s/%016" PRIx64 ".sock", directory, hash_bytes(key, strlen(key)));
	free(key);
	return path;
}

static void listen_on(struct claim *claim, char *path)
{
	free(claim->socket_path);
	claim->socket_path = path;
	remove_if_dead(path);
	claim->listener = socket_listen(path);
}

/* So that `ls` and later launches find a socket that is elsewhere. */
static void link_socket(const struct claim *claim, const char *directory, const char *named)
{
	const char *path = claim->socket_path;
	char *link = named ? xstrdup(named)
			   : xasprintf("%s/%016" PRIx64 ".sock", directory,
				       hash_bytes(path, strlen(path)));

	if (symlink(path, link) < 0 && errno != EEXIST)
		complain(0, "'memtop ls' will not list this job: %s: %s.", link, strerror(errno));
	free(link);
}

/* named is where launches with this one's name look, or NULL. */
static bool found_job(struct claim *claim, const char *chosen, const char *directory,
		      const char *named)
{
	int attempt = 0;

	if (chosen || named)
		listen_on(claim, chosen ? absolute_path(chosen) : xstrdup(named));
	else /* containers that share /tmp can share a pid too */
		do
			listen_on(claim,
				  xasprintf("%s/%d-%d.sock", directory, (int)getpid(), attempt));
		while (claim->listener == -EADDRINUSE && ++attempt < MAX_PRIVATE_NAMES);
	if (claim->listener == -ENAMETOOLONG)
		return complain(false,
				"the socket's path is over %d bytes: %s. Choose a shorter one with "
				"--socket.",
				SOCKET_PATH_BYTES - 1, claim->socket_path);
	if (claim->listener < 0)
		return complain(
			false, "cannot listen on %s: %s. Choose another path with --socket.",
			claim->socket_path,
			claim->listener == -EADDRINUSE ? "a file or a running job has that name"
						       : strerror(-claim->listener));
	if (chosen)
		link_socket(claim, directory, named);
	claim->is_joinable = named;
	return true;
}

static bool set_paused(const struct claim *claim, bool is_paused)
{
	char *path = xasprintf("%s" PAUSE_SUFFIX, claim->socket_path);
	int fd = is_paused ? open(path, O_WRONLY | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0600) : -1;
	bool is_set = !is_paused || fd >= 0;

	if (!is_paused)
		unlink(path);
	if (!is_set)
		complain(0, "cannot start paused: %s: %s. Choose another path with --socket.", path,
			 strerror(errno));
	close_if_open(&fd);
	free(path);
	return is_set;
}

/* Returns 0, -EAGAIN if the job was just ending, or another negative errno. */
static int await_welcome(struct claim *claim, const char *name, const char *log_path)
{
	struct hello hello = { .role = ROLE_LAUNCHER, .wire_version = WIRE_VERSION };
	struct welcome *welcome = &claim->welcome;
	struct pollfd wait = { claim->link, POLLIN };
	size_t got = 0;

	hello.command_bytes = strnlen(name, sizeof(hello.command));
	memcpy(hello.command, name, hello.command_bytes);
	if (log_path && strlen(log_path) < sizeof(hello.directory))
		memcpy(hello.directory, log_path, strlen(log_path));
	if (socket_send_hello(claim->link, &hello, -1) < 0)
		return -EAGAIN;
	while (got < sizeof(*welcome)) {
		ssize_t more;

		if (poll(&wait, 1, WELCOME_PATIENCE_MS) == 0)
			return -ETIMEDOUT;
		more = read(claim->link, (char *)welcome + got, sizeof(*welcome) - got);
		if (more == 0 || (more < 0 && errno != EAGAIN && errno != EINTR))
			return got ? -EPROTO : -EAGAIN;
		got += more > 0 ? more : 0;
	}
	if (welcome->bytes != sizeof(*welcome) || !welcome->launch)
		return -EPROTO;
	fcntl(claim->link, F_SETFL, 0);
	claim->socket_path = xstrndup(welcome->socket_path, sizeof(welcome->socket_path));
	return 0;
}

static bool is_same_file(const char *path, const char *other)
{
	struct stat a, b;

	return stat(path, &a) == 0 && stat(other, &b) == 0 && a.st_dev == b.st_dev &&
	       a.st_ino == b.st_ino;
}

/* The ranks of one machine share the file that the first of them has named. */
static bool is_same_output(const struct job_options *options, const char *path)
{
	char *own = placeholders_fill(options->output, options->name);
	bool is_same = placeholders_vary(options->output) || (own && is_same_file(own, path));

	free(own);
	return is_same;
}

static bool is_in_directory(const char *path, const char *directory)
{
	char *parent = xstrndup(path, strrchr(path, '/') - path + 1);
	bool is_in = is_same_file(parent, directory);

	free(parent);
	return is_in;
}

static void list_differences(struct buf *out, const struct job_options *options,
			     const struct welcome *job)
{
	const struct coverage *ours = &options->terms.coverage, *its = &job->terms.coverage;
	uint32_t features = ours->features ^ its->features;
	bool has_output = *job->recording_path && !job->terms.keep_bytes;
	const struct {
		const char *option;
		bool differs;
	} terms[] = {
		{ "-o", options->output && !is_same_output(options, job->recording_path) },
		{ "--keep", !has_output && options->terms.keep_bytes != job->terms.keep_bytes },
		{ "--dir", options->directory && job->terms.keep_bytes &&
				   !is_in_directory(job->recording_path, options->directory) },
		{ "--socket",
		  options->socket_path && !is_same_file(options->socket_path, job->socket_path) },
		{ "--devices", memcmp(ours->devices, its->devices, sizeof(its->devices)) != 0 },
		{ "--stacks", features & (FEATURE_NATIVE_STACKS | FEATURE_PYTHON_STACKS) },
		{ "--depth", ours->depth != its->depth },
		{ "--steps", ours->range_count != its->range_count ||
				     memcmp(ours->steps, its->steps,
					    ours->range_count * sizeof(*its->steps)) != 0 },
		{ "--paused", options->terms.starts_paused != job->terms.starts_paused },
		{ "--no-pools", features & FEATURE_POOLS },
		{ "--atb", features & FEATURE_ATB },
		{ "--heap", features & (FEATURE_HEAP | FEATURE_WHOLE_HEAP) },
		{ "--metrics", options->terms.serves_metrics && !job->terms.serves_metrics },
		{ "--ops", features & FEATURE_OPS },
		{ "--kernel-times", features & FEATURE_KERNEL_TIMES },
	};

	for (size_t i = 0; i < ARRAY_LEN(terms); i++)
		if (terms[i].differs)
			buf_printf(out, "%s%s", out->len ? ", " : "", terms[i].option);
}

/* A launch can do without its own options, but not without the recording that it asked for. */
static bool accept_terms(const struct job_options *options, const struct welcome *job)
{
	struct buf differences = { 0 };

	if (options->output && (!*job->recording_path || job->terms.keep_bytes))
		return complain(false,
				"the running job '%s' was started without -o, so this launch "
				"cannot record to %s. Give another --name, or leave -o out and use "
				"'memtop ctl JOB save FILE'.",
				options->name, options->output);
	list_differences(&differences, options, job);
	if (differences.len)
		complain(0,
			 "this launch joins the running job '%s', and takes that job's %s in place "
			 "of its own.%s%s%s For a job of its own, give another --name.",
			 options->name, buf_text(&differences),
			 options->output ? " It is recorded in " : "",
			 options->output ? job->recording_path : "", options->output ? "." : "");
	buf_free(&differences);
	return true;
}

/* Returns 0 with a link or a listener, -ECANCELED after a complaint, or why it could not join. */
static int join_or_found(struct claim *claim, const struct job_options *options,
			 const char *directory, const char *log_path)
{
	char *named = path_for_name(directory, options->name), *target;
	int lock = lock_directory(directory), err;

	clear_stale(named);
	target = realpath(named, NULL);
	claim->link = target ? socket_connect(target) : -ENOENT;
	err = claim->link < 0 ? claim->link : 0;
	if (err == -ENOENT)
		err = found_job(claim, options->socket_path, directory, named) ? 0 : -ECANCELED;
	close_if_open(&lock);
	free(named);
	free(target);
	if (claim->link >= 0)
		err = await_welcome(claim, options->name, log_path);
	if (err)
		close_if_open(&claim->link);
	return err;
}

bool claim_socket(struct claim *claim, const struct job_options *options, const char *directory,
		  const char *log_path)
{
	int err = -EAGAIN, lock;

	*claim = (struct claim){ .listener = -1, .link = -1 };
	for (int i = 0; options->name && err == -EAGAIN && i < MAX_JOIN_ATTEMPTS; i++)
		if ((err = join_or_found(claim, options, directory, log_path)) == -EAGAIN)
			clock_sleep_ns(JOIN_GAP_NS);
	if (claim->link >= 0)
		return accept_terms(options, &claim->welcome);
	if (err == -ECANCELED)
		return false;
	if (err && options->name)
		complain(0, "the running job '%s' %s, so this launch is a job of its own.",
			 options->name,
			 err == -EPROTO ? "has another version of memtop" : "does not answer");
	if (err) {
		lock = lock_directory(directory);
		err = !found_job(claim, options->socket_path, directory, NULL);
		close_if_open(&lock);
	}
	claim->welcome = (struct welcome){ .launch = FIRST_LAUNCH, .terms = options->terms };
	return !err && set_paused(claim, options->terms.starts_paused);
}

void claim_give_up(struct claim *claim)
{
	if (claim->listener < 0)
		return;
	remove_pause_file(claim->socket_path);
	unlink(claim->socket_path);
	close_if_open(&claim->listener);
}
