#include "collector/members.h"

#include <signal.h>
#include <unistd.h>

#include "collector/procfs.h"

struct member *members_by_pid(const struct members *members, pid_t pid)
{
	vec_each(member, &members->all)
		if ((*member)->pid == pid && !(*member)->is_gone)
			return *member;
	return NULL;
}

struct member *members_by_id(const struct members *members, uint32_t id)
{
	vec_each(member, &members->all)
		if ((*member)->id == id && !(*member)->is_gone)
			return *member;
	return NULL;
}

static void describe(struct members *members, const struct member *member, const char *command,
		     int rank)
{
	const struct process *known = model_process(members->journal->model, member->id);
	struct record record = { RECORD_PROCESS, member->id };

	if (known)
		record.process = known->info;
	record.process.pid = member->pid;
	record.process.rank = rank;
	record.process.command = journal_string(members->journal, command);
	journal_put(members->journal, &record);
}

void members_rename(struct members *members, const struct member *member, const char *command)
{
	const struct model *model = members->journal->model;
	const struct process_info *info = &model_process(model, member->id)->info;

	if (*command && strcmp(model_string(model, info->command), command) != 0)
		describe(members, member, command, info->rank);
}

static struct member *create(struct members *members, pid_t pid, uint64_t start_time)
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
	member->id = MAX(members->journal->model->processes.count, 1);
	member->pid = pid;
	member->start_time = start_time;
	member->translator = (struct translator){ members->journal, members->namer, member->id };
	return member;
}

void members_add(struct members *members, pid_t pid, uint64_t start_time, const char *command)
{
	struct member *member =
		members_by_pid(members, pid) ? NULL : create(members, pid, start_time);

	if (member)
		describe(members, member, command, -1);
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

bool members_are_leaving(const struct members *members)
{
	vec_each(member, &members->all)
		if ((*member)->is_gone)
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

void members_greet(struct members *members, pid_t pid, const struct hello *hello, int ring_fd)
{
	struct member *member = members_by_pid(members, pid), *replaced = NULL;
	uint64_t start_time = procfs_start_time(pid);
	char *command;

	/* A second ring means an exec, and another start time that the pid was reused. */
	if (member && (member_has_ring(member) ||
		       (start_time && member->start_time && start_time != member->start_time))) {
		member_mark_gone(member, clock_now_ns());
		replaced = member;
		member = NULL;
	}
	if (!member)
		member = create(members, pid, start_time);
	if (!member)
		return;
	command = command_from_arguments(hello->command, hello->command_bytes);
	describe(members, member, command, MAX(hello->rank, -1));
	free(command);
	free(member->translator.directory);
	member->translator.directory = xstrdup(hello->directory);
	open_ring(members, member, hello, ring_fd);
	if (replaced)
		replaced->end_ns = MIN(replaced->end_ns, ring_made_ns(member));
}

void members_signal(const struct members *members, int signal_number)
{
	const struct member *command =
		members_by_pid(members, (pid_t)members->journal->model->job.pid);

	vec_each(each, &members->all) {
		const struct member *member = *each;

		/* The start time shows that the pid is still that process's. */
		if (member->is_gone || (command && member != command && signal_number != SIGKILL) ||
		    !member->start_time || procfs_start_time(member->pid) != member->start_time)
			continue;
		/* Under the screen it leads a group, all of which Ctrl-C would have reached. */
		kill(member == command && getpgid(member->pid) == member->pid ? -member->pid
									      : member->pid,
		     signal_number);
	}
}

static void member_free(struct member *member)
{
	ring_unmap(&member->reader.ring);
	translator_free(&member->translator);
	vec_free(&member->calls.open);
	vec_free(&member->mapped_paths.ids);
	free(member);
}

void members_end(struct members *members, struct member *member)
{
	size_t index = 0;

	journal_event(members->journal, RECORD_PROCESS_END,
		      (struct event){ member->end_ns, .process = member->id });
	while (members->all.items[index] != member)
		index++;
	vec_remove(&members->all, index);
	member_free(member);
}

void members_free(struct members *members)
{
	vec_each(member, &members->all)
		member_free(*member);
	vec_free(&members->all);
}
