/*
 * Functions are replaced in the C tables that PyTorch gave to Python. Each stays the same Python
 * object, so nothing that inspects it, as torch.compile does, sees a change.
 */
#include "hook/ops/bindings.h"

#include <dlfcn.h>
#include <errno.h>
#include <linux/futex.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "hook/capture/memory.h"
#include "hook/ops/escapes.h"

/* Words after an object's header, the same in every Python 3. The header itself varies. */
#define TYPE_NAME 1
#define TYPE_METHODS 27
#define TYPE_BASE 30
#define MODULE_METHODS 6
#define MAX_HEADER_WORDS 6

#define PYTHON_OBJECT_WORDS 8	/* a TensorImpl names its Python object within so many */
#define METHOD_WITH_CLASS 0x200 /* the one convention that takes more than four arguments */

#define NO_POINTERS                                                                            \
	"--ops cannot see where this PyTorch hands out raw pointers, so a block that is used " \
	"through one may be taken for waste."

typedef void *method_fn(void *self, void *first, void *second, void *third);

/* PyMethodDef */
struct method {
	const char *name;
	_Atomic(method_fn *) function;
	int flags;
	const char *doc;
};

struct stand_in {
	const char *name;
	method_fn *function, **real;
};

static struct {
	void *(*modules)(void);
	void *(*look_up)(void *dictionary, const char *key);
	void *const *(*definition)(void *module);
	void *const *tensor_class, *const *generator_class;
	size_t header_words;
	_Atomic size_t tensor_word; /* where a Tensor keeps its TensorImpl, or 0 */
} python;

/* Its lowest bit may be a flag. */
static bool names_object(uintptr_t impl, const void *object)
{
	struct window window = { 0 };
	uintptr_t word;

	for (size_t i = 0; i < PYTHON_OBJECT_WORDS; i++)
		if (memory_read(&window, impl + i * sizeof(word), &word) &&
		    (word & ~(uintptr_t)1) == (uintptr_t)object)
			return true;
	return false;
}

static void tell_object(const void *object)
{
	const struct torch_tensor *const *words = object;
	size_t at = atomic_load_explicit(&python.tensor_word, memory_order_relaxed);

	/* Older releases put a flag first. */
	for (size_t i = python.header_words; !at && i < python.header_words + 2; i++)
		if (names_object((uintptr_t)words[i], object))
			atomic_store_explicit(&python.tensor_word, at = i, memory_order_relaxed);
	if (at)
		escapes_tell(words[at]);
	else
		ops_blind();
}

/* The fence is for Python's plain load of our address, and pairs with the release in replace(). */
#define STAND_IN(name, action)                                                        \
	static method_fn *real_##name;                                                \
	static void *watch_##name(void *self, void *first, void *second, void *third) \
	{                                                                             \
		void *result;                                                         \
                                                                                      \
		atomic_thread_fence(memory_order_acquire);                            \
		result = real_##name(self, first, second, third);                     \
		if (result && escapes_are_wanted())                                   \
			(action);                                                     \
		return result;                                                        \
	}
#define ROW(name, action) { #name, watch_##name, &real_##name },

/* clang-format off */
#define TENSOR_METHODS(each) \
	each(data_ptr, tell_object(self)) \
	each(const_data_ptr, tell_object(self)) \
	each(untyped_storage, tell_object(self)) \
	each(numpy, tell_object(self)) \
	each(tolist, tell_object(self)) \
	each(apply_, tell_object(self)) \
	each(map_, ops_blind()) \
	each(map2_, ops_blind())

#define GENERATOR_METHODS(each) \
	each(get_state, tell_object(result)) \
	each(set_state, tell_object(first))

/* Inductor's code checks its inputs and makes its buffers with these, however it was entered. */
#define INDUCTOR_FUNCTIONS(each) \
	each(assert_size_stride, ops_blind()) \
	each(_empty_strided_cpu, ops_blind()) \
	each(_empty_strided_cuda, ops_blind())

TENSOR_METHODS(STAND_IN)
GENERATOR_METHODS(STAND_IN)
INDUCTOR_FUNCTIONS(STAND_IN)

static const struct stand_in for_tensors[] = { TENSOR_METHODS(ROW) { 0 } };
static const struct stand_in for_generators[] = { GENERATOR_METHODS(ROW) { 0 } };
static const struct stand_in for_inductor[] = { INDUCTOR_FUNCTIONS(ROW) { 0 } };
/* clang-format on */

