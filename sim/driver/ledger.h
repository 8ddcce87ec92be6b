/* Who holds how much of each device. One lock guards the whole driver. */
#ifndef SIMNPU_LEDGER_H
#define SIMNPU_LEDGER_H

#include <stdint.h>

#include "../include/control.h"

struct charge {
	uint32_t device; /* logical, SIMNPU_HOST or SIMNPU_MANAGED */
	uint32_t module;
	enum hal_page page;
	uint64_t requested_bytes;
	uint64_t charged_bytes; /* set by ledger_charge() */
	uint64_t share;		/* 0 until it is exported */
};

/* The first call reads the settings. Never call a public function while holding the lock. */
void driver_lock(void);
void driver_unlock(void);

uint64_t page_bytes(enum hal_page page);

/* These need the lock. Charging opens the device if need be, and returns a driver error. */
int ledger_charge(struct charge *charge);
void ledger_refund(const struct charge *charge);

/* This process's counters, to change. NULL if there is no such device. */
struct simnpu_driver_counters *ledger_counters(uint32_t device);

#endif
