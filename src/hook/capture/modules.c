#include "hook/capture/modules.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <gnu/libc-version.h>
#include <link.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "hook/capture/hash.h"
#include "hook/capture/maps.h"
#include "hook/capture/memory.h"
#include "hook/capture/unload.h"

#define MAX_MODULES 2048

#define SLOT_FREE 0
#define SLOT_BUSY 1

/* glibc's struct dl_find_object, which headers before 2.35 lack. */
struct found_object {
	uint64_t flags;
	void *start, *end;
	struct link_map *link_map;
	uint64_t rest[12];
};

typedef int find_object_fn(void *addr, struct found_object *found);

/* A module that has been met, and that no other is known to have replaced. */
struct known {
	uint64_t identity;
	uintptr_t head;	      /* where its ELF header is */
	uintptr_t start, end; /* of its code */
	uint64_t file; /* tells files with equal contents apart: a hashed name, or an inode */
	uint64_t generation;
};

/* identity guards the rest as a sequence lock would; a slot left busy is merely lost. */
static struct slot {
	_Atomic uint64_t identity, head, start, end, file, generation;
} slots[MAX_MODULES];

static _Atomic unsigned slots_used; /* relaxed: a bound for scans; see modules_find() */
static _Atomic uint64_t epoch;
static find_object_fn *_Atomic find_object; /* relaxed: NULL only selects the slower way */

void modules_ask_loader(bool ask)
{
	find_object_fn *found;

	/* A failed search leaves its message on the job's heap. RHEL has it in 2.34 already. */
	ask = ask && strverscmp(gnu_get_libc_version(), "2.34") >= 0;
	found = ask ? dlsym(RTLD_DEFAULT, "_dl_find_object") : NULL;
	if (ask && !found)
		dlerror();
	atomic_store_explicit(&find_object, found, memory_order_relaxed);
}

/* At start-up, because dlsym takes a lock that a capture must not wait for. */
__attribute__((constructor)) static void find_loader(void)
{
	int saved_errno = errno;

	modules_ask_loader(true);
	errno = saved_errno;
}

uint64_t modules_epoch(void)
{
	/* Relaxed: a change is published by the slot, or the rule, that is stored after it. */
	return atomic_load_explicit(&epoch, memory_order_relaxed);
}

static bool read_slot(struct slot *slot, struct known *known)
{
	/* Acquire pairs with the last store in fill_slot(), and with evict(). */
	known->identity = atomic_load_explicit(&slot->identity, memory_order_acquire);
	if (known->identity <= SLOT_BUSY)
		return false;
	known->head = atomic_load_explicit(&slot->head, memory_order_relaxed);
	known->start = atomic_load_explicit(&slot->start, memory_order_relaxed);
	known->end = atomic_load_explicit(&slot->end, memory_order_relaxed);
	known->file = atomic_load_explicit(&slot->file, memory_order_relaxed);
	known->generation = atomic_load_explicit(&slot->generation, memory_order_relaxed);
	/* Pairs with the fence in fill_slot(): newer fields imply a changed identity. */
	atomic_thread_fence(memory_order_acquire);
	return atomic_load_explicit(&slot->identity, memory_order_acquire) == known->identity;
}

static bool fill_slot(struct slot *slot, const struct known *known)
{
	uint64_t expected = SLOT_FREE;

	/* Acquire pairs with evict(); the fence and the release pair with read_slot(). */
	if (!atomic_compare_exchange_strong_explicit(&slot->identity, &expected, SLOT_BUSY,
						     memory_order_acquire, memory_order_relaxed))
		return false;
	atomic_thread_fence(memory_order_release);
	atomic_store_explicit(&slot->head, known->head, memory_order_relaxed);
	atomic_store_explicit(&slot->start, known->start, memory_order_relaxed);
	atomic_store_explicit(&slot->end, known->end, memory_order_relaxed);
	atomic_store_explicit(&slot->file, known->file, memory_order_relaxed);
	atomic_store_explicit(&slot->generation, known->generation, memory_order_relaxed);
	atomic_store_explicit(&slot->identity, known->identity, memory_order_release);
	return true;
}

/* Drops rules as well, for the unloads that bypass dlclose, such as glibc's own. */
static void evict(struct slot *slot, uint64_t identity)
{
	atomic_fetch_add_explicit(&epoch, 1, memory_order_relaxed);
	unload_forget();
	/* Release pairs with read_slot(): whoever misses the old module sees the new epoch. */
	atomic_compare_exchange_strong_explicit(&slot->identity, &identity, SLOT_FREE,
						memory_order_release, memory_order_relaxed);
}

static bool add(const struct known *known)
{
	for (unsigned i = 0; i < MAX_MODULES; i++) {
		unsigned used = atomic_load_explicit(&slots_used, memory_order_relaxed);

		if (i >= used)
			atomic_compare_exchange_strong_explicit(&slots_used, &used, i + 1,
								memory_order_relaxed,
								memory_order_relaxed);
		if (fill_slot(&slots[i], known))
			return true;
	}
	return false;
}

static int remember(const struct module *module, uint64_t file, uint64_t generation)
{
	const struct image *image = &module->image;
	const struct known fresh = {
		module->identity, image->start, image->code_start,
		image->code_end,  file,		generation,
	};
	unsigned used = atomic_load_explicit(&slots_used, memory_order_relaxed);
	struct known known;

	for (unsigned i = 0; i < used; i++) {
		if (!read_slot(&slots[i], &known))
			continue;
		if (known.identity == fresh.identity) {
			/* Relaxed: any generation in which the file was seen there will do. */
			if (known.generation != generation)
				atomic_store_explicit(&slots[i].generation, generation,
						      memory_order_relaxed);
			return 0;
		}
		if (known.start < fresh.end && fresh.start < known.end)
			evict(&slots[i], known.identity);
	}
	if (add(&fresh))
		return 0;
	for (unsigned i = 0; i < MAX_MODULES; i++)
		if (read_slot(&slots[i], &known))
			evict(&slots[i], known.identity);
	return add(&fresh) ? 0 : -EAGAIN;
}

