/* What a curve is called in an export. */
#ifndef MEMTOP_EXPORT_SERIES_TITLE_H
#define MEMTOP_EXPORT_SERIES_TITLE_H

#include "model/model.h"
#include "util/buf.h"

/* "reserved", "RSS", "pta used", "driver for HCCL", "heap (estimated)" */
void series_put_title(struct buf *out, const struct model *model, unsigned device, uint32_t series);

#endif
