#include "unit.h"

#include <pthread.h>
#include <semaphore.h>

#include "util/worker.h"

struct notes {
	int worked, finished, out_of_turn, on_wrong_thread;
	pthread_t owner;
	sem_t gate;
};

struct numbered {
	struct task task;
	struct notes *notes;
	int number;
};

static void work(struct task *task)
{
	struct numbered *self = (struct numbered *)task;

	sem_wait(&self->notes->gate);
	self->notes->out_of_turn += self->number != self->notes->worked++;
	self->notes->on_wrong_thread += !!pthread_equal(pthread_self(), self->notes->owner);
}

static void finish(struct task *task)
{
	struct numbered *self = (struct numbered *)task;

	assert_true(pthread_equal(pthread_self(), self->notes->owner));
	assert_int_equal(self->number, self->notes->finished++);
}

/* Submits `count` tasks, of which `let_through` may run. */
static struct worker *start(struct notes *notes, int count, int let_through)
{
	struct worker *worker = worker_new();

	*notes = (struct notes){ .owner = pthread_self() };
	sem_init(&notes->gate, 0, let_through);
	for (int i = 0; i < count; i++) {
		struct numbered *task = xcalloc(1, sizeof(*task));

		*task = (struct numbered){ { work, finish }, notes, i };
		worker_submit(worker, &task->task);
	}
	return worker;
}

TEST(freeing_runs_and_finishes_every_task_in_order)
{
	struct notes notes;

	worker_free(start(&notes, 1000, 1000));
	assert_int_equal(notes.worked, 1000);
	assert_int_equal(notes.finished, 1000);
	assert_int_equal(notes.out_of_turn, 0);
	assert_int_equal(notes.on_wrong_thread, 0);
	worker_free(NULL);
}

TEST(a_stuck_task_holds_up_neither_the_owner_nor_a_wait)
{
	struct notes notes;
	struct worker *worker = start(&notes, 2, 0);

	assert_false(worker_wait(worker, 1000));
	worker_collect(worker);
	assert_int_equal(worker_backlog(worker), 2);
	sem_post(&notes.gate);
	sem_post(&notes.gate);
	assert_true(worker_wait(worker, UINT64_MAX));
	assert_int_equal(notes.finished, 0);
	worker_collect(worker);
	assert_int_equal(notes.finished, 2);
	worker_free(worker);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(freeing_runs_and_finishes_every_task_in_order),
		cmocka_unit_test(a_stuck_task_holds_up_neither_the_owner_nor_a_wait),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
