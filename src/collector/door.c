#include "collector/door.h"

#include <errno.h>
#include <poll.h>
#include <stdio.h>
#include <unistd.h>

#include "collector/control.h"
#include "export/json_value.h"

#define HELLO_PATIENCE_NS (60 * SECOND)
#define GLANCE_PATIENCE_NS (2 * SECOND)
#define MAX_WAITING 512

/* A peer that has connected and not yet spoken. */
struct caller {
	int fd;
	pid_t pid;
	uint64_t since_ns;
};

struct door {
	const struct collector_config *config;
	struct event *readable;
	struct members *members;
	struct launchers *launchers;
	struct control *control;
	int backlog;
	VEC(struct caller) waiting;
	VEC(struct caller) glancing; /* a report must hold what the job did before it was asked */
};

static void answer_status(struct door *door, int fd)
{
	struct journal *journal = door->members->journal;
	json_t *status = json_job(journal->model), *pids = json_array(), *launchers = json_array();
	struct buf line = { 0 };

	vec_each(member, &door->members->all)
		json_array_append_new(pids, json_integer((*member)->pid));
	vec_each(launcher, &door->launchers->all)
		if (launcher_is_waiting(*launcher))
			json_array_append_new(launchers, json_integer((*launcher)->pid));
	JSON_SET(status, "pids", pids);
	JSON_SET(status, "launcher_pids", launchers);
	JSON_SET(status, "paused", json_boolean(door->members->is_paused));
	JSON_SET(status, "recording",
		 json_name(journal->model, journal->model->job.recording_path));
	json_put(&line, status, false);
	viewers_answer(journal->viewers, fd, &line);
	buf_free(&line);
}

static void adopt_log(struct journal *journal, const char *path)
{
	struct record record = { RECORD_JOB, .job = journal->model->job };

	if (record.job.log_path || !*path)
		return;
	record.job.log_path = journal_string(journal, path);
	journal_put(journal, &record);
}

static void answer_launcher(struct door *door, const struct caller *caller,
			    const struct hello *hello)
{
	const struct collector_config *config = door->config;
	const struct model *model = door->members->journal->model;
	struct welcome welcome = { sizeof(welcome), .terms = config->terms };
	struct buf refusal = { (char *)&welcome, sizeof(welcome) };
	struct launcher *launcher;

	if (!config->is_joinable || hello->wire_version != WIRE_VERSION ||
	    hello->command_bytes != strnlen(config->name, sizeof(hello->command)) ||
	    memcmp(hello->command, config->name, hello->command_bytes) != 0) {
		viewers_answer(door->members->journal->viewers, caller->fd, &refusal);
		return;
	}
	adopt_log(door->members->journal, hello->directory);
	launcher = launchers_add(door->launchers, caller->fd, caller->pid);
	welcome.launch = launcher->number;
	snprintf(welcome.socket_path, sizeof(welcome.socket_path), "%s", config->socket_path);
	snprintf(welcome.recording_path, sizeof(welcome.recording_path), "%s",
		 model_string(model, model->job.recording_path));
	snprintf(welcome.log_path, sizeof(welcome.log_path), "%s",
		 model_string(model, model->job.log_path));
	launcher_send(launcher, &welcome, sizeof(welcome));
}

/* False if it has said nothing yet. Otherwise its descriptor is closed or handed on. */
static bool hear(struct door *door, const struct caller *caller)
{
	struct hello hello;
	int ring_fd, err = socket_receive_hello(caller->fd, &hello, &ring_fd);
	unsigned role = err ? 0 : hello.role;

	if (err == -EAGAIN && clock_now_ns() - caller->since_ns < HELLO_PATIENCE_NS)
		return false;
	if (role == ROLE_HOOK)
		members_greet(door->members, caller->pid, &hello, ring_fd);
	if (role == ROLE_VIEWER)
		viewers_add(door->members->journal->viewers, caller->fd, false);
	else if (role == ROLE_BRIEFED)
		viewers_add_briefed(door->members->journal->viewers, caller->fd);
	else if (role == ROLE_GLANCE)
		*vec_add(&door->glancing) =
			(struct caller){ caller->fd, caller->pid, clock_now_ns() };
	else if (role == ROLE_STATUS)
		answer_status(door, caller->fd);
	else if (role == ROLE_LAUNCHER)
		answer_launcher(door, caller, &hello);
	else if (role == ROLE_CONTROL)
		control_take(door->control, caller->fd, &hello);
	else
		close(caller->fd);
	if (ring_fd >= 0)
		close(ring_fd);
	return true;
}

void door_admit(struct door *door)
{
	struct caller caller = { .since_ns = clock_now_ns() };
	int admitted = 0;

	/* In order of arrival: of two rings from one pid, the later is the one after an exec. */
	for (size_t i = 0; i < door->waiting.count;) {
		if (hear(door, &door->waiting.items[i]))
			vec_remove(&door->waiting, i);
		else
			i++;
	}
	/* An accept that finds nobody has still made a socket, and costs many times this. */
	if (poll(&(struct pollfd){ door->config->listener, POLLIN }, 1, 0) == 0)
		return;
	while (door->waiting.count < MAX_WAITING) {
		caller.fd = socket_accept(door->config->listener, &caller.pid);
		if (caller.fd < 0 && caller.fd != -EPERM && caller.fd != -ECONNABORTED)
			break;
		if (caller.fd >= 0 && !hear(door, &caller))
			*vec_add(&door->waiting) = caller;
		admitted++;
	}
	/* A process that came and went while the queue was full never got in. */
	if (admitted >= door->backlog)
		journal_notice(
			door->members->journal,
			"The collector fell behind, so short-lived processes may be missing.");
}

void door_answer_glances(struct door *door, uint64_t told_ns)
{
	while (door->glancing.count) {
		const struct caller *first = &door->glancing.items[0];

		if (first->since_ns > told_ns &&
		    clock_now_ns() - first->since_ns < GLANCE_PATIENCE_NS)
			return;
		viewers_add(door->members->journal->viewers, first->fd, true);
		vec_remove(&door->glancing, 0);
	}
}

static void on_readable(evutil_socket_t fd, short what, void *door)
{
	(void)fd;
	(void)what;
	door_admit(door);
}

struct door *door_new(const struct collector_config *config, struct launchers *launchers,
		      struct control *control)
{
	struct door *door = xcalloc(1, sizeof(*door));

	*door = (struct door){ config, .members = launchers->members, launchers, control };
	door->backlog = MIN(procfs_longest_backlog(), SOCKET_BACKLOG);
	/* Edge-triggered, or running out of descriptors would spin the loop. Each step retries. */
	door->readable = xcheck(event_new(launchers->base, config->listener,
					  EV_READ | EV_PERSIST | EV_ET, on_readable, door));
	event_add(door->readable, NULL);
	return door;
}

void door_free(struct door *door)
{
	if (!door)
		return;
	door_answer_glances(door, UINT64_MAX);
	vec_free(&door->glancing);
	unlink(door->config->socket_path);
	event_free(door->readable);
	close(door->config->listener);
	vec_each(caller, &door->waiting)
		close(caller->fd);
	vec_free(&door->waiting);
	free(door);
}
