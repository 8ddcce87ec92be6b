/*
 * How full each card is. Processes that name the same file in SIMNPU_STATE share the cards; any
 * other has them to itself. Every call needs the driver's lock.
 */
#ifndef SIMNPU_CARD_H
#define SIMNPU_CARD_H

#include <stdbool.h>
#include <stdint.h>

/* False, and nothing taken, if the bytes do not fit. */
bool card_take(uint32_t device, uint64_t bytes, uint64_t capacity_bytes);
void card_give(uint32_t device, uint64_t bytes);

/* Bytes that other living processes hold. */
uint64_t card_others(uint32_t device);

/* For a forked child, which holds nothing. */
void card_forget(void);

#endif
