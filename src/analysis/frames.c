#include "analysis/frames.h"

#include <inttypes.h>

#include "util/cxxname.h"
#include "util/patterns.h"
#include "util/text.h"

#define OPERATOR_PREFIX "at::_ops::"
#define AUTOGRAD_PREFIX "torch::autograd::"
#define GENERATED_PREFIX "generated::"

/* By the start of the file's name. */
static const char *const plumbing_modules[] = {
	"python", "libpython", "libffi", "_ctypes", "libc.so", "libc-", "libpthread", "ld-linux",
};
static const char *const library_modules[] = {
	"libascend",   "libacl",      "libruntime", "libms_tools_ext", "libatb",
	"libhccl",     "libc10",      "libtorch",   "libstdc++",       "libgomp",
	"libomp",      "libcuda",     "libcublas",  "libcudnn",	       "libcufft",
	"libcusolver", "libcusparse", "libnccl",    "libnv",
};
static const char *const plumbing_symbols[] = {
	"c10::impl::",
	"c10::Dispatcher::",
	"c10::callUnboxedKernelFunction",
	"c10::KernelFunction",
	"c10::TypedOperatorHandle",
	"::redispatch(",
	"std::_Function_handler",
	"pybind11::",
	"torch::autograd::VariableType::",
	"torch::autograd::THPVariable_",
	"at::detail::empty",
	"at::native::empty",
	"::set_output_",
	"c10::DefaultCPUAllocator::",
	"mstxMem",
	"MstxMem",
	"MstxMgr::",
};

/* A return type may come first, and parameters that mention the pattern must not count. */
static bool named_like(const char *text, const char *pattern)
{
	const char *found = strstr(text, pattern);

	return found && (size_t)(found - text) <= strcspn(text, "(");
}

/* nvcc links CUDA's runtime into the program, where only the names tell the two apart. */
static bool is_static_cudart(const char *function)
{
	static const char *const starts[] = { "libcudart_static_", "__cudart",
					      "cudart::", "cudaMalloc", "cudaHost" };

	return TEXT_MATCHES_ANY(starts, function, text_starts_with);
}

enum frame_role frame_role(const struct defs *defs, const struct frame *frame)
{
	const char *function = defs_string(defs, frame->function);
	const char *module = path_base(defs_string(defs, frame->module));
	const char *file = defs_string(defs, frame->file);

	if (frame->kind == FRAME_GAP)
		return FRAME_LIBRARY;
	if (frame->kind == FRAME_PYTHON)
		return python_role(defs, frame);
	if (TEXT_MATCHES_ANY(plumbing_modules, module, text_starts_with) ||
	    text_equals(function, "_start") ||
	    TEXT_MATCHES_ANY(plumbing_symbols, function, named_like))
		return FRAME_PLUMBING;
	if (TEXT_MATCHES_ANY(library_modules, module, text_starts_with) ||
	    text_starts_with(file, "/usr/include/") || is_static_cudart(function))
		return FRAME_LIBRARY;
	return strstr(module, ".so") || !*module ? FRAME_LAUNCHER : FRAME_USER;
}

static bool frame_is_interpreter(const struct defs *defs, const struct frame *frame)
{
	return frame->kind == FRAME_NATIVE &&
	       text_starts_with(defs_string(defs, frame->function), "_PyEval_EvalFrameDefault");
}

static uint32_t traits_of_inlining(const struct defs *defs, const struct frame *frame)
{
	uint32_t traits = frame->inlined_into ? TRAIT_INLINED : 0;

	for (int depth = 1; frame->inlined_into && depth < MAX_INLINE_DEPTH; depth++)
		frame = defs_frame(defs, frame->inlined_into);
	return traits | (frame_is_interpreter(defs, frame) ? TRAIT_RUNS_PYTHON : 0);
}

static uint32_t traits_of_name(const struct defs *defs, const struct frame *frame)
{
	const char *name = defs_string(defs, frame->function);
	size_t len = strcspn(name, "(");
	bool is_overload = frame->kind == FRAME_NATIVE && len && name[len] &&
			   !text_starts_with(name + len, "(anonymous");

	return (hash_bytes(name, len) & TRAIT_STEM) | (is_overload ? TRAIT_OVERLOAD : 0);
}

uint32_t traits_find(struct role_cache *cache, const struct defs *defs, uint32_t id)
{
	const struct frame *frame = defs_frame(defs, id);

	if (id >= defs->frames.count)
		return FRAME_LIBRARY;
	if (cache->renamings != defs->renamings)
		cache->traits.count = 0;
	cache->renamings = defs->renamings;
	if (id >= cache->traits.count)
		vec_resize(&cache->traits, defs->frames.count);
	if (!cache->traits.items[id])
		cache->traits.items[id] =
			TRAIT_KNOWN | frame_role(defs, frame) | traits_of_name(defs, frame) |
			traits_of_inlining(defs, frame) |
			(frame_is_interpreter(defs, frame) ? TRAIT_INTERPRETER : 0) |
			(frame_is_operator(defs, frame) ? TRAIT_OPERATOR : 0) |
			(frame_is_backward(defs, frame) ? TRAIT_BACKWARD : 0);
	return cache->traits.items[id];
}

struct callees callees_of_python(struct role_cache *cache, const struct defs *defs,
				 struct trace native)
{
	struct callees callees = { 0 };

