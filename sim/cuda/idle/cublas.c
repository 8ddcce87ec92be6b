/*
 * The calls of cuBLAS that a transformer makes. It is loaded ahead of the real library, which
 * cannot start on a simulated driver. As there, a handle takes device memory outside every pool.
 */
#include <string.h>

#include "../../common/basics.h"
#include "../include/driver.h"

#define HANDLE_BYTES (8 * MIB)
#define ALLOCATION_FAILED 3
#define EXECUTION_FAILED 13
#define HEURISTIC_SIZE 96

#define SUCCEEDS(name)    \
	int name(void)    \
	{                 \
		return 0; \
	}
#define MULTIPLIES(name)           \
	int name(void)             \
	{                          \
		return multiply(); \
	}

static struct cu_function *kernel;

__attribute__((constructor)) static void make_kernel(void)
{
	cuModuleGetFunction(&kernel, NULL, "gemm");
}

static int multiply(void)
{
	return cuLaunchKernel(kernel, 1, 1, 1, 1, 1, 1, 0, NULL, NULL, NULL) ? EXECUTION_FAILED : 0;
}

#pragma GCC visibility push(default)

int cublasCreate_v2(uint64_t *handle)
{
	return cuMemAlloc_v2(handle, HANDLE_BYTES) ? ALLOCATION_FAILED : 0;
}

int cublasDestroy_v2(uint64_t handle)
{
	return cuMemFree_v2(handle) ? EXECUTION_FAILED : 0;
}

int cublasGetMathMode(uint64_t handle, int *mode)
{
	(void)handle;
	*mode = 0;
	return 0;
}

int cublasLtMatmulAlgoGetHeuristic(void *handle, void *operation, void *a, void *b, void *c,
				   void *d, void *preference, int room, void *results, int *count)
{
	(void)handle, (void)operation, (void)a, (void)b, (void)c, (void)d, (void)preference;
	*count = room > 0;
	memset(results, 0, *count * HEURISTIC_SIZE);
	return 0;
}

SUCCEEDS(cublasSetMathMode)
SUCCEEDS(cublasSetPointerMode_v2)
SUCCEEDS(cublasSetStream_v2)
SUCCEEDS(cublasSetWorkspace_v2)

MULTIPLIES(cublasDgemm_v2)
MULTIPLIES(cublasGemmEx)
MULTIPLIES(cublasGemmStridedBatchedEx)
MULTIPLIES(cublasSgemmEx)
MULTIPLIES(cublasSgemm_v2)
MULTIPLIES(cublasSgemmStridedBatched)
MULTIPLIES(cublasSgemv_v2)
MULTIPLIES(cublasLtMatmul)

#pragma GCC visibility pop
