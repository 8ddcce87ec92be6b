/* The options of CANN's operator compiler, which torch_npu looks up and must be able to read. */
#include <stdio.h>

static const char jit_mode[] = "disable";

size_t aclGetCompileoptSize(int option)
{
	(void)option;
	return sizeof(jit_mode);
}

int aclGetCompileopt(int option, char *value, size_t room)
{
	(void)option;
	snprintf(value, room, "%s", jit_mode);
	return 0;
}

int aclSetCompileopt(int option, const char *value)
{
	(void)option, (void)value;
	return 0;
}
