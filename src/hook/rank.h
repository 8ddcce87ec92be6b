/* The process's rank, from its environment as that is now. */
#ifndef MEMTOP_HOOK_RANK_H
#define MEMTOP_HOOK_RANK_H

/* -1 for none. Unlike getenv(), it does not fault beside another thread's setenv(). */
int rank_find(void);

#endif
