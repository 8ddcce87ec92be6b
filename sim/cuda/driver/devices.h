/* The cards that this process may see. A device is a position in that list, set by cuInit(). */
#ifndef SIMGPU_DEVICES_H
#define SIMGPU_DEVICES_H

#include "../include/driver.h"

/* These return a driver error. */
int devices_check(void);
int device_card(int device, unsigned *card);
int location_place(struct cu_location location, unsigned *place);

/* -1 for a place that is not among the devices. */
int card_device(unsigned card);

/* The driver is of no use in a child that was forked after cuInit(). */
void devices_after_fork(void);

#endif
