/*
 * A primary context cannot be asked for its handle without retaining it, and the runtime gets it by
 * a private way. So it is known as any context of its device that cuCtxCreate did not make, which
 * rightly takes in green contexts too.
 */
#include "hook/cuda/contexts.h"

#include <stdatomic.h>

#include "hook/cuda/calls.h"
#include "hook/cuda/device.h"
#include "hook/cuda/query.h"

#define MAX_CREATED 256 /* each takes hundreds of MiB */

/* Relaxed: the job itself orders a context's making before its use. */
static _Atomic(void *) created[MAX_CREATED];

static bool replace(void *old, void *new)
{
	for (size_t i = 0; i < MAX_CREATED; i++) {
		void *expected = old;

		if (atomic_load_explicit(&created[i], memory_order_relaxed) == old &&
		    atomic_compare_exchange_strong_explicit(&created[i], &expected, new,
							    memory_order_relaxed,
							    memory_order_relaxed))
			return true;
	}
	return false;
}

static uint64_t primary_owner(int ordinal)
{
	return (uint64_t)ordinal + 1;
}

uint64_t cuda_current_owner(void)
{
	void *context = cuda_ask_current_context();
	int ordinal;

	if (context && replace(context, context))
		return (uintptr_t)context;
	return cuda_ask_current_ordinal(&ordinal) ? primary_owner(ordinal) : 0;
}

static int finish_creation(bool is_watched, void *const *out, int status)
{
	if (!is_watched)
		return status;
	if (status == 0 && out)
		replace(NULL, *out);
	return driver_call_end(status);
}

int cuda_create_context_2(struct cuda_real real, void **out, unsigned flags, int ordinal)
{
	bool is_watched = driver_call_begin(DEVICE_UNKNOWN);

	return finish_creation(is_watched, out, CUDA_REAL(cuCtxCreate_v2)(out, flags, ordinal));
}

int cuda_create_context_3(struct cuda_real real, void **out, void *affinities, int count,
			  unsigned flags, int ordinal)
{
	bool is_watched = driver_call_begin(DEVICE_UNKNOWN);

	return finish_creation(is_watched, out,
			       CUDA_REAL(cuCtxCreate_v3)(out, affinities, count, flags, ordinal));
}

int cuda_create_context_4(struct cuda_real real, void **out, void *parameters, unsigned flags,
			  int ordinal)
{
	bool is_watched = driver_call_begin(DEVICE_UNKNOWN);

	return finish_creation(is_watched, out,
			       CUDA_REAL(cuCtxCreate_v4)(out, parameters, flags, ordinal));
}

/* At exit every context goes, and what the job had left in it is what its user wants to see. */
static bool begin_ending(void)
{
	return !cuda_is_exiting() && hook_is_connected() && driver_call_begin(DEVICE_UNKNOWN);
}

/* Afterwards: if another context has one of the addresses by now, it is known as that one's. */
static int finish_ending(uint64_t owner, bool has_ended, int status)
{
	if (has_ended)
		hook_report(&(struct wire_event){ .type = WIRE_CONTEXT_END, .addr = owner },
			    REPORT_STACKS);
	return driver_call_end(status);
}

int cuda_destroy_context(struct cuda_real real, void *context)
{
	bool is_watched = context && begin_ending();
	int status = CUDA_REAL(cuCtxDestroy_v2)(context);

	if (!is_watched)
		return status;
	return finish_ending((uintptr_t)context, status == 0 && replace(context, NULL), status);
}

int cuda_release_primary(struct cuda_real real, int ordinal)
{
	bool is_watched = begin_ending(), is_active = true;
	int status = CUDA_REAL(cuDevicePrimaryCtxRelease_v2)(ordinal);

	if (!is_watched)
		return status;
	if (status == 0)
		cuda_ask_primary_is_active(ordinal, &is_active);
	return finish_ending(primary_owner(ordinal), !is_active, status);
}

int cuda_reset_primary(struct cuda_real real, int ordinal)
{
	bool is_watched = begin_ending();
	int status = CUDA_REAL(cuDevicePrimaryCtxReset_v2)(ordinal);

	return is_watched ? finish_ending(primary_owner(ordinal), status == 0, status) : status;
}
