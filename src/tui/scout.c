#include "tui/scout.h"

#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <sys/eventfd.h>
#include <sys/stat.h>
#include <unistd.h>

#define SLICE_NS (10 * MILLISECOND)
#define REFRESH_MS 200
#define WRITING_NS (5 * SECOND) /* a running job's recording is written once a second */

struct scout {
	pthread_t thread;
	int asked_fd, answered_fd;

	/* The thread's own. */
	struct seeker *seeker;
	char *path, *why_closed;

	pthread_mutex_t lock; /* for all below */
	bool must_end, has_answer;
	uint64_t questions, asked_ns, earliest_ns;
	struct when goal;
	struct finding answer;
};

static void refresh(struct scout *scout)
{
	struct stat file;

	if (scout->seeker) {
		seeker_refresh(scout->seeker);
		return;
	}
	free(scout->why_closed);
	scout->why_closed = NULL;
	/* Reading a pipe would take the recording from whoever is at its end. */
	if (stat(scout->path, &file) == 0 && !S_ISREG(file.st_mode))
		scout->why_closed = xasprintf(
			"the recording goes to %s, which cannot be read back.", scout->path);
	else
		scout->seeker = seeker_open(scout->path, &scout->why_closed);
}

static void answer(struct scout *scout, uint64_t time_ns, enum seek_status status)
{
	struct finding finding = { time_ns }, unread;

	if (status == SEEK_DONE) {
		finding.model = seeker_copy_model(scout->seeker);
		finding.is_approximate = seeker_is_approximate(scout->seeker);
	}
	if (!finding.model)
		finding.why = xstrdup(!scout->seeker	    ? scout->why_closed
				      : status == SEEK_DONE ? "the recording is damaged there."
							    : seeker_why(scout->seeker));
	pthread_mutex_lock(&scout->lock);
	unread = scout->answer;
	scout->answer = finding;
	scout->has_answer = true;
	pthread_mutex_unlock(&scout->lock);
	finding_free(&unread);
	eventfd_write(scout->answered_fd, 1);
}

static void *run(void *argument)
{
	struct scout *scout = argument;
	enum seek_status status = SEEK_DONE;
	uint64_t questions = 0, time_ns = 0, deadline_ns = 0;
	struct when goal;

	refresh(scout);
	for (bool is_open = false;;) {
		uint64_t earliest_ns = scout->seeker ? seeker_earliest_ns(scout->seeker) : 0;
		bool must_end, is_new;

		pthread_mutex_lock(&scout->lock);
		must_end = scout->must_end;
		is_new = questions != scout->questions;
		questions = scout->questions;
		time_ns = scout->asked_ns;
		goal = scout->goal;
		scout->earliest_ns = earliest_ns;
		pthread_mutex_unlock(&scout->lock);
		if (must_end)
			return NULL;
		is_open |= is_new;
		if (is_new)
			deadline_ns = scout->path ? clock_now_ns() + WRITING_NS : 0;
		if (is_open && scout->seeker && (is_new || status != SEEK_BUSY))
			seeker_aim_within(scout->seeker, time_ns, when_is_reached, &goal);
		if (is_open)
			status = scout->seeker ? seeker_work(scout->seeker, SLICE_NS)
					       : SEEK_NOT_KEPT;
		if (is_open && status == SEEK_BUSY)
			continue;
		if (is_open && (status != SEEK_NOT_YET || clock_now_ns() >= deadline_ns)) {
			answer(scout, time_ns, status);
			is_open = false;
		}
		if (poll(&(struct pollfd){ scout->asked_fd, POLLIN }, 1,
			 scout->path ? REFRESH_MS : -1) > 0)
			eventfd_read(scout->asked_fd, &(eventfd_t){ 0 });
		if (scout->path)
			refresh(scout);
	}
}

static void release(struct scout *scout)
{
	if (scout->asked_fd >= 0)
		close(scout->asked_fd);
	if (scout->answered_fd >= 0)
		close(scout->answered_fd);
	seeker_close(scout->seeker);
	finding_free(&scout->answer);
	pthread_mutex_destroy(&scout->lock);
	free(scout->path);
	free(scout->why_closed);
	free(scout);
}

struct scout *scout_new(struct seeker *seeker, const char *path)
{
	struct scout *scout = xcalloc(1, sizeof(*scout));
	sigset_t all, before;
	bool has_started;

	scout->seeker = seeker;
	scout->path = seeker ? NULL : xstrdup(path);
	scout->asked_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	scout->answered_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	pthread_mutex_init(&scout->lock, NULL);
	/* Signals are for the thread that has the terminal. */
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &before);
	has_started = scout->asked_fd >= 0 && scout->answered_fd >= 0 &&
		      pthread_create(&scout->thread, NULL, run, scout) == 0;
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	if (has_started)
		return scout;
	release(scout);
	return NULL;
}

void scout_free(struct scout *scout)
{
	if (!scout)
		return;
	pthread_mutex_lock(&scout->lock);
	scout->must_end = true;
	pthread_mutex_unlock(&scout->lock);
	eventfd_write(scout->asked_fd, 1);
	pthread_join(scout->thread, NULL);
	release(scout);
}

void scout_ask(struct scout *scout, uint64_t time_ns, struct when goal)
{
	pthread_mutex_lock(&scout->lock);
	scout->questions++;
	scout->goal = goal;
	scout->asked_ns = time_ns;
	pthread_mutex_unlock(&scout->lock);
	eventfd_write(scout->asked_fd, 1);
}

int scout_fd(const struct scout *scout)
{
	return scout->answered_fd;
}

bool scout_take(struct scout *scout, struct finding *finding)
{
	bool has_answer;

	eventfd_read(scout->answered_fd, &(eventfd_t){ 0 });
	pthread_mutex_lock(&scout->lock);
	has_answer = scout->has_answer;
	*finding = scout->answer;
	scout->answer = (struct finding){ 0 };
	scout->has_answer = false;
	pthread_mutex_unlock(&scout->lock);
	return has_answer;
}

uint64_t scout_earliest_ns(struct scout *scout)
{
	uint64_t earliest_ns;

	pthread_mutex_lock(&scout->lock);
	earliest_ns = scout->earliest_ns;
	pthread_mutex_unlock(&scout->lock);
	return earliest_ns;
}
