/* A program that uses the heap in known ways. It prints what it did, by its own count. */
#include <errno.h>
#include <inttypes.h>
#include <malloc.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#define CHECK(condition) ((condition) ? (void)0 : fail(__LINE__))
#define NAMED __attribute__((noinline))

#define SLOTS 512
#define THREADS 4
#define FIELD_PAGES 4096

/* qemu gives all of a range that it shrinks the first page's rights, and then reports those. */
#if defined(__aarch64__)
#define MAY_BE_EMULATED 1
#else
#define MAY_BE_EMULATED 0
#endif
#define ANONYMOUS (MAP_PRIVATE | MAP_ANONYMOUS)
#define WRITABLE (PROT_READ | PROT_WRITE)

static void fail(int line)
{
	fprintf(stderr, "heap_job.c:%d: failed\n", line);
	_exit(1);
}

static uint64_t below(uint64_t *seed, uint64_t limit)
{
	*seed = *seed * UINT64_C(6364136223846793005) + 1;
	return (*seed >> 33) % limit;
}

/* Threads pass blocks through these, so one frees what another has allocated. */
static _Atomic(size_t *) slots[SLOTS];
static _Atomic int64_t allocs, frees, live_bytes;
static long rounds;

static void count_free(const size_t *block)
{
	if (block) {
		live_bytes -= (int64_t)*block;
		frees++;
	}
}

static void release(size_t *block)
{
	count_free(block);
	free(block);
}

NAMED static size_t *allocate(uint64_t *seed, size_t *old)
{
	size_t size = 64 * (1 + below(seed, below(seed, 50) ? 16 : 4000));
	unsigned way = below(seed, 8);
	void *block = NULL;

	count_free(old);
	if (way > 1)
		free(old);
	if (way == 0)
		block = realloc(old, size);
	else if (way == 1)
		block = reallocarray(old, size / 8, 8);
	else if (way == 2)
		block = calloc(size / 4, 4);
	else if (way == 3)
		CHECK(posix_memalign(&block, 128, size) == 0);
	else if (way == 4)
		block = aligned_alloc(64, size);
	else if (way == 5)
		block = memalign(256, size);
	else
		block = way == 6 && !below(seed, 20) ? valloc(size) : malloc(size);
	CHECK(block);
	*(size_t *)block = size;
	live_bytes += (int64_t)size;
	allocs++;
	return block;
}

static void *churn(void *first_seed)
{
	uint64_t seed = (uintptr_t)first_seed;

	for (long i = 0; i < rounds; i++) {
		_Atomic(size_t *) *slot = &slots[below(&seed, SLOTS)];

		release(atomic_exchange(slot, allocate(&seed, atomic_exchange(slot, NULL))));
	}
	return NULL;
}

static void print_books(void)
{
	printf("[%" PRId64 ", %" PRId64 ", %" PRId64 "]\n", (int64_t)allocs, (int64_t)frees,
	       (int64_t)live_bytes);
}

static void family(void)
{
	churn(NULL);
	print_books();
}

static void family_in_threads(void)
{
	pthread_t threads[THREADS];

	for (uintptr_t i = 0; i < THREADS; i++)
		CHECK(pthread_create(&threads[i], NULL, churn, (void *)(i + 1)) == 0);
	for (int i = 0; i < THREADS; i++)
		CHECK(pthread_join(threads[i], NULL) == 0);
	print_books();
}

static void *volatile survivor;

NAMED static void *allocate_survivor(void)
{
	return malloc(1 << 20);
}

/* Nothing that fails changes the books, and nothing that works changes errno. */
static void failures(void)
{
	volatile size_t absurd = PTRDIFF_MAX;
	void *block = NULL;

	survivor = allocate_survivor();
	CHECK(!realloc(survivor, absurd) && errno == ENOMEM);
	CHECK(!reallocarray(survivor, absurd, 4) && !malloc(absurd) && !calloc(absurd, 4));
	CHECK(posix_memalign(&block, 3, 1 << 20) == EINVAL && !block);
	errno = EDOM;
	block = pvalloc((2 << 20) - 1);
	CHECK(block && errno == EDOM);
	/* NOLINTNEXTLINE(clang-analyzer-optin.portability.UnixAPI): glibc's frees the block. */
	CHECK(!realloc(block, 0) && errno == EDOM);
}

/* About 64 KiB a round in blocks of each size, of which every other one stays. */
#define KEEPER(size)                                                        \
	NAMED static void keep_##size(void)                                 \
	{                                                                   \
		for (long i = 0; i < rounds * 65536 / ((size) + 32); i++) { \
			survivor = malloc(size);                            \
			if (i % 2)                                          \
				free(survivor);                             \
		}                                                           \
	}
