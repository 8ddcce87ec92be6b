#include "model/streak.h"

#include "model/books.h"
#include "model/heap.h"
#include "util/table_inline.h"

/* The way that a figure has gone since the streak began, at 0. */
struct course {
	int64_t now, low, high;
};

struct streak {
	struct model *model;
	struct process *process;
	struct device *host;
	struct usage *usage; /* the process's */
	uint64_t until_ns;   /* the next step of the curves, or a deadline */
	int64_t demand;	     /* the host's, as it began */
	struct course all;
	struct {
		struct course course;
		int64_t allocs, frees;
	} sources[SOURCE_COUNT];
};

static inline void move(struct course *course, int64_t bytes)
{
	course->now += bytes;
	course->low = MIN(course->low, course->now);
	course->high = MAX(course->high, course->now);
}

static inline void count_block(struct streak *streak, struct tally *tally, int64_t bytes,
			       int blocks)
{
	books_add_to_tally(streak->model, tally, &streak->process->progress, bytes, blocks, 0);
	if (bytes)
		streak->host->moved_ns = streak->model->time_ns;
	move(&streak->all, bytes);
	move(&streak->sources[tally->key.source].course, bytes);
}

static inline bool take_alloc(struct streak *streak, const struct event *event, uint64_t time_ns)
{
	struct model *model = streak->model;
	struct tally_key key = books_block_key(event, SOURCE_DRIVER);
	struct tally *tally = tallies_find(&model->tallies, &key);
	struct block *block;
	int weight = tally_weight(&key);
	bool added;

	/* The process has its usage of the host, so nothing moves but the tallies. */
	if (!event->addr || (!tally && !(tally = books_block_tally(model, event, SOURCE_DRIVER))))
		return false;
	block = table_add_of(&streak->process->blocks[event->source], sizeof(*block), event->addr,
			     &added);
	if (!added)
		return false;
	model->time_ns = time_ns;
	*block = (struct block){ event->addr, event->size, time_ns, books_tally_id(model, tally),
				 event->tid };
	count_block(streak, tally, event->size, weight);
	tally->allocs += weight;
	streak->sources[event->source].allocs += weight;
	if (streak->demand + streak->all.now > streak->host->peak)
		books_take_peak(model, streak->host, streak->demand + streak->all.now);
	return true;
}

static inline bool take_free(struct streak *streak, const struct event *event, uint64_t time_ns)
{
	struct table *blocks = &streak->process->blocks[event->source];
	struct block *block = table_find_of(blocks, sizeof(*block), event->addr);
	struct tally *tally = block ? books_tally(streak->model, block->tally) : NULL;
	int weight;

	if (tally && tally->key.device != DEVICE_HOST)
		return false;
	streak->model->time_ns = time_ns;
	if (!tally)
		return true;
	weight = tally_weight(&tally->key);
	count_block(streak, tally, -block->size, -weight);
	tally->frees += weight;
	streak->sources[event->source].frees += weight;
	table_remove_of(blocks, sizeof(*block), block);
	return true;
}

__attribute__((flatten)) static size_t take_all(struct streak *streak, const struct record *records,
						size_t count, uint32_t process)
{
	for (size_t i = 0; i < count; i++) {
		const struct event *event = &records[i].event;
		uint64_t time_ns = MAX(streak->model->time_ns, event->time_ns);

		if (!streak_may_have(&records[i]) || event->process != process ||
		    time_ns >= streak->until_ns || (uint64_t)event->size > MAX_BLOCK_BYTES ||
		    !streak->host->used_curves[event->source])
			return i;
		if (i + RECORDS_AHEAD < count)
			table_prefetch(&streak->process->blocks[event->source],
				       records[i + RECORDS_AHEAD].event.addr);
		if (!(records[i].type == RECORD_BLOCK_ALLOC ? take_alloc(streak, event, time_ns)
							    : take_free(streak, event, time_ns)))
			return i;
	}
	return count;
}

/* All of a streak lies in one bucket, which keeps only the extremes. */
static void draw(struct named_curve *named, struct course course, uint64_t time_ns)
{
	curve_set(named->curve, time_ns, named->value + course.low);
	curve_set(named->curve, time_ns, named->value + course.high);
	curve_set(named->curve, time_ns, named->value += course.now);
}

/* These sources cache nothing: what they use is what they have reserved. */
static void add_to_usage(struct usage *usage, const struct streak *streak, unsigned source)
{
	struct course course = streak->sources[source].course;
	struct totals *totals = &usage->sources[source];

	totals->peak_used = MAX(totals->peak_used, totals->used + course.high);
	totals->peak_reserved = MAX(totals->peak_reserved, totals->reserved + course.high);
	totals->peak_reserved = MAX(totals->peak_reserved, totals->peak_used);
	totals->used += course.now;
	totals->reserved += course.now;
	totals->allocs += streak->sources[source].allocs;
	totals->frees += streak->sources[source].frees;
	usage->pools_used += course.now;
	usage->pools_reserved += course.now;
}

static void settle(const struct streak *streak)
{
	struct progress *progress = &streak->process->progress;
	struct device *host = streak->host;
	uint64_t time_ns = streak->model->time_ns;

	for (unsigned source = 0; source < SOURCE_COUNT; source++) {
		if (!streak->sources[source].allocs && !streak->sources[source].frees)
			continue;
		add_to_usage(&host->usage, streak, source);
		add_to_usage(streak->usage, streak, source);
		draw(&host->curves.items[host->used_curves[source]], streak->sources[source].course,
		     time_ns);
	}
	draw(&host->curves.items[SERIES_USED], streak->all, time_ns);
	progress->highest[SIDE_HOST] =
		MAX(progress->highest[SIDE_HOST], progress->level[SIDE_HOST] + streak->all.high);
	progress->level[SIDE_HOST] += streak->all.now;
	streak->usage->demand += streak->all.now;
}

static int64_t blocks_counted(const struct device *host, unsigned source)
{
	return host ? host->usage.sources[source].allocs + host->usage.sources[source].frees : 0;
}

/* The first goes the long way. If it counts, it leaves the books closed, as the rest assume. */
size_t streak_apply(struct model *model, const struct record *records, size_t count)
{
	const struct event *first = &records->event;
	int64_t counted = blocks_counted(model_device(model, DEVICE_HOST), first->source);
	struct streak streak;
	size_t taken;

	model_apply(model, records);
	if (count == 1 || !streak_may_have(&records[1]) ||
	    records[1].event.process != first->process)
		return 1;
	streak = (struct streak){ model, model_process(model, first->process),
				  model_device(model, DEVICE_HOST) };
	if (!streak.process || !streak.host ||
	    blocks_counted(streak.host, first->source) == counted ||
	    streak.process->requests.count || model->verdicts[VERDICT_OPEN] || model->operators)
		return 1;
	streak.usage = model_usage(model, first->process, DEVICE_HOST);
	streak.until_ns = MIN(model->time_ns - model->time_ns % CURVE_STEP_NS + CURVE_STEP_NS,
			      model->deadline_ns);
	streak.demand = books_demand(&streak.host->usage);
	taken = take_all(&streak, records + 1, count - 1, first->process);
	model->events += (int64_t)taken;
	settle(&streak);
	return 1 + taken;
}
