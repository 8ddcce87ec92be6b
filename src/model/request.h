/*
 * Follows each thread from its driver calls to the pool block that they were for, or to an OOM.
 *
 * One tensor can cost a dozen driver failures, and most failures are cured by a retry. Nothing
 * tells us that a failure was the last, so the verdict comes from what the thread does next.
 */
#ifndef MEMTOP_MODEL_REQUEST_H
#define MEMTOP_MODEL_REQUEST_H

#include "model/model.h"

/* A thread that is quiet for so long has given up. One that keeps failing is reported too. */
#define REQUEST_SILENCE_NS SECOND
#define REQUEST_LONGEST_NS (1400 * MILLISECOND)

/* Call before the segment is added. Returns the state that it should start in. */
enum segment_state request_driver_alloc(struct model *model, struct process *process,
					const struct event *event);
void request_driver_failure(struct model *model, struct process *process,
			    const struct event *event);

/* The framework has given up on a request, or the kernel has killed the process. */
void request_refusal(struct model *model, struct process *process, const struct event *event);

/* Call before the segment loses a reference. segment may be NULL. */
void request_driver_release(struct model *model, struct process *process, const struct event *event,
			    const struct segment *segment);

/* Call once the block is in the books. */
void request_pool_alloc(struct model *model, struct process *process, const struct event *event);

/* Call before the block leaves the books. */
void request_pool_free(struct model *model, struct process *process, const struct event *event);

/* Call before use on a device falls: what is still in doubt might have made a peak until now. */
void requests_settle_device(struct model *model, unsigned device_id);

/* The thread has shown that it is between two requests. */
void request_settle_thread(struct model *model, struct process *process, uint32_t tid);

void requests_check_deadlines(struct model *model);

/* Call while the process's memory is still in the books. */
void requests_end(struct model *model, struct process *process);

#endif
