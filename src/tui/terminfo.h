/* Descriptions of terminals that ship with memtop, for a machine that lacks the one in $TERM. */
#ifndef MEMTOP_TUI_TERMINFO_H
#define MEMTOP_TUI_TERMINFO_H

#include <stdbool.h>

/* Takes over the path, which is NULL if there are none. */
void terminfo_set_spare(char *directory);

/* Makes the attempt, and if it fails, again with the spare ones. A job inherits none of this. */
bool terminfo_try(bool (*attempt)(void));

#endif