/* Has the kernel add 0 to it, in case a table is ever made constant. */
static bool is_writable(void *word)
{
	int saved_errno = errno, unused = 0;
	long result = syscall(SYS_futex, &unused, FUTEX_WAKE_OP_PRIVATE, 0, 0, word,
			      FUTEX_OP(FUTEX_OP_ADD, 0, FUTEX_OP_CMP_EQ, 0));

	errno = saved_errno;
	return result >= 0;
}

static void replace(struct method *method, const struct stand_in *stand_ins)
{
	for (; method && method->name; method++) {
		const struct stand_in *stand_in = stand_ins;

		while (stand_in->name && strcmp(method->name, stand_in->name) != 0)
			stand_in++;
		if (!stand_in->name || *stand_in->real || (method->flags & METHOD_WITH_CLASS))
			continue;
		if (!is_writable(&method->flags)) {
			ops_notice(NO_POINTERS);
			continue;
		}
		*stand_in->real = atomic_load_explicit(&method->function, memory_order_relaxed);
		atomic_store_explicit(&method->function, stand_in->function, memory_order_release);
	}
}

static void replace_in_class(void *const *class, const struct stand_in *stand_ins)
{
	size_t header = python.header_words;

	for (void *const *type = class ? *class : NULL; type; type = type[header + TYPE_BASE])
		if (strncmp(type[header + TYPE_NAME], "torch._C.", strlen("torch._C.")) == 0)
			replace(type[header + TYPE_METHODS], stand_ins);
}

/* Each is made in the course of `import torch`, well before its last import. */
static void replace_what_is_made(void)
{
	static atomic_bool has_classes, has_inductor; /* relaxed: they only choose who does it */
	void *module;

	if (!*python.tensor_class || atomic_load_explicit(&has_inductor, memory_order_relaxed))
		return;
	if (!atomic_exchange_explicit(&has_classes, true, memory_order_relaxed)) {
		replace_in_class(python.tensor_class, for_tensors);
		replace_in_class(python.generator_class, for_generators);
	}
	module = python.look_up(python.modules(), "torch._C._dynamo.guards");
	if (module && !atomic_exchange_explicit(&has_inductor, true, memory_order_relaxed) &&
	    python.definition(module))
		replace(python.definition(module)[python.header_words + MODULE_METHODS],
			for_inductor);
}

/* Python calls it, so the GIL is held. What an uncaught exception frees was not done with. */
static int audit(const char *event, void *arguments, void *context)
{
	(void)arguments, (void)context;
	if (strcmp(event, "import") == 0)
		replace_what_is_made();
	else if (strcmp(event, "sys.excepthook") == 0 && escapes_are_wanted())
		ops_failed();
	return 0;
}

/* 0 if unknown. The name follows the header and a size. */
static size_t find_header_words(const uintptr_t *type_type)
{
	for (size_t i = 2; type_type && i <= MAX_HEADER_WORDS; i++)
		if (memory_readable(type_type[i + TYPE_NAME], sizeof("type")) &&
		    memcmp((const void *)type_type[i + TYPE_NAME], "type", sizeof("type")) == 0)
			return i;
	return 0;
}

void bindings_watch(void *library)
{
	int (*holds_gil)(void) = dlsym(RTLD_DEFAULT, "PyGILState_Check");
	int (*is_running)(void) = dlsym(RTLD_DEFAULT, "Py_IsInitialized");
	int (*add_audit)(__typeof__(&audit), void *) = dlsym(RTLD_DEFAULT, "PySys_AddAuditHook");
	void (*clear_error)(void) = dlsym(RTLD_DEFAULT, "PyErr_Clear");

	python.modules = dlsym(RTLD_DEFAULT, "PyImport_GetModuleDict");
	python.look_up = dlsym(RTLD_DEFAULT, "PyDict_GetItemString");
	python.definition = dlsym(RTLD_DEFAULT, "PyModule_GetDef");
	python.tensor_class = dlsym(library, "THPVariableClass");
	python.generator_class = dlsym(library, "THPGeneratorClass");
	python.header_words = find_header_words(dlsym(RTLD_DEFAULT, "PyType_Type"));
	if (holds_gil && is_running && add_audit && clear_error && python.modules &&
	    python.look_up && python.definition && python.tensor_class && python.header_words &&
	    (!is_running() || holds_gil())) {
		if (add_audit(audit, NULL) == 0)
			return;
		if (is_running())
			clear_error();
	}
	ops_notice(NO_POINTERS);
}
