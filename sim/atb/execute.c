/*
 * The C++ methods by which ATB runs an operation, under their mangled names and with their objects'
 * layouts. Each is called through the loader's tables, as in the real library.
 */
#include <stdlib.h>
#include <string.h>

#include "../common/basics.h"
#include "../include/atb.h"
#include "../include/launch.h"

#define ERROR_INVALID_PARAM 1
#define ERROR_RT_FAIL 4
#define INLINE_TENSORS 64
#define MAX_TENSORS 256
#define MKI_ITEMS 48

struct string {
	char *text;
	size_t len;
	char within[16];
};

struct tensor {
	int32_t dtype, format;
	int64_t dims[ATB_MAX_DIMS];
	uint64_t dim_count;
	void *device_data, *host_data;
	uint64_t size;
};

struct tensors {
	size_t capacity, size;
	struct tensor storage[INLINE_TENSORS + 1];
	struct tensor *heap;
};

struct pack {
	struct tensors in, out;
	struct acl_stream *stream; /* for what a runner's pack has more */
};

struct mki_tensors {
	struct {
		int32_t dtype, format;
		int64_t dims[MKI_ITEMS + 1];
		size_t dim_count;
		int64_t *strides[3];
		int64_t offset;
		void *data;
		size_t size;
		void *host_data;
	} storage[MKI_ITEMS + 1];
	size_t size;
};

struct kernel {
	const struct atb_node *node; /* first, as a method takes it for the object */
	struct mki_tensors in, out;
};

struct context {
	struct acl_stream *stream;
	int execute_type;
};

enum {
	EXECUTE_NORMAL,
	EXECUTE_PRELAUNCH,
	EXECUTE_LAUNCH
};

#pragma GCC visibility push(default)
int execute_operation(const struct atb_node **operation, const struct pack *pack, void *workspace,
		      uint64_t size,
		      struct context *context) __asm__("_ZN3atb13OperationBase7ExecuteERKNS_"
						       "11VariantPackEPhmPNS_7ContextE");
int execute_runner(const struct atb_node **runner, const struct pack *pack) __asm__(
	"_ZN3atb6Runner7ExecuteERNS_17RunnerVariantPackE");
int run_kernel(struct kernel *kernel,
	       struct acl_stream *stream) __asm__("_ZN3atb16MkiNodeImplement3RunEPv");
int execute_type(struct context *context) __asm__("_ZN3atb11ContextBase14GetExecuteTypeEv");
struct mki_tensors *
inputs_of(struct kernel *kernel) __asm__("_ZN3atb16MkiNodeImplement12GetInTensorsEv");
struct mki_tensors *
outputs_of(struct kernel *kernel) __asm__("_ZN3atb16MkiNodeImplement13GetOutTensorsEv");
struct string
operation_name(const struct atb_node **object) __asm__("_ZNK3atb13OperationBase7GetNameB5cxx11Ev");
struct string
runner_name(const struct atb_node **object) __asm__("_ZNK3atb6Runner16GetOperationNameB5cxx11Ev");
struct string
kernel_name(const struct atb_node **object) __asm__("_ZNK3atb16MkiNodeImplement7GetNameB5cxx11Ev");
#pragma GCC visibility pop

/* Volatile, or a compiler might call them directly. */
static __typeof__(execute_operation) *const volatile operation_method = execute_operation;
static __typeof__(execute_runner) *const volatile runner_method = execute_runner;
static __typeof__(run_kernel) *const volatile kernel_method = run_kernel;

/* C does not know where its result will lie, so even a short text is on the heap. */
static struct string name_of(const struct atb_node *node)
{
	struct string string = { sim_zalloc(strlen(node->name) + 1), strlen(node->name) };

	memcpy(string.text, node->name, string.len);
	return string;
}

struct string operation_name(const struct atb_node **object)
{
	return name_of(*object);
}

struct string runner_name(const struct atb_node **object)
{
	return name_of(*object);
}

struct string kernel_name(const struct atb_node **object)
{
	return name_of(*object);
}

int execute_type(struct context *context)
{
	return context->execute_type;
}

struct mki_tensors *inputs_of(struct kernel *kernel)
{
	return &kernel->in;
}

struct mki_tensors *outputs_of(struct kernel *kernel)
{
	return &kernel->out;
}

