#include "collector/members.h"

#include <signal.h>
#include <unistd.h>

#include "collector/oom_killer.h"

struct member *members_by_pid(const struct members *members, pid_t pid)
{
	vec_each(member, &members->all)
		if ((*member)->pid == pid && !(*member)->is_gone)
			return *member;
	return NULL;
}

struct member *members_by_id(const struct members *members, uint32_t id, pid_t pid)
{
	struct member *member = members_by_pid(members, pid);

	return member && member->id == id ? member : NULL;
}

uint32_t members_launch_of(const struct members *members, uint32_t id)
{
	vec_each(member, &members->all)
		if ((*member)->id == id)
			return (*member)->launch;
	return id < members->launches.count ? members->launches.items[id] : 0;
}

static void describe(struct members *members, const struct member *member, const char *command,
		     int rank)
{
	const struct process *known = model_process(members->journal->model, member->id);
	struct record record = { RECORD_PROCESS, member->id };

	if (known && !known->ended) /* or the id was another's */
		record.process = known->info;
	record.process.pid = member->pid;
	record.process.rank = rank;
	record.process.command = journal_string(members->journal, command);
	journal_put(members->journal, &record);
}

static const struct process_info *info_of(const struct members *members,
					  const struct member *member)
{
	return &model_process(members->journal->model, member->id)->info;
}

void members_claim_rank(struct members *members, struct member *member, int rank)
{
	members->has_new_claims |= member->claimed_rank != rank;
	member->claimed_rank = rank;
}

void members_set_rank(struct members *members, const struct member *member, int rank)
{
	struct record record = { RECORD_PROCESS, member->id, .process = *info_of(members, member) };

	if (record.process.rank == rank)
		return;
	record.process.rank = rank;
	journal_put(members->journal, &record);
}

void members_refresh(struct members *members, struct member *member, const struct arrival *arrival)
{
	const struct process_info *info = info_of(members, member);

	members->has_new_claims |= member->is_fork != arrival->identity.is_fork;
	member->is_fork = arrival->identity.is_fork;
	/* setproctitle() writes over the environment. */
	if (arrival->variables.kind == VARIABLES_OF_A_JOB)
		members_claim_rank(members, member, arrival->variables.rank);
	if (*arrival->command &&
	    strcmp(model_string(members->journal->model, info->command), arrival->command) != 0)
		describe(members, member, arrival->command, info->rank);
}

static void tell_of_pause(const struct members *members, const struct member *member)
{
	if (member_has_ring(member))
		atomic_store_explicit(&member->reader.ring.shared->stacks,
				      members->is_paused ? RING_STACKS_OFF : RING_STACKS_ON,
				      memory_order_relaxed);
}

void members_pause(struct members *members, bool is_paused)
{
	members->is_paused = is_paused;
	vec_each(member, &members->all)
		tell_of_pause(members, *member);
}

static struct member *create(struct members *members, pid_t pid, struct identity identity)
{
	struct member *member;

	if (members->all.count >= MAX_MEMBERS) {
		journal_notice(
			members->journal,
			"The job has more than %d processes at once. The rest are not counted.",
			MAX_MEMBERS);
		return NULL;
	}
	member = *vec_add(&members->all) = xcalloc(1, sizeof(*member));
	member->id = model_next_process_id(members->journal->model);
	member->pid = pid;
	member->start_time = identity.start_time;
	member->parent = identity.parent;
	member->is_fork = identity.is_fork;
	member->claimed_rank = -1;
	member->translator = (struct translator){ members->journal, members->namer, member->id };
	members->has_new_claims = true;
	return member;
}

void members_add(struct members *members, const struct arrival *arrival)
{
	const struct member *parent = members_by_pid(members, arrival->identity.parent);
	struct member *member = members_by_pid(members, arrival->pid)
					? NULL
					: create(members, arrival->pid, arrival->identity);

	if (!member)
		return;
	member->launch =
		arrival->variables.launch || !parent ? arrival->variables.launch : parent->launch;
	member->claimed_rank = arrival->variables.rank;
	describe(members, member, arrival->command, -1);
}

static uint64_t exit_began_ns(const struct member *member)
{
	if (!member_has_ring(member))
		return 0;
	return atomic_load_explicit(&member->reader.ring.shared->exit_ns, memory_order_relaxed);
}

void member_mark_gone(struct member *member, uint64_t seen_ns)
{
	uint64_t exit_ns = exit_began_ns(member);

	member->end_ns = exit_ns ? MIN(MAX(exit_ns, member->alive_ns), seen_ns) : seen_ns;
	member->is_gone = member->reader.writer_gone = true;
}

void member_follow_exit(struct member *member, uint64_t now_ns)
{
	if (member->is_gone || !exit_began_ns(member))
		return;
	if (member->start_time && procfs_start_time(member->pid) == member->start_time)
		member->alive_ns = now_ns;
	else
		member_mark_gone(member, clock_now_ns());
}

