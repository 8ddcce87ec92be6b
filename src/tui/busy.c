#include "tui/busy.h"

#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include "ipc/clock.h"
#include "util/alloc.h"
#include "util/number.h"

#define PATIENCE_NS (30 * MILLISECOND)
#define LOOK_GAP_NS (8 * MILLISECOND)
/* Work with less between is one stretch to a key that waits. */
#define BREATH_NS (2 * MILLISECOND)

struct busy {
	pthread_t thread;
	int keys_fd, timer_fd;
	void (*say_so)(void);
	uint64_t began_ns, ended_ns; /* the owner's */

	pthread_mutex_t lock; /* for all below, and held while it speaks */
	bool may_speak, has_key, must_end;
};

/* 0 stops it. */
static void set_timer(const struct busy *busy, uint64_t wait_ns)
{
	struct itimerspec times = { { .tv_nsec = LOOK_GAP_NS }, { .tv_nsec = (long)wait_ns } };

	timerfd_settime(busy->timer_fd, 0, &times, NULL);
}

static void *run(void *argument)
{
	struct busy *busy = argument;

	for (bool must_end = false; !must_end;) {
		struct pollfd keys = { busy->keys_fd, POLLIN };
		uint64_t expiries;
		bool is_due = read(busy->timer_fd, &expiries, sizeof(expiries)) > 0;

		pthread_mutex_lock(&busy->lock);
		if (is_due && busy->may_speak &&
		    (busy->has_key || (poll(&keys, 1, 0) > 0 && keys.revents == POLLIN))) {
			busy->may_speak = false;
			busy->say_so();
		}
		must_end = busy->must_end;
		pthread_mutex_unlock(&busy->lock);
	}
	return NULL;
}

static void release(struct busy *busy)
{
	if (busy->timer_fd >= 0)
		close(busy->timer_fd);
	pthread_mutex_destroy(&busy->lock);
	free(busy);
}

struct busy *busy_new(int keys_fd, void (*say_so)(void))
{
	struct busy *busy = xcalloc(1, sizeof(*busy));
	sigset_t all, before;
	bool has_started;

	busy->keys_fd = keys_fd;
	busy->say_so = say_so;
	busy->timer_fd = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC);
	pthread_mutex_init(&busy->lock, NULL);
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &before);
	has_started = busy->timer_fd >= 0 && pthread_create(&busy->thread, NULL, run, busy) == 0;
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	if (has_started)
		return busy;
	release(busy);
	return NULL;
}

void busy_free(struct busy *busy)
{
	if (!busy)
		return;
	pthread_mutex_lock(&busy->lock);
	busy->must_end = true;
	pthread_mutex_unlock(&busy->lock);
	set_timer(busy, 1);
	pthread_join(busy->thread, NULL);
	release(busy);
}

void busy_begin(struct busy *busy, bool has_key)
{
	uint64_t now_ns = clock_now_ns();

	if (!busy)
		return;
	if (now_ns - busy->ended_ns > BREATH_NS)
		busy->began_ns = now_ns;
	pthread_mutex_lock(&busy->lock);
	busy->may_speak = true;
	busy->has_key = has_key;
	pthread_mutex_unlock(&busy->lock);
	set_timer(busy, MAX(busy->began_ns + PATIENCE_NS, now_ns + LOOK_GAP_NS) - now_ns);
}

void busy_end(struct busy *busy)
{
	if (!busy)
		return;
	set_timer(busy, 0);
	pthread_mutex_lock(&busy->lock);
	busy->may_speak = false;
	pthread_mutex_unlock(&busy->lock);
	busy->ended_ns = clock_now_ns();
}
