/* The launches of a job: each is a command, and a memtop that waits for it and prints for us. */
#ifndef MEMTOP_COLLECTOR_LAUNCHERS_H
#define MEMTOP_COLLECTOR_LAUNCHERS_H

#include <event2/event.h>

#include "collector/herald.h"
#include "collector/launch_link.h"

struct launcher {
	struct launchers *all;
	struct bufferevent *link; /* NULL once it has been let go, or has died */
	uint32_t number, flags;
	pid_t pid, command_pid;
	bool is_released;
	uint64_t exited_ns; /* when its command was known to have ended, or 0 */
	struct job_exit exit;
	struct herald herald;
};

struct launchers {
	/* Set by the owner. */
	struct event_base *base;
	struct members *members;
	char *const *first_command;
	void (*before_exit)(void *owner); /* of a command */
	void *owner;

	VEC(struct launcher *) all;
	uint32_t count_ever;
	bool any_started;
	bool any_unseen;	 /* a launcher died, and nobody saw how its command ended */
	struct job_exit outcome; /* of the first command that failed */
	uint64_t exited_ns;	 /* of the latest that ended */
	VEC(uint32_t) told_ooms;
};

/* Takes over link. */
struct launcher *launchers_add(struct launchers *launchers, int link, pid_t pid);

/* Each counts those that have not been released. */
size_t launchers_running(const struct launchers *launchers);
size_t launchers_exited(const struct launchers *launchers);

static inline bool launcher_is_waiting(const struct launcher *launcher)
{
	return launcher->link && !launcher->is_released;
}

/* Whether every one has had all of its text. It frees those that have. */
bool launchers_are_gone(struct launchers *launchers);

/* Tells the journal how the job's commands ended, if none is running and that is news. */
void launchers_record_exit(struct launchers *launchers);

/* Each new OOM goes to the launch whose process had it. See herald_is_due() for has_names. */
void launchers_tell_ooms(struct launchers *launchers, bool has_names);

void launcher_send(struct launcher *launcher, const void *bytes, size_t len);

/* It gets what was sent, and may then return. */
void launcher_release(struct launcher *launcher);

void launchers_free(struct launchers *launchers);

#endif
