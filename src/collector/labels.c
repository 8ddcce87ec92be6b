#include "collector/labels.h"

#define MAX_LABELLED_THREADS 4096 /* one that ends inside a label leaves it behind */
#define MAX_PATH_BYTES 4096

static struct labelled_thread *find(const struct labels *labels, uint32_t tid)
{
	vec_each(thread, &labels->threads)
		if (thread->tid == tid)
			return thread;
	return NULL;
}

uint32_t labels_of(const struct labels *labels, uint32_t tid)
{
	const struct labelled_thread *thread = find(labels, tid);

	return thread ? thread->paths[thread->depth - 1] : 0;
}

uint32_t labels_join(struct journal *journal, uint32_t outer, uint32_t inner)
{
	const char *outer_text = model_string(journal->model, outer);
	const char *inner_text = model_string(journal->model, inner);
	const char *last = strrchr(outer_text, LABEL_SEPARATOR);
	char *path;

	/* Labelling a block again, every step, must not make its path grow. */
	if (!inner || strcmp(last ? last + 1 : outer_text, inner_text) == 0)
		return outer;
	if (!outer || strlen(outer_text) > MAX_PATH_BYTES)
		return inner;
	path = xasprintf("%s%c%s", outer_text, LABEL_SEPARATOR, inner_text);
	inner = journal_string(journal, path);
	free(path);
	return inner;
}

void labels_leave(struct labels *labels, uint32_t tid, uint64_t depth)
{
	struct labelled_thread *thread = find(labels, tid);

	if (thread && !depth)
		vec_remove(&labels->threads, thread - labels->threads.items);
	else if (thread)
		thread->depth = MIN(thread->depth, depth);
}

void labels_enter(struct labels *labels, struct journal *journal, uint32_t tid, uint64_t depth,
		  uint32_t name)
{
	struct labelled_thread *thread;
	uint32_t outer;

	if (!depth || depth > MAX_LABEL_DEPTH)
		return;
	labels_leave(labels, tid, depth - 1);
	outer = labels_of(labels, tid);
	thread = find(labels, tid);
	if (!thread && labels->threads.count >= MAX_LABELLED_THREADS)
		vec_remove(&labels->threads, 0);
	if (!thread)
		*(thread = vec_add(&labels->threads)) = (struct labelled_thread){ tid };
	while (thread->depth + 1 < depth) /* a forked child begins inside its parent's */
		thread->paths[thread->depth++] = outer;
	thread->paths[thread->depth++] = labels_join(journal, outer, name);
}

void labels_keep(const struct labels *labels, struct reach *reach)
{
	vec_each(thread, &labels->threads)
		for (uint32_t i = 0; i < thread->depth; i++)
			reach_add(reach, DEF_STRING, thread->paths[i]);
}
