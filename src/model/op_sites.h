/* The sites and the devices whose peaks are followed for waste. For the model's own files. */
#ifndef MEMTOP_MODEL_OP_SITES_H
#define MEMTOP_MODEL_OP_SITES_H

#include "model/operators.h"

#define WASTE_SITES_KEPT 4096 /* of those that have no live block, the most wasteful */

/* Each makes it if need be. Adding a site moves the others. */
struct watched_device *watched_device_of(struct operators *operators, unsigned device);
struct waste_site *waste_site_of(struct model *model, const struct life *life);

/* Notes the device's level, as it is when an operator has all its tensors in hand. */
void sample_level(struct model *model, struct watched_device *watched);

/* Notes the levels that have risen. Unless operators are watched it only keeps up with them. */
void follow_levels(struct model *model);

#endif
