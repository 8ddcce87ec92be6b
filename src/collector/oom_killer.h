/*
 * Notices when the kernel kills a process of the job for lack of host memory. The kernel only
 * counts its kills, so each is put down to a process that died of SIGKILL just then.
 */
#ifndef MEMTOP_COLLECTOR_OOM_KILLER_H
#define MEMTOP_COLLECTOR_OOM_KILLER_H

#include "collector/members.h"

struct oom_killer *oom_killer_new(struct members *members);
void oom_killer_free(struct oom_killer *killer);

/* Call before each drain. */
void oom_killer_step(struct oom_killer *killer, uint64_t now_ns);

/* Call for a command, with the signal that ended it, or 0. */
void oom_killer_note_status(struct oom_killer *killer, pid_t pid, int signal);

/* Call just before a member's end is told. Records an incident if the kernel killed it. killer may
 * be NULL. */
void oom_killer_see_off(struct oom_killer *killer, const struct member *member);

/* Lowers the host's figures to those of the job's cgroup, if that has a limit. */
void oom_killer_narrow_host(const struct oom_killer *killer, int64_t *total, int64_t *available);

#endif
