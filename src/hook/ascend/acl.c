/* The start and the end of the runtime's life, as marks on the timeline. */
#include "hook/ascend/kernel_times.h"
#include "hook/ascend/mstx.h"
#include "hook/phase.h"
#include "hook/symbol.h"

#define ACL_LIBRARY "libascendcl.so"
#define ACL_ERROR_INTERNAL_ERROR 500000

HOOK_EXPORT int aclInit(const char *config_path);
HOOK_EXPORT int aclFinalize(void);

int aclInit(const char *config_path)
{
	__auto_type real = SYMBOL_REAL(aclInit, ACL_LIBRARY);
	int status = real ? real(config_path) : ACL_ERROR_INTERNAL_ERROR;

	if (status == 0) {
		phase_mark(MARK_INIT, "aclInit");
		mstx_look_for_rival();
		kernel_times_start();
	}
	return status;
}

int aclFinalize(void)
{
	__auto_type real = SYMBOL_REAL(aclFinalize, ACL_LIBRARY);
	int status;

	kernel_times_stop();
	status = real ? real() : ACL_ERROR_INTERNAL_ERROR;
	if (status == 0)
		phase_mark(MARK_FINALIZE, "aclFinalize");
	return status;
}
