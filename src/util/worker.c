#include "util/worker.h"

#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <time.h>

#include "util/alloc.h"

#define NS_PER_SECOND 1000000000

struct queue {
	struct task *first, *last;
};

struct worker {
	pthread_t thread;
	pthread_mutex_t lock; /* over all below */
	pthread_cond_t changed;
	struct queue waiting, done;
	size_t backlog;
	bool stopping;
};

static void queue_add(struct queue *queue, struct task *task)
{
	task->next = NULL;
	*(queue->first ? &queue->last->next : &queue->first) = task;
	queue->last = task;
}

static void *run(void *argument)
{
	struct worker *worker = argument;

	pthread_mutex_lock(&worker->lock);
	while (worker->waiting.first || !worker->stopping) {
		struct task *task = worker->waiting.first;

		if (!task) {
			pthread_cond_wait(&worker->changed, &worker->lock);
			continue;
		}
		worker->waiting.first = task->next;
		pthread_mutex_unlock(&worker->lock);
		task->work(task);
		pthread_mutex_lock(&worker->lock);
		if (task->finish)
			queue_add(&worker->done, task);
		else
			free(task);
		if (!--worker->backlog)
			pthread_cond_broadcast(&worker->changed);
	}
	pthread_mutex_unlock(&worker->lock);
	return NULL;
}

struct worker *worker_new(void)
{
	struct worker *worker = xcalloc(1, sizeof(*worker));
	pthread_condattr_t attributes;
	sigset_t all, before;
	int err;

	pthread_mutex_init(&worker->lock, NULL);
	pthread_condattr_init(&attributes);
	pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC);
	pthread_cond_init(&worker->changed, &attributes);
	pthread_condattr_destroy(&attributes);
	/* Signals are the owner's business. */
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &before);
	err = pthread_create(&worker->thread, NULL, run, worker);
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	return xcheck(err ? NULL : worker);
}

void worker_free(struct worker *worker)
{
	if (!worker)
		return;
	pthread_mutex_lock(&worker->lock);
	worker->stopping = true;
	pthread_cond_broadcast(&worker->changed);
	pthread_mutex_unlock(&worker->lock);
	pthread_join(worker->thread, NULL);
	worker_collect(worker);
	pthread_cond_destroy(&worker->changed);
	pthread_mutex_destroy(&worker->lock);
	free(worker);
}

void worker_submit(struct worker *worker, struct task *task)
{
	pthread_mutex_lock(&worker->lock);
	queue_add(&worker->waiting, task);
	worker->backlog++;
	pthread_cond_broadcast(&worker->changed);
	pthread_mutex_unlock(&worker->lock);
}

void worker_collect(struct worker *worker)
{
	struct task *task;

	pthread_mutex_lock(&worker->lock);
	task = worker->done.first;
	worker->done.first = NULL;
	pthread_mutex_unlock(&worker->lock);
	while (task) {
		struct task *next = task->next;

		task->finish(task);
		free(task);
		task = next;
	}
}

size_t worker_backlog(struct worker *worker)
{
	size_t backlog;

	pthread_mutex_lock(&worker->lock);
	backlog = worker->backlog;
	pthread_mutex_unlock(&worker->lock);
	return backlog;
}

bool worker_wait(struct worker *worker, uint64_t patience_ns)
{
	struct timespec until;
	bool is_idle;

	clock_gettime(CLOCK_MONOTONIC, &until);
	until.tv_nsec += patience_ns % NS_PER_SECOND;
	until.tv_sec += patience_ns / NS_PER_SECOND + until.tv_nsec / NS_PER_SECOND;
	until.tv_nsec %= NS_PER_SECOND;
	pthread_mutex_lock(&worker->lock);
	while (worker->backlog &&
	       pthread_cond_timedwait(&worker->changed, &worker->lock, &until) == 0)
		continue;
	is_idle = !worker->backlog;
	pthread_mutex_unlock(&worker->lock);
	return is_idle;
}
