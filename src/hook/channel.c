#include "hook/channel.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "hook/capture/scratch.h"
#include "hook/rank.h"
#include "hook/settings.h"
#include "ipc/clock.h"
#include "ipc/wire.h"

#ifndef MADV_WIPEONFORK
#define MADV_WIPEONFORK 18
#endif

#define HEARTBEAT_STALE_NS (500 * MILLISECOND)
#define WAIT_STEP_NS (200 * MICROSECOND)
#define WAIT_SHARE 20		   /* a full ring may take a twentieth of the job's time... */
#define WAIT_ALLOWANCE_NS SECOND   /* ...and this much, so that a short burst is exact too */
#define OPENING_PATIENCE_NS SECOND /* for another thread that is connecting */
#define RETRY_NS (100 * MILLISECOND)
#define BACKLOG_PATIENCE_NS (50 * MILLISECOND)
#define MANY_STACKS 16384
#define STACKS_A_LOOK 32

/* All that a forked child must find zeroed. */
struct process_page {
	struct channel channel;
	struct hello hello; /* too large for a tiny thread stack */
};

struct channel *_Atomic channel_of_process;

/* For a kernel or emulator that ignores MADV_WIPEONFORK. */
static void wipe_in_child(void)
{
	memset(atomic_load_explicit(&channel_of_process, memory_order_relaxed), 0,
	       sizeof(struct process_page));
}

static struct process_page *get_page(void)
{
	/* Acquire, with the exchange below. */
	struct channel *known = atomic_load_explicit(&channel_of_process, memory_order_acquire);
	struct process_page *made = known ? NULL : scratch_map(sizeof(*made));

	if (!made)
		return (struct process_page *)known;
	madvise(made, sizeof(*made), MADV_WIPEONFORK);
	if (atomic_compare_exchange_strong_explicit(&channel_of_process, &known, &made->channel,
						    memory_order_acq_rel, memory_order_acquire))
		return made;
	scratch_unmap(made, sizeof(*made));
	return (struct process_page *)known;
}

/* Here, since registering on the event path would wait for a fork that waits for the job's locks.
 */
__attribute__((constructor)) static void prepare_for_fork(void)
{
	if (*settings_get()->socket_path && get_page())
		pthread_atfork(NULL, NULL, wipe_in_child);
}

static void describe_process(struct hello *hello)
{
	int fd = open("/proc/self/cmdline", O_RDONLY | O_CLOEXEC);

	hello->role = ROLE_HOOK;
	hello->wire_version = WIRE_VERSION;
	hello->rank = rank_find();
	hello->launch = settings_get()->launch;
	if (fd >= 0) {
		ssize_t got = read(fd, hello->command, sizeof(hello->command));

		hello->command_bytes = got > 0 ? got : 0;
		close(fd);
	}
	if (!getcwd(hello->directory, sizeof(hello->directory)))
		hello->directory[0] = '\0';
}

/* A crowd of processes fills the backlog for a moment, and a stopped collector for good. */
static int connect_patiently(const struct channel *channel)
{
	bool is_retry = atomic_load_explicit(&channel->retry_at_ns, memory_order_relaxed);
	uint64_t until_ns = is_retry ? 0 : clock_now_ns() + BACKLOG_PATIENCE_NS;
	int fd;

	while ((fd = socket_connect(settings_get()->socket_path)) == -EAGAIN &&
	       clock_now_ns() < until_ns)
		clock_sleep_ns(MILLISECOND);
	return fd;
}

/* Keeps no descriptor: programs close those that they did not open. */
static int hand_over_ring(struct process_page *page)
{
	int socket_fd = connect_patiently(&page->channel);
	int ring_fd, err;

	if (socket_fd < 0)
		return socket_fd;
	describe_process(&page->hello);
	ring_fd = ring_create(&page->channel.ring, RING_MAX_SLOTS);
	if (ring_fd == -EFBIG) /* a hello with no ring tells the collector that we are unwatched */
		socket_send_hello(socket_fd, &page->hello, -1);
	err = ring_fd < 0 ? ring_fd : socket_send_hello(socket_fd, &page->hello, ring_fd);
	if (ring_fd >= 0)
		close(ring_fd);
	if (err)
		ring_unmap(&page->channel.ring);
	close(socket_fd);
	return err;
}

static bool job_is_paused(void)
{
	char path[SOCKET_PATH_BYTES + sizeof(PAUSE_SUFFIX)];

	memcpy(stpcpy(path, settings_get()->socket_path), PAUSE_SUFFIX, sizeof(PAUSE_SUFFIX));
	return access(path, F_OK) == 0;
}

static bool may_pass(int err)
{
	return err == -EAGAIN || err == -EINTR || err == -EMFILE || err == -ENFILE ||
	       err == -ENOMEM || err == -ENOBUFS || err == -ETOOMANYREFS;
}

static enum channel_state connect_channel(struct process_page *page,
					  capture_send_fn *send_definition)
{
	const struct settings *settings = settings_get();
	struct channel *channel = &page->channel;
	int err = hand_over_ring(page);

	if (err) {
		atomic_store_explicit(&channel->retry_at_ns, clock_now_ns() + RETRY_NS,
				      memory_order_relaxed);
		return may_pass(err) ? CHANNEL_UNOPENED : CHANNEL_NO_COLLECTOR;
	}
	channel->pid = getpid();
	channel->starts_paused = job_is_paused();
	channel->capture =
		capture_new(send_definition, settings->depth, channel->pid != settings->loaded_pid);
	return CHANNEL_OPEN;
}

/*
 * Sequentially consistent, as are the changes to both words: of the thread that opens and one that
 * counts a loss at that moment, at least one sees what the other did.
 */
