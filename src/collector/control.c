#include "collector/control.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "export/json_value.h"
#include "util/format.h"

#define NEEDS_NO_QUOTES "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_.:"

struct order {
	int fd;
	const struct verb *verb;
	char *argument;
	uint64_t given_ns;
	bool changed_nothing;
};

struct control {
	struct members *members;
	char *pause_path;
	uint32_t snapshots;
	VEC(struct order) orders;
};

struct verb {
	const char *name;
	enum mark_kind mark;
	void (*obey)(struct control *control, struct order *order);
};

/* Frees text. */
static void answer(struct control *control, int fd, bool is_ok, char *text)
{
	struct buf line = { 0 };

	json_put(&line, json_pack("{sb so}", "ok", is_ok, "text", json_text(text)), false);
	viewers_answer(control->members->journal->viewers, fd, &line);
	buf_free(&line);
	free(text);
}

/* The file is for hooks that are yet to connect. Returns 0 or an errno. */
static int set_paused(struct control *control, bool is_paused)
{
	int fd = is_paused ? open(control->pause_path, O_WRONLY | O_CREAT | O_CLOEXEC | O_NOFOLLOW,
				  0600)
			   : -1;

	if (is_paused ? fd < 0 : unlink(control->pause_path) < 0 && errno != ENOENT)
		return errno;
	if (fd >= 0)
		close(fd);
	members_pause(control->members, is_paused);
	return 0;
}

static void put_mark(struct control *control, enum mark_kind kind, const char *name,
		     uint64_t time_ns)
{
	struct journal *journal = control->members->journal;

	journal_event(
		journal, RECORD_MARK,
		(struct event){ time_ns, .stack = journal_string(journal, name), .module = kind });
}

static struct figure job_time(const struct control *control)
{
	return format_instant(control->members->journal->model->time_ns);
}

static void obey_switch(struct control *control, struct order *order)
{
	bool pauses = order->verb->mark == MARK_PAUSE;

	if (order->changed_nothing) {
		answer(control, order->fd, true,
		       xstrdup(pauses ? "It was paused already." : "It was not paused."));
		return;
	}
	put_mark(control, order->verb->mark, NULL, order->given_ns);
	answer(control, order->fd, true,
	       xasprintf(pauses ? "Paused at %s. Bytes are still counted, but without stacks."
				: "Resumed at %s.",
			 job_time(control).text));
}

static void obey_snapshot(struct control *control, struct order *order)
{
	char *name = *order->argument ? xstrdup(order->argument)
				      : xasprintf("snapshot-%u", ++control->snapshots);
	const char *quote =
		name[strspn(name, NEEDS_NO_QUOTES)] ? strchr(name, '\'') ? "\"" : "'" : "";

	put_mark(control, MARK_SNAPSHOT, name, order->given_ns);
	answer(control, order->fd, true,
	       xasprintf("Took a snapshot at %s. Report it with: --at %smark:%s%s",
			 job_time(control).text, quote, name, quote));
	free(name);
}

static const struct verb verbs[] = {
	{ "pause", MARK_PAUSE, obey_switch },
	{ "resume", MARK_RESUME, obey_switch },
	{ "snapshot", MARK_SNAPSHOT, obey_snapshot },
};

/* A pause takes effect at once, and only its mark waits for the drain. Returns why not, or NULL. */
static char *accept_order(struct control *control, struct order *order, const char *word)
{
	bool pauses;
	int err;

	for (size_t i = 0; i < ARRAY_LEN(verbs); i++)
		if (strcmp(word, verbs[i].name) == 0)
			order->verb = &verbs[i];
	if (!order->verb)
		return xasprintf("the job's own memtop does not know the order '%s'", word);
	if (order->verb->obey != obey_switch)
		return NULL;
	pauses = order->verb->mark == MARK_PAUSE;
	order->changed_nothing = control->members->is_paused == pauses;
	err = set_paused(control, pauses);
	return err ? xasprintf("%s: %s", control->pause_path, strerror(err)) : NULL;
}

void control_take(struct control *control, int fd, const struct hello *hello)
{
	char *word = xstrndup(hello->command, hello->command_bytes);
	size_t skipped = MIN(strlen(word) + 1, hello->command_bytes);
	struct order order = { fd, .given_ns = clock_now_ns() };
	char *objection = accept_order(control, &order, word);

	free(word);
	if (objection) {
		answer(control, fd, false, objection);
		return;
	}
	order.argument = xstrndup(hello->command + skipped, hello->command_bytes - skipped);
	*vec_add(&control->orders) = order;
}

uint64_t control_next_ns(const struct control *control)
{
	return control->orders.count ? control->orders.items[0].given_ns : UINT64_MAX;
}

void control_step(struct control *control, uint64_t told_ns)
{
	while (control->orders.count && control_next_ns(control) <= told_ns) {
		struct order *order = &control->orders.items[0];

		order->verb->obey(control, order);
		free(order->argument);
		vec_remove(&control->orders, 0);
	}
}

struct control *control_new(struct members *members, const char *socket_path, bool starts_paused)
{
	struct control *control = xcalloc(1, sizeof(*control));

	control->members = members;
	control->pause_path = xasprintf("%s" PAUSE_SUFFIX, socket_path);
	members_pause(members, starts_paused);
	if (starts_paused)
		put_mark(control, MARK_PAUSE, NULL, 0);
	return control;
}

void control_free(struct control *control)
{
	if (!control)
		return;
	control_step(control, UINT64_MAX);
	if (control->members->is_paused)
		unlink(control->pause_path);
	vec_free(&control->orders);
	free(control->pause_path);
	free(control);
}
