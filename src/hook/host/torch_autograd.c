/*
 * On an accelerator backward() runs on threads of PyTorch's own, while the script's thread waits.
 * They learn here which call they are working for. Both functions return nothing and may throw, so
 * nothing is left to do after either.
 */
#include "hook/capture/capture.h"
#include "hook/hook.h"
#include "hook/symbol.h"

#define TORCH_LIBRARY "libtorch_cpu.so"
#define CALLERS 64 /* threads that are in backward() at once */

/* torch::autograd::Engine's, which the one calls for each graph and the other for each node. */
#define COMPUTE_DEPENDENCIES \
	_ZN5torch8autograd6Engine20compute_dependenciesEPNS0_4NodeERNS0_9GraphTaskEm
#define EVALUATE_FUNCTION \
	_ZN5torch8autograd6Engine17evaluate_functionERSt10shared_ptrINS0_9GraphTaskEEPNS0_4NodeERNS0_11InputBufferERKS2_INS0_10ReadyQueueEE
#define REAL(function) SYMBOL_REAL(function, TORCH_LIBRARY)

HOOK_EXPORT void COMPUTE_DEPENDENCIES(void *engine, void *root, void *graph, uint64_t lowest);
HOOK_EXPORT void EVALUATE_FUNCTION(void *engine, void *const *graph, void *node, void *inputs,
				   void *queue);

/* The latest backward() of one thread, which holds the origin until its next. */
static struct caller {
	atomic_flag is_busy; /* guards origin; whoever finds it set goes without */
	_Atomic(void *)
		graph; /* relaxed: PyTorch's queue orders a graph's start before its nodes */
	struct origin origin;
} callers[CALLERS];
static _Atomic unsigned caller_count; /* relaxed: it hands out numbers */

static struct caller *find(const void *graph)
{
	unsigned count = atomic_load_explicit(&caller_count, memory_order_relaxed);

	for (unsigned i = 0; i < count && i < CALLERS; i++)
		if (atomic_load_explicit(&callers[i].graph, memory_order_relaxed) == graph)
			return &callers[i];
	return NULL;
}

/* Acquire and release pair with each other's. */
static bool exchange(struct caller *caller, struct origin *origin, bool writes)
{
	struct origin held;

	if (atomic_flag_test_and_set_explicit(&caller->is_busy, memory_order_acquire))
		return false;
	held = caller->origin;
	if (writes)
		caller->origin = *origin;
	atomic_flag_clear_explicit(&caller->is_busy, memory_order_release);
	*origin = held;
	return true;
}

static void begin_graph(void *graph)
{
	static HOOK_THREAD_LOCAL struct caller *own;
	struct caller *earlier = find(graph);
	struct origin origin = hook_origin_for_workers();
	bool has_origin = origin.id;

	if (earlier) /* that one has ended, and this has its address */
		atomic_store_explicit(&earlier->graph, NULL, memory_order_relaxed);
	if (!own)
		own = &callers[atomic_fetch_add_explicit(&caller_count, 1, memory_order_relaxed) %
			       CALLERS];
	atomic_store_explicit(&own->graph,
			      exchange(own, &origin, true) && has_origin ? graph : NULL,
			      memory_order_relaxed);
	hook_release_origin(origin);
}

void COMPUTE_DEPENDENCIES(void *engine, void *root, void *graph, uint64_t lowest)
{
	if (hook_wants(FEATURE_PYTHON_STACKS))
		begin_graph(graph);
	REAL(COMPUTE_DEPENDENCIES)(engine, root, graph, lowest);
}

/* A thread that is inside Python here has called backward() itself, and its own frames say so. */
void EVALUATE_FUNCTION(void *engine, void *const *graph, void *node, void *inputs, void *queue)
{
	static HOOK_THREAD_LOCAL bool has_worked;
	struct caller *caller = find(*graph); /* a shared_ptr starts with its object */
	struct origin origin = { 0 }; /* for an unknown graph: the last one's line would be wrong */

	if ((caller || has_worked) && !capture_thread_runs_python()) {
		has_worked = caller && exchange(caller, &origin, false);
		hook_set_origin(origin);
	}
	REAL(EVALUATE_FUNCTION)(engine, graph, node, inputs, queue);
}
