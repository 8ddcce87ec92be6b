/* What a job says with nothing but an address: a custom pool's blocks, and a label for one block.
 */
#ifndef MEMTOP_COLLECTOR_BY_ADDRESS_H
#define MEMTOP_COLLECTOR_BY_ADDRESS_H

#include "collector/members.h"

/* Turns the member's next event into ordinary records. False if it is of another type. */
bool by_address_take(struct members *members, struct member *member, struct event event);

#endif
