#include "cli/remote.h"

#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <unistd.h>

#include "cli/cli.h"
#include "cli/jobs.h"
#include "nodes/ssh.h"
#include "util/text.h"

#define MAX_DIALLING 8 /* a jump host's sshd drops logins once ten are under way */
#define SLOW_NS (3 * SECOND)
#define LINGER_MS 200
#define FETCH_PATIENCE_NS (600 * SECOND) /* the node copies it first */
#define RUN_PATIENCE_NS (180 * SECOND)	 /* doctor opens a device */
#define MAX_OUTPUT_BYTES (64 * MIB)

struct address remote_address(const char *source)
{
	struct address address = address_of(source);

	if (*address.host && (access(source, F_OK) == 0 || jobs_include(source)))
		return (struct address){ .job = source };
	return address;
}

bool remote_complain(const struct address *address, const char *why)
{
	return complain(false, "%s%s%s", address->host, *address->host ? ": " : "", why);
}

static bool has_terminal(void)
{
	int fd = open("/dev/tty", O_RDWR | O_CLOEXEC | O_NOCTTY);

	return fd >= 0 && close(fd) == 0;
}

static bool is_dialling(const struct link *link)
{
	return link && !link->is_greeted && !link->why;
}

static void limit_silence(struct link *link, uint64_t since_ns, uint64_t patience_ns)
{
	if (!link->why && clock_now_ns() > MAX(since_ns, link->heard_ns) + patience_ns)
		link_give_up(link, xasprintf("it has not answered for %u s.",
					     (unsigned)(patience_ns / SECOND)));
}

/* The whole lines from *at on. */
static void pass_on_complaints(struct link *link, size_t *at)
{
	const char *text = buf_text(&link->complaints), *end;

	for (*at = MIN(*at, link->complaints.len); (end = strchr(text + *at, '\n'));
	     *at = end + 1 - text) {
		char *line = xstrndup(text + *at, strcspn(text + *at, "\r\n"));

		if (*line)
			remote_complain(&link->address, line + (text_starts_with(line, "memtop: ")
									? strlen("memtop: ")
									: 0));
		free(line);
	}
}

/* What ssh says and then waits after is meant for the user, such as where to sign in. */
static void dial_with_prompts(struct call *call)
{
	struct link *link = call->link = link_start(&call->address, call->opening, true);
	bool has_user = has_terminal();
	size_t passed_on = 0;

	while (is_dialling(link)) {
		size_t before = link->complaints.len;

		link_wait(link, LINGER_MS);
		if (is_dialling(link) && link->complaints.len == before)
			pass_on_complaints(link, &passed_on);
		if (!has_user)
			limit_silence(link, link->started_ns, LINK_PATIENCE_NS);
	}
}

/* Returns how many are still at it, and counts in *fresh those that began a moment ago. */
static size_t wait_for_any(struct call *calls, size_t count, size_t *fresh)
{
	VEC(struct pollfd) waits = { 0 };
	size_t dialling = 0;

	for (size_t i = 0; i < count; i++)
		if (is_dialling(calls[i].link))
			*vec_add(&waits) = (struct pollfd){ calls[i].link->fd, POLLIN };
	poll(waits.items, waits.count, waits.count ? LINGER_MS : 0);
	vec_free(&waits);
	*fresh = 0;
	for (size_t i = 0; i < count; i++) {
		struct link *link = calls[i].link;

		if (!is_dialling(link))
			continue;
		link_read(link);
		limit_silence(link, link->started_ns, LINK_PATIENCE_NS);
		dialling += is_dialling(link);
		*fresh += is_dialling(link) && clock_now_ns() < link->started_ns + SLOW_NS;
	}
	return dialling;
}

static bool has_any_greeted(const struct call *calls, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (calls[i].link->is_greeted)
			return true;
	return false;
}

