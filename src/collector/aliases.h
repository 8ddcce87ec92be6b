/*
 * Keeps the job's processes agreed on which card is which. Each hook numbers the cards as NVML does
 * for its process, and where every rank is confined to a card of its own, all of them say 0.
 */
#ifndef MEMTOP_COLLECTOR_ALIASES_H
#define MEMTOP_COLLECTOR_ALIASES_H

#include "ipc/wire.h"
#include "util/vec.h"

#define UUID_BYTES 16

struct known_card {
	uint8_t uuid[UUID_BYTES];
	uint16_t device;
};

/* The job's. All zero is empty. */
struct known_cards {
	VEC(struct known_card) all;
};

struct alias {
	uint16_t own, agreed;
};

/* One process's. All zero is empty. */
struct aliases {
	VEC(struct alias) all; /* only those that differ */
};

/* Takes a WIRE_DEVICE_IDENTITY. The first process to name a card, or to use a number, keeps it. */
void aliases_learn(struct aliases *aliases, struct known_cards *cards,
		   const struct wire_event *identity);

static inline uint16_t aliases_apply(const struct aliases *aliases, uint16_t device)
{
	vec_each(alias, &aliases->all)
		if (alias->own == device)
			return alias->agreed;
	return device;
}

/* NULL if no process has named it. */
const struct known_card *known_card(const struct known_cards *cards, unsigned device);

#endif
