#include "collector/poller.h"

#include <dirent.h>
#include <unistd.h>

#include "collector/oom_killer.h"
#include "collector/procfs.h"
#include "util/worker.h"

/* Each kind of look is paced to a small share of a core, between these bounds. */
#define COST_SHARE 300
#define MIN_GAP_NS (50 * MILLISECOND)
#define CALM_NS (5 * SECOND)		/* with no event and no change of RSS, after which... */
#define CALM_GAP_NS (200 * MILLISECOND) /* ...this is the least */
#define MAX_GAP_NS (500 * MILLISECOND)
#define SEARCH_GAP_NS SECOND
#define EXEC_PATIENCE_NS SECOND /* for a search in which no process is in mid-exec */

struct sighting {
	uint32_t id; /* 0 for a process that is not yet a member */
	struct arrival process;
	bool wants_details;
	uint64_t seen_ns;
	int64_t rss, anonymous;
};

struct poller {
	struct members *members;
	struct worker *worker;
	bool is_out, is_hurried;
	uint64_t began_ns, gap_ns, searched_ns, unsure_since_ns;
	uint64_t signs_of_life, stirred_ns;

	/* The worker's. */
	char *socket_path;
	uint64_t own_start_time, young_from; /* in clock ticks */
	struct table strangers;		     /* pids that were looked at in the last search */
};

struct round {
	struct task task;
	struct poller *poller;
	VEC(struct sighting) sightings;
	bool searches, is_unsure;
	uint64_t began_ns, cost_ns;
	int64_t host_total, host_available;
};

struct poller *poller_new(struct members *members, const char *socket_path)
{
	struct poller *poller = xcalloc(1, sizeof(*poller));

	poller->members = members;
	poller->worker = worker_new();
	poller->socket_path = xstrdup(socket_path);
	poller->own_start_time = poller->young_from = procfs_start_time(getpid());
	poller->strangers = TABLE_OF(uint64_t);
	return poller;
}

void poller_free(struct poller *poller)
{
	poller->members = NULL;
	worker_free(poller->worker);
	table_clear(&poller->strangers);
	free(poller->socket_path);
	free(poller);
}

/* By its environment, since a daemon sheds its parent; or by its parent, if it has shed that. */
static bool belongs(const struct poller *poller, const struct table *listed,
		    const struct arrival *process)
{
	if (process->variables.kind == VARIABLES_OF_A_JOB)
		return strcmp(process->variables.socket_path, poller->socket_path) == 0;
	return process->variables.kind == VARIABLES_OF_NO_JOB && process->identity.parent > 0 &&
	       table_find(listed, process->identity.parent);
}

static void search(struct round *round)
{
	struct poller *poller = round->poller;
	struct table strangers = TABLE_OF(uint64_t), listed = TABLE_OF(uint64_t);
	DIR *directory = procfs_is_ours() ? opendir("/proc") : NULL;
	struct dirent *entry;

	vec_each(sighting, &round->sightings)
		if (sighting->process.pid > 0)
			table_add(&listed, sighting->process.pid, NULL);
	while (directory && (entry = readdir(directory))) {
		struct arrival process = { (pid_t)strtol(entry->d_name, NULL, 10) };
		bool is_new;

		if (process.pid <= 0 || table_find(&listed, process.pid))
			continue;
		if (!table_find(&poller->strangers, process.pid))
			process.identity = procfs_identity(process.pid);
		is_new = process.identity.start_time >= poller->own_start_time;
		if (is_new)
			process.variables = procfs_variables(process.pid);
		if (is_new && belongs(poller, &listed, &process)) {
			*vec_add(&round->sightings) = (struct sighting){ 0, process, true };
			table_add(&listed, process.pid, NULL);
		} else if (process.variables.kind == VARIABLES_UNSURE) {
			round->is_unsure = true;
		} else if (process.identity.start_time < poller->young_from) {
			table_add(&strangers, process.pid, NULL); /* a newer one has yet to exec */
		}
	}
	table_clear(&listed);
	if (directory)
		closedir(directory);
	table_clear(&poller->strangers);
	poller->strangers = strangers;
	poller->young_from = clock_ns(CLOCK_BOOTTIME) / (SECOND / sysconf(_SC_CLK_TCK));
}

