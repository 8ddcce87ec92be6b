/* Who holds how much of each card, and what the driver's files share. One lock guards it all. */
#ifndef SIMGPU_BOOKS_H
#define SIMGPU_BOOKS_H

#include <stdbool.h>

#include "../../common/basics.h"
#include "../../driver/card.h"
#include "../include/driver.h"
#include "../include/simgpu.h"

#define PAGE_BYTES (2 * MIB)

/* Holds the lock to the end of the scope. Never call a public function under it. */
#define LOCKED() __attribute__((cleanup(books_unlock), unused)) int lock_held = books_lock()
int books_lock(void);
void books_unlock(const int *held);

/* The rest need the lock. A place is a card, SIMGPU_HOST or SIMGPU_MANAGED. */
struct simgpu_counters *books_of(unsigned place);
void books_read(unsigned place, struct simgpu_counters *out);

/* Pages, which return a driver error, and the requests that they serve. */
int books_take(unsigned place, uint64_t bytes);
void books_give(unsigned place, uint64_t bytes);
void books_count(unsigned place, int64_t requested_bytes);

/* Both at once, for memory that may be shared. Sets charged_bytes. */
int books_charge(struct charge *charge);
void books_refund(const struct charge *charge);
uint64_t books_export(struct charge *charge);
int books_import(struct charge *charge, uint64_t share);
void books_drop_import(const struct charge *charge);

int books_grow_context(unsigned card, int64_t bytes);

#endif
