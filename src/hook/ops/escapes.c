#include "hook/ops/escapes.h"

#include <dlfcn.h>
#include <link.h>
#include <string.h>

#include "hook/capture/memory.h"
#include "hook/ops/libtorch.h"
#include "hook/symbol.h"

#define LIBTORCH_PYTHON "libtorch_python.so"

/* Words from a PyTypeObject's name, the same in every Python 3. The header before it varies. */
#define TYPE_METHODS 26
#define TYPE_BASE 29
#define MAX_HEADER_WORDS 6
#define PYTHON_OBJECT_WORDS 8 /* a TensorImpl names its Python object within so many */

typedef void *method_fn(void *self, void *arguments, void *keywords);

/* PyMethodDef */
struct method {
	const char *name;
	_Atomic(method_fn *) function;
	int flags;
	const char *doc;
};

static struct {
	_Atomic(void *const *) tensor_class; /* until its methods are watched */
	size_t header_words;		     /* of every object */
	_Atomic size_t tensor_word;	     /* where a Tensor keeps its TensorImpl, or 0 */
	uintptr_t start, end;		     /* of libtorch_python's code */
} python;

static atomic_bool is_prepared;
static HOOK_THREAD_LOCAL bool overlooks;

void escapes_overlook(bool is_overlooking)
{
	overlooks = is_overlooking;
}

static bool is_wanted(void)
{
	/* Acquire, with the release in escapes_prepare(). */
	return atomic_load_explicit(&is_prepared, memory_order_acquire) && !overlooks &&
	       ops_are_watched();
}

static void tell(const struct torch_tensor *impl)
{
	struct tensor tensor;

	if (libtorch_describe(impl, &tensor) == TENSOR_PLAIN)
		ops_access(&tensor, ACCESS_ESCAPE);
}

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
		tell(words[at]);
	else
		ops_blind();
}

#define METHODS(each)                                                                      \
	each(data_ptr) each(const_data_ptr) each(numpy) each(tolist) each(untyped_storage) \
		each(apply_) each(map_) each(map2_)

/* None takes more than three arguments, and one that takes fewer is not harmed by more. */
#define STAND_IN(name)                                                         \
	static method_fn *real_##name;                                         \
	static void *watch_##name(void *self, void *arguments, void *keywords) \
	{                                                                      \
		if (is_wanted())                                               \
			tell_object(self);                                     \
		return real_##name(self, arguments, keywords);                 \
	}
#define ROW(name) { #name, watch_##name, &real_##name },

METHODS(STAND_IN)

static const struct {
	const char *name;
	method_fn *stand_in, **real;
} stand_ins[] = { METHODS(ROW) };

/* The method stays the same Python object, so nothing that inspects the class sees a change. */
static void watch_method(struct method *method)
{
	enum {
		FASTCALL = 0x80
	}; /* would take four */

	for (size_t i = 0; i < sizeof(stand_ins) / sizeof(stand_ins[0]); i++) {
		if (strcmp(method->name, stand_ins[i].name) != 0 || *stand_ins[i].real ||
		    (method->flags & FASTCALL))
			continue;
		*stand_ins[i].real = atomic_load_explicit(&method->function, memory_order_relaxed);
		atomic_store_explicit(&method->function, stand_ins[i].stand_in,
				      memory_order_release);
	}
}

void escapes_watch_methods(void)
{
	void *const *class = atomic_load_explicit(&python.tensor_class, memory_order_acquire);
	size_t name = python.header_words + 1;

	if (!class || !*class ||
	    !atomic_exchange_explicit(&python.tensor_class, NULL, memory_order_relaxed))
		return;
	/* Its methods lie in a vector that PyTorch puts together, which can be written. */
	for (void *const *type = *class; type; type = type[name + TYPE_BASE])
		if (strncmp(type[name], "torch._C.", strlen("torch._C.")) == 0)
			for (struct method *method = type[name + TYPE_METHODS];
			     method && method->name; method++)
				watch_method(method);
}