/* Until it is first read, a ring's heartbeat is from its making, before any of its events. */
static uint64_t ring_made_ns(const struct member *member)
{
	uint64_t now_ns = clock_now_ns(), stamp_ns;

	if (!member_has_ring(member))
		return now_ns;
	stamp_ns = atomic_load_explicit(&member->reader.ring.shared->heartbeat_ns,
					memory_order_relaxed);
	return MIN(stamp_ns, now_ns);
}

bool members_are_leaving(const struct members *members, uint64_t by_ns)
{
	vec_each(member, &members->all)
		if ((*member)->is_gone && (*member)->end_ns <= by_ns)
			return true;
	return false;
}

static void open_ring(struct members *members, struct member *member, const struct hello *hello,
		      int ring_fd)
{
	if (hello->wire_version != WIRE_VERSION)
		journal_notice(
			members->journal,
			"A process has the hook of another version of memtop, and is not counted.");
	else if (ring_fd < 0)
		journal_notice(
			members->journal,
			"A process is not counted: its file size limit (ulimit -f) is under the "
			"65 KiB that memtop's shared memory needs.");
	else if (ring_reader_open(&member->reader, ring_fd) < 0)
		journal_notice(members->journal,
			       "A process is not counted: its shared memory could not be mapped.");
}

/* One that /proc showed first, and that may have reported and died since. */
static struct member *find_silent(const struct members *members, pid_t pid, uint64_t start_time)
{
	vec_each(member, &members->all)
		if ((*member)->pid == pid && !member_has_ring(*member) &&
		    (!start_time || (*member)->start_time == start_time))
			return *member;
	return NULL;
}

void members_greet(struct members *members, pid_t pid, const struct hello *hello, int ring_fd)
{
	struct identity identity = procfs_identity(pid);
	struct member *member = find_silent(members, pid, identity.start_time);
	/* A second ring means an exec, and another start time that the pid was reused. */
	struct member *replaced = member ? NULL : members_by_pid(members, pid);
	char *command;

	if (replaced)
		member_mark_gone(replaced, clock_now_ns());
	if (!member)
		member = create(members, pid, identity);
	if (!member)
		return;
	member->launch = hello->launch ? hello->launch : member->launch;
	member->claimed_rank = MAX(hello->rank, -1);
	members->has_new_claims = true;
	command = command_from_arguments(hello->command, hello->command_bytes);
	describe(members, member, command, member->claimed_rank);
	free(command);
	free(member->translator.directory);
	member->translator.directory = xstrdup(hello->directory);
	open_ring(members, member, hello, ring_fd);
	member->reader.writer_gone = member->is_gone;
	tell_of_pause(members, member);
	if (replaced) {
		replaced->end_ns = MIN(replaced->end_ns, ring_made_ns(member));
		member->is_command =
			replaced->is_command && replaced->start_time == member->start_time;
	}
}

static bool has_command(const struct members *members, uint32_t launch)
{
	vec_each(member, &members->all)
		if ((*member)->is_command && member_survives(*member, launch))
			return true;
	return false;
}

uint64_t members_signs_of_life(const struct members *members)
{
	const struct model *model = members->journal->model;
	const struct device *host = model_device(model, DEVICE_HOST);
	const int64_t signs[] = { model->events, host ? host->rss : 0,
				  (int64_t)members->all.count };

	return hash_bytes(signs, sizeof(signs));
}

void members_signal(const struct members *members, int signal_number)
{
	vec_each(each, &members->all) {
		const struct member *member = *each;

		if (!member->is_command && signal_number != SIGKILL &&
		    has_command(members, member->launch))
			continue;
		/* The start time shows that the pid is still that process's. */
		if (member->is_gone || !member->start_time ||
		    procfs_start_time(member->pid) != member->start_time)
			continue;
		/* Under the screen it leads a group, all of which Ctrl-C would have reached. */
		kill(member->is_command && getpgid(member->pid) == member->pid ? -member->pid
									       : member->pid,
		     signal_number);
	}
}

static void member_free(struct member *member)
{
	ring_unmap(&member->reader.ring);
	translator_free(&member->translator);
	calls_free(&member->calls);
	vec_free(&member->aliases.all);
	heap_calls_free(&member->heap);
	vec_free(&member->mapped_paths.ids);
	free(member);
}

void members_end(struct members *members, struct member *member)
{
	size_t index = 0;

	oom_killer_see_off(members->oom_killer, member);
	journal_event(members->journal, RECORD_PROCESS_END,
		      (struct event){ member->end_ns, .process = member->id });
	while (members->all.items[index] != member)
		index++;
	vec_remove(&members->all, index);
	vec_resize(&members->launches, MAX(members->launches.count, member->id + 1));
	members->launches.items[member->id] = member->launch;
	member_free(member);
}

void members_free(struct members *members)
{
	vec_each(member, &members->all)
		member_free(*member);
	vec_free(&members->all);
	vec_free(&members->launches);
	vec_free(&members->cards.all);
}
