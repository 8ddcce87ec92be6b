#include "hook/ops/escapes.h"

#include <dlfcn.h>
#include <link.h>

#include "hook/symbol.h"

#define LIBTORCH_PYTHON "libtorch_python.so"

static uintptr_t bindings_start, bindings_end; /* of libtorch_python's code */
static atomic_bool is_prepared;
static HOOK_THREAD_LOCAL bool overlooks;

void escapes_overlook(bool is_overlooking)
{
	overlooks = is_overlooking;
}

bool escapes_are_wanted(void)
{
	/* Acquire, with the release in escapes_prepare(). */
	return atomic_load_explicit(&is_prepared, memory_order_acquire) && !overlooks &&
	       ops_are_watched();
}

void escapes_tell(const struct torch_tensor *impl)
{
	struct tensor tensor;

	if (libtorch_describe(impl, &tensor) == TENSOR_PLAIN)
		ops_access(&tensor, ACCESS_ESCAPE);
}

void *escapes_prepare(void)
{
	void *bindings = dlopen(LIBTORCH_PYTHON, RTLD_NOLOAD | RTLD_LAZY);
	struct link_map *map;

	if (bindings && dlinfo(bindings, RTLD_DI_LINKMAP, &map) == 0) {
		bindings_start = map->l_addr;
		bindings_end = (uintptr_t)map->l_ld;
	}
	atomic_store_explicit(&is_prepared, true, memory_order_release);
	return bindings;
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

	if (is_loaded && escapes_are_wanted() &&
	    (caller < bindings_start || caller >= bindings_end))
		escapes_tell(*caster);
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
		if (escapes_are_wanted())                                                   \
			escapes_tell(*tensor);                                              \
		return real ? real(tensor, out, flag) : NULL;                               \
	}

DLPACK(_ZN2at8toDLPackERKNS_6TensorE)
DLPACK(_ZN2at17toDLPackVersionedERKNS_6TensorE)
DLPACK(_ZN2at25toDLPackVersionedReadOnlyERKNS_6TensorE)
DLPACK(_ZN2at17toDLPackNonOwningERKNS_6TensorEP8DLTensor)
DLPACK(_ZN2at17toDLPackNonOwningERKNS_6TensorEP8DLTensorb)

/* How code that AOTInductor has compiled comes by each of its pointers. */
HOOK_EXPORT int32_t aoti_torch_get_data_ptr(const struct torch_tensor *const *tensor, void **data);

int32_t aoti_torch_get_data_ptr(const struct torch_tensor *const *tensor, void **data)
{
	__auto_type real = SYMBOL_REAL(aoti_torch_get_data_ptr, LIBTORCH);
	int32_t status = real ? real(tensor, data) : 1;

	if (status == 0 && escapes_are_wanted())
		escapes_tell(*tensor);
	return status;
}
