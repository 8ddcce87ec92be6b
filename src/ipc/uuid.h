/* A device's UUID as NVIDIA writes it. Safe in the hook. */
#ifndef MEMTOP_IPC_UUID_H
#define MEMTOP_IPC_UUID_H

#include <stdint.h>
#include <string.h>

#define UUID_TEXT_BYTES 41

/* The prefix is "GPU-", "MIG-" or empty. */
static inline void uuid_format(char text[UUID_TEXT_BYTES], const char *prefix,
			       const uint8_t uuid[16])
{
	text = stpcpy(text, prefix);
	for (int i = 0; i < 16; i++) {
		if (i >= 4 && i <= 10 && i % 2 == 0)
			*text++ = '-';
		*text++ = "0123456789abcdef"[uuid[i] >> 4];
		*text++ = "0123456789abcdef"[uuid[i] & 15];
	}
	*text = '\0';
}

#endif
