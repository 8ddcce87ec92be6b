#include "hook/capture/interpreter.h"

#include <string.h>

#include "hook/capture/modules.h"
#include "hook/capture/scratch.h"

#define VERSION_TRIES 100

/* Bound when the hook is loaded, if the program has them by then. The type may be a copy. */
extern const char *Py_GetVersion(void) __attribute__((weak, visibility("default")));
extern char PyCode_Type[] __attribute__((weak, visibility("default")));

struct interpreter *_Atomic interpreter_found;

static uint8_t take_number(const char **text)
{
	unsigned number = 0;

	for (; **text >= '0' && **text <= '9'; ++*text)
		number = number * 10 + (**text - '0');
	if (**text == '.')
		++*text;
	return number;
}

/* Returns false for an alpha or a beta, whose layout is not yet the release's. */
static bool read_version(const struct image *image, struct wire_python_status *status)
{
	const unsigned long *hex = (const unsigned long *)image_symbol(image, "Py_Version");
	const char *(*get_text)(void) = (const char *(*)(void))image_symbol(image, "Py_GetVersion");
	const char *text = "";

	if (hex) {
		status->major = *hex >> 24;
		status->minor = *hex >> 16;
		status->micro = *hex >> 8;
		return (*hex >> 4 & 0xf) >= 0xc;
	}
	/* Each call prints into one static buffer, which another thread's call briefly empties. */
	for (unsigned i = 0; get_text && !status->major && i < VERSION_TRIES; i++) {
		text = get_text();
		status->major = take_number(&text);
	}
	status->minor = take_number(&text);
	status->micro = take_number(&text);
	return *text != 'a' && *text != 'b';
}

/* A cookie, the version, whether it is free-threaded, then offsets. */
static const uint64_t *find_debug_offsets(const struct image *image)
{
	const uint64_t *runtime = (const uint64_t *)image_symbol(image, "_PyRuntime");

	return runtime && !memcmp(runtime, "xdebugpy", 8) ? runtime : NULL;
}

/* Fails for builds whose object header or code object differs, such as with Py_TRACE_REFS. */
static bool code_type_fits(const struct image *image, const struct python_layout *layout,
			   uintptr_t type)
{
	uintptr_t name = python_word(type, layout->type_name);

	return image_readable_bytes(image, name) >= sizeof("code") &&
	       !strcmp((const char *)name, "code") &&
	       python_word(type, layout->type_size) == layout->code_size;
}

static void examine(const struct image *image, struct interpreter *python)
{
	struct wire_python_status *status = &python->status;
	const uint64_t *debug_offsets = find_debug_offsets(image);
	bool released = read_version(image, status);
	uintptr_t is_finalizing = image_symbol(image, "Py_IsFinalizing");
	const struct python_layout *layout;

	status->type = WIRE_PYTHON_STATUS;
	status->free_threaded = debug_offsets && debug_offsets[2];
	if (!is_finalizing)
		is_finalizing = image_symbol(image, "_Py_IsFinalizing");
	python->is_finalizing = (int (*)(void))is_finalizing;
	python->this_thread =
		(uintptr_t(*)(void))image_symbol(image, "PyGILState_GetThisThreadState");
	python->code_type =
		PyCode_Type ? (uintptr_t)PyCode_Type : image_symbol(image, "PyCode_Type");

	layout = python_layout_for(status->minor, status->free_threaded);
	status->supported = released && status->major == 3 && layout && python->is_finalizing &&
			    python->this_thread && python->code_type &&
			    !image_symbol(image, "_Py_NegativeRefcount") && /* a debug build */
			    code_type_fits(image, layout, python->code_type) &&
			    python_layout_agrees(layout, debug_offsets);
	python->layout = status->supported ? layout : NULL;
}

static bool is_interpreter(const struct image *image)
{
	return image_symbol(image, "Py_GetVersion") || image_symbol(image, "PyPy_GetVersion");
}

/* After a dlclose, an interpreter that came by dlopen has to be seen again before it is called. */
static void confirm(struct interpreter *python, const struct image *image, uint64_t generation)
{
	uint64_t seen = atomic_load_explicit(&python->seen, memory_order_relaxed);
	struct interpreter again = { 0 };

	if (seen >= generation || !image_covers(image, (uintptr_t)python->this_thread) ||
	    !is_interpreter(image))
		return;
	examine(image, &again);
	if (again.layout != python->layout || again.this_thread != python->this_thread ||
	    again.is_finalizing != python->is_finalizing || again.code_type != python->code_type)
		return;
	while (seen < generation &&
	       !atomic_compare_exchange_weak_explicit(&python->seen, &seen, generation,
						      memory_order_relaxed, memory_order_relaxed))
		;
}

void interpreter_notice(const struct image *image, uint64_t generation)
{
	/* Acquire pairs with the exchange below. */
	struct interpreter *python = atomic_load_explicit(&interpreter_found, memory_order_acquire);
	struct interpreter *none = NULL;

	if (python) {
		confirm(python, image, generation);
		return;
	}
	if (!is_interpreter(image))
		return;
	/* Threads that race each fill their own, so that none waits for another. */
	python = scratch_map(sizeof(*python));
	if (!python)
		return;
	examine(image, python);
	/* Nothing of an unsupported one is ever called, so its unloading does not matter. */
	atomic_init(&python->seen,
		    PyCode_Type || !python->layout ? INTERPRETER_FOR_GOOD : generation);
	/* Release pairs with the loads of it. */
	if (!atomic_compare_exchange_strong_explicit(&interpreter_found, &none, python,
						     memory_order_release, memory_order_relaxed))
		scratch_unmap(python, sizeof(*python));
}

void interpreter_find_linked(uint64_t generation)
{
	struct module module;

	if (Py_GetVersion && modules_find((uintptr_t)Py_GetVersion, generation, &module) == 0)
		interpreter_notice(&module.image, generation);
}