static void look(struct task *task)
{
	struct round *round = (struct round *)task;
	uint64_t start_ns;

	if (round->searches) {
		search(round);
		procfs_host_memory(&round->host_total, &round->host_available);
	}
	start_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
	vec_each(sighting, &round->sightings) {
		struct arrival *process = &sighting->process;
		uint64_t start_time = process->identity.start_time;

		if (sighting->wants_details)
			process->command = sighting->id ? procfs_command(process->pid)
							: procfs_command_or_name(process->pid);
		if (sighting->wants_details && sighting->id)
			process->variables = procfs_variables(process->pid);
		procfs_rss(process->pid, &sighting->rss, &sighting->anonymous);
		/* Last, so that it vouches for what was read before it. */
		process->identity = procfs_identity(process->pid);
		if (process->identity.start_time != start_time)
			process->identity.start_time = 0;
		sighting->seen_ns = clock_now_ns();
	}
	round->cost_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID) - start_ns;
}

static void apply_sighting(struct members *members, const struct sighting *sighting)
{
	const struct model *model = members->journal->model;
	const struct arrival *process = &sighting->process;
	const struct tally *known;
	struct member *member;

	/* It may have reported, and ended, since it was seen. */
	if (!sighting->id && process->identity.start_time &&
	    procfs_start_time(process->pid) == process->identity.start_time)
		members_add(members, process);
	member = members_by_id(members, sighting->id, process->pid);
	if (!member)
		return;
	if (!process->identity.start_time) {
		member_mark_gone(member, sighting->seen_ns);
		return;
	}
	member->was_polled = true;
	if (process->command && !member_has_ring(member))
		members_refresh(members, member, process);
	known = tallies_find(&model->tallies, &(struct tally_key){ member->id, .kind = TALLY_RSS });
	if (sighting->rss && coverage_has_device(members->coverage, DEVICE_HOST) &&
	    (!known || known->value.bytes != sighting->rss))
		journal_event(members->journal, RECORD_RSS,
			      (struct event){ .process = member->id,
					      .size = sighting->rss,
					      .aux = sighting->anonymous });
}

/* `sh -c 'server &'` ends while its child is in mid-exec, and the job must not end with it. */
static void note_search(struct poller *poller, const struct round *round)
{
	if (!round->is_unsure)
		poller->unsure_since_ns = 0;
	else if (!poller->unsure_since_ns)
		poller->unsure_since_ns = round->began_ns;
	if (!round->is_unsure || round->began_ns - poller->unsure_since_ns >= EXEC_PATIENCE_NS)
		poller->searched_ns = round->began_ns;
}

static void apply_round(struct task *task)
{
	struct round *round = (struct round *)task;
	struct poller *poller = round->poller;

	if (poller->members && round->host_total > 0)
		oom_killer_narrow_host(poller->members->oom_killer, &round->host_total,
				       &round->host_available);
	if (poller->members && round->host_total > 0 &&
	    coverage_has_device(poller->members->coverage, DEVICE_HOST))
		journal_event(
			poller->members->journal, RECORD_DEVICE,
			(struct event){ .size = round->host_total, .aux = round->host_available });
	vec_each(sighting, &round->sightings) {
		if (poller->members)
			apply_sighting(poller->members, sighting);
		free(sighting->process.command);
	}
	vec_free(&round->sightings);
	if (round->searches)
		note_search(poller, round);
	poller->gap_ns = CLAMP(round->cost_ns * COST_SHARE, MIN_GAP_NS, MAX_GAP_NS);
	poller->is_out = false;
}

static bool is_due(struct poller *poller, uint64_t now_ns)
{
	uint64_t signs_of_life = members_signs_of_life(poller->members);

	if (signs_of_life != poller->signs_of_life)
		poller->stirred_ns = now_ns;
	poller->signs_of_life = signs_of_life;
	return now_ns - poller->began_ns >=
	       MAX(poller->gap_ns, now_ns - poller->stirred_ns >= CALM_NS ? CALM_GAP_NS : 0);
}

void poller_step(struct poller *poller, uint64_t now_ns)
{
	struct round *round;

	if (poller->is_out)
		worker_collect(poller->worker);
	if (poller->is_out || (!is_due(poller, now_ns) && !poller->is_hurried))
		return;
	round = xcalloc(1, sizeof(*round));
	round->task = (struct task){ look, apply_round };
	round->poller = poller;
	round->began_ns = poller->began_ns = now_ns;
	round->searches = poller->is_hurried || now_ns - poller->searched_ns >= SEARCH_GAP_NS;
	vec_each(member, &poller->members->all)
		*vec_add(&round->sightings) = (struct sighting){
			(*member)->id,
			{ (*member)->pid, { (*member)->start_time } },
			(round->searches || !(*member)->was_polled) && !member_has_ring(*member),
		};
	poller->is_out = true;
	worker_submit(poller->worker, &round->task);
}

void poller_hurry(struct poller *poller, bool hurry)
{
	poller->is_hurried = hurry;
}

uint64_t poller_searched_ns(const struct poller *poller)
{
	return poller->searched_ns;
}