/* What an uncaught exception frees was not done with. */
static int audit(const char *event, void *arguments, void *context)
{
	(void)arguments, (void)context;
	if (strcmp(event, "sys.excepthook") == 0 && is_wanted())
		ops_failed();
	return 0;
}

/* 0 if unknown. The name follows the header and a size. */
static size_t find_header_words(const uintptr_t *type_type)
{
	for (size_t i = 2; type_type && i <= MAX_HEADER_WORDS; i++)
		if (memory_readable(type_type[i + 1], sizeof("type")) &&
		    memcmp((const void *)type_type[i + 1], "type", sizeof("type")) == 0)
			return i;
	return 0;
}

static void prepare_python(void *library)
{
	int (*holds_gil)(void) = dlsym(RTLD_DEFAULT, "PyGILState_Check");
	int (*is_running)(void) = dlsym(RTLD_DEFAULT, "Py_IsInitialized");
	int (*add_audit)(__typeof__(&audit), void *) = dlsym(RTLD_DEFAULT, "PySys_AddAuditHook");
	struct link_map *map;

	if (dlinfo(library, RTLD_DI_LINKMAP, &map) == 0) {
		python.start = map->l_addr;
		python.end = (uintptr_t)map->l_ld;
	}
	python.header_words = find_header_words(dlsym(RTLD_DEFAULT, "PyType_Type"));
	/* Release, with the acquire in escapes_watch_methods(). */
	if (python.header_words)
		atomic_store_explicit(&python.tensor_class, dlsym(library, "THPVariableClass"),
				      memory_order_release);
	if (holds_gil && is_running && add_audit && (!is_running() || holds_gil()))
		add_audit(audit, NULL);
}

void escapes_prepare(void)
{
	void *library = dlopen(LIBTORCH_PYTHON, RTLD_NOLOAD | RTLD_LAZY);

	if (library)
		prepare_python(library);
	atomic_store_explicit(&is_prepared, true, memory_order_release);
}

/* pybind11's caster, through which every C++ extension receives a tensor. PyTorch's own use
 * operators. */
#define LOAD_TENSOR _ZN8pybind116detail11type_casterIN2at6TensorEvE4loadENS_6handleEb
#define REAL(function, library) SYMBOL_REAL(function, library)

HOOK_EXPORT bool LOAD_TENSOR(const struct torch_tensor **caster, void *object, bool converts);

bool LOAD_TENSOR(const struct torch_tensor **caster, void *object, bool converts)
{
	__auto_type real = REAL(LOAD_TENSOR, LIBTORCH_PYTHON);
	uintptr_t caller = (uintptr_t)__builtin_return_address(0);
	bool is_loaded = real && real(caster, object, converts);

	if (is_loaded && is_wanted() && (caller < python.start || caller >= python.end))
		tell(*caster);
	return is_loaded;
}

/* at::toDLPack() and its kin, of which one takes two more arguments. */
#define DLPACK(function)                                                                    \
	HOOK_EXPORT void *function(const struct torch_tensor *const *tensor, void *out,     \
				   uintptr_t flag);                                         \
	void *function(const struct torch_tensor *const *tensor, void *out, uintptr_t flag) \
	{                                                                                   \
		__auto_type real = SYMBOL_REAL(function, LIBTORCH);                         \
                                                                                            \
		if (is_wanted())                                                            \
			tell(*tensor);                                                      \
		return real ? real(tensor, out, flag) : NULL;                               \
	}

DLPACK(_ZN2at8toDLPackERKNS_6TensorE)
DLPACK(_ZN2at17toDLPackVersionedERKNS_6TensorE)
DLPACK(_ZN2at25toDLPackVersionedReadOnlyERKNS_6TensorE)
DLPACK(_ZN2at17toDLPackNonOwningERKNS_6TensorEP8DLTensor)
DLPACK(_ZN2at17toDLPackNonOwningERKNS_6TensorEP8DLTensorb)
