#include "contexts.h"

#include <stdlib.h>

#include "blocks.h"
#include "devices.h"
#include "pools.h"

#define STACK_DEPTH 16

static struct cu_context primaries[SIMGPU_MAX_CARDS];
static _Thread_local struct cu_context *stack[STACK_DEPTH + 1]; /* the first is always NULL */
static _Thread_local unsigned depth;

int context_current(struct cu_context **context)
{
	*context = stack[depth];
	if (devices_check())
		return CU_NOT_INITIALIZED;
	return *context && (*context)->is_active ? 0 : CU_INVALID_CONTEXT;
}

int stream_context(const struct cu_stream *stream, struct cu_context **context)
{
	if ((uintptr_t)stream <= LAST_DEFAULT_STREAM)
		return context_current(context);
	*context = stream->context;
	return devices_check();
}

static int activate(struct cu_context *context, unsigned card)
{
	int err;

	if (context->is_active)
		return 0;
	context->card = card;
	context->cost_bytes = sim_setting("SIMGPU_CONTEXT", 300 * MIB);
	err = books_grow_context(card, (int64_t)context->cost_bytes);
	context->is_active = !err;
	return err;
}

/* Virtual and stream-ordered memory belongs to no context, and stays. */
static void deactivate(struct cu_context *context)
{
	if (!context->is_active)
		return;
	blocks_free_all(context);
	books_grow_context(context->card, -(int64_t)context->cost_bytes);
	context->is_active = false;
}

int cuDevicePrimaryCtxRetain(struct cu_context **context, int device)
{
	unsigned card;
	int err = device_card(device, &card);
	LOCKED();

	if (!err)
		err = activate(&primaries[card], card);
	if (err)
		return err;
	primaries[card].references++;
	*context = &primaries[card];
	return 0;
}

int cuDevicePrimaryCtxRelease_v2(int device)
{
	unsigned card;
	int err = device_card(device, &card);
	LOCKED();

	if (err || !primaries[card].references)
		return err ? err : CU_INVALID_CONTEXT;
	if (!--primaries[card].references)
		deactivate(&primaries[card]);
	return 0;
}

int cuDevicePrimaryCtxRelease(int device)
{
	return cuDevicePrimaryCtxRelease_v2(device);
}

int cuDevicePrimaryCtxReset_v2(int device)
{
	unsigned card;
	int err = device_card(device, &card);
	LOCKED();

	if (!err)
		deactivate(&primaries[card]);
	return err;
}

int cuDevicePrimaryCtxReset(int device)
{
	return cuDevicePrimaryCtxReset_v2(device);
}

int cuDevicePrimaryCtxGetState(int device, unsigned *flags, int *active)
{
	unsigned card;
	int err = device_card(device, &card);
	LOCKED();

	*flags = 0;
	*active = !err && primaries[card].is_active;
	return err;
}

/* It is never freed, since other threads may still have it as their current one. */
int cuCtxCreate_v2(struct cu_context **context, unsigned flags, int device)
{
	struct cu_context created = { 0 };
	unsigned card;
	int err = depth < STACK_DEPTH ? device_card(device, &card) : CU_INVALID_VALUE;
	LOCKED();

	(void)flags;
	if (!err)
		err = activate(&created, card);
	if (err)
		return err;
	*context = stack[++depth] = sim_zalloc(sizeof(created));
	**context = created;
	return 0;
}

int cuCtxCreate_v4(struct cu_context **context, void *parameters, unsigned flags, int device)
{
	(void)parameters;
	return cuCtxCreate_v2(context, flags, device);
}

int cuCtxDestroy_v2(struct cu_context *context)
{
	LOCKED();

	if (!context || !context->is_active || context == &primaries[context->card])
		return CU_INVALID_CONTEXT;
	deactivate(context);
	depth -= stack[depth] == context;
	return 0;
}

int cuCtxGetCurrent(struct cu_context **context)
{
	*context = stack[depth];
	return devices_check();
}

int cuCtxSetCurrent(struct cu_context *context)
{
	if (!context) {
		depth -= depth > 0;
	} else {
		depth += !depth;
		stack[depth] = context;
	}
	return devices_check();
}

int cuCtxPushCurrent_v2(struct cu_context *context)
{
	if (!context || depth == STACK_DEPTH)
		return CU_INVALID_VALUE;
	stack[++depth] = context;
	return devices_check();
}

int cuCtxPopCurrent_v2(struct cu_context **context)
{
	if (!depth)
		return CU_INVALID_CONTEXT;
	if (context)
		*context = stack[depth];
	depth--;
	return devices_check();
}

int cuCtxGetDevice_v2(int *device, struct cu_context *context)
{
	LOCKED();
	int err = context ? devices_check() : context_current(&context);

	if (!err)
		*device = card_device(context->card);
	return err;
}

int cuCtxGetDevice(int *device)
{
	return cuCtxGetDevice_v2(device, NULL);
}

int cuCtxSynchronize(void)
{
	return cuStreamSynchronize(NULL);
}

int cuStreamCreate(struct cu_stream **stream, unsigned flags)
{
	struct cu_context *context;
	LOCKED();
	int err = context_current(&context);

	(void)flags;
	if (!err) {
		*stream = sim_zalloc(sizeof(**stream));
		(*stream)->context = context;
	}
	return err;
}

int cuStreamDestroy_v2(struct cu_stream *stream)
{
	if ((uintptr_t)stream <= LAST_DEFAULT_STREAM)
		return CU_INVALID_HANDLE;
	free(stream);
	return 0;
}

int cuStreamGetCtx(struct cu_stream *stream, struct cu_context **context)
{
	LOCKED();

	return stream_context(stream, context);
}

int cuStreamGetDevice(struct cu_stream *stream, int *device)
{
	struct cu_context *context;
	int err = cuStreamGetCtx(stream, &context);

	return err ? err : cuCtxGetDevice_v2(device, context);
}

int cuStreamSynchronize(struct cu_stream *stream)
{
	struct cu_context *context;
	LOCKED();
	int err = stream_context(stream, &context);

	if (!err)
		pools_settle();
	return err;
}

int cuEventSynchronize(void *event)
{
	return event ? cuStreamSynchronize(NULL) : CU_INVALID_HANDLE;
}
