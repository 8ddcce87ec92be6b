/* The real CUPTI crashes on a simulated driver. This refuses, and torch.profiler goes on without.
 */
#define NOT_INITIALIZED 15

#define REFUSES(name)                   \
	int name(void)                  \
	{                               \
		return NOT_INITIALIZED; \
	}

#pragma GCC visibility push(default)

int cuptiGetResultString(int result, const char **text)
{
	*text = result ? "the driver is simulated" : "success";
	return 0;
}

REFUSES(cuptiActivityDisable)
REFUSES(cuptiActivityEnable)
REFUSES(cuptiActivityEnableCudaEventDeviceTimestamps)
REFUSES(cuptiActivityEnableDriverApi)
REFUSES(cuptiActivityEnableRuntimeApi)
REFUSES(cuptiActivityFlushAll)
REFUSES(cuptiActivityPopExternalCorrelationId)
REFUSES(cuptiActivityPushExternalCorrelationId)
REFUSES(cuptiActivityRegisterCallbacks)
REFUSES(cuptiActivityRegisterTimestampCallback)
REFUSES(cuptiActivitySetAttribute)
REFUSES(cuptiEnableCallback)
REFUSES(cuptiEnableDomain)
REFUSES(cuptiFinalize)
REFUSES(cuptiGetVersion)
REFUSES(cuptiSubscribe)
REFUSES(cuptiUnsubscribe)

#pragma GCC visibility pop
