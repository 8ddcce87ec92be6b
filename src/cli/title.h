/* What ps shows for memtop's helper processes, so that `pkill -f infer.py` finds only the job. */
#ifndef MEMTOP_CLI_TITLE_H
#define MEMTOP_CLI_TITLE_H

/* Returns a copy of argv to use from now on, since a title overwrites the original. */
char **title_prepare(int argc, char **argv);
void title_set(const char *title);

#endif
