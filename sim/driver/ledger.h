/* Who holds how much of each device. One lock guards the whole driver. */
#ifndef SIMNPU_LEDGER_H
#define SIMNPU_LEDGER_H

#include <stdint.h>

#include "../include/control.h"

struct charge {
	uint32_t device; /* logical, or SIMNPU_HOST */
	uint32_t module;
	enum hal_page page;
	uint64_t requested_bytes;
	uint64_t charged_bytes; /* set by ledger_charge() */
};

/* The first call reads the settings. Never call a public function while holding the lock. */
void driver_lock(void);
void driver_unlock(void);

uint64_t page_bytes(enum hal_page page);

/* These two need the lock. Charging opens the device if need be, and returns a driver error. */
int ledger_charge(struct charge *charge);
void ledger_refund(const struct charge *charge);

#endif