static uint64_t identify(const struct image *image, uint64_t file)
{
	const uint8_t *id;
	size_t id_bytes = image_build_id(image, &id);
	uint64_t hash = hash_word(hash_word(HASH_SEED, image->start), file);

	hash = hash_bytes(hash, image->segments, image->segment_count * sizeof(Elf64_Phdr));
	return hash_bytes(hash, id, id_bytes) | 2; /* neither free nor busy */
}

static int find_by_loader(uintptr_t addr, uint64_t generation, struct module *module)
{
	find_object_fn *find = atomic_load_explicit(&find_object, memory_order_relaxed);
	struct found_object found;
	uint64_t file;

	if (!find)
		return -EAGAIN;
	if (find((void *)addr, &found) != 0)
		return -ENOENT;
	/* For a program with holes between its segments, start is only the segment's. */
	if (!found.link_map || !image_open(&module->image, (uintptr_t)found.start) ||
	    module->image.bias != found.link_map->l_addr)
		return -EAGAIN;
	module->name = found.link_map->l_name;
	file = hash_bytes(HASH_SEED, module->name, strlen(module->name));
	module->identity = identify(&module->image, file);
	return remember(module, file, generation);
}

static int find_among_known(uintptr_t addr, uint64_t generation, struct module *module)
{
	unsigned used = atomic_load_explicit(&slots_used, memory_order_relaxed);
	struct known known;
	const uint8_t *id;

	for (unsigned i = 0; i < used; i++) {
		if (!read_slot(&slots[i], &known) || addr < known.start || addr >= known.end)
			continue;
		if (!memory_readable(known.head, 1) || !image_open(&module->image, known.head) ||
		    identify(&module->image, known.file) != known.identity)
			break;
		/* After a dlclose, only a build id proves that this is still the same file. */
		if (known.generation != generation && !image_build_id(&module->image, &id))
			break;
		module->identity = known.identity;
		return 0;
	}
	return -EAGAIN;
}

static int find_by_kernel(uintptr_t addr, uint64_t generation, struct module *module)
{
	struct image *image = &module->image;
	struct mapping mapping;
	int err = maps_find(addr, &mapping, NULL);

	if (err)
		return err;
	if (!mapping.executable || (!mapping.inode && mapping.start != getauxval(AT_SYSINFO_EHDR)))
		return -ENOENT;
	for (unsigned i = 0; i < MAPS_HEADS && mapping.heads[i]; i++) {
		const Elf64_Phdr *segment;

		if (!memory_readable(mapping.heads[i], 1) || !image_open(image, mapping.heads[i]))
			continue;
		segment = image_segment_at(image, addr);
		if (segment && segment->p_flags & PF_X &&
		    image->bias + segment->p_vaddr - segment->p_offset ==
			    mapping.start - mapping.offset) {
			module->identity = identify(image, mapping.inode);
			return remember(module, mapping.inode, generation);
		}
	}
	return -ENOENT;
}

/* A replaced module was met before its dlclose, so the loader's lock makes its slot visible. */
int modules_find(uintptr_t addr, uint64_t generation, struct module *module)
{
	const Elf64_Phdr *segment;
	int err;

	module->name = NULL;
	err = find_by_loader(addr, generation, module);
	if (err == -EAGAIN)
		err = find_among_known(addr, generation, module);
	if (err == -EAGAIN)
		err = find_by_kernel(addr, generation, module);
	if (err)
		return err;
	segment = image_segment_at(&module->image, addr);
	return segment && segment->p_flags & PF_X ? 0 : -ENOENT;
}

static size_t find_path(const struct module *module, char *path)
{
	struct mapping mapping;
	long bytes;

	if (module->name && module->name[0] == '/' && strncmp(module->name, "/proc/", 6) != 0) {
		bytes = strnlen(module->name, WIRE_MAX_TEXT_BYTES);
		memcpy(path, module->name, bytes);
		return bytes;
	}
	/* AT_BASE is 0 when the loader was run as the command, and is then what the link names. */
	if (image_is_program(&module->image) && getauxval(AT_BASE)) {
		bytes = syscall(SYS_readlinkat, (long)AT_FDCWD, "/proc/self/exe", path,
				(long)WIRE_MAX_TEXT_BYTES);
		if (bytes > 0)
			return bytes;
	}
	/* The job may have changed directory since it used a relative name. */
	return maps_find(module->image.start, &mapping, path) ? 0 : mapping.path_bytes;
}

size_t modules_describe(const struct module *module, struct wire_module *record)
{
	const uint8_t *id;
	size_t id_bytes = image_build_id(&module->image, &id);

	*record = (struct wire_module){
		.type = WIRE_MODULE,
		.start = module->image.code_start,
		.end = module->image.code_end,
		.bias = module->image.bias,
	};
	if (id_bytes > sizeof(record->build_id))
		id_bytes = sizeof(record->build_id);
	if (id_bytes)
		memcpy(record->build_id, id, id_bytes);
	record->build_id_bytes = id_bytes;
	record->path_bytes = find_path(module, record->path);
	return record->path_bytes ? sizeof(*record) + record->path_bytes : 0;
}
