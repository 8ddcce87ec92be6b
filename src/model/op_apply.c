#include "model/op_apply.h"

#include "model/op_blocks.h"
#include "model/op_sites.h"

static struct op_thread *find_thread(const struct watcher *watcher, uint32_t tid)
{
	vec_each(thread, &watcher->threads)
		if (thread->tid == tid)
			return thread;
	return NULL;
}

static struct op_thread *busy_thread(const struct watcher *watcher, uint32_t tid)
{
	struct op_thread *thread = find_thread(watcher, tid);

	return thread && thread->open.count ? thread : NULL;
}

/* Nothing says when a thread has ended, so at the cap an idle one makes way. NULL if none is. */
static struct op_thread *add_thread(struct watcher *watcher, uint32_t tid)
{
	struct op_thread *thread = find_thread(watcher, tid);

	if (!thread && watcher->threads.count < MAX_OP_THREADS)
		thread = vec_add(&watcher->threads);
	for (size_t i = watcher->threads.count; !thread && i-- > 0;)
		thread = watcher->threads.items[i].open.count ? NULL : &watcher->threads.items[i];
	if (thread && thread->tid != tid) {
		thread->tid = tid;
		thread->runs_aten = false;
	}
	return thread;
}

static void go_blind(struct model *model, struct watcher *watcher)
{
	struct operators *operators = model->operators;
	const struct process *process = model_process(model, watcher->process);

	if (!watcher->is_on)
		return;
	watcher->blind_serial = ++operators->serial;
	sequence_note_gap(&operators->sequences, &watcher->place, process);
	vec_each(index, &process->usages)
		watched_device_of(operators, model->usages.items[*index].device)->has_doubts = true;
}

/* Without the heap, whose blocks differ from step to step, and in a sample by chance. */
static void find_levels(const struct model *model, uint32_t process, int64_t level[SIDE_COUNT])
{
	const struct usage *host = model_usage(model, process, DEVICE_HOST);

	memcpy(level, model->processes.items[process].progress.level, SIDE_COUNT * sizeof(*level));
	if (host)
		level[SIDE_HOST] -=
			host->sources[SOURCE_HEAP].used + host->sources[SOURCE_MMAP].used;
}

static void append(struct model *model, struct watcher *watcher, const struct process *process,
		   const struct event *event)
{
	int64_t level[SIDE_COUNT];

	find_levels(model, watcher->process, level);
	sequence_append(&model->operators->sequences, &watcher->place, process, level,
			(struct op_entry){ (uint32_t)event->aux, event->stack },
			++model->operators->serial, model->time_ns);
}

void op_begin(struct model *model, struct process *process, const struct event *event)
{
	struct operators *operators = operators_of(model);
	struct watcher *watcher = watcher_of(operators, event->process);
	struct op_thread *thread = add_thread(watcher, event->tid);
	unsigned kind = event->module < OP_KIND_COUNT ? event->module : OP_ATEN;
	struct op_stats *stats = op_stats_of(&operators->stats, (uint32_t)event->aux, kind);

	stats->calls++;
	stats->workspace = MAX(stats->workspace, event->size);
	if (!thread) {
		go_blind(model, watcher);
		return;
	}
	if (thread->open.count >= MAX_OP_DEPTH) {
		thread->too_deep++;
		return;
	}
	if (!thread->open.count)
		append(model, watcher, process, event);
	watcher->runs_operators = true;
	thread->runs_aten |= kind == OP_ATEN;
	*vec_add(&thread->open) = (struct open_op){ ++operators->serial, model->time_ns,
						    (uint32_t)event->aux, event->stack, kind };
	if (event->addr && event->size)
		op_block_access(model, watcher, thread,
				&(struct event){ .addr = event->addr, .flags = ACCESS_WRITE });
}

static void end_innermost(struct model *model, struct watcher *watcher, struct op_thread *thread)
{
	const struct open_op *op = &thread->open.items[thread->open.count - 1];
	struct op_stats *stats = op_stats_of(&model->operators->stats, op->name, op->kind);
	uint64_t lasted_ns = model->time_ns - MIN(op->start_ns, model->time_ns);

	stats->total_ns += lasted_ns;
	stats->longest_ns = MAX(stats->longest_ns, lasted_ns);
	stats->launches += op->launches;
	stats->allocated += op->allocated;
	if (op->rise > stats->rise || !stats->stack)
		stats->stack = op->stack;
	stats->rise = MAX(stats->rise, op->rise);
	/* Its tensors could not be read. */
	if (op->kind == OP_ATB && !op->accesses && thread->open.count == 1)
		go_blind(model, watcher);
	if (thread->open.count == 1)
		op_blocks_release(model, watcher, thread);
	thread->open.count--;
}

