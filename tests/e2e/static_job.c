/* A static program that exits with 3. It does without libc, whose archive is often missing. */
#include <sys/syscall.h>

void _start(void);

void _start(void)
{
#ifdef __x86_64__
	__asm__ volatile("syscall" : : "a"(SYS_exit), "D"(3));
#else
	__asm__ volatile("mov x8, %0; mov x0, 3; svc 0" : : "i"(SYS_exit));
#endif
}
