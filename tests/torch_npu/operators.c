/* What the operator library must do beyond returning 0: keep shapes, ask for workspaces, launch. */
#include <dlfcn.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

struct tensor {
	uint64_t rank;
	int64_t dims[];
};

struct tensor_list {
	uint64_t count;
	struct tensor *tensors[];
};

/* A count, and then that many items of eight bytes. */
static void *counted_copy(const void *items, uint64_t count)
{
	uint64_t *copy = malloc((1 + count) * sizeof(*copy));

	if (!copy)
		abort();
	copy[0] = count;
	if (count)
		memcpy(copy + 1, items, count * sizeof(*copy));
	return copy;
}

/* The caller's other arguments, the strides and the storage, are of no use here. */
struct tensor *aclCreateTensor(const int64_t *dims, uint64_t rank)
{
	return counted_copy(dims, rank);
}

int aclDestroyTensor(struct tensor *tensor)
{
	free(tensor);
	return 0;
}

struct tensor_list *aclCreateTensorList(struct tensor *const *tensors, uint64_t count)
{
	return counted_copy(tensors, count);
}

int aclDestroyTensorList(struct tensor_list *list)
{
	for (uint64_t i = 0; list && i < list->count; i++)
		free(list->tensors[i]);
	free(list);
	return 0;
}

/* A result whose shape depends on the data, as nonzero's does, is as large as it could be. */
int aclGetViewShape(const struct tensor *tensor, int64_t **dims, uint64_t *rank)
{
	*dims = calloc(tensor->rank + 1, sizeof(**dims));
	if (!*dims)
		abort();
	memcpy(*dims, tensor->dims, tensor->rank * sizeof(**dims));
	*rank = tensor->rank;
	return 0;
}

/* A product of matrices asks for a float for each element of its result. */
int aclnnMmGetWorkspaceSize(const struct tensor *left, const struct tensor *right,
			    const struct tensor *result, int8_t precision, uint64_t *bytes)
{
	(void)left, (void)right, (void)precision;
	*bytes = sizeof(float);
	for (uint64_t i = 0; i < result->rank; i++)
		*bytes *= result->dims[i];
	return 0;
}

__typeof__(aclnnMmGetWorkspaceSize) aclnnMatmulGetWorkspaceSize
	__attribute__((alias("aclnnMmGetWorkspaceSize")));

/* It launches a kernel too, by the runtime's call that the real one ends in. */
int aclnnMm(void *workspace, uint64_t bytes, void *executor, void *stream)
{
	int (*launch)(const char *, const char *, uint32_t, void *) =
		dlsym(dlopen("libsimnpu.so", RTLD_NOW), "simnpu_launch");

	(void)workspace, (void)bytes, (void)executor;
	return launch("rtsLaunchKernelWithHostArgs", "MatMulV2", 24, stream);
}

__typeof__(aclnnMm) aclnnMatmul __attribute__((alias("aclnnMm")));
