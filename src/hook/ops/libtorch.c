#include "hook/ops/libtorch.h"

#include <dlfcn.h>
#include <string.h>

#include "hook/capture/memory.h"
#include "hook/ops/cxx.h"
#include "hook/ops/libtorch_tensor.h"

#define TAG_NONE 0
#define TAG_TENSOR 1
#define SCOPE_OPERATOR 0
#define SCOPE_NODE 1
#define CALL_SEARCH_BYTES 512
#define STREAM_WORDS 128 /* an ostringstream has 47 */
#define STREAM "_ZNSt7__cxx1119basic_ostringstreamIcSt11char_traitsIcESaIcEE"

/* at::RecordFunctionCallback */
struct callback {
	void (*start)(void); /* returns a unique_ptr, which C cannot say */
	void (*end)(const struct torch_call *call, void *context);
	double sampling;
	bool scopes[10];
	bool needs_inputs, needs_outputs, needs_ids;
	char room_to_grow[35];
};

/* std::vector<IValue> */
struct vector {
	const struct torch_value *begin, *end;
};

/* c10::detail::ListImpl */
struct list {
	uintptr_t counted[2];
	struct vector items;
};

/* A std::ostringstream, as far as its buffer's put area. libstdc++ promises this layout. */
union stream {
	struct {
		uintptr_t before[5];
		const char *begin, *end;
	} text;
	uintptr_t words[STREAM_WORDS];
};

static struct {
	uint64_t (*add)(struct callback callback);
	uint64_t (*add_for_thread)(struct callback callback);
	void (*remove)(uint64_t handle);
	void (*disable)(uint64_t handle);
	void (*enable)(uint64_t handle);
	const char *(*name)(const struct torch_call *call);
	bool (*is_list)(const struct torch_value *value);
	bool (*is_optional_list)(const struct torch_value *value);
	void (*open_stream)(union stream *stream);
	void (*close_stream)(union stream *stream);
	void (*print)(union stream *stream, const struct torch_schema *schema);
	int32_t (*wrap)(void *data, int64_t dims, const int64_t *shape, const int64_t *strides,
			int64_t offset, int32_t dtype, int32_t device_type, int32_t device_index,
			const struct torch_tensor ***tensor);
	int32_t (*copy)(const struct torch_tensor **to, const struct torch_tensor **from,
			int32_t non_blocking);
	int32_t (*delete)(const struct torch_tensor **tensor);
} torch;

static const struct {
	void *function;
	const char *name;
} symbols[] = {
	{ &torch.add, "_ZN2at17addGlobalCallbackENS_22RecordFunctionCallbackE" },
	{ &torch.add_for_thread, "_ZN2at22addThreadLocalCallbackENS_22RecordFunctionCallbackE" },
	{ &torch.remove, "_ZN2at14removeCallbackEm" },
	{ &torch.disable, "_ZN2at15disableCallbackEm" },
	{ &torch.enable, "_ZN2at16reenableCallbackEm" },
	{ &torch.name, "_ZNK2at14RecordFunction4nameEv" },
	{ &torch.is_list, "_ZNK3c106IValue12isTensorListEv" },
	{ &torch.is_optional_list, "_ZNK3c106IValue20isOptionalTensorListEv" },
	{ &torch.open_stream, STREAM "C1Ev" },
	{ &torch.close_stream, STREAM "D1Ev" },
	{ &torch.print, "_ZN3c10lsERSoRKNS_14FunctionSchemaE" },
	{ &torch.wrap, "aoti_torch_create_tensor_from_blob" },
	{ &torch.copy, "aoti_torch_copy_" },
	{ &torch.delete, "aoti_torch_delete_tensor_object" },
};

/* Offsets in a call. 0 until found. */
static struct {
	size_t schema, has_schema, inputs, outputs;
} offsets;

static const struct torch_tensor *specimen;
static struct torch_observer observers[2]; /* by scope */
static uint64_t handles[2];

/* Not static, as assembly may be all that calls them. */
__attribute__((used)) void libtorch_start_operator(const struct torch_call *call);
__attribute__((used)) void libtorch_start_node(const struct torch_call *call);

void libtorch_start_operator(const struct torch_call *call)
{
	observers[SCOPE_OPERATOR].start(call);
}

void libtorch_start_node(const struct torch_call *call)
{
	observers[SCOPE_NODE].start(call);
}

CXX_CALLBACK(start_operator, libtorch_start_operator);
CXX_CALLBACK(start_node, libtorch_start_node);

static void end_operator(const struct torch_call *call, void *context)
{
	(void)context;
	observers[SCOPE_OPERATOR].end(call);
}

static void end_node(const struct torch_call *call, void *context)
{
	(void)context;
	observers[SCOPE_NODE].end(call);
}

static const struct callback operator_callback = {
	.start = (void (*)(void))start_operator,
	.end = end_operator,
	.sampling = 1,
	.scopes[SCOPE_OPERATOR] = true,
	.needs_inputs = true,
	.needs_outputs = true,
};

/* To ask for a node's inputs would keep gradients alive, and have them copied. */
static const struct callback node_callback = {
	.start = (void (*)(void))start_node,
	.end = end_node,
	.sampling = 1,
	.scopes[SCOPE_NODE] = true,
};

static const void *field(const struct torch_call *call, size_t offset)
{
	return (const char *)call + offset;
}

/* 0 if it cannot be read. */
static uintptr_t word_at(uintptr_t addr)
{
	struct window window = { 0 };
	uintptr_t word;

	return addr && memory_read(&window, addr, &word) ? word : 0;
}

