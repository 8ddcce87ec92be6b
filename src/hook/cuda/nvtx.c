/* NVTX's marks and ranges. Each library has a client of its own, which finds us by a variable. */
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <wchar.h>

#include "hook/cuda/library.h"
#include "hook/driver.h"
#include "hook/host/cover.h"
#include "hook/phase.h"

#define CALLBACKS_TABLE 1
#define MAX_PUSHED 32 /* deeper ranges are counted, and not reported */
#define UTF8_MAX_BYTES 4
#define NO_LEVEL (-1)

enum {
	MODULE_CORE = 1,
	MODULE_DOMAINS = 5
};

enum {
	MESSAGE_ASCII = 1,
	MESSAGE_WIDE,
	MESSAGE_REGISTERED
};

/* A domain's handle is one of these, or else a hash of its name. */
enum {
	DOMAIN_DEFAULT,
	DOMAIN_IGNORED
};

struct attributes {
	uint16_t version, size;
	uint8_t unused[28];
	int32_t message_type;
	const void *message; /* our handle for a registered one is its text */
};
static_assert(sizeof(struct attributes) == 48, "NVTX's layout");

typedef void (*slot_fn)(void);

struct callbacks {
	size_t size;
	int (*get_table)(int module, slot_fn ***table, unsigned *size);
};

struct text {
	char bytes[WIRE_MAX_CAPTION_BYTES];
};

HOOK_EXPORT int InitializeInjectionNvtx2(const void *(*get_export_table)(uint32_t id));

static HOOK_THREAD_LOCAL struct {
	unsigned depth;
	uint32_t domains[MAX_PUSHED];
	uint64_t ids[MAX_PUSHED];
} pushed;

/* To UTF-8, whatever the job's locale. */
static const char *narrow(const wchar_t *wide, struct text *text)
{
	char *at = text->bytes;

	for (; wide && *wide && at + UTF8_MAX_BYTES < text->bytes + sizeof(text->bytes); wide++) {
		uint32_t code = (uint32_t)*wide < 0x110000 ? (uint32_t)*wide : '?';
		int more = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);

		*at++ = (char)((more ? 0xff80 >> more : 0) | code >> 6 * more);
		while (more--)
			*at++ = (char)(0x80 | (code >> 6 * more & 0x3f));
	}
	*at = '\0';
	return text->bytes;
}

static const char *message_of(const struct attributes *attributes, struct text *text)
{
	if (!attributes || attributes->size < sizeof(*attributes))
		return NULL;
	if (attributes->message_type == MESSAGE_WIDE)
		return narrow(attributes->message, text);
	return attributes->message_type == MESSAGE_ASCII ||
			       attributes->message_type == MESSAGE_REGISTERED
		       ? attributes->message
		       : NULL;
}

/* "step 7", "iteration7". A bare "step" is as often the optimizer's. */
static bool names_step(const char *text)
{
	static const char *const words[] = { "step", "iteration", "iter" };

	for (size_t i = 0; text && i < sizeof(words) / sizeof(words[0]); i++) {
		size_t len = strlen(words[i]);
		const char *number = text + len;

		if (strncasecmp(text, words[i], len) != 0)
			continue;
		number += strspn(number, " _-#:=");
		return *number && !number[strspn(number, "0123456789")];
	}
	return false;
}

static uint64_t start_a(const char *text)
{
	return names_step(text) || (text && strcmp(text, "step start") == 0) ? phase_begin_step()
									     : phase_begin(text);
}

static void mark_a(const char *text)
{
	phase_mark(MARK_TEXT, text);
}

/* Each domain has a stack of its own. */
static int level_in(uint32_t domain)
{
	int level = pushed.depth > MAX_PUSHED ? (int)(pushed.depth - MAX_PUSHED) : 0;

	for (unsigned i = 0; i < pushed.depth && i < MAX_PUSHED; i++)
		level += pushed.domains[i] == domain;
	return level;
}

static int push(uint32_t domain, const char *text)
{
	int level = level_in(domain);

	if (pushed.depth < MAX_PUSHED) {
		pushed.domains[pushed.depth] = domain;
		pushed.ids[pushed.depth] = start_a(text);
	}
	pushed.depth++;
	return level;
}

static int pop_in(uintptr_t domain)
{
	unsigned at = pushed.depth;

	if (domain == DOMAIN_IGNORED)
		return 0;
	if (at <= MAX_PUSHED) {
		while (at && pushed.domains[at - 1] != domain)
			at--;
		if (!at)
			return NO_LEVEL;
		phase_end(pushed.ids[at - 1]);
		for (; at < pushed.depth; at++) {
			pushed.domains[at - 1] = pushed.domains[at];
			pushed.ids[at - 1] = pushed.ids[at];
		}
	}
	pushed.depth--;
	return level_in(domain);
}

static void mark_in(uintptr_t domain, const struct attributes *attributes)
{
	struct text text;

	if (domain != DOMAIN_IGNORED)
		mark_a(message_of(attributes, &text));
}

