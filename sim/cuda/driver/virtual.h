/* Memory behind a handle, which lives until it is both released and unmapped. */
#ifndef SIMGPU_VIRTUAL_H
#define SIMGPU_VIRTUAL_H

struct handle;

/* One of its mappings has ended. Needs the driver's lock. */
void handle_drop(struct handle *handle);

#endif
