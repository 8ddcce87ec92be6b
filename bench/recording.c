/* What the flight recorder costs the collector's drain, and what a move of the time cursor costs.
 */
#include <stdio.h>
#include <unistd.h>

#include "ipc/ring.h"
#include "store/recorder.h"
#include "store/seeker.h"

#define KEEP_BYTES (256 * MIB)
#define CHURN_PER_BLOCK 6
#define MIN_CHURN 2000000
#define STACKS 2000
#define EVENTS_AT_ONCE 256 /* as in the collector */
#define MOVES 20

/* Processor time, which a busy machine does not stretch. */
static uint64_t work_ns(void)
{
	return clock_ns(CLOCK_THREAD_CPUTIME_ID);
}

static uint64_t scatter(uint64_t word)
{
	word *= 0x9e3779b97f4a7c15;
	return word ^ word >> 29;
}

struct drain_cost {
	double event_ns;
	uint64_t longest_ns, last_ns;
};

/* Fills so many blocks, and then frees and allocates them in turn. */
static struct record make_event(uint64_t blocks, uint64_t i, uint64_t *time_ns)
{
	uint64_t block = i < blocks ? i : scatter((i - blocks) / 2) % blocks;
	bool frees = i >= blocks && (i - blocks) % 2 == 0;
	struct record record = { frees ? RECORD_BLOCK_FREE : RECORD_BLOCK_ALLOC };

	*time_ns += (1 + scatter(i) % 9) * MICROSECOND;
	record.event =
		(struct event){ *time_ns, (block + 1) << 21, .process = 1, .source = SOURCE_TORCH };
	record.event.size = frees ? 0 : (int64_t)(1 + scatter(i) % 4096) * 512;
	record.event.stack = frees ? 0 : scatter(block) % STACKS;
	return record;
}

/* fd is -1 for no recorder. */
static struct drain_cost drain(uint64_t blocks, int fd)
{
	uint64_t events = blocks + MAX(blocks * CHURN_PER_BLOCK, MIN_CHURN), start_ns = work_ns();
	struct model *model = model_new();
	struct recorder *recorder = fd < 0 ? NULL : recorder_new(fd, model, KEEP_BYTES);
	uint64_t lap_ns = start_ns;
	struct drain_cost cost = { 0 };

	for (uint64_t i = 0; i < events; i += EVENTS_AT_ONCE) {
		uint64_t before_ns = model->time_ns, time_ns = before_ns;
		size_t count = MIN(events - i, EVENTS_AT_ONCE);
		struct record records[EVENTS_AT_ONCE];

		for (size_t at = 0; at < count; at++)
			records[at] = make_event(blocks, i + at, &time_ns);
		model_apply_all(model, records, count);
		if (recorder)
			recorder_add_events(recorder, records, count, before_ns);
		if (i % 1024 == 0) {
			uint64_t now_ns = work_ns();

			cost.longest_ns = MAX(cost.longest_ns, i < blocks ? 0 : now_ns - lap_ns);
			lap_ns = now_ns;
		}
	}
	cost.event_ns = (double)(work_ns() - start_ns) / (double)events;
	cost.last_ns = model->time_ns;
	recorder_close(recorder);
	model_free(model);
	return cost;
}

/* The mean of moves of a thousandth of the run, from its middle. */
static double move_ms(struct seeker *seeker, uint64_t last_ns, int direction)
{
	uint64_t start_ns;

	seeker_seek(seeker, last_ns / 2);
	start_ns = work_ns();
	for (int64_t i = 1; i <= MOVES; i++)
		seeker_seek(seeker, last_ns / 2 + direction * i * (last_ns / 1000));
	return (double)(work_ns() - start_ns) / MOVES / 1e6;
}

static bool measure(uint64_t blocks)
{
	char path[] = "/var/tmp/memtop-bench-XXXXXX", *why = NULL;
	int fd = mkstemp(path);
	struct drain_cost bare, recorded;
	struct seeker *seeker;

	if (fd < 0) {
		perror(path);
		return false;
	}
	bare = drain(blocks, -1);
	recorded = drain(blocks, fd);
	seeker = seeker_open(path, &why);
	unlink(path);
	if (!seeker) {
		fprintf(stderr, "%s\n", why);
		free(why);
		return false;
	}
	printf("%11lu %12.2fx %10.1f ms %9.1f M/s", (unsigned long)blocks,
	       recorded.event_ns / bare.event_ns, (double)recorded.longest_ns / 1e6,
	       RING_MAX_SLOTS * 1e3 / (double)recorded.longest_ns);
	printf(" %9.1f ms", move_ms(seeker, recorded.last_ns, 1));
	printf(" %9.1f ms\n", move_ms(seeker, recorded.last_ns, -1));
	seeker_close(seeker);
	return true;
}

int main(void)
{
	puts("live blocks  vs the model  longest stall  ring outlasts  move forward    move back");
	return measure(1000) && measure(100000) && measure(1000000) ? EXIT_SUCCESS : EXIT_FAILURE;
}
