/* Streams and events. Nothing is computed, so all work is done as soon as it is given. */
#include <stdatomic.h>
#include <stdlib.h>
#include <time.h>

#include "../common/basics.h"
#include "../include/acl.h"
#include "../include/launch.h"

enum {
	STREAM_COMPLETE = 0,
	EVENT_COMPLETE = 1,
	EVENT_WAIT_COMPLETE = 0,
};

struct acl_event {
	_Atomic uint64_t recorded_ns;
};

static int check_context(void)
{
	int32_t device;

	return rtGetDevice(&device);
}

static int answer(int *out, int value)
{
	if (!out)
		return ACL_ERROR_INVALID_PARAM;
	*out = value;
	return ACL_SUCCESS;
}

int aclrtCreateStream(struct acl_stream **out)
{
	static atomic_int last_id;
	int err = out ? check_context() : ACL_ERROR_INVALID_PARAM;

	if (err)
		return err;
	*out = sim_zalloc(sizeof(**out));
	(*out)->id = ++last_id;
	return ACL_SUCCESS;
}

int aclrtCreateStreamWithConfig(struct acl_stream **out, uint32_t priority, uint32_t flags)
{
	(void)priority, (void)flags;
	return aclrtCreateStream(out);
}

int aclrtDestroyStream(struct acl_stream *stream)
{
	if (!stream)
		return ACL_ERROR_INVALID_PARAM;
	free(stream);
	return ACL_SUCCESS;
}

int aclrtDestroyStreamForce(struct acl_stream *stream)
{
	return aclrtDestroyStream(stream);
}

int aclrtStreamGetId(const struct acl_stream *stream, int32_t *id)
{
	return answer(id, stream ? stream->id : 0);
}

int aclrtStreamQuery(const struct acl_stream *stream, int *status)
{
	(void)stream;
	return answer(status, STREAM_COMPLETE);
}

int aclrtSynchronizeStream(const struct acl_stream *stream)
{
	return stream ? ACL_SUCCESS : check_context();
}

int aclrtSynchronizeStreamWithTimeout(const struct acl_stream *stream, int32_t ms)
{
	(void)ms;
	return aclrtSynchronizeStream(stream);
}

int aclrtSynchronizeDeviceWithTimeout(int32_t ms)
{
	(void)ms;
	return aclrtSynchronizeDevice();
}

int aclrtSynchronizeDevice(void)
{
	return check_context();
}

int aclrtCreateEventWithFlag(struct acl_event **out, uint32_t flags)
{
	int err = out ? check_context() : ACL_ERROR_INVALID_PARAM;

	(void)flags;
	if (!err)
		*out = sim_zalloc(sizeof(**out));
	return err;
}

int aclrtCreateEventExWithFlag(struct acl_event **out, uint32_t flags)
{
	return aclrtCreateEventWithFlag(out, flags);
}

int aclrtDestroyEvent(struct acl_event *event)
{
	if (!event)
		return ACL_ERROR_INVALID_PARAM;
	free(event);
	return ACL_SUCCESS;
}

int aclrtRecordEvent(struct acl_event *event, const struct acl_stream *stream)
{
	struct timespec now;

	(void)stream;
	if (!event)
		return ACL_ERROR_INVALID_PARAM;
	clock_gettime(CLOCK_MONOTONIC, &now);
	event->recorded_ns = now.tv_sec * 1000000000ULL + now.tv_nsec;
	return ACL_SUCCESS;
}

int aclrtSynchronizeEvent(const struct acl_event *event)
{
	return event ? ACL_SUCCESS : ACL_ERROR_INVALID_PARAM;
}

int aclrtStreamWaitEvent(const struct acl_stream *stream, const struct acl_event *event)
{
	(void)stream;
	return aclrtSynchronizeEvent(event);
}

int aclrtQueryEventStatus(const struct acl_event *event, int *status)
{
	return event ? answer(status, EVENT_COMPLETE) : ACL_ERROR_INVALID_PARAM;
}

int aclrtQueryEventWaitStatus(const struct acl_event *event, int *status)
{
	return event ? answer(status, EVENT_WAIT_COMPLETE) : ACL_ERROR_INVALID_PARAM;
}

int aclrtEventElapsedTime(float *ms, const struct acl_event *start, const struct acl_event *end)
{
	if (!ms || !start || !end)
		return ACL_ERROR_INVALID_PARAM;
	*ms = (float)(int64_t)(end->recorded_ns - start->recorded_ns) / 1e6F;
	return ACL_SUCCESS;
}
