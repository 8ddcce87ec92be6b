/* libatb.so binds its own calls and its tables of methods through the loader, so they lead here. */
#include "hook/ascend/atb.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "hook/ascend/atb_tensors.h"
#include "hook/ops/cxx.h"
#include "hook/ops/ops.h"
#include "hook/symbol.h"

#define ATB_ERROR_INTERNAL 3
#define EXECUTE_PRELAUNCH 1
#define NAME_BYTES 96
#define CXX_LIBRARY "libstdc++.so.6"

/* OperationBase::Execute, Runner::Execute and MkiNodeImplement::Run */
#define EXECUTE_OPERATION _ZN3atb13OperationBase7ExecuteERKNS_11VariantPackEPhmPNS_7ContextE
#define EXECUTE_RUNNER _ZN3atb6Runner7ExecuteERNS_17RunnerVariantPackE
#define RUN_KERNEL _ZN3atb16MkiNodeImplement3RunEPv
#define REAL(function) SYMBOL_REAL(function, ATB_LIBRARY)

HOOK_EXPORT int32_t EXECUTE_OPERATION(void *operation, const struct atb_pack *pack, void *workspace,
				      uint64_t workspace_bytes, void *context);
HOOK_EXPORT int32_t EXECUTE_RUNNER(void *runner, const struct atb_pack *pack);
HOOK_EXPORT int32_t RUN_KERNEL(void *node, void *stream);

/* A method that returns a std::string, under its name in each of the two ABIs. */
struct namer {
	struct symbol current, old;
};

#define NAMER(method)                                                   \
	{                                                               \
		{ .name = method "B5cxx11Ev", .library = ATB_LIBRARY }, \
		{                                                       \
			.name = method "Ev", .library = ATB_LIBRARY     \
		}                                                       \
	}

/* The old ABI's is the first word alone. */
struct string {
	char *text;
	size_t len;
	char within[16];
};

/* No code of ours runs as an exception passes, so whatever is outside it puts this right. */
struct state {
	uintptr_t frame; /* of the innermost operation that is being told of, or 0 */
	uint32_t level;
	bool is_in_runner;
};

static HOOK_THREAD_LOCAL struct state self;
static HOOK_THREAD_LOCAL char kernel_name[NAME_BYTES];

CXX_CALLER(atb_call_method);

static void destroy(struct string *string, bool is_old)
{
	static struct symbol destructor = { .name = "_ZNSsD1Ev", .library = CXX_LIBRARY };
	static struct symbol delete = { .name = "_ZdlPv", .library = CXX_LIBRARY };
	void (*function)(void *);

	if (!is_old && string->text == string->within)
		return;
	function = symbol_find(is_old ? &destructor : &delete, NULL);
	if (function)
		function(is_old ? (void *)string : string->text);
	else if (!is_old)
		free(string->text);
}

static void ask_name(struct namer *namer, const void *object, char name[NAME_BYTES])
{
	int saved_errno = errno;
	/* A search that fails is slow, so the one that has been found goes first. */
	void *old = atomic_load_explicit(&namer->old.address, memory_order_acquire);
	void *method = old ? old : symbol_find(&namer->current, NULL);
	struct string string;
	size_t len;

	if (!method)
		method = old = symbol_find(&namer->old, NULL);
	memcpy(name, "ATB", sizeof("ATB"));
	if (!method)
		return;
	atb_call_method(&string, object, method);
	len = strnlen(string.text, NAME_BYTES - 1);
	memcpy(name, string.text, len);
	name[len] = '\0';
	destroy(&string, old);
	errno = saved_errno;
}

/* A context can split each operation into two calls, of which the first only prepares. */
static bool only_prepares(void *context)
{
	static struct symbol symbol = { .name = "_ZN3atb11ContextBase14GetExecuteTypeEv",
					.library = ATB_LIBRARY };
	int (*get_type)(void *) = symbol_find(&symbol, NULL);

	return context && get_type && get_type(context) == EXECUTE_PRELAUNCH;
}

