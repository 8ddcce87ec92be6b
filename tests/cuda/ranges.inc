/*
 * Uses every form of NVTX's marks and ranges, through NVIDIA's own client. It is C, under a name
 * that the linters pass by, since only the full tests have that header.
 */
#include <nvtx3/nvToolsExt.h>
#include <stdio.h>

int ranges(void);

static nvtxEventAttributes_t saying(const char *text)
{
	return (nvtxEventAttributes_t){ .version = NVTX_VERSION,
					.size = NVTX_EVENT_ATTRIB_STRUCT_SIZE,
					.messageType = NVTX_MESSAGE_TYPE_ASCII,
					.message.ascii = text };
}

/* Returns the level of a nested range, which is negative if no tool listens. */
int ranges(void)
{
	nvtxDomainHandle_t mine = nvtxDomainCreateA("mine"), theirs = nvtxDomainCreateA("CCCL");
	nvtxEventAttributes_t ex = saying("ex"), noise = saying("noise"), registered = saying(NULL);
	nvtxRangeId_t id = nvtxRangeStartA("started");
	int level;

	registered.messageType = NVTX_MESSAGE_TYPE_REGISTERED;
	registered.message.registered = nvtxDomainRegisterStringA(mine, "registered");
	nvtxRangePop();
	nvtxRangePushA("outer");
	nvtxDomainRangePushEx(mine, &registered);
	nvtxDomainRangePushEx(theirs, &noise);
	level = nvtxRangePushEx(&ex);
	nvtxDomainRangePop(theirs);
	nvtxRangePop();
	nvtxRangePop();
	nvtxMarkA("only the domain's is open");
	nvtxDomainRangePop(mine);
	nvtxRangeEnd(id);
	nvtxMarkW(L"wide \u00e9\u4e2d\U0001f600");
	for (int i = 0; i < 100; i++)
		nvtxRangePushW(L"deep");
	for (int i = 0; i < 100; i++)
		nvtxRangePop();
	for (const char *const *name = (const char *[]){ "step start", "Step 2", "iteration_3",
							 "step", "step 2 of 3", NULL };
	     *name; name++) {
		nvtxRangePushA(*name);
		nvtxRangePop();
	}
	nvtxMarkEx(&ex);
	return level;
}
