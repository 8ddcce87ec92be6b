/*
 * PyTorch's C++ objects, as seen from C. No offset that has moved between releases is assumed: each
 * is found in a tensor and a call that are made for the purpose, and the rest are checked there.
 */
#ifndef MEMTOP_HOOK_OPS_LIBTORCH_H
#define MEMTOP_HOOK_OPS_LIBTORCH_H

#include "hook/ops/ops.h"

#define LIBTORCH "libtorch_cpu.so"

struct torch_call;   /* at::RecordFunction */
struct torch_schema; /* c10::FunctionSchema */
struct torch_tensor; /* c10::TensorImpl */

/* c10::IValue */
struct torch_value {
	const void *payload;
	uint32_t tag;
};

struct torch_values {
	const struct torch_value *items;
	size_t count;
};

/* Returns NULL, or what about this PyTorch is not as expected. The rest may be called after NULL.
 */
const char *libtorch_study(void *library);

struct torch_observer {
	void (*start)(const struct torch_call *call);
	void (*end)(const struct torch_call *call);
};

/* Of operators and Python's regions, with their values, or of autograd's nodes. On all threads. */
void libtorch_observe(struct torch_observer operators, struct torch_observer nodes);
void libtorch_enable_observers(bool is_enabled);

const char *libtorch_name(const struct torch_call *call);
const struct torch_schema *libtorch_schema(const struct torch_call *call); /* NULL: no operator */

/* The inputs are there at the start only, and the outputs at the end of a call that succeeded. */
struct torch_values libtorch_inputs(const struct torch_call *call);
struct torch_values libtorch_outputs(const struct torch_call *call);

/* Passes on the schema as PyTorch prints it, and returns what take() does. Calls malloc. */
bool libtorch_print(const struct torch_schema *schema,
		    bool (*take)(void *context, const char *text, size_t len), void *context);

/* The value itself if it is a tensor, the items of a list of tensors, and else nothing. */
struct torch_values libtorch_tensors(const struct torch_value *value);

enum tensor_kind {
	TENSOR_ABSENT, /* None, undefined or without elements */
	TENSOR_HOLLOW, /* fake, meta, or a wrapper whose inner tensors go to operators of their own
			*/
	TENSOR_OPAQUE, /* sparse and the like: it has memory, but no storage that shows where */
	TENSOR_PLAIN,
};

/* NULL if the value is no tensor. */
const struct torch_tensor *libtorch_tensor(const struct torch_value *value);

/* Fills in *tensor if it is plain. Accepts NULL. */
enum tensor_kind libtorch_describe(const struct torch_tensor *impl, struct tensor *tensor);

#endif