KEEPER(24)
KEEPER(33)
KEEPER(1024)
KEEPER(40000)
KEEPER(65536)

static void sizes(void)
{
	keep_24();
	keep_33();
	keep_1024();
	keep_40000();
	keep_65536();
}

/* The kernel's word on how much of the field is anonymous and writable. */
static uint64_t writable_bytes(uintptr_t field, size_t field_bytes)
{
	FILE *maps = fopen("/proc/self/maps", "r");
	uint64_t total = 0;
	char line[512];

	CHECK(maps);
	while (fgets(line, sizeof(line), maps)) {
		char *rest;
		uintptr_t start = strtoull(line, &rest, 16), end = strtoull(rest + 1, &rest, 16);

		if (start >= field && end <= field + field_bytes && rest[2] == 'w' &&
		    !strchr(line, '/'))
			total += end - start;
	}
	fclose(maps);
	return total;
}

/* Many of these fail, on a hole or for want of room. */
NAMED static void change_mappings(char *field, size_t page, uint64_t *seed, int file)
{
	size_t bytes = (1 + below(seed, 64)) * page - below(seed, 2) * 100;
	size_t other_bytes = (1 + below(seed, 64)) * page;
	char *at = field + below(seed, FIELD_PAGES - 64) * page;
	char *target = field + below(seed, FIELD_PAGES - 64) * page;
	unsigned way = below(seed, 10);

	if (way < 3)
		CHECK(mmap(at, bytes, way ? WRITABLE : PROT_NONE, ANONYMOUS | MAP_FIXED, -1, 0) ==
		      at);
	else if (way == 3)
		CHECK(mmap(at, bytes / 4, WRITABLE, MAP_PRIVATE | MAP_FIXED, file, 0) == at);
	else if (way == 4)
		CHECK(munmap(at, bytes) == 0 && munmap(target + 1, bytes) < 0);
	else if (way < 7 && msync(at, bytes, MS_ASYNC) == 0)
		CHECK(mprotect(at, bytes, WRITABLE) == 0);
	else if (way < 9)
		(void)!mremap(at, MAY_BE_EMULATED && other_bytes <= bytes + page ? page : bytes,
			      other_bytes, 0);
	else if (msync(at, page, MS_ASYNC) == 0 && (target > at || target + other_bytes <= at))
		CHECK(mremap(at, page, other_bytes, MREMAP_MAYMOVE | MREMAP_FIXED, target) ==
		      target);
}

static void mappings(void)
{
	size_t page = getpagesize(), bytes = FIELD_PAGES * page;
	/* Low and fenced, so that nothing else is mapped into its holes or merges with it. */
	char *fence =
		mmap((void *)((uintptr_t)1 << 36), bytes + 2 * page, PROT_NONE, ANONYMOUS, -1, 0);
	FILE *file = fopen("/proc/self/exe", "r");
	uint64_t seed = rounds;

	CHECK(fence != MAP_FAILED && file);
	for (long i = 0; i < rounds; i++)
		change_mappings(fence + page, page, &seed, fileno(file));
	printf("%" PRIu64 "\n", writable_bytes((uintptr_t)fence + page, bytes));
	fclose(file);
}

/* The first event of the process comes from a child that shares its memory. */
static void vfork_first(void)
{
	/* NOLINTBEGIN(clang-analyzer-security.insecureAPI.vfork,clang-analyzer-unix.Vfork) */
	pid_t child = vfork();

	if (!child) {
		free(allocate_survivor());
		_exit(0);
	}
	/* NOLINTEND(clang-analyzer-security.insecureAPI.vfork,clang-analyzer-unix.Vfork) */
	CHECK(waitpid(child, NULL, 0) == child);
	survivor = allocate_survivor();
	printf("%d\n", (int)getpid());
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*run)(void);
	} scenarios[] = {
		{ "family", family },	  { "family_in_threads", family_in_threads },
		{ "failures", failures }, { "sizes", sizes },
		{ "mappings", mappings }, { "vfork_first", vfork_first },
	};

	rounds = argc > 2 ? strtol(argv[2], NULL, 10) : 0;
	for (size_t i = 0; argc > 1 && i < sizeof(scenarios) / sizeof(scenarios[0]); i++) {
		if (strcmp(argv[1], scenarios[i].name) == 0) {
			scenarios[i].run();
			return 0;
		}
	}
	fputs("usage: heap_job SCENARIO [ROUNDS]\n", stderr);
	return 2;
}
