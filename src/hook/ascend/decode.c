#include "hook/ascend/decode.h"

#include "hook/scan.h"

#define FLAG_DEVICE(flag) ((flag)&0x3ff)
#define FLAG_SPACE(flag) ((flag) >> 10 & 0xf)
#define FLAG_HUGE (UINT64_C(1) << 17)
#define FLAG_GIANT (UINT64_C(1) << 31)
#define FLAG_MODULE(flag) ((flag) >> 56)

#define REGISTER_TYPE(flag) ((flag)&0xffff)
#define REGISTER_HOST 0
#define REGISTER_HOST_SVM 1
#define REGISTER_HOST_V2 3
#define REGISTER_HOST_DMA 5

#define MODULE_APP 33 /* every framework, and whoever else calls aclrtMalloc */
#define MODULE_LIMIT 77
#define SIDE_DEVICE 1

static void describe(struct wire_event *event, enum space space, unsigned index, uint32_t module)
{
	bool on_host = space != SPACE_DEVICE && space != SPACE_MEDIA;

	event->source = space == SPACE_MANAGED ? SOURCE_MANAGED
			: on_host	       ? SOURCE_PINNED
					       : SOURCE_DRIVER;
	event->device = on_host ? DEVICE_HOST : device_id(DEVICE_KIND_NPU, index);
	event->space = space;
	/* The driver too files an id that is out of range under 0. */
	event->module = module < MODULE_LIMIT ? module : 0;
	event->flags = !on_host && module == MODULE_APP ? ALLOC_POOLABLE : 0;
}

bool ascend_decode_flag(uint64_t flag, bool (*runs_on_device)(void), struct wire_event *event)
{
	/* The others take address space only, or memory of another machine's agent. */
	static const uint8_t spaces[16] = {
		[0] = SPACE_MANAGED, [1] = SPACE_DEVICE,       [2] = SPACE_HOST,
		[3] = SPACE_MEDIA,   [6] = SPACE_HOST_UNIFIED, [7] = SPACE_MANAGED,
	};
	enum space space = spaces[FLAG_SPACE(flag)];

	if (space == SPACE_UNKNOWN)
		return false;
	/* With no separate host, that is how ordinary device memory is asked for. */
	if (FLAG_SPACE(flag) == 0 && runs_on_device())
		space = SPACE_DEVICE;
	describe(event, space, FLAG_DEVICE(flag), FLAG_MODULE(flag));
	event->pages = flag & FLAG_GIANT  ? PAGES_GIANT
		       : flag & FLAG_HUGE ? PAGES_HUGE
					  : PAGES_NORMAL;
	return true;
}

bool ascend_decode_prop(const struct drv_mem_prop *prop, struct wire_event *event)
{
	static const uint8_t pages[] = { PAGES_NORMAL, PAGES_HUGE, PAGES_GIANT };

	if (!prop || (prop->side == SIDE_DEVICE && prop->devid >= DEVICE_INDEX_LIMIT))
		return false;
	describe(event, prop->side == SIDE_DEVICE ? SPACE_DEVICE : SPACE_HOST, prop->devid,
		 prop->module_id);
	event->pages = prop->pg_type < sizeof(pages) ? pages[prop->pg_type] : PAGES_UNKNOWN;
	event->flags |= ALLOC_HANDLE;
	return true;
}

bool ascend_registers_host_memory(uint32_t flag)
{
	/* The others map a device's memory, or registers. */
	return REGISTER_TYPE(flag) == REGISTER_HOST || REGISTER_TYPE(flag) == REGISTER_HOST_SVM ||
	       REGISTER_TYPE(flag) == REGISTER_HOST_V2 || REGISTER_TYPE(flag) == REGISTER_HOST_DMA;
}

bool ascend_decode_refusal(const char *message, uint32_t *user_id, struct wire_event *event)
{
	uint64_t device, limit;

	if (!scan_skip(&message, "NPU out of memory. Tried to allocate ") ||
	    !scan_size(&message, &event->size, &event->flags) || !scan_skip(&message, " (NPU ") ||
	    !scan_number(&message, &device))
		return false;
	*user_id = device;
	while ((message = strstr(message, "; "))) {
		uint8_t flags = 0;

		message += 2;
		if (scan_size(&message, &limit, &flags) && scan_skip(&message, " allowed")) {
			event->aux = limit;
			event->flags |= flags;
		}
	}
	return true;
}

int ascend_visible_device(const char *list, unsigned user_id)
{
	if (!list)
		return user_id < DEVICE_INDEX_LIMIT ? (int)user_id : -1;
	for (unsigned position = 0;; position++) {
		const char *start = list;
		unsigned id = 0;

		for (; *list >= '0' && *list <= '9' && id < DEVICE_INDEX_LIMIT; list++)
			id = id * 10 + (*list - '0');
		if (list == start || id >= DEVICE_INDEX_LIMIT)
			return -1;
		if (position == user_id)
			return (int)id;
		if (*list++ != ',')
			return -1;
	}
}
