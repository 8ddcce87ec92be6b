/* What to say when the first word is none of memtop's commands. */
#ifndef MEMTOP_CLI_COMMAND_WORD_H
#define MEMTOP_CLI_COMMAND_WORD_H

#include <stdbool.h>

/* Whether they differ by one letter added, dropped or changed, or by two that changed places. */
bool word_is_slip_for(const char *word, const char *command);

/* Names the line that was likely meant, and returns EXIT_USAGE. `similar` is a command, or NULL. */
int word_complain(char *const *words, const char *similar);

#endif
