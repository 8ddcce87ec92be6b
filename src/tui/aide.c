#include "tui/aide.h"

#include <sys/resource.h>

#include "store/model_copy.h"

#define NICENESS 5 /* keys come first, but the stream must not wait long on a busy machine */

bool aide_is_for(const struct aide *aide, const struct model *model)
{
	size_t size = model->tallies.all.count;

	vec_each(process, &model->processes)
		for (int source = 0; source < SOURCE_COUNT; source++)
			size += process->blocks[source].count;
	return aide->least_size && size >= aide->least_size;
}

/* On Linux a priority is a thread's own. */
static void give_way(struct task *task)
{
	(void)task;
	setpriority(PRIO_PROCESS, 0, getpriority(PRIO_PROCESS, 0) + NICENESS);
}

struct worker *modest_worker_new(void)
{
	struct task *first = xcalloc(1, sizeof(*first));
	struct worker *worker = worker_new();

	first->work = give_way;
	worker_submit(worker, first);
	return worker;
}

static void submit(struct aide *aide, struct task *task)
{
	aide->worker = aide->worker ? aide->worker : modest_worker_new();
	worker_submit(aide->worker, task);
}

static void begin(struct study *study)
{
	if (study->begin)
		study->begin(study);
}

static void remove_study(struct aide *aide, size_t index)
{
	vec_remove(&aide->studies, index);
	while (!aide->studies.count && aide->discarded.count)
		aide_discard(aide, aide->discarded.items[--aide->discarded.count]);
}

static void finish_first(struct task *task)
{
	struct study *study = (struct study *)task;
	struct aide *aide = study->aide;

	study->finish(study);
	aide->has_begun = false;
	remove_study(aide, 0);
}

/* Frees one that still waits its turn. False if it is too late for that. */
static bool withdraw(struct aide *aide, struct study *study)
{
	for (size_t i = aide->has_begun; i < aide->studies.count; i++) {
		if (aide->studies.items[i] == study) {
			free(study);
			remove_study(aide, i);
			return true;
		}
	}
	return false;
}

void aide_study(struct aide *aide, const struct model *model, struct study *study)
{
	study->aide = aide;
	if (aide_is_for(aide, model)) {
		study->task.finish = finish_first;
		*vec_add(&aide->studies) = study;
		return;
	}
	begin(study);
	study->task.work(&study->task);
	study->finish(study);
	free(study);
}

bool aide_is_reading(struct aide *aide, uint64_t patience_ns)
{
	if (aide->has_begun && patience_ns)
		worker_wait(aide->worker, patience_ns);
	if (aide->has_begun)
		worker_collect(aide->worker);
	if (aide->studies.count && !aide->has_begun) {
		aide->has_begun = true;
		begin(aide->studies.items[0]);
		submit(aide, &aide->studies.items[0]->task);
	}
	return aide->studies.count;
}

struct disposal {
	struct task task;
	struct model *model;
};

static void dispose(struct task *task)
{
	model_free(((struct disposal *)task)->model);
}

static void discard_unread(struct aide *aide, struct model *model)
{
	struct disposal *disposal;

	if (aide_is_for(aide, model)) {
		disposal = xcalloc(1, sizeof(*disposal));
		*disposal = (struct disposal){ { dispose }, model };
		submit(aide, &disposal->task);
	} else {
		model_free(model);
	}
}

void aide_discard(struct aide *aide, struct model *model)
{
	if (model && aide->studies.count)
		*vec_add(&aide->discarded) = model;
	else if (model)
		discard_unread(aide, model);
}

void aide_free(struct aide *aide)
{
	while (aide_is_reading(aide, SECOND))
		continue;
	worker_free(aide->worker);
	vec_free(&aide->studies);
	vec_free(&aide->discarded);
}

struct copying {
	struct study study;
	struct model_copying steps;
	struct keepsake *keepsake; /* NULL once it has been dropped */
	struct model *copy;
};

static void begin_copy(struct study *study)
{
	struct model_copying *steps = &((struct copying *)study)->steps;

	*steps = model_copy_begin(steps->model, steps->with_blocks);
}

static void copy(struct task *task)
{
	struct copying *copying = (struct copying *)task;

	copying->copy = model_copy_finish(copying->steps);
}

static void take_copy(struct study *study)
{
	struct copying *copying = (struct copying *)study;

	if (copying->keepsake)
		*copying->keepsake = (struct keepsake){ copying->copy, copying->copy };
	else if (copying->copy)
		discard_unread(study->aide, copying->copy);
}

void keepsake_take(struct keepsake *keepsake, struct aide *aide, const struct model *model,
		   bool with_blocks)
{
	struct copying *copying = xcalloc(1, sizeof(*copying));

	keepsake_drop(keepsake, aide);
	*copying = (struct copying){ { { copy }, begin_copy, take_copy },
				     { model, with_blocks },
				     keepsake };
	*keepsake = (struct keepsake){ model, .copying = copying };
	aide_study(aide, model, &copying->study);
}

void keepsake_drop(struct keepsake *keepsake, struct aide *aide)
{
	if (keepsake->copying && !withdraw(aide, &keepsake->copying->study))
		keepsake->copying->keepsake = NULL;
	aide_discard(aide, keepsake->copy);
	*keepsake = (struct keepsake){ 0 };
}
