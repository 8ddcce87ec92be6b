/* The input is a script for what two processes do to their rings, which the collector drains. */
#include "exercise.h"

#include <event2/event.h>
#include <unistd.h>

#include "collector/drain.h"
#include "script.h"

#define WRITERS 2
#define NO_SUCH_PID 0x7ffffff0
#define START_NS SECOND /* early enough for the scripts' times to be in the past */

struct rig {
	struct journal journal;
	struct members members;
	struct ring rings[WRITERS];
	unsigned writer;
	uint64_t now_ns;
};

static void greet(struct rig *rig, unsigned writer)
{
	struct hello hello = { .wire_version = WIRE_VERSION, .directory = "/dev/null" };
	int fd = ring_create(&rig->rings[writer], RING_MIN_SLOTS);

	REQUIRE(fd >= 0);
	members_greet(&rig->members, (pid_t)(NO_SUCH_PID + writer), &hello, fd);
	close(fd);
}

static void drain_all(struct rig *rig)
{
	rig->now_ns += 2 * RING_PATIENCE_NS;
	while (!drain(&rig->members, rig->now_ns).is_caught_up)
		continue;
}

/* The collector opens the files that definitions name, and these are to name none. */
static void put(const struct ring *ring, const struct buf *bytes)
{
	char record[WIRE_MAX_RECORD_BYTES];
	size_t len = MIN(bytes->len, sizeof(record));

	if (!len)
		return;
	memcpy(record, bytes->data, len);
	for (size_t i = 1; i < len && (record[0] == WIRE_MODULE || record[0] == WIRE_PYTHON_CODE);
	     i++)
		if (record[i] == '/')
			record[i] = '_';
	ring_put(ring, record, len, false);
}

static void follow(struct rig *rig, struct order *order)
{
	struct member *member = members_by_pid(&rig->members, (pid_t)(NO_SUCH_PID + rig->writer));
	struct ring *ring = &rig->rings[rig->writer];

	switch ((enum ring_order)(order->code % RING_ORDERS)) {
	case RING_PUT:
		put(ring, &order->bytes);
		break;
	case RING_SWITCH:
		rig->writer = (rig->writer + 1) % WRITERS;
		break;
	case RING_LEAVE_HOLE:
		ring->shared->head += 1 + order->bytes.len;
		break;
	case RING_SCRIBBLE:
		order_scribble(order, ring->shared, ring_file_bytes(ring->slot_count));
		break;
	case RING_DIE:
		if (member)
			member_mark_gone(member, rig->now_ns);
		break;
	default:
		drain_all(rig);
	}
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static const struct coverage everything = { FEATURE_ALL, DEFAULT_DEPTH };
	static struct event_base *base;
	struct buf script = { (char *)data, size };
	struct rig rig = { .now_ns = 2 * START_NS };
	struct order order;

	if (!base)
		base = xcheck(event_base_new());
	journal_init(&rig.journal, base, START_NS);
	rig.members = (struct members){ .journal = &rig.journal, .coverage = &everything };
	rig.members.namer = namer_new(&rig.journal);
	for (unsigned writer = 0; writer < WRITERS; writer++)
		greet(&rig, writer);
	while (script_next(&script, &order))
		follow(&rig, &order);
	drain_all(&rig);
	drain_all(&rig);
	namer_free(rig.members.namer);
	exercise_reports(rig.journal.model, NULL);
	exercise_keyframe(rig.journal.model);
	members_free(&rig.members);
	journal_free(&rig.journal);
	for (unsigned writer = 0; writer < WRITERS; writer++)
		ring_unmap(&rig.rings[writer]);
	return 0;
}
