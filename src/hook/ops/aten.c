#include "hook/ops/aten.h"

#include <dlfcn.h>
#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "hook/capture/hash.h"
#include "hook/ops/bindings.h"
#include "hook/ops/escapes.h"
#include "hook/ops/operators.h"
#include "hook/symbol.h"

#define MAX_NESTING 8
#define MAX_REMEMBERED 12

HOOK_EXPORT void _ZN3c1011initLoggingEv(void);

struct access {
	uint64_t addr, bytes;
	uint32_t shape; /* a hash */
	uint8_t flags;
	bool is_argument; /* of the operator that was told, so it outlives all inner ones */
};

/*
 * An operator is told of unless it runs inside one of ATen's own. Such an inner one lends its
 * accesses to the outer, less those that were told already.
 */
static HOOK_THREAD_LOCAL struct {
	const struct torch_call *open[MAX_NESTING];
	uint32_t levels[MAX_NESTING];
	uint32_t compiled_depth;
	uint8_t depth;
	bool is_inside_aten;
	uint8_t remembered;
	struct access told[MAX_REMEMBERED];
} self;

/* The starts of the names under which PyTorch runs code that goes past its dispatcher. */
static const char *const compiled_names[] = {
	"Torch-Compiled Region",
	"CompiledFunction",
	"## Call CompiledFxGraph",
	"fused_",
};

void aten_note_free(void)
{
	while (self.remembered && !self.told[self.remembered - 1].is_argument)
		self.remembered--;
	/* Compiled code's own buffers come and go between its start and its end. */
	if (self.compiled_depth && ops_are_watched())
		ops_blind();
}

static uint32_t hash_shape(const struct tensor *tensor)
{
	return tensor->shape ? (uint32_t)hash_bytes(HASH_SEED, tensor->shape,
						    tensor->dims * sizeof(*tensor->shape))
			     : 0;
}

/*
 * What an operator reads back of its own output is no news either. Its result is, if an inner
 * operator wrote that in another shape.
 */
static bool was_told(const struct tensor *tensor, unsigned flags, bool is_result)
{
	for (const struct access *told = self.told; told < self.told + self.remembered; told++)
		if (tensor->addr - told->addr < told->bytes &&
		    tensor->addr - told->addr + tensor->bytes <= told->bytes &&
		    (!(flags & ~told->flags) || (told->flags & ACCESS_WRITE)) &&
		    (!is_result || !flags || told->shape == hash_shape(tensor)))
			return true;
	return false;
}

static bool is_argument(const struct tensor *tensor)
{
	for (size_t i = 0; i < self.remembered && self.told[i].is_argument; i++)
		if (tensor->addr - self.told[i].addr < self.told[i].bytes)
			return true;
	return false;
}

enum moment {
	OWN_START,
	OWN_END,
	INNER_START,
	INNER_END,
};

static void tell_tensor(const struct torch_value *value, unsigned flags, enum moment moment)
{
	struct tensor tensor;
	enum tensor_kind kind = libtorch_describe(libtorch_tensor(value), &tensor);

	if (kind == TENSOR_OPAQUE && flags)
		ops_blind();
	if (kind != TENSOR_PLAIN ||
	    (moment != OWN_START && was_told(&tensor, flags, moment == OWN_END)))
		return;
	/* Some hand back their argument untouched, as dropout does in inference. */
	if ((moment == OWN_END || moment == INNER_END) && is_argument(&tensor))
		return;
	ops_access(&tensor, flags);
	if (self.remembered == MAX_REMEMBERED && !self.told[MAX_REMEMBERED - 1].is_argument)
		self.remembered--;
	if (self.remembered < MAX_REMEMBERED - (moment == OWN_START))
		self.told[self.remembered++] =
			(struct access){ tensor.addr, tensor.bytes, hash_shape(&tensor), flags,
					 moment == OWN_START };
}

/* A boxed call shows the interpreter's whole stack, of which the operator's values are the last. */
static bool keep_last(struct torch_values *values, size_t count)
{
	if (values->count < count)
		return false;
	values->items += values->count - count;
	values->count = count;
	return true;
}

static void tell_values(struct torch_values values, const uint8_t *roles, enum moment moment)
{
	bool is_inner = moment == INNER_START || moment == INNER_END;

	for (size_t i = 0; i < values.count; i++) {
		unsigned flags = roles[i] & ~ROLE_TENSORS;
		struct torch_values tensors;

		if (!roles[i] || (is_inner && !flags))
			continue;
		tensors = libtorch_tensors(&values.items[i]);
		for (size_t n = 0; n < tensors.count; n++)
			tell_tensor(&tensors.items[n], flags, moment);
	}
}

