#include "collector/surveyor.h"

#include "collector/residence.h"
#include "util/worker.h"

/* A survey takes this share of a core: less while RSS stays put, and less again with no events. */
#define COST_SHARE_MOVING 25
#define COST_SHARE_STEADY 100
#define COST_SHARE_IDLE 2000
#define MOVING_SHARE 16 /* of RSS */
#define MIN_GAP_NS (100 * MILLISECOND)
#define IDLE_GAP_NS SECOND
/* Under --heap=all the collector may never catch up with the job. */
#define MAX_WAIT_NS (250 * MILLISECOND)

struct plot {
	uint32_t id;
	pid_t pid;
	bool was_read;
	struct residence residence;
	int64_t parts[RESIDENT_PART_COUNT];
};

/* All processes are in one survey, so that a page which they share is known for what it is. */
struct surveyor {
	struct members *members;
	struct worker *worker; /* NULL without --heap */
	enum {
		RESTING,
		READING,  /* the worker has the plots */
		WAITING,  /* for the events of that time */
		DIVIDING, /* the worker has them again */
	} state;
	VEC(struct plot) plots;
	struct known_pages known; /* the worker's */
	uint64_t cost_ns, ended_ns;
	int64_t rss, events; /* the job's, when the last survey began */
};

struct errand {
	struct task task;
	struct surveyor *surveyor;
	uint64_t cost_ns;
};

static void free_plots(struct surveyor *surveyor)
{
	vec_each(plot, &surveyor->plots)
		residence_free(&plot->residence);
	vec_free(&surveyor->plots);
}

struct surveyor *surveyor_new(struct members *members)
{
	struct surveyor *surveyor = xcalloc(1, sizeof(*surveyor));

	surveyor->members = members;
	if ((members->coverage->features & FEATURE_HEAP) &&
	    coverage_has_device(members->coverage, DEVICE_HOST))
		surveyor->worker = worker_new();
	return surveyor;
}

void surveyor_free(struct surveyor *surveyor)
{
	surveyor->members = NULL;
	worker_free(surveyor->worker);
	free_plots(surveyor);
	table_clear(&surveyor->known.images);
	free(surveyor);
}

static void read_pages(struct task *task)
{
	struct errand *errand = (struct errand *)task;
	uint64_t start_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
	struct known_pages *known = &errand->surveyor->known;

	vec_each(plot, &errand->surveyor->plots)
		plot->was_read = pagemap_read(&plot->residence.pages, plot->pid, known);
	known_pages_forget(known);
	errand->cost_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID) - start_ns;
}

static void divide_pages(struct task *task)
{
	struct errand *errand = (struct errand *)task;
	uint64_t start_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);

	vec_each(plot, &errand->surveyor->plots)
		residence_divide(&plot->residence, plot->parts);
	errand->cost_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID) - start_ns;
}

static void record_parts(struct journal *journal, const struct plot *plot)
{
	for (unsigned part = 0; part < RESIDENT_PART_COUNT; part++) {
		struct tally_key key = { plot->id, .kind = TALLY_RESIDENT, .module = part };
		const struct tally *known = tallies_find(&journal->model->tallies, &key);

		if (plot->parts[part] != (known ? known->value.bytes : 0))
			journal_event(journal, RECORD_RESIDENT,
				      (struct event){ .process = plot->id,
						      .size = plot->parts[part],
						      .module = part });
	}
}

static void finish(struct task *task)
{
	struct errand *errand = (struct errand *)task;
	struct surveyor *surveyor = errand->surveyor;

	surveyor->cost_ns += errand->cost_ns;
	surveyor->ended_ns = clock_now_ns();
	surveyor->state = surveyor->state == READING ? WAITING : RESTING;
	if (surveyor->state != RESTING || !surveyor->members)
		return;
	vec_each(plot, &surveyor->plots)
		if (plot->was_read && members_by_id(surveyor->members, plot->id, plot->pid))
			record_parts(surveyor->members->journal, plot);
	free_plots(surveyor);
}

static int64_t anonymous_bytes(const struct model *model, const struct member *member)
{
	const struct tally *rss =
		member ? tallies_find(&model->tallies,
				      &(struct tally_key){ member->id, .kind = TALLY_RSS })
		       : NULL;

	return rss ? rss->value.part : 0;
}

/* A child starts with what its parent had. Either may have grown since, so the lesser is nearer. */
static int64_t inherited_by(const struct members *members, struct member *member, int64_t own)
{
	int64_t parents =
		anonymous_bytes(members->journal->model, members_by_pid(members, member->parent));

	if (member->is_fork && !member->heap.inherited)
		member->heap.inherited = parents ? MIN(own, parents) : own;
	return member->is_fork ? member->heap.inherited : 0;
}

static void send_worker(struct surveyor *surveyor, void (*work)(struct task *task))
{
	const struct model *model = surveyor->members->journal->model;
	uint64_t start_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
	struct errand *errand = xcalloc(1, sizeof(*errand));

	vec_each(plot, &surveyor->plots) {
		struct member *member = members_by_id(surveyor->members, plot->id, plot->pid);
		struct residence *residence = &plot->residence;

		if (!member)
			continue;
		residence_add_blocks(residence, model, model_process(model, plot->id),
				     &member->heap);
		residence->heap_is_seen = member_has_ring(member) && !member->heap.is_unseen;
		if (plot->was_read)
			residence->inherited =
				inherited_by(surveyor->members, member, residence->pages.anonymous);
	}
	surveyor->cost_ns += clock_ns(CLOCK_THREAD_CPUTIME_ID) - start_ns;
	*errand = (struct errand){ { work, finish }, surveyor };
	worker_submit(surveyor->worker, &errand->task);
}

static uint64_t gap_ns(const struct surveyor *surveyor, int64_t rss, int64_t events)
{
	if (llabs(rss - surveyor->rss) > surveyor->rss / MOVING_SHARE)
		return MAX(surveyor->cost_ns * COST_SHARE_MOVING, MIN_GAP_NS);
	if (rss != surveyor->rss || events != surveyor->events)
		return MAX(surveyor->cost_ns * COST_SHARE_STEADY, MIN_GAP_NS);
	return MAX(surveyor->cost_ns * COST_SHARE_IDLE, IDLE_GAP_NS);
}

static void begin_if_due(struct surveyor *surveyor, uint64_t now_ns)
{
	const struct model *model = surveyor->members->journal->model;
	const struct device *host = model_device(model, DEVICE_HOST);

	if (!host || !host->rss ||
	    now_ns < surveyor->ended_ns + gap_ns(surveyor, host->rss, model->events))
		return;
	surveyor->rss = host->rss;
	surveyor->events = model->events;
	surveyor->cost_ns = 0;
	vec_each(member, &surveyor->members->all)
		if (!(*member)->is_gone)
			*vec_add(&surveyor->plots) = (struct plot){ (*member)->id, (*member)->pid };
	surveyor->state = READING;
	send_worker(surveyor, read_pages);
}

void surveyor_step(struct surveyor *surveyor, uint64_t now_ns, uint64_t told_ns)
{
	if (surveyor->state == READING || surveyor->state == DIVIDING)
		worker_collect(surveyor->worker);
	if (surveyor->state == WAITING &&
	    (told_ns >= surveyor->ended_ns || now_ns >= surveyor->ended_ns + MAX_WAIT_NS)) {
		surveyor->state = DIVIDING;
		send_worker(surveyor, divide_pages);
	} else if (surveyor->state == RESTING && surveyor->worker) {
		begin_if_due(surveyor, now_ns);
	}
}
