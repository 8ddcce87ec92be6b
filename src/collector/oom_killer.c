#include "collector/oom_killer.h"

#include <signal.h>
#include <unistd.h>

#include "collector/cgroup.h"

#define POLL_GAP_NS (250 * MILLISECOND)
#define PLACED_A_POLL 32 /* a process may be moved, so each is looked up again in its turn */
/* A death is seen at the next poll of /proc, which a host that is out of memory may delay. */
#define KILL_LASTS_NS (3 * SECOND)
#define STATUS_PATIENCE_NS SECOND

struct watched {
	char *name;
	struct cgroup cgroup;
	unsigned users;
	int64_t kills;
	int64_t unclaimed; /* of those since rose_ns - KILL_LASTS_NS */
	uint64_t rose_ns;
};

struct resident {
	uint64_t id; /* the member's */
	struct watched *watched;
	bool has_status;
	int signal;
	uint64_t gone_ns; /* when it was first seen to be */
};

struct oom_killer {
	struct members *members;
	VEC(struct watched *) cgroups;
	struct table residents;
	struct watched *own; /* the collector's, which is where the job was started */
	size_t turn;
	uint64_t polled_ns;
};

static struct watched *watch(struct oom_killer *killer, const char *name)
{
	struct watched *watched = NULL;

	vec_each(each, &killer->cgroups)
		if (strcmp((*each)->name, name) == 0)
			watched = *each;
	if (!watched) {
		watched = *vec_add(&killer->cgroups) = xcalloc(1, sizeof(*watched));
		watched->name = xstrdup(name);
		watched->cgroup = cgroup_open(name);
		watched->kills = cgroup_kills(&watched->cgroup);
	}
	watched->users++;
	return watched;
}

static void unwatch(struct oom_killer *killer, struct watched *watched)
{
	size_t index = 0;

	if (!watched || --watched->users)
		return;
	while (killer->cgroups.items[index] != watched)
		index++;
	vec_remove(&killer->cgroups, index);
	cgroup_close(&watched->cgroup);
	free(watched->name);
	free(watched);
}

struct oom_killer *oom_killer_new(struct members *members)
{
	struct oom_killer *killer = xcalloc(1, sizeof(*killer));
	char *name = cgroup_name_of(getpid());

	killer->members = members;
	killer->residents = TABLE_OF(struct resident);
	killer->own = watch(killer, name ? name : "");
	free(name);
	return killer;
}

void oom_killer_free(struct oom_killer *killer)
{
	for (struct resident *each = NULL; (each = table_next(&killer->residents, each));)
		unwatch(killer, each->watched);
	unwatch(killer, killer->own);
	table_clear(&killer->residents);
	vec_free(&killer->cgroups);
	free(killer);
}

/* A dying process is moved to the root, so only what was read while it lived is believed. */
static void place(struct oom_killer *killer, const struct member *member, struct resident *resident)
{
	char *name = member->is_gone ? NULL : cgroup_name_of(member->pid);
	struct watched *before = resident->watched;

	if (name && strcmp(name, before->name) != 0 && member->start_time &&
	    procfs_start_time(member->pid) == member->start_time) {
		resident->watched = watch(killer, name);
		unwatch(killer, before);
	}
	free(name);
}

/* Good until the next is asked for. */
static struct resident *resident_of(struct oom_killer *killer, const struct member *member)
{
	struct resident *resident = table_find(&killer->residents, member->id);

	if (resident)
		return resident;
	resident = table_add(&killer->residents, member->id, NULL);
	resident->watched = watch(killer, killer->own->name);
	place(killer, member, resident);
	return resident;
}

static void count_kills(struct watched *watched, uint64_t now_ns)
{
	int64_t kills = cgroup_kills(&watched->cgroup);

	if (now_ns - watched->rose_ns > KILL_LASTS_NS)
		watched->unclaimed = 0;
	if (kills == UNKNOWN)
		return;
	if (watched->kills != UNKNOWN && kills > watched->kills) {
		watched->unclaimed += kills - watched->kills;
		watched->rose_ns = now_ns;
	}
	watched->kills = kills;
}

/* Its launcher is about to say how a command ended, which is worth a short wait. */
static void await_status(struct member *member, struct resident *resident, uint64_t now_ns)
{
	if (!resident->gone_ns) {
		resident->gone_ns = now_ns;
		count_kills(resident->watched, now_ns);
	}
	if (member->is_command && !resident->has_status && resident->watched->unclaimed &&
	    now_ns - resident->gone_ns < STATUS_PATIENCE_NS)
		member->end_ns = now_ns;
}