void op_end(struct model *model, struct process *process, const struct event *event)
{
	struct watcher *watcher = watcher_of(operators_of(model), event->process);
	struct op_thread *thread = busy_thread(watcher, event->tid);

	(void)process;
	if (thread && thread->too_deep)
		thread->too_deep--;
	else if (thread)
		end_innermost(model, watcher, thread);
}

void op_access(struct model *model, struct process *process, const struct event *event)
{
	struct watcher *watcher = watcher_of(operators_of(model), event->process);
	struct op_thread *thread = busy_thread(watcher, event->tid);

	(void)process;
	for (size_t i = 0; thread && i < thread->open.count; i++)
		thread->open.items[i].accesses = true;
	op_block_access(model, watcher, thread, event);
}

void op_launch(struct model *model, struct process *process, const struct event *event)
{
	struct operators *operators = operators_of(model);
	struct watcher *watcher = watcher_of(operators, event->process);
	struct op_thread *thread = find_thread(watcher, event->tid);
	struct kernel_stats *kernel = kernel_stats_of(&operators->kernels, (uint32_t)event->aux);

	kernel->launches++;
	kernel_note_stream(kernel, event->addr);
	if (!watcher->runs_operators)
		append(model, watcher, process, event);
	if (!thread)
		return;
	/* On a thread that runs no operators, it is a task queue's, for one that was seen. */
	if (!thread->open.count && thread->runs_aten)
		go_blind(model, watcher);
	vec_each(op, &thread->open) {
		op->launches++;
		kernel->launcher = op->kind == OP_ATB_KERNEL ? kernel->launcher : op->name;
	}
}

void op_kernel_run(struct model *model, struct process *process, const struct event *event)
{
	struct kernel_stats *kernel =
		kernel_stats_of(&operators_of(model)->kernels, (uint32_t)event->aux);

	(void)process;
	kernel->runs++;
	kernel->total_ns += event->size;
	kernel->longest_ns = MAX(kernel->longest_ns, (uint64_t)event->size);
}

static void turn_on(struct model *model, struct watcher *watcher, const struct process *process)
{
	struct operators *operators = model->operators;

	follow_levels(model);
	watcher->is_on = operators->was_watching = true;
	operators->watching++;
	sequence_note_gap(&operators->sequences, &watcher->place, process);
	op_blocks_adopt(model, watcher);
	vec_each(watched, &operators->devices)
		sample_level(model, watched);
}

void op_watch(struct model *model, struct process *process, const struct event *event)
{
	struct operators *operators = operators_of(model);
	struct watcher *watcher = watcher_of(operators, event->process);

	if (event->module == WATCH_ON && !watcher->is_on) {
		turn_on(model, watcher, process);
	} else if (event->module == WATCH_OFF && watcher->is_on) {
		op_blocks_abandon(model, watcher);
		watcher->is_on = false;
		operators->watching--;
	} else if (event->module == WATCH_BLIND) {
		go_blind(model, watcher);
	} else if (event->module == WATCH_FAILURE) {
		watcher->failed_serial = operators->serial;
	} else if (event->module == WATCH_FORK) {
		watcher->forked_serial = operators->serial;
		if (watched_device(operators, DEVICE_HOST))
			watched_device(operators, DEVICE_HOST)->has_doubts = true;
	}
}

static void end_watcher(struct model *model, struct watcher *watcher)
{
	op_blocks_bury(model, watcher);
	sequence_leave(&model->operators->sequences, &watcher->place);
	model->operators->watching -= watcher->is_on;
	watcher_remove(model->operators, watcher);
}

static void follow_process(struct model *model, struct watcher *watcher, enum record_type type,
			   const struct event *event)
{
	struct op_thread *thread = busy_thread(watcher, event->tid);
	int64_t level[SIDE_COUNT];

	if (type == RECORD_PROCESS_END) {
		end_watcher(model, watcher);
		return;
	}
	if (type == RECORD_BLOCK_ALLOC)
		op_block_alloc(model, watcher, thread, event);
	else if (type == RECORD_BLOCK_FREE || type == RECORD_DRIVER_FREE)
		op_block_free(model, watcher, thread, event, type == RECORD_DRIVER_FREE);
	else if (type == RECORD_REFUSAL)
		watcher->failed_serial = model->operators->serial;
	find_levels(model, watcher->process, level);
	sequence_follow(&model->operators->sequences, &watcher->place,
			model_process(model, watcher->process), level, thread);
}

void op_follow(struct model *model, enum record_type type, const struct event *event)
{
	struct watcher *watcher;

	if (type >= RECORD_OP_BEGIN && type <= RECORD_WATCH)
		return;
	if (type == RECORD_FORGET)
		table_clear(&model->operators->lines);
	/* A new block has its mark before the level that it raises is noted. */
	if ((watcher = watcher_find(model->operators, event->process)))
		follow_process(model, watcher, type, event);
	if (model->operators->watching)
		follow_levels(model);
}
