/* What the Ascend driver's arguments say, in memtop's own terms. Pure functions. */
#ifndef MEMTOP_HOOK_ASCEND_DECODE_H
#define MEMTOP_HOOK_ASCEND_DECODE_H

#include <stdbool.h>

#include "ipc/wire.h"

/* halMemCreate's description of physical memory. */
struct drv_mem_prop {
	uint32_t side; /* 0 host, 1 device, 2 a NUMA node of the host */
	uint32_t devid;
	uint32_t module_id;
	uint32_t pg_type;
	uint32_t mem_type;
	uint64_t reserve;
};
static_assert(sizeof(struct drv_mem_prop) == 32, "the driver's layout");

/* Each fills in source, device, module, space, pages and flags. False if it is not counted. */
bool ascend_decode_flag(uint64_t flag, bool (*runs_on_device)(void), struct wire_event *event);
bool ascend_decode_prop(const struct drv_mem_prop *prop, struct wire_event *event);

/* Of halHostRegister's flag. */
bool ascend_registers_host_memory(uint32_t flag);

/* Of an exception's message. If torch_npu is out of memory, fills in size, aux and flags. */
bool ascend_decode_refusal(const char *message, uint32_t *user_id, struct wire_event *event);

/* The logical id of a user id under ASCEND_RT_VISIBLE_DEVICES (NULL if unset), or -1. */
int ascend_visible_device(const char *list, unsigned user_id);

#endif