	for (size_t i = 0; i < native.depth; i++) {
		unsigned traits = traits_of(cache, defs, native.frames[i]);

		if (traits & TRAIT_INTERPRETER)
			break;
		callees.aten_op = traits & TRAIT_OPERATOR ? native.frames[i] : callees.aten_op;
		callees.backward = traits & TRAIT_BACKWARD ? native.frames[i] : callees.backward;
	}
	return callees;
}

void frame_put_function(struct buf *out, const struct defs *defs, const struct frame *frame)
{
	const char *function = defs_string(defs, frame->function);
	char *shortened;

	if (frame->kind == FRAME_GAP) {
		buf_puts(out, "(frames cut here)");
	} else if (frame->kind == FRAME_PYTHON) {
		buf_puts(out, function);
	} else if (*function) {
		shortened = cxxname_shorten(function);
		buf_puts(out, shortened);
		free(shortened);
	} else {
		buf_printf(out, "%s%s0x%" PRIx64, path_base(defs_string(defs, frame->module)),
			   frame->module ? "+" : "", frame->offset);
	}
}

/* In "torch::autograd::generated::MmBackward0::apply(...)", or NULL. */
static const char *backward_name(const struct defs *defs, const struct frame *frame)
{
	const char *name = defs_string(defs, frame->function);

	if (!text_starts_with(name, AUTOGRAD_PREFIX))
		return NULL;
	name += strlen(AUTOGRAD_PREFIX);
	if (text_starts_with(name, GENERATED_PREFIX))
		name += strlen(GENERATED_PREFIX);
	return text_starts_with(name + strcspn(name, ":<"), "::apply(") &&
			       !text_starts_with(name, "PyNode")
		       ? name
		       : NULL;
}

bool frame_is_backward(const struct defs *defs, const struct frame *frame)
{
	return backward_name(defs, frame);
}

void frame_put_qualified(struct buf *out, const struct defs *defs, const struct frame *frame)
{
	const char *backward = backward_name(defs, frame);

	if (backward)
		buf_add(out, backward, strcspn(backward, ":"));
	else if (frame->qualname && !strstr(defs_string(defs, frame->qualname), "<locals>"))
		buf_puts(out, defs_string(defs, frame->qualname));
	else
		frame_put_function(out, defs, frame);
}

bool frame_is_operator(const struct defs *defs, const struct frame *frame)
{
	return text_starts_with(defs_string(defs, frame->function), OPERATOR_PREFIX);
}

/* sum_dim_IntList is sum. The symbol does not mark where the overload starts, so this is by rule.
 */
static size_t without_overload(const char *name, size_t len)
{
	static const char *const overloads[] = { "_memory_format", "_dtype_layout", "_dim",
						 "_device",	   "_dtype",	    "_other",
						 "_self",	   "_int" };

	for (size_t i = 1; i + 1 < len; i++)
		if (name[i] == '_' && name[i + 1] >= 'A' && name[i + 1] <= 'Z')
			len = i;
	for (size_t i = 0; i < ARRAY_LEN(overloads); i++) {
		size_t tail = strlen(overloads[i]);

		if (len > tail && strncmp(name + len - tail, overloads[i], tail) == 0)
			return len - tail;
	}
	return len;
}

void frame_put_operator(struct buf *out, const struct defs *defs, const struct frame *frame)
{
	const char *name = defs_string(defs, frame->function);

	if (!frame_is_operator(defs, frame))
		return;
	name += strlen(OPERATOR_PREFIX);
	buf_printf(out, "aten::%.*s", (int)without_overload(name, strcspn(name, ":")), name);
}

/* A sort or a filter writes every site's, and printf() would take most of its time. */
static void put_line_number(struct buf *out, uint32_t line)
{
	char text[16], *first = text + sizeof(text);

	for (; line; line /= 10)
		*--first = (char)('0' + line % 10);
	*--first = ':';
	buf_add(out, first, text + sizeof(text) - first);
}

void frame_put_place(struct buf *out, const struct defs *defs, const struct frame *frame,
		     bool whole)
{
	const char *path = defs_string(defs, frame->file ? frame->file : frame->module);

	buf_puts(out, whole ? path : path_base(path));
	if (frame->file && frame->line)
		put_line_number(out, frame->line);
}

const char *frame_source(const struct defs *defs, const struct frame *frame)
{
	const char *text = defs_line(defs, frame->file, frame->line);

	return text ? text + strspn(text, " \t") : NULL;
}

void frame_list_add(struct frame_list *list, const struct defs *defs, uint32_t trace_id)
{
	struct trace trace = defs_trace(defs, trace_id);

	for (size_t i = 0; i < trace.depth; i++) {
		const struct frame *frame = defs_frame(defs, trace.frames[i]);

		if (frame->kind == FRAME_PYTHON &&
		    text_ends_with(defs_string(defs, frame->file), OWN_MODULE))
			continue;
		*vec_add(&list->frames) = frame;
		for (int depth = 0; frame->inlined_into && depth < MAX_INLINE_DEPTH; depth++) {
			frame = defs_frame(defs, frame->inlined_into);
			*vec_add(&list->frames) = frame;
		}
	}
}

uint32_t stack_started_by(const struct defs *defs, uint32_t stack)
{
	uint32_t nearest = defs_stack(defs, stack).origin;

	for (uint32_t at = nearest, depth = 0; at && depth < MAX_ORIGIN_DEPTH;
	     at = defs_stack(defs, at).origin, depth++) {
		struct trace trace = defs_trace(defs, defs_stack(defs, at).python);

		for (size_t i = 0; i < trace.depth; i++)
			if (frame_role(defs, defs_frame(defs, trace.frames[i])) == FRAME_USER)
				return at;
	}
	return nearest;
}