void oom_killer_step(struct oom_killer *killer, uint64_t now_ns)
{
	const struct members *members = killer->members;

	vec_each(member, &members->all) {
		struct resident *resident = resident_of(killer, *member);

		if ((*member)->is_gone)
			await_status(*member, resident, now_ns);
	}
	if (now_ns - killer->polled_ns < POLL_GAP_NS)
		return;
	killer->polled_ns = now_ns;
	for (size_t i = 0; i < MIN(members->all.count, PLACED_A_POLL); i++) {
		const struct member *member =
			members->all.items[killer->turn++ % members->all.count];

		place(killer, member, resident_of(killer, member));
	}
	vec_each(watched, &killer->cgroups)
		count_kills(*watched, now_ns);
}

void oom_killer_note_status(struct oom_killer *killer, pid_t pid, int signal)
{
	/* From the newest: an exec leaves an older member with the same pid. */
	for (size_t i = killer->members->all.count; i-- > 0;) {
		const struct member *member = killer->members->all.items[i];
		struct resident *resident;

		if (member->pid != pid)
			continue;
		resident = resident_of(killer, member);
		resident->has_status = true;
		resident->signal = signal;
		return;
	}
}

static int64_t rss_of(const struct oom_killer *killer, const struct member *member)
{
	const struct tally *tally =
		tallies_find(&killer->members->journal->model->tallies,
			     &(struct tally_key){ member->id, .kind = TALLY_RSS });

	return tally ? tally->value.bytes : 0;
}

static bool began_to_exit(const struct member *member)
{
	return member_has_ring(member) &&
	       atomic_load_explicit(&member->reader.ring.shared->exit_ns, memory_order_relaxed);
}

static bool may_be_killed(const struct member *member, const struct resident *resident)
{
	if (resident->has_status)
		return resident->signal == SIGKILL;
	/* It began to exit by itself, or it lives on, perhaps after an exec. */
	return !began_to_exit(member) &&
	       !(member->start_time && procfs_start_time(member->pid) == member->start_time);
}

/*
 * Only its parent learns how a worker ended, and a kill often has the others stopped at once. The
 * kernel picks the largest, so one that is much smaller than a survivor was not its victim either.
 */
static bool is_likeliest(const struct oom_killer *killer, const struct member *member,
			 const struct resident *resident)
{
	int64_t rss = rss_of(killer, member), rivals = 0;

	vec_each(other, &killer->members->all) {
		const struct resident *rival = table_find(&killer->residents, (*other)->id);

		if (!rival || rival->watched != resident->watched || rss_of(killer, *other) <= rss)
			continue;
		rivals += may_be_killed(*other, rival) ||
			  (!resident->has_status && !(*other)->is_gone &&
			   rss_of(killer, *other) / 2 > rss);
	}
	return rivals < resident->watched->unclaimed;
}

static void record_kill(struct oom_killer *killer, const struct member *member,
			const struct watched *watched)
{
	struct cgroup_limit limit = cgroup_limit(&watched->cgroup);
	struct journal *journal = killer->members->journal;
	int64_t total, available;

	if (!limit.was_reached || (procfs_host_memory(&total, &available) && limit.bytes >= total))
		limit.bytes = 0;
	/* A short job may not have been polled since it entered its cgroup. */
	if (limit.bytes)
		journal_event(journal, RECORD_DEVICE,
			      (struct event){ .size = limit.bytes, .aux = 0 });
	journal_event(journal, RECORD_REFUSAL,
		      (struct event){ member->end_ns, .aux = limit.bytes, .process = member->id,
				      .flags = REFUSAL_KILL });
}

void oom_killer_see_off(struct oom_killer *killer, const struct member *member)
{
	struct resident *resident = killer ? resident_of(killer, member) : NULL;
	struct watched *watched = resident ? resident->watched : NULL;

	if (!resident)
		return;
	if (may_be_killed(member, resident) &&
	    coverage_has_device(killer->members->coverage, DEVICE_HOST)) {
		count_kills(watched, clock_now_ns());
		if (watched->unclaimed && is_likeliest(killer, member, resident)) {
			watched->unclaimed--;
			record_kill(killer, member, watched);
		}
	}
	table_remove(&killer->residents, resident);
	unwatch(killer, watched);
}

void oom_killer_narrow_host(const struct oom_killer *killer, int64_t *total, int64_t *available)
{
	const struct members *members = killer->members;
	const struct resident *oldest =
		members->all.count ? table_find(&killer->residents, members->all.items[0]->id)
				   : NULL;
	struct cgroup_limit limit = cgroup_limit(&(oldest ? oldest->watched : killer->own)->cgroup);

	if (!limit.bytes || limit.bytes >= *total)
		return;
	*total = limit.bytes;
	*available = MIN(*available, limit.available);
}
