/* What halMemUnmap needs from the bookkeeping of handles and mappings. */
#ifndef SIMNPU_HANDLES_H
#define SIMNPU_HANDLES_H

#include <stdbool.h>

/* Set while this thread is in halMemUnmap, whose own Release no ordered fault is meant for. */
extern _Thread_local bool handles_unmapping;

/* Removes the mapping and its reference. The caller holds another. Returns a driver error. */
int handles_unmap(void *ptr);

#endif
