#include "collector/mapper.h"

#include "collector/procfs.h"
#include "util/worker.h"

/* Reading a process's maps holds a lock that its own mmap calls need, so it is done sparingly. */
#define COST_SHARE 100
#define MIN_GAP_NS (100 * MILLISECOND)
#define CALM_NS (2 * SECOND)	    /* with no event and no change of RSS, after which... */
#define CALM_FACTOR 12		    /* ...the gaps are so much longer */
#define MAX_RSS_FOR_SMAPS (4 * GIB) /* the page tables of more would stall it noticeably */

struct pacing {
	uint64_t last_ns, gap_ns;
};

struct mapper {
	struct members *members;
	struct worker *worker;
	bool is_out, has_told_of_unseen;
	struct pacing maps, resident;
	uint64_t signs_of_life, stirred_ns;
	size_t turn, stirred_turn;
};

struct survey {
	struct task task;
	struct mapper *mapper;
	uint32_t id;
	pid_t pid;
	bool had_ring, may_read_resident, has_resident, succeeded;
	struct mappings mappings;
	uint64_t cost_ns, resident_cost_ns;
};

struct mapper *mapper_new(struct members *members)
{
	struct mapper *mapper = xcalloc(1, sizeof(*mapper));

	mapper->members = members;
	mapper->worker = worker_new();
	return mapper;
}

void mapper_free(struct mapper *mapper)
{
	mapper->members = NULL;
	worker_free(mapper->worker);
	free(mapper);
}

static void read_mappings(struct task *task)
{
	struct survey *survey = (struct survey *)task;
	uint64_t start_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
	int64_t rss, anonymous;

	survey->succeeded = procfs_mappings(survey->pid, false, &survey->mappings);
	survey->cost_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID) - start_ns;
	if (!survey->mappings.files.count || !survey->may_read_resident)
		return;
	survey->has_resident = true; /* unknown, if the process has grown too large to ask */
	if (!procfs_rss(survey->pid, &rss, &anonymous) || rss > MAX_RSS_FOR_SMAPS)
		return;
	mappings_free(&survey->mappings);
	survey->succeeded = procfs_mappings(survey->pid, true, &survey->mappings);
	survey->resident_cost_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID) - start_ns - survey->cost_ns;
}

static void record_files(struct journal *journal, const struct survey *survey,
			 struct path_list *listed)
{
	struct tally_key key = { survey->id, .kind = TALLY_MAPPED_FILE };
	struct path_list before = *listed;

	*listed = (struct path_list){ 0 };
	vec_each(file, &survey->mappings.files) {
		struct event event = { .process = survey->id,
				       .size = file->mapped,
				       .aux = file->resident };
		const struct tally *known;

		event.stack = key.stack = *vec_add(&listed->ids) =
			journal_string(journal, file->path);
		known = tallies_find(&journal->model->tallies, &key);
		if (!known || known->value.bytes != file->mapped ||
		    (survey->has_resident && known->value.part != file->resident))
			journal_event(journal, RECORD_MAPPED_FILE, event);
		vec_each(path, &before.ids)
			if (*path == key.stack)
				*path = 0;
	}
	vec_each(path, &before.ids)
		if (*path)
			journal_event(journal, RECORD_MAPPED_FILE,
				      (struct event){ .process = survey->id, .stack = *path });
	vec_free(&before.ids);
}

/* Once, as every rank of a job would have it. */
static void tell_if_unseen(struct mapper *mapper, const struct survey *survey)
{
	if (mapper->has_told_of_unseen || !survey->mappings.has_driver || survey->mappings.has_hook)
		return;
	mapper->has_told_of_unseen = true;
	journal_notice(
		mapper->members->journal,
		"The allocations of pid %d are not seen: it has an accelerator's driver, but not "
		"memtop's hook. A script that starts it must add to LD_PRELOAD, and not "
		"replace it.",
		(int)survey->pid);
}

static void apply_survey(struct task *task)
{
	struct survey *survey = (struct survey *)task;
	struct mapper *mapper = survey->mapper;
	struct member *member =
		mapper->members ? members_by_id(mapper->members, survey->id, survey->pid) : NULL;
	uint64_t now_ns = clock_now_ns();

	if (member)
		tell_if_unseen(mapper, survey);
	/* Only an exec takes the ring away. The search finds the new program by itself. */
	if (member && survey->succeeded && survey->had_ring && !survey->mappings.has_ring)
		member_mark_gone(member, now_ns);
	else if (member && survey->succeeded &&
		 coverage_has_device(mapper->members->coverage, DEVICE_HOST))
		record_files(mapper->members->journal, survey, &member->mapped_paths);
	mappings_free(&survey->mappings);
	mapper->maps = (struct pacing){ now_ns, MAX(survey->cost_ns * COST_SHARE, MIN_GAP_NS) };
	if (survey->resident_cost_ns)
		mapper->resident = (struct pacing){ now_ns, survey->resident_cost_ns * COST_SHARE };
	mapper->is_out = false;
}

/* Every process has had its turn since the job last stirred, and a while has passed. */
static bool is_calm(struct mapper *mapper, uint64_t now_ns)
{
	uint64_t signs_of_life = members_signs_of_life(mapper->members);

	if (signs_of_life != mapper->signs_of_life) {
		mapper->stirred_ns = now_ns;
		mapper->stirred_turn = mapper->turn;
	}
	mapper->signs_of_life = signs_of_life;
	return now_ns - mapper->stirred_ns >= CALM_NS &&
	       mapper->turn - mapper->stirred_turn >= mapper->members->all.count;
}

static bool is_due(struct pacing pacing, uint64_t now_ns, bool is_calm)
{
	return now_ns >= pacing.last_ns + pacing.gap_ns * (is_calm ? CALM_FACTOR : 1);
}

void mapper_step(struct mapper *mapper, uint64_t now_ns)
{
	bool calm = is_calm(mapper, now_ns);
	const struct member *member;
	struct survey *survey;

	if (mapper->is_out)
		worker_collect(mapper->worker);
	if (mapper->is_out || !is_due(mapper->maps, now_ns, calm) || !mapper->members->all.count)
		return;
	member = mapper->members->all.items[mapper->turn++ % mapper->members->all.count];
	survey = xcalloc(1, sizeof(*survey));
	survey->task = (struct task){ read_mappings, apply_survey };
	survey->mapper = mapper;
	survey->id = member->id;
	survey->pid = member->pid;
	survey->had_ring = member_has_ring(member);
	survey->may_read_resident = is_due(mapper->resident, now_ns,
					   calm && mapper->resident.last_ns > mapper->stirred_ns) &&
				    coverage_has_device(mapper->members->coverage, DEVICE_HOST);
	mapper->is_out = true;
	worker_submit(mapper->worker, &survey->task);
}
