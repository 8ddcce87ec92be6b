#include "nodes/link.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "config.h"
#include "nodes/ssh.h"
#include "util/text.h"

#define MAX_COMPLAINT_BYTES 16384
#define MAX_BANNER_BYTES MIB /* a login script may print before the relay starts */
#define EXIT_PATIENCE_NS (500 * MILLISECOND)
#define USAGE_STATUS 2

static void close_if_open(int *fd)
{
	if (*fd >= 0)
		close(*fd);
	*fd = -1;
}

static bool read_complaints(struct link *link)
{
	struct buf *text = &link->complaints;
	ssize_t got;

	if (link->stderr_fd < 0)
		return false;
	if (text->len > MAX_COMPLAINT_BYTES) {
		memmove(text->data, text->data + text->len - MAX_COMPLAINT_BYTES / 2,
			MAX_COMPLAINT_BYTES / 2);
		text->len = MAX_COMPLAINT_BYTES / 2;
	}
	got = read(link->stderr_fd, buf_reserve(text, PIPE_BUF), PIPE_BUF);
	text->len += MAX(got, 0);
	if (!got)
		close_if_open(&link->stderr_fd);
	return got > 0;
}

static bool has_exited(struct link *link, uint64_t patience_ns)
{
	uint64_t start_ns = clock_now_ns();
	int status = 0;
	pid_t found;

	while (!(found = waitpid(link->pid, &status, WNOHANG)) &&
	       clock_now_ns() - start_ns < patience_ns)
		clock_sleep_ns(MILLISECOND);
	if (found > 0)
		link->status = WIFEXITED(status) ? WEXITSTATUS(status) : SSH_FAILED;
	return found;
}

/* A shared master connection may keep stderr open for hours, so its end is not waited for. */
static void hang_up(struct link *link, uint64_t patience_ns)
{
	close_if_open(&link->fd);
	if (link->pid > 0 && !has_exited(link, patience_ns)) {
		kill(link->pid, SIGTERM);
		if (!has_exited(link, EXIT_PATIENCE_NS)) {
			kill(link->pid, SIGKILL);
			has_exited(link, EXIT_PATIENCE_NS);
		}
	}
	link->pid = 0;
	for (int left = MAX_COMPLAINT_BYTES; left > 0 && read_complaints(link);
	     left -= PIPE_BUF / 4)
		continue;
	close_if_open(&link->stderr_fd);
}

void link_give_up(struct link *link, char *why)
{
	hang_up(link, 0);
	free(link->why);
	link->why = why;
}

/* Behind a jump host, ssh's last line says only that a connection closed. */
static char *last_complaint(struct link *link)
{
	size_t skipped = MIN(link->complaints_before, link->complaints.len);
	char *text = xstrdup(buf_text(&link->complaints) + skipped), *rest = text, *found;
	const char *best = "";

	for (const char *line; (line = strsep(&rest, "\r\n"));)
		if (*line && (!*best || (!text_starts_with(line, "Connection closed by UNKNOWN") &&
					 !text_starts_with(line, "kex_exchange_identification") &&
					 !text_starts_with(line, "stdio forwarding failed"))))
			best = line;
	found = xstrdup(best + (text_starts_with(best, "memtop: ") ? strlen("memtop: ") : 0));
	free(text);
	return found;
}

static char *explain_ssh(struct link *link, const char *said)
{
	const char *all = buf_text(&link->complaints), *chosen = getenv(ENV_REMOTE);

	link->needs_user = true;
	if (link->status == SSH_FOUND_NO_MEMTOP && chosen && *chosen)
		return xasprintf("there is no program %s there, which " ENV_REMOTE " names.",
				 chosen);
	if (link->status == SSH_FOUND_NO_MEMTOP)
		return xstrdup("memtop is not on the PATH that ssh gets there. Install it, or "
			       "name it: " ENV_REMOTE "=/path/to/memtop");
	if (link->status == USAGE_STATUS && strstr(all, RELAY_COMMAND))
		return xstrdup("the memtop there is too old to be reached through ssh. Install "
			       "" PACKAGE_VERSION ", or name it: " ENV_REMOTE "=/path/to/memtop");
	if (link->status == SSH_NOT_FOUND)
		return xasprintf("%s. ssh must be installed here, or named by " ENV_SSH
				 ", and memtop must run there.",
				 said);
	link->needs_user = link->wants_answer = strstr(all, "Permission denied") ||
						strstr(all, "Host key verification") ||
						strstr(all, "authentication failures");
	return NULL;
}

static void note_end(struct link *link)
{
	char *said;

	hang_up(link, EXIT_PATIENCE_NS);
	said = last_complaint(link);
	if (!link->is_greeted && *link->address.host)
		link->why = explain_ssh(link, said);
	if (!link->why && *said)
		link->why = xasprintf("%s%s", said, text_ends_with(said, ".") ? "" : ".");
	if (!link->why)
		link->why = link->is_greeted
				    ? xstrdup("the connection has closed.")
				    : xasprintf("no memtop answered, and the status was %d.",
						link->status);
	free(said);
}

