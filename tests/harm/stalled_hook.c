/* Plays a hook whose threads stall while others go a whole lap of ids: no test could time that. */
#include <stdlib.h>
#include <string.h>

#include "ipc/clock.h"
#include "ipc/ring.h"
#include "ipc/socket.h"
#include "ipc/wire.h"

static struct ring ring;
static uint64_t buffer[16];

static void put(const void *record, size_t bytes)
{
	if (!ring_put(&ring, record, bytes, false))
		abort();
}

static void define_code(uint32_t id, const char *name)
{
	struct wire_python_code code = { WIRE_PYTHON_CODE, .name_bytes = strlen(name), .id = id };

	memcpy(mempcpy(buffer, &code, sizeof(code)), name, code.name_bytes);
	put(buffer, sizeof(code) + code.name_bytes);
}

static void define_stack(uint32_t id, uint32_t code)
{
	struct wire_python_stack stack = { WIRE_PYTHON_STACK, .depth = 1, .id = id };
	struct wire_python_frame frame = { code, 1 };

	memcpy(mempcpy(buffer, &stack, sizeof(stack)), &frame, sizeof(frame));
	put(buffer, sizeof(stack) + sizeof(frame));
}

static void allocate(uint64_t bytes, uint32_t stack)
{
	put(&(struct wire_event){ WIRE_BLOCK_ALLOC, SOURCE_TORCH, .tid = 1, .python_stack = stack,
				  .time_ns = clock_now_ns(), .addr = bytes << 20, .size = bytes },
	    sizeof(struct wire_event));
}

int main(void)
{
	static struct hello hello = { .role = ROLE_HOOK, .wire_version = WIRE_VERSION, .rank = -1 };
	const char *path = getenv(ENV_SOCKET);
	int collector = socket_connect(path ? path : "");

	if (collector < 0 ||
	    socket_send_hello(collector, &hello, ring_create(&ring, RING_MIN_SLOTS)))
		return 1;
	define_code(1, "old");
	define_code(2, "new");

	define_stack(1, 1);
	allocate(1, 1);
	define_stack(1 + WIRE_STACK_SLOTS, 2);
	allocate(2, 1); /* its sender stalled: no stack */
	define_stack(1, 1);
	allocate(4, 1 + WIRE_STACK_SLOTS); /* the other's definer stalled: new */

	define_stack(2 - WIRE_STACK_SLOTS, 1);
	define_stack(2, 2);
	allocate(8, 2); /* across the wrap: new */

	define_code(1 + WIRE_CODE_SLOTS, "newest");
	define_code(1, "old");
	define_stack(3, 1);
	allocate(16, 3); /* its code has been replaced: a gap */
	define_stack(4, 1 + WIRE_CODE_SLOTS);
	allocate(32, 4);
	return 0;
}