/* Then it is only being traced, or a subclass will run other operators on what it wraps. */
static bool starts_hollow(struct torch_values inputs, const uint8_t *roles)
{
	struct tensor tensor;

	for (size_t i = 0; i < inputs.count; i++)
		if (roles[i])
			return libtorch_describe(libtorch_tensor(&inputs.items[i]), &tensor) ==
			       TENSOR_HOLLOW;
	return false;
}

static bool is_compiled(const struct torch_call *call)
{
	const char *name = libtorch_name(call);

	for (size_t i = 0; i < sizeof(compiled_names) / sizeof(compiled_names[0]); i++)
		if (*name == *compiled_names[i] &&
		    strncmp(name, compiled_names[i], strlen(compiled_names[i])) == 0)
			return true;
	return false;
}

static void start_region(const struct torch_call *call)
{
	if (!is_compiled(call))
		return;
	self.compiled_depth++;
	if (ops_are_watched())
		ops_blind();
}

static void end_region(const struct torch_call *call)
{
	if (!self.compiled_depth || !is_compiled(call))
		return;
	self.compiled_depth--;
	if (ops_are_watched())
		ops_blind();
}

static void start_operator(const struct torch_call *call)
{
	const struct torch_schema *key = libtorch_schema(call);
	struct torch_values inputs = libtorch_inputs(call);
	bool is_inner = self.is_inside_aten || self.depth == MAX_NESTING;
	const struct schema *schema;
	bool has_inputs;

	if (!key) {
		start_region(call);
		return;
	}
	if (!self.depth && !ops_are_watched())
		return;
	schema = operators_find(key, libtorch_name(call));
	has_inputs = keep_last(&inputs, schema->arguments);
	if (!is_inner) {
		if (has_inputs && !schema->is_custom && starts_hollow(inputs, schema->roles))
			return;
		self.open[self.depth] = call;
		self.is_inside_aten = !schema->is_custom;
		self.remembered = 0;
		self.levels[self.depth++] = ops_begin(OP_ATEN, libtorch_name(call), 0, 0);
	}
	if (has_inputs)
		tell_values(inputs, schema->roles, is_inner ? INNER_START : OWN_START);
	if (!has_inputs || schema->is_blind)
		ops_blind();
}

static void end_operator(const struct torch_call *call)
{
	const struct torch_schema *key = libtorch_schema(call);
	bool is_own = self.depth && self.open[self.depth - 1] == call;
	struct torch_values outputs = libtorch_outputs(call);
	const struct schema *schema;
	bool has_outputs;

	if (!key)
		end_region(call);
	if (!key || !self.depth)
		return;
	schema = operators_find(key, libtorch_name(call));
	has_outputs = keep_last(&outputs, schema->results);
	if (has_outputs)
		tell_values(outputs, schema->roles + schema->arguments,
			    is_own ? OWN_END : INNER_END);
	if (!is_own)
		return;
	if (!has_outputs)
		ops_failed();
	ops_end(self.levels[--self.depth]);
	self.is_inside_aten = false;
	self.remembered = 0;
}

static void follow_steps(bool is_wanted)
{
	static atomic_bool is_enabled = true;

	if (atomic_exchange_explicit(&is_enabled, is_wanted, memory_order_relaxed) != is_wanted)
		libtorch_enable_observers(is_wanted);
}

static void observe(void *library)
{
	const char *obstacle = libtorch_study(library);
	char text[WIRE_MAX_CAPTION_BYTES];
	void *bindings;

	if (obstacle) {
		snprintf(text, sizeof(text),
			 "--ops cannot see this PyTorch's operators, as it does not know its %s. "
			 "Releases from 2.6 to 2.16 are known to work.",
			 obstacle);
		ops_notice(text);
		return;
	}
	libtorch_observe((struct torch_observer){ start_operator, end_operator },
			 (struct torch_observer){ start_region, end_region });
	bindings = escapes_prepare();
	if (bindings)
		bindings_watch(bindings);
	ops_announce(follow_steps);
}

/* As a constructor, this finds the PyTorch of a program that is linked with it. */
__attribute__((constructor)) static void observe_if_loaded(void)
{
	static atomic_flag was_found = ATOMIC_FLAG_INIT;
	int saved_errno = errno;
	void *library;

	if (!hook_wants(FEATURE_OPS))
		return;
	library = dlopen(LIBTORCH, RTLD_NOLOAD | RTLD_LAZY);
	if (library && !atomic_flag_test_and_set_explicit(&was_found, memory_order_relaxed))
		observe(library);
	dlerror(); /* our failures are not for the job to find */
	errno = saved_errno;
}

/* c10::initLogging(), the first thing that `import torch` calls once its libraries are loaded. */
void _ZN3c1011initLoggingEv(void)
{
	__auto_type real = SYMBOL_REAL(_ZN3c1011initLoggingEv, "libc10.so");

	if (real)
		real();
	observe_if_loaded();
}
