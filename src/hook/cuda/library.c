#include "hook/cuda/library.h"

#include <errno.h>
#include <string.h>

#include "hook/capture/libraries.h"
#include "hook/capture/modules.h"
#include "hook/capture/unload.h"
#include "hook/capture/walk.h"

#define NEAR_FRAMES 32 /* the innermost, among which a pool's allocator would be */
#define PASSES_ON 0
#define TORCH_ALLOCATOR "/libc10_cuda.so"

/* By a part of the path. The first that fits counts. */
static const struct {
	const char *part;
	enum library library;
} known[] = {
	{ "/libcudart", PASSES_ON },
	{ "/libcuda.so", PASSES_ON },
	{ "/libvgpu.so", PASSES_ON }, /* HAMi, which stands in for the driver as we do */
	{ "/libffi", PASSES_ON },
	{ "/libnccl", LIBRARY_NCCL },
	{ "/libnvshmem", LIBRARY_NVSHMEM },
	{ "/libuct", LIBRARY_UCX },
	{ "/libucm", LIBRARY_UCX },
	{ "/libucc", LIBRARY_UCX },
	{ "/libcublas", LIBRARY_CUBLAS },
	{ "/libcudnn", LIBRARY_CUDNN },
	{ "/libcufft", LIBRARY_CUFFT },
	{ "/libcurand", LIBRARY_CURAND },
	{ "/libcusolver", LIBRARY_CUSOLVER },
	{ "/libcusparse", LIBRARY_CUSPARSE },
	{ "/libcutensor", LIBRARY_CUTENSOR },
	{ "/libcufile", LIBRARY_CUFILE },
	{ "/libcupti", LIBRARY_CUPTI },
	{ "/libnvinfer", LIBRARY_TENSORRT },
	{ "/libnvcuvid", LIBRARY_CODECS },
	{ "/libnvidia-encode", LIBRARY_CODECS },
	{ "/libnvjpeg", LIBRARY_CODECS },
	{ "/libdali", LIBRARY_DALI },
	{ "/libc10", LIBRARY_PYTORCH },
	{ "/libtorch", LIBRARY_PYTORCH },
	{ "/cupy_backends/", LIBRARY_CUPY },
	{ "/site-packages/cupy/", LIBRARY_CUPY },
	{ "/xla_cuda_plugin", LIBRARY_XLA },
	{ "/jaxlib/", LIBRARY_XLA },
	{ "/libtensorflow", LIBRARY_TENSORFLOW },
	{ "/libonnxruntime", LIBRARY_ONNXRUNTIME },
	{ "/libggml", LIBRARY_GGML },
};

static const char *path_at(uintptr_t code, uint64_t generation)
{
	struct module module;
	const char *path;

	if (code == WIRE_GAP || modules_find(code, generation, &module))
		return "";
	/* Before glibc 2.35 a module is found without its name. */
	path = module.name ? module.name : libraries_path_of(&module.image);
	return path ? path : "";
}

/* A part that does not end in a slash is the start of the file's own name. */
static enum library library_of(const char *path)
{
	const char *file = strrchr(path, '/');

	for (size_t i = 0; file && i < sizeof(known) / sizeof(known[0]); i++) {
		const char *part = known[i].part;
		size_t len = strlen(part);

		if (part[len - 1] == '/' ? !!strstr(path, part) : strncmp(file, part, len) == 0)
			return known[i].library;
	}
	return LIBRARY_APP;
}

enum library cuda_library_at(const void *code)
{
	int saved_errno = errno;
	enum library library = library_of(path_at((uintptr_t)code, unload_generation()));

	errno = saved_errno;
	return library == PASSES_ON ? LIBRARY_APP : library;
}

/* It goes by a walk of its own, since an event may go without stacks. */
__attribute__((noinline)) struct asker cuda_find_asker(void)
{
	uint64_t frames[2 * NEAR_FRAMES];
	struct cut cut = { .frames = frames, .depth = 2 * NEAR_FRAMES };
	struct walk walk = { .generation = unload_generation() };
	struct asker asker = { PASSES_ON };
	int saved_errno = errno;

	machine_save(&walk.start);
	walk_stack(&walk, &cut, NULL);
	for (size_t i = 0; i < cut.seen && i < NEAR_FRAMES && !asker.may_be_pool; i++) {
		const char *path = path_at(frames[i], walk.generation);

		if (asker.library == PASSES_ON)
			asker.library = library_of(path);
		asker.may_be_pool = asker.library == LIBRARY_APP || strstr(path, TORCH_ALLOCATOR);
	}
	errno = saved_errno;
	return asker.library == PASSES_ON ? (struct asker){ LIBRARY_APP, true } : asker;
}