static void pass_on_early_losses(struct channel *channel)
{
	if (atomic_load(&channel->state) == CHANNEL_OPEN)
		atomic_fetch_add_explicit(&channel->ring.shared->dropped,
					  atomic_exchange(&channel->lost_unopened, 0),
					  memory_order_relaxed);
}

static struct channel *open_slowly(struct process_page *page, capture_send_fn *send_definition)
{
	struct channel *channel = &page->channel;
	uint64_t start_ns = clock_now_ns();
	int state = CHANNEL_UNOPENED;

	if (start_ns >= atomic_load_explicit(&channel->retry_at_ns, memory_order_relaxed) &&
	    atomic_compare_exchange_strong_explicit(&channel->state, &state, CHANNEL_OPENING,
						    memory_order_acquire, memory_order_acquire)) {
		state = connect_channel(page, send_definition);
		/* Pairs with every acquire of state: the ring and the capture are ready. */
		atomic_store(&channel->state, state);
	}
	while (state == CHANNEL_OPENING && clock_now_ns() - start_ns < OPENING_PATIENCE_NS) {
		clock_sleep_ns(WAIT_STEP_NS);
		state = atomic_load_explicit(&channel->state, memory_order_acquire);
	}
	if (state != CHANNEL_OPEN)
		atomic_fetch_add(&channel->lost_unopened, 1);
	pass_on_early_losses(channel);
	return state == CHANNEL_OPEN ? channel : NULL;
}

struct channel *channel_open(capture_send_fn *send_definition)
{
	struct channel *channel = channel_if_open();
	struct process_page *page;
	int cancel_state;

	if (channel || !*settings_get()->socket_path)
		return channel;
	page = get_page();
	if (!page || atomic_load_explicit(&page->channel.state, memory_order_relaxed) ==
			     CHANNEL_NO_COLLECTOR)
		return NULL;
	/* The call that we stand in for is no cancellation point. */
	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
	channel = open_slowly(page, send_definition);
	pthread_setcancelstate(cancel_state, NULL);
	return channel;
}

/* The budget is only statistics, so all of this is relaxed. */
static bool may_wait(struct channel *channel, uint64_t now_ns)
{
	uint64_t heartbeat_ns =
		atomic_load_explicit(&channel->ring.shared->heartbeat_ns, memory_order_relaxed);
	uint64_t budget_ns = (now_ns - settings_get()->loaded_ns) / WAIT_SHARE + WAIT_ALLOWANCE_NS;

	return (int64_t)(now_ns - heartbeat_ns) < (int64_t)HEARTBEAT_STALE_NS &&
	       (atomic_load_explicit(&channel->waited_ns, memory_order_relaxed) < budget_ns ||
		(settings_get()->features & FEATURE_WHOLE_HEAP));
}

/* Threads that wait side by side cost the job that time once. */
static void charge_wait(struct channel *channel, uint64_t from_ns, uint64_t to_ns)
{
	uint64_t charged_ns =
		atomic_exchange_explicit(&channel->waited_until_ns, to_ns, memory_order_relaxed);

	if (charged_ns > from_ns)
		from_ns = charged_ns;
	if (to_ns > from_ns)
		atomic_fetch_add_explicit(&channel->waited_ns, to_ns - from_ns,
					  memory_order_relaxed);
}

static bool send_slowly(struct channel *channel, const void *record, size_t bytes, bool urgent)
{
	uint64_t now_ns = clock_now_ns();
	bool sent = false;
	int cancel_state;

	atomic_store_explicit(&channel->was_full, true, memory_order_relaxed);
	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
	while (!sent && may_wait(channel, now_ns)) {
		uint64_t before_ns = now_ns;

		clock_sleep_ns(WAIT_STEP_NS);
		now_ns = clock_now_ns();
		charge_wait(channel, before_ns, now_ns);
		sent = ring_put(&channel->ring, record, bytes, urgent);
	}
	pthread_setcancelstate(cancel_state, NULL);
	return sent;
}

/* A worker may name its rank after its first event. The code that it then runs has new stacks. */
__attribute__((noinline)) static void look_for_rank(struct channel *channel)
{
	int rank = rank_find();

	/* Relaxed: the value is all there is. */
	if (rank >= 0)
		atomic_store_explicit(&channel->ring.shared->rank_plus_one, rank + 1,
				      memory_order_relaxed);
}

/* Under --heap new stacks come by the million. */
static bool is_news_of_a_rank(const void *record)
{
	uint8_t type = *(const uint8_t *)record;
	uint32_t id = type == WIRE_NATIVE_STACK	  ? ((const struct wire_native_stack *)record)->id
		      : type == WIRE_PYTHON_STACK ? ((const struct wire_python_stack *)record)->id
						  : 0;

	return id && (id < MANY_STACKS || id % STACKS_A_LOOK == 0);
}

bool channel_send(struct channel *channel, const void *record, size_t bytes, bool urgent)
{
	if (is_news_of_a_rank(record))
		look_for_rank(channel);
	return ring_put(&channel->ring, record, bytes, urgent) ||
	       send_slowly(channel, record, bytes, urgent);
}

bool channel_is_jammed(struct channel *channel, bool urgent)
{
	if (!ring_is_full(&channel->ring, false))
		atomic_store_explicit(&channel->was_full, false, memory_order_relaxed);
	return ring_is_full(&channel->ring, urgent) && !may_wait(channel, clock_now_ns());
}

void channel_count_loss(struct channel *channel)
{
	atomic_fetch_add_explicit(&channel->ring.shared->dropped, 1, memory_order_relaxed);
}
