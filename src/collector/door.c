#include "collector/door.h"

#include <errno.h>
#include <unistd.h>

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
	int listener;
	char *path;
	struct event *readable;
	struct members *members;
	VEC(struct caller) waiting;
	VEC(struct caller) glancing; /* a report must hold what the job did before it was asked */
};

static void answer_status(struct door *door, int fd)
{
	struct journal *journal = door->members->journal;
	json_t *status = json_job(journal->model), *pids = json_array();
	struct buf line = { 0 };

	vec_each(member, &door->members->all)
		json_array_append_new(pids, json_integer((*member)->pid));
	JSON_SET(status, "pids", pids);
	JSON_SET(status, "recording",
		 json_name(journal->model, journal->model->job.recording_path));
	json_put(&line, status, false);
	viewers_answer(journal->viewers, fd, &line);
	buf_free(&line);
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
	else if (role == ROLE_GLANCE)
		*vec_add(&door->glancing) =
			(struct caller){ caller->fd, caller->pid, clock_now_ns() };
	else if (role == ROLE_STATUS)
		answer_status(door, caller->fd);
	else
		close(caller->fd);
	if (ring_fd >= 0)
		close(ring_fd);
	return true;
}

void door_admit(struct door *door)
{
	struct caller caller = { .since_ns = clock_now_ns() };

	/* In order of arrival: of two rings from one pid, the later is the one after an exec. */
	for (size_t i = 0; i < door->waiting.count;) {
		if (hear(door, &door->waiting.items[i]))
			vec_remove(&door->waiting, i);
		else
			i++;
	}
	while (door->waiting.count < MAX_WAITING) {
		caller.fd = socket_accept(door->listener, &caller.pid);
		if (caller.fd < 0 && caller.fd != -EPERM && caller.fd != -ECONNABORTED)
			break;
		if (caller.fd >= 0 && !hear(door, &caller))
			*vec_add(&door->waiting) = caller;
	}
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

struct door *door_new(struct event_base *base, int listener, const char *path,
		      struct members *members)
{
	struct door *door = xcalloc(1, sizeof(*door));

	door->listener = listener;
	door->path = xstrdup(path);
	door->members = members;
	/* Edge-triggered, or running out of descriptors would spin the loop. Each step retries. */
	door->readable =
		xcheck(event_new(base, listener, EV_READ | EV_PERSIST | EV_ET, on_readable, door));
	event_add(door->readable, NULL);
	return door;
}

void door_free(struct door *door)
{
	if (!door)
		return;
	door_answer_glances(door, UINT64_MAX);
	vec_free(&door->glancing);
	unlink(door->path);
	event_free(door->readable);
	close(door->listener);
	vec_each(caller, &door->waiting)
		close(caller->fd);
	vec_free(&door->waiting);
	free(door->path);
	free(door);
}