static void send_bytes(struct link *link, const struct buf *bytes)
{
	ssize_t sent;

	if (link->why)
		return;
	/* If the other end has gone, reading will tell why. */
	sent = send(link->fd, bytes->data, bytes->len, MSG_NOSIGNAL | MSG_DONTWAIT);
	if (sent < 0 ? errno == EAGAIN : (size_t)sent < bytes->len)
		link_give_up(link, xstrdup("the connection is stuck."));
}

void link_send(struct link *link, enum parcel_kind kind, const struct buf *content)
{
	struct buf bytes = { 0 };

	parcel_put(&bytes, kind, content ? content->data : NULL, content ? content->len : 0);
	send_bytes(link, &bytes);
	buf_free(&bytes);
}

struct link *link_start(const struct address *address, struct opening *opening, bool may_prompt)
{
	struct link *link = xcalloc(1, sizeof(*link));
	const char *objection = *address->host ? address_objection(address) : NULL;
	int pair[2] = { -1, -1 }, errors[2] = { -1, -1 };
	struct buf places = { 0 };

	*link = (struct link){ *address, .status = SSH_FAILED, .started_ns = clock_now_ns() };
	codec_opening(&(struct codec){ &link->opening }, opening);
	if (objection)
		link->needs_user = true;
	else if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, pair) < 0 ||
		 pipe2(errors, O_CLOEXEC) < 0)
		link->pid = -errno;
	else
		link->pid = ssh_start(address->host, may_prompt, pair[1], errors[1]);
	close_if_open(&pair[1]);
	close_if_open(&errors[1]);
	link->fd = pair[0];
	link->stderr_fd = errors[0];
	if (link->pid <= 0) {
		close_if_open(&link->stderr_fd);
		link_give_up(link, objection ? xstrdup(objection)
					     : xasprintf("cannot start a process: %s.",
							 strerror(-link->pid)));
		return link;
	}
	fcntl(link->fd, F_SETFL, O_NONBLOCK);
	fcntl(link->stderr_fd, F_SETFL, O_NONBLOCK);
	if (*address->host) {
		ssh_put_places(&places);
		send_bytes(link, &places);
		buf_free(&places);
	}
	return link;
}

void link_close(struct link *link)
{
	if (!link)
		return;
	hang_up(link, 0);
	buf_free(&link->inbox.bytes);
	buf_free(&link->opening);
	buf_free(&link->complaints);
	free(link->why);
	free(link);
}

static void check_version(struct link *link, const char *line)
{
	char *rest;
	unsigned long protocol = strtoul(line, &rest, 10), format = strtoul(rest, &rest, 10);

	if (protocol == RELAY_PROTOCOL && format == STREAM_VERSION) {
		link->is_greeted = true;
		link->complaints_before = link->complaints.len;
		link_send(link, PARCEL_OPEN, &link->opening);
		return;
	}
	link->needs_user = true;
	link_give_up(link, xasprintf("memtop%.40s there cannot talk to " PACKAGE_STRING " here. "
				     "Install one version on both, or name another: " ENV_REMOTE
				     "=/path/to/memtop",
				     rest));
}

static void await_greeting(struct link *link)
{
	struct buf *bytes = &link->inbox.bytes;
	char *start = memmem(buf_text(bytes), bytes->len, RELAY_GREETING, strlen(RELAY_GREETING));
	char *end = start ? memchr(start, '\n', bytes->data + bytes->len - start) : NULL;

	if (end) {
		*end = '\0';
		link->inbox.taken = end + 1 - bytes->data;
		check_version(link, start + strlen(RELAY_GREETING));
	} else if (bytes->len > (size_t)MAX_BANNER_BYTES) {
		link_give_up(link, xstrdup("what answers there is not memtop."));
	}
}

void link_read(struct link *link)
{
	size_t before = link->inbox.bytes.len - link->inbox.taken;
	bool is_open;

	if (link->why)
		return;
	read_complaints(link);
	is_open = inbox_fill(&link->inbox, link->fd);
	if (link->inbox.bytes.len > before)
		link->heard_ns = clock_now_ns();
	if (!link->is_greeted)
		await_greeting(link);
	if (!is_open && !link->why)
		note_end(link);
}

void link_wait(struct link *link, int patience_ms)
{
	struct pollfd waits[] = { { link->fd, POLLIN }, { link->stderr_fd, POLLIN } };

	if (!link->why && poll(waits, ARRAY_LEN(waits), patience_ms) > 0)
		link_read(link);
}

bool link_take(struct link *link, struct parcel *parcel)
{
	if (link->is_greeted && inbox_take(&link->inbox, parcel))
		return true;
	if (link->inbox.is_garbled && !link->why)
		link_give_up(link, xstrdup("something else writes to the connection, perhaps a "
					   "program that the login starts there."));
	return false;
}
