/*
 * How full each card is, and which of its memory is shared. Processes that name the same file in
 * SIMNPU_STATE share the cards; any other has them to itself. Every call needs the driver's lock.
 */
#ifndef SIMNPU_CARD_H
#define SIMNPU_CARD_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "ledger.h"

/* False, and nothing taken, if the bytes do not fit. */
bool card_take(uint32_t device, uint64_t bytes, uint64_t capacity_bytes);
void card_give(uint32_t device, uint64_t bytes);

/* Bytes that other living processes hold, and those that only importers keep alive. */
uint64_t card_others(uint32_t device);

/* The living processes that hold memory there, this one included. Returns how many were written. */
size_t card_holders(uint32_t device, struct simnpu_holder *holders, size_t room);

/* Returns the id of a share, which is never 0 and never used again. The caller holds it once. */
uint64_t card_export(const struct charge *charge);

/* Holds the share once more. False if nobody holds it any longer. */
bool card_import(uint64_t id, struct charge *charge);

/* The exporter's last hold takes the place of its card_give(). */
void card_let_go(uint64_t id, bool exporter);

/* For a forked child, which holds nothing. */
void card_forget(void);

#endif