static bool is_specimen(uintptr_t value)
{
	return word_at(value) == (uintptr_t)specimen &&
	       (uint32_t)word_at(value + offsetof(struct torch_value, tag)) == TAG_TENSOR;
}

/*
 * The call is copy_(specimen, specimen, false). Before its inputs lie a sequence number, and before
 * that a variant of a string, of either ABI's size, and a schema. A schema starts with its name.
 */
static void study_start(const struct torch_call *call)
{
	static const size_t word = sizeof(uintptr_t), string_words[] = { 4, 1 };
	uintptr_t start = (uintptr_t)call;

	for (size_t at = 6 * word; at < CALL_SEARCH_BYTES && !offsets.inputs; at += word)
		if (word_at(start + at + word) == 3 && is_specimen(word_at(start + at)) &&
		    is_specimen(word_at(start + at) + sizeof(struct torch_value)))
			offsets.inputs = at;
	if (!offsets.inputs || (uint8_t)word_at(start + offsets.inputs - 2 * word) != 1)
		return;
	offsets.has_schema = offsets.inputs - 2 * word;
	for (size_t i = 0; i < 2; i++) {
		size_t at = offsets.has_schema - string_words[i] * word;

		if (!offsets.schema && word_at(word_at(start + at)) == (uintptr_t)torch.name(call))
			offsets.schema = at;
	}
}

static void study_end(const struct torch_call *call)
{
	static const size_t word = sizeof(uintptr_t);
	uintptr_t start = (uintptr_t)call;

	for (size_t at = offsets.inputs + word; at < CALL_SEARCH_BYTES && !offsets.outputs;
	     at += word)
		if (word_at(start + at + word) - word_at(start + at) ==
			    sizeof(struct torch_value) &&
		    is_specimen(word_at(start + at)))
			offsets.outputs = at;
}

/* Copying a tensor to itself does nothing, and this one's memory is ours. */
static void study_call(const struct torch_tensor **tensor)
{
	uint64_t handle;

	specimen = *tensor;
	observers[SCOPE_OPERATOR] = (struct torch_observer){ study_start, study_end };
	handle = torch.add_for_thread(operator_callback);
	torch.copy(tensor, tensor, 0);
	torch.remove(handle);
}

static const struct torch_tensor **make(const struct specimen *plan)
{
	const struct torch_tensor **tensor;

	return torch.wrap(plan->data, plan->dims, plan->shape, plan->strides, plan->offset,
			  plan->dtype, 0, -1, &tensor) == 0
		       ? tensor
		       : NULL;
}

const char *libtorch_study(void *library)
{
	bool is_known = true;

	for (size_t i = 0; i < sizeof(symbols) / sizeof(symbols[0]); i++) {
		void *address = dlsym(library, symbols[i].name);

		if (!address)
			return symbols[i].name;
		memcpy(symbols[i].function, &address, sizeof(address));
	}
	for (size_t i = 0; i < SPECIMEN_COUNT && is_known; i++) {
		const struct torch_tensor **tensor = make(&specimens[i]);

		if (!tensor)
			return "c10::TensorImpl";
		is_known = libtorch_study_tensor(*tensor, &specimens[i]);
		if (is_known && !i)
			study_call(tensor);
		torch.delete(tensor);
	}
	if (!is_known)
		return "c10::TensorImpl";
	return offsets.schema && offsets.outputs ? NULL : "at::RecordFunction";
}

void libtorch_observe(struct torch_observer operators, struct torch_observer nodes)
{
	observers[SCOPE_OPERATOR] = operators;
	observers[SCOPE_NODE] = nodes;
	handles[SCOPE_OPERATOR] = torch.add(operator_callback);
	handles[SCOPE_NODE] = torch.add(node_callback);
}

void libtorch_enable_observers(bool is_enabled)
{
	for (size_t i = 0; i < sizeof(handles) / sizeof(handles[0]); i++)
		(is_enabled ? torch.enable : torch.disable)(handles[i]);
}

const char *libtorch_name(const struct torch_call *call)
{
	return torch.name(call);
}

const struct torch_schema *libtorch_schema(const struct torch_call *call)
{
	return *(const uint8_t *)field(call, offsets.has_schema) == 1
		       ? *(const struct torch_schema *const *)field(call, offsets.schema)
		       : NULL;
}

static struct torch_values items_of(const struct vector *vector)
{
	return (struct torch_values){ vector->begin, (size_t)(vector->end - vector->begin) };
}

struct torch_values libtorch_inputs(const struct torch_call *call)
{
	return *(const struct torch_values *)field(call, offsets.inputs);
}

struct torch_values libtorch_outputs(const struct torch_call *call)
{
	return items_of(field(call, offsets.outputs));
}

bool libtorch_print(const struct torch_schema *schema,
		    bool (*take)(void *context, const char *text, size_t len), void *context)
{
	union stream stream;
	bool result;

	torch.open_stream(&stream);
	torch.print(&stream, schema);
	result = stream.text.begin &&
		 take(context, stream.text.begin, (size_t)(stream.text.end - stream.text.begin));
	torch.close_stream(&stream);
	return result;
}

struct torch_values libtorch_tensors(const struct torch_value *value)
{
	if (value->tag == TAG_TENSOR)
		return (struct torch_values){ value, 1 };
	if (value->tag != TAG_NONE && (torch.is_list(value) || torch.is_optional_list(value)))
		return items_of(&((const struct list *)value->payload)->items);
	return (struct torch_values){ 0 };
}

const struct torch_tensor *libtorch_tensor(const struct torch_value *value)
{
	return value->tag == TAG_TENSOR ? value->payload : NULL;
}