int run_kernel(struct kernel *kernel, struct acl_stream *stream)
{
	const struct rt_kernel binary = { kernel->node->name };

	return rtKernelLaunchWithHandleV2(&binary, 7, 1, kernel, kernel, stream, kernel)
		       ? ERROR_RT_FAIL
		       : 0;
}

static void fill_for_kernel(struct mki_tensors *list, const struct atb_tensor *given, size_t count)
{
	for (list->size = 0; list->size < count; list->size++, given++) {
		__auto_type tensor = &list->storage[list->size];

		tensor->dtype = given->dtype;
		memcpy(tensor->dims, given->shape, sizeof(given->shape));
		tensor->dim_count = given->dims;
		tensor->data = given->data;
		tensor->size = given->bytes;
	}
}

static void fill(struct tensors *list, const struct atb_tensor *given, size_t count)
{
	if (count > INLINE_TENSORS)
		list->heap = sim_zalloc((list->capacity = MAX_TENSORS) * sizeof(*list->heap));
	for (list->size = 0; list->size < count; list->size++, given++) {
		struct tensor *tensor = (list->heap ? list->heap : list->storage) + list->size;

		*tensor = (struct tensor){ given->dtype, .dim_count = given->dims,
					   .device_data = given->data, .size = given->bytes };
		memcpy(tensor->dims, given->shape, sizeof(given->shape));
	}
}

/* NULL if there are too many tensors. */
static struct pack *pack_new(const struct atb_node *node, struct acl_stream *stream)
{
	struct pack *pack;

	if (node->input_count > MAX_TENSORS || node->output_count > MAX_TENSORS)
		return NULL;
	pack = sim_zalloc(sizeof(*pack));
	fill(&pack->in, node->inputs, node->input_count);
	fill(&pack->out, node->outputs, node->output_count);
	pack->stream = stream;
	return pack;
}

static void pack_free(struct pack *pack)
{
	free(pack->in.heap);
	free(pack->out.heap);
	free(pack);
}

static int run_as_kernel(const struct atb_node *node, struct acl_stream *stream)
{
	struct kernel *kernel;
	int status;

	if (node->input_count > MKI_ITEMS || node->output_count > MKI_ITEMS)
		return ERROR_INVALID_PARAM;
	kernel = sim_zalloc(sizeof(*kernel));
	kernel->node = node;
	fill_for_kernel(&kernel->in, node->inputs, node->input_count);
	fill_for_kernel(&kernel->out, node->outputs, node->output_count);
	status = kernel_method(kernel, stream);
	free(kernel);
	return status;
}

static int run_as_operation(const struct atb_node *node, struct acl_stream *stream)
{
	struct pack *pack = pack_new(node, stream);
	int status = pack ? runner_method(&node, pack) : ERROR_INVALID_PARAM;

	if (pack)
		pack_free(pack);
	return status;
}

int execute_runner(const struct atb_node **runner, const struct pack *pack)
{
	int status = 0;

	for (size_t i = 0; i < (*runner)->part_count && !status; i++) {
		const struct atb_node *part = &(*runner)->parts[i];

		status = (part->part_count ? run_as_operation : run_as_kernel)(part, pack->stream);
	}
	return status;
}

int execute_operation(const struct atb_node **operation, const struct pack *pack, void *workspace,
		      uint64_t size, struct context *context)
{
	if (!pack || (size && !workspace))
		return ERROR_INVALID_PARAM;
	return context->execute_type == EXECUTE_PRELAUNCH
		       ? 0
		       : run_as_operation(*operation, context->stream);
}

int atb_execute(const struct atb_node *operation, void *workspace, uint64_t size,
		struct acl_stream *stream, int in_two_calls)
{
	struct context context = { stream, in_two_calls ? EXECUTE_PRELAUNCH : EXECUTE_NORMAL };
	struct pack *pack = pack_new(operation, NULL);
	int status;

	if (!pack)
		return ERROR_INVALID_PARAM;
	status = operation_method(&operation, pack, workspace, size, &context);
	context.execute_type = EXECUTE_LAUNCH;
	if (in_two_calls && !status)
		status = operation_method(&operation, pack, workspace, size, &context);
	pack_free(pack);
	return status;
}