static uint64_t start_in(uintptr_t domain, const struct attributes *attributes)
{
	struct text text;

	return domain == DOMAIN_IGNORED ? 0 : start_a(message_of(attributes, &text));
}

static void end_in(uintptr_t domain, uint64_t id)
{
	(void)domain;
	phase_end(id);
}

static int push_in(uintptr_t domain, const struct attributes *attributes)
{
	struct text text;

	return domain == DOMAIN_IGNORED ? 0 : push(domain, message_of(attributes, &text));
}

static void mark_ex(const struct attributes *attributes)
{
	mark_in(DOMAIN_DEFAULT, attributes);
}

static void mark_w(const wchar_t *wide)
{
	mark_a(narrow(wide, &(struct text){ 0 }));
}

static uint64_t start_ex(const struct attributes *attributes)
{
	return start_in(DOMAIN_DEFAULT, attributes);
}

static uint64_t start_w(const wchar_t *wide)
{
	return start_a(narrow(wide, &(struct text){ 0 }));
}

static int push_ex(const struct attributes *attributes)
{
	return push_in(DOMAIN_DEFAULT, attributes);
}

static int push_a(const char *text)
{
	return push(DOMAIN_DEFAULT, text);
}

static int push_w(const wchar_t *wide)
{
	return push_a(narrow(wide, &(struct text){ 0 }));
}

static int pop(void)
{
	return pop_in(DOMAIN_DEFAULT);
}

/* NVTX has no call that ends a registration, and this is no event. */
static const char *register_a(uintptr_t domain, const char *text)
{
	const char *copy;

	cover_begin();
	copy = text && domain != DOMAIN_IGNORED ? strndup(text, WIRE_MAX_CAPTION_BYTES) : "";
	cover_end();
	return copy;
}

static const char *register_w(uintptr_t domain, const wchar_t *wide)
{
	return register_a(domain, narrow(wide, &(struct text){ 0 }));
}

/* These are built into other libraries, and have a range around every call. */
static uintptr_t create_domain_a(const char *name)
{
	uint32_t hash;

	if (!name || strcmp(name, "CCCL") == 0 || strcmp(name, "NCCL") == 0)
		return DOMAIN_IGNORED;
	hash = (uint32_t)driver_token(name, strlen(name));
	return hash > DOMAIN_IGNORED ? hash : UINT32_MAX;
}

static uintptr_t create_domain_w(const wchar_t *wide)
{
	return create_domain_a(narrow(wide, &(struct text){ 0 }));
}

/* The others mark their own every call, and some do more work once a tool listens. */
static bool carries_users_ranges(enum library library)
{
	return library == LIBRARY_APP || library == LIBRARY_PYTORCH || library == LIBRARY_CUPY;
}

/* 0 makes every call of that client a no-op, as it is with no tool. */
int InitializeInjectionNvtx2(const void *(*get_export_table)(uint32_t id))
{
	static const struct {
		int module;
		unsigned id;
		slot_fn function;
	} slots[] = {
		{ MODULE_CORE, 1, (slot_fn)mark_ex },
		{ MODULE_CORE, 2, (slot_fn)mark_a },
		{ MODULE_CORE, 3, (slot_fn)mark_w },
		{ MODULE_CORE, 4, (slot_fn)start_ex },
		{ MODULE_CORE, 5, (slot_fn)start_a },
		{ MODULE_CORE, 6, (slot_fn)start_w },
		{ MODULE_CORE, 7, (slot_fn)phase_end },
		{ MODULE_CORE, 8, (slot_fn)push_ex },
		{ MODULE_CORE, 9, (slot_fn)push_a },
		{ MODULE_CORE, 10, (slot_fn)push_w },
		{ MODULE_CORE, 11, (slot_fn)pop },
		{ MODULE_DOMAINS, 1, (slot_fn)mark_in },
		{ MODULE_DOMAINS, 2, (slot_fn)start_in },
		{ MODULE_DOMAINS, 3, (slot_fn)end_in },
		{ MODULE_DOMAINS, 4, (slot_fn)push_in },
		{ MODULE_DOMAINS, 5, (slot_fn)pop_in },
		{ MODULE_DOMAINS, 10, (slot_fn)register_a },
		{ MODULE_DOMAINS, 11, (slot_fn)register_w },
		{ MODULE_DOMAINS, 12, (slot_fn)create_domain_a },
		{ MODULE_DOMAINS, 13, (slot_fn)create_domain_w },
	};
	const struct callbacks *callbacks;

	if (!get_export_table || !hook_has_job() ||
	    !carries_users_ranges(cuda_library_at(get_export_table)))
		return 0;
	callbacks = get_export_table(CALLBACKS_TABLE);
	if (!callbacks || callbacks->size < sizeof(*callbacks))
		return 0;
	for (size_t i = 0; i < sizeof(slots) / sizeof(slots[0]); i++) {
		slot_fn **table = NULL;
		unsigned size = 0;

		if (callbacks->get_table(slots[i].module, &table, &size) && table &&
		    slots[i].id < size && table[slots[i].id])
			*table[slots[i].id] = slots[i].function;
	}
	return 1;
}