int32_t EXECUTE_OPERATION(void *operation, const struct atb_pack *pack, void *workspace,
			  uint64_t workspace_bytes, void *context)
{
	static struct namer namer = NAMER("_ZNK3atb13OperationBase7GetName");
	__auto_type real = REAL(EXECUTE_OPERATION);
	uintptr_t frame = (uintptr_t)__builtin_frame_address(0);
	char name[NAME_BYTES];
	struct state outer;
	bool is_checked;
	uint32_t level;
	int32_t status;

	if (!real)
		return ATB_ERROR_INTERNAL;
	if (self.frame && self.frame <= frame) { /* that one was left by an exception */
		ops_end(self.level);
		self = (struct state){ 0 };
	}
	if (!ops_are_watched() || ((is_checked = atb_is_checked(real)) && only_prepares(context)))
		return real(operation, pack, workspace, workspace_bytes, context);
	ask_name(&namer, operation, name);
	level = ops_begin(OP_ATB, name, (uintptr_t)workspace, workspace_bytes);
	outer = self;
	self = (struct state){ frame, level };
	if (is_checked)
		atb_tell_inputs(pack);
	else
		ops_blind();
	status = real(operation, pack, workspace, workspace_bytes, context);
	if (is_checked && status == 0)
		atb_tell_outputs(pack);
	ops_end(level);
	self = outer;
	*kernel_name = '\0';
	return status;
}

/* Every operation has a runner. Those inside that one are the nodes of its graph. */
int32_t EXECUTE_RUNNER(void *runner, const struct atb_pack *pack)
{
	static struct namer namer = NAMER("_ZNK3atb6Runner16GetOperationName");
	__auto_type real = REAL(EXECUTE_RUNNER);
	char name[NAME_BYTES];
	uint32_t level;
	int32_t status;

	if (!real)
		return ATB_ERROR_INTERNAL;
	if (!self.frame || !self.is_in_runner) {
		self.is_in_runner = true;
		return real(runner, pack);
	}
	ask_name(&namer, runner, name);
	level = ops_begin(OP_ATB, name, 0, 0);
	if (atb_is_checked(real))
		atb_tell_inputs(pack);
	status = real(runner, pack);
	if (atb_is_checked(real) && status == 0)
		atb_tell_outputs(pack);
	ops_end(level);
	return status;
}

static void tell_kernel_tensors(struct symbol *getter, void *node, unsigned flags)
{
	const struct mki_list *(*get)(void *) = symbol_find(getter, NULL);

	atb_tell_kernel_tensors(get ? get(node) : NULL, flags);
}

int32_t RUN_KERNEL(void *node, void *stream)
{
	static struct namer namer = NAMER("_ZNK3atb16MkiNodeImplement7GetName");
	static struct symbol inputs = { .name = "_ZN3atb16MkiNodeImplement12GetInTensorsEv",
					.library = ATB_LIBRARY };
	static struct symbol outputs = { .name = "_ZN3atb16MkiNodeImplement13GetOutTensorsEv",
					 .library = ATB_LIBRARY };
	__auto_type real = REAL(RUN_KERNEL);
	uint32_t level;
	int32_t status;

	if (!real)
		return ATB_ERROR_INTERNAL;
	if (!self.frame)
		return real(node, stream);
	ask_name(&namer, node, kernel_name);
	level = ops_begin(OP_ATB_KERNEL, kernel_name, 0, 0);
	if (atb_is_checked(real))
		tell_kernel_tensors(&inputs, node, ACCESS_READ);
	status = real(node, stream);
	if (atb_is_checked(real) && status == 0)
		tell_kernel_tensors(&outputs, node, ACCESS_WRITE);
	*kernel_name = '\0';
	ops_end(level);
	return status;
}

const char *atb_kernel_name(void)
{
	return *kernel_name ? kernel_name : NULL;
}