void remote_dial(struct call *calls, size_t count, bool is_hasty)
{
	size_t started = 0, fresh = 0, dialling;

	if (count == 1) {
		dial_with_prompts(calls);
		return;
	}
	do {
		for (; started < count && fresh < MAX_DIALLING; started++, fresh++)
			calls[started].link =
				link_start(&calls[started].address, calls[started].opening, false);
		dialling = wait_for_any(calls, started, &fresh);
	} while (started < count ||
		 (dialling && (fresh || !is_hasty || !has_any_greeted(calls, count))));
	for (size_t i = 0; i < count; i++) {
		if (!calls[i].link->wants_answer || (!has_terminal() && !getenv("SSH_ASKPASS")))
			continue;
		link_close(calls[i].link);
		dial_with_prompts(&calls[i]);
	}
}

static struct link *call_with(struct address address, enum errand errand, const char *const *words)
{
	struct call call = { address, opening_new(errand, address.job) };

	for (int i = 0; i < OPENING_WORDS && words && words[i]; i++)
		snprintf(call.opening->words[i], sizeof(call.opening->words[i]), "%s", words[i]);
	remote_dial(&call, 1, false);
	free(call.opening);
	return call.link;
}

struct link *remote_call(struct address address, enum errand errand)
{
	return call_with(address, errand, NULL);
}

bool remote_await(struct link *link, enum parcel_kind kind, struct parcel *parcel)
{
	uint64_t start_ns = clock_now_ns();

	for (;;) {
		while (link_take(link, parcel))
			if (parcel->kind == kind)
				return true;
		if (link->why)
			return false;
		link_wait(link, LINGER_MS);
		limit_silence(link, start_ns,
			      kind == PARCEL_PIECE ? FETCH_PATIENCE_NS : LINK_PATIENCE_NS);
	}
}

char *remote_fetch(struct link *link, int fd)
{
	struct parcel parcel;

	link_send(link, PARCEL_FETCH, NULL);
	while (remote_await(link, PARCEL_PIECE, &parcel)) {
		int err = write_all(fd, parcel.bytes, parcel.len);

		if (!parcel.len)
			return NULL;
		if (err)
			link_give_up(link, xasprintf("its recording cannot be written here: %s.",
						     strerror(-err)));
		if (err)
			break;
	}
	return xasprintf("%s: %s", link->address.host, link->why);
}

int remote_run(struct address address, enum errand errand, const char *const *words,
	       struct buf *output)
{
	struct link *link = call_with(address, errand, words);
	size_t passed_on = link->complaints_before;
	uint64_t start_ns = clock_now_ns();
	int status = EXIT_FAILURE;

	while (!link->why) {
		link_wait(link, LINGER_MS);
		limit_silence(link, start_ns, RUN_PATIENCE_NS);
		if (link->inbox.bytes.len > (size_t)MAX_OUTPUT_BYTES)
			link_give_up(link, xstrdup("what answers there is not memtop."));
	}
	if (link->is_greeted && link->status != SSH_FAILED) {
		status = link->status;
		buf_add(output, link->inbox.bytes.data + link->inbox.taken,
			link->inbox.bytes.len - link->inbox.taken);
		if (status)
			pass_on_complaints(link, &passed_on);
	} else {
		remote_complain(&address, link->why);
	}
	link_close(link);
	return status;
}

int remote_print(struct address address, enum errand errand, const char *const *words)
{
	struct buf output = { 0 }, text = { 0 };
	int status = remote_run(address, errand, words, &output);
	char *rest = buf_text(&output);

	for (const char *line; (line = strsep(&rest, "\n"));) {
		text_put_printable(&text, line);
		buf_puts(&text, rest ? "\n" : "");
	}
	buf_free(&output);
	return print_output(&text) == EXIT_SUCCESS ? status : EXIT_FAILURE;
}

int remote_doctor(const char *source, bool as_json, bool may_open_device)
{
	const char *words[3] = { 0 };

	words[0] = as_json ? "--json" : NULL;
	words[as_json] = may_open_device ? NULL : "--no-test";
	return remote_print(address_of(source), ERRAND_DOCTOR, words);
}
