/* Debian's libevent expects these of glibc, which has had them only since 2.36. */
#include <errno.h>
#include <stdint.h>
#include <sys/random.h>

void arc4random_buf(void *buffer, size_t size_bytes);
uint32_t arc4random(void);

void arc4random_buf(void *buffer, size_t size_bytes)
{
	for (size_t done = 0; done < size_bytes;) {
		ssize_t got = getrandom((char *)buffer + done, size_bytes - done, 0);

		if (got > 0)
			done += got;
		else if (errno != EINTR)
			__builtin_trap(); /* there is no way to report it */
	}
}

uint32_t arc4random(void)
{
	uint32_t value;

	arc4random_buf(&value, sizeof(value));
	return value;
}
