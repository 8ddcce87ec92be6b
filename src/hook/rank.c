#include "hook/rank.h"

#include <unistd.h>

#include "hook/capture/memory.h"
#include "ipc/socket.h"

#define MAX_VARIABLES 65536
#define MAX_DIGITS 9

static const char *const names[] = { RANK_VARIABLES };
#define NAME_COUNT (sizeof(names) / sizeof(names[0]))

/* The number in an entry "name=number", or -1 for any other entry. */
static int number_of(struct window *window, uintptr_t entry, const char *name)
{
	int number = 0, digits = 0, c;

	for (; *name; name++)
		if (memory_byte(window, entry++) != *name)
			return -1;
	if (memory_byte(window, entry++) != '=')
		return -1;
	for (; (c = memory_byte(window, entry++)) >= '0' && c <= '9' && digits < MAX_DIGITS;
	     digits++)
		number = number * 10 + (c - '0');
	return digits && c == '\0' ? number : -1;
}

/* setenv() may free the list while we read it, so that any word of it may be anything. */
int rank_find(void)
{
	struct window list = { 0 }, text = { 0 };
	uintptr_t at = (uintptr_t)environ, entry;
	size_t best = NAME_COUNT;
	int rank = -1;

	for (unsigned i = 0; i < MAX_VARIABLES && memory_read(&list, at, &entry) && entry; i++) {
		for (size_t name = 0; name < best; name++) {
			int number = number_of(&text, entry, names[name]);

			if (number >= 0) {
				rank = number;
				best = name;
			}
		}
		at += sizeof(entry);
	}
	return rank;
}
