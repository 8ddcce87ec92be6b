#include "tui/scout.h"

#include <malloc.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <sys/eventfd.h>
#include <sys/stat.h>
#include <unistd.h>

#define SLICE_NS (10 * MILLISECOND)
#define RETRY_MS 200
#define REFRESH_MS 1000 /* with no question, only the oldest instant is of interest */
#define IDLE_NS (20 * SECOND)
#define WRITING_NS (5 * SECOND) /* a running job's recording is written once a second */

struct question {
	uint64_t time_ns;
	struct when goal;
	uint64_t asked_ns; /* on the monotonic clock */
	bool is_open, is_under_way;
};

struct scout {
	pthread_t thread;
	int asked_fd, answered_fd;

	/* The thread's own. */
	struct seeker *seeker;
	char *path, *why_closed;

	pthread_mutex_t lock; /* for all below */
	bool must_end, has_answer;
	uint64_t earliest_ns;
	struct question question;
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

/* Takes in the newest question. False if it is time to end. */
static bool listen_for(struct scout *scout, struct question *question)
{
	uint64_t earliest_ns = scout->seeker ? seeker_earliest_ns(scout->seeker) : 0;
	bool must_end;

	pthread_mutex_lock(&scout->lock);
	must_end = scout->must_end;
	if (scout->question.is_open)
		*question = scout->question;
	scout->question.is_open = false;
	scout->earliest_ns = earliest_ns;
	pthread_mutex_unlock(&scout->lock);
	return !must_end;
}

/* One slice of it. True if there is more to do at once. */
static bool work_on(struct scout *scout, struct question *question)
{
	enum seek_status status = SEEK_NOT_KEPT;

	if (scout->seeker && !question->is_under_way)
		seeker_aim_within(scout->seeker, question->time_ns, when_is_reached,
				  &question->goal);
	if (scout->seeker)
		status = seeker_work(scout->seeker, SLICE_NS);
	question->is_under_way = status == SEEK_BUSY;
	if (status == SEEK_BUSY || (status == SEEK_NOT_YET && scout->path &&
				    clock_now_ns() < question->asked_ns + WRITING_NS))
		return question->is_under_way;
	answer(scout, question->time_ns, status);
	question->is_open = false;
	return false;
}

/* The seeker's model makes the next step quick, but is as large as the job's. */
static void rest(struct scout *scout, struct question *last)
{
	if (last->is_open || !last->asked_ns || clock_now_ns() < last->asked_ns + IDLE_NS)
		return;
	last->asked_ns = 0;
	if (scout->seeker)
		model_free(seeker_take_model(scout->seeker));
	malloc_trim(0);
}

static int patience_ms(const struct scout *scout, const struct question *last)
{
	if (last->is_open)
		return RETRY_MS;
	return scout->path || last->asked_ns ? REFRESH_MS : -1;
}

static void *run(void *argument)
{
	struct scout *scout = argument;
	struct question question = { 0 };

	pthread_setname_np(pthread_self(), "memtop-scout");
	if (scout->path)
		refresh(scout);
	while (listen_for(scout, &question)) {
		if (question.is_open && work_on(scout, &question))
			continue;
		rest(scout, &question);
		if (poll(&(struct pollfd){ scout->asked_fd, POLLIN }, 1,
			 patience_ms(scout, &question)) > 0)
			eventfd_read(scout->asked_fd, &(eventfd_t){ 0 });
		if (scout->path)
			refresh(scout);
	}
	return NULL;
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
	scout->question = (struct question){ time_ns, goal, clock_now_ns(), .is_open = true };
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
