#include "analysis/cause_facts.h"

#include "ipc/libraries.h"
#include "model/names.h"
#include "util/text.h"

#define SMALL_SEGMENT (2 * MIB)
#define ASCEND_MODULE_APP 33
/* The driver keeps a little back, and charges whole pages, so it refuses with this share free. */
#define DRIVER_SLACK_SHARE 256
#define STATED_LIMIT_SHARE 200 /* a framework states its limit to three digits */

static bool trace_mentions(const struct model *model, uint32_t id, const char *word)
{
	struct trace trace = defs_trace(&model->defs, id);

	for (size_t i = 0; i < trace.depth; i++) {
		const struct frame *frame = defs_frame(&model->defs, trace.frames[i]);
		uint32_t names[] = { frame->file, frame->function, frame->qualname, frame->module };

		for (size_t n = 0; n < ARRAY_LEN(names); n++)
			if (strstr(model_string(model, names[n]), word))
				return true;
	}
	return false;
}

static bool stack_mentions(const struct model *model, uint32_t id, const char *word)
{
	struct stack stack = defs_stack(&model->defs, id);

	return trace_mentions(model, stack.python, word) ||
	       trace_mentions(model, stack.native, word);
}

static bool process_has_used(const struct model *model, uint32_t process, unsigned source)
{
	vec_each(index, &model_process(model, process)->usages)
		if (model->usages.items[*index].sources[source].allocs)
			return true;
	return false;
}

static enum framework find_framework(const struct model *model, const struct event *failure)
{
	const char *command =
		model_string(model, model_process(model, failure->process)->info.command);

	if (failure->device == DEVICE_HOST)
		return FRAMEWORK_HOST;
	if (stack_mentions(model, failure->stack, "/vllm/") ||
	    stack_mentions(model, failure->stack, "/vllm.") ||
	    stack_mentions(model, failure->stack, "/vllm_ascend/") ||
	    text_starts_with(command, "VLLM::"))
		return FRAMEWORK_VLLM;
	if (process_has_used(model, failure->process, SOURCE_MINDSPORE) ||
	    stack_mentions(model, failure->stack, "/mindspore/"))
		return FRAMEWORK_MINDSPORE;
	if (failure->module == LIBRARY_XLA || failure->module == LIBRARY_CUPY)
		return failure->module == LIBRARY_XLA ? FRAMEWORK_JAX : FRAMEWORK_CUPY;
	if (process_has_used(model, failure->process, SOURCE_PTA) ||
	    process_has_used(model, failure->process, SOURCE_TORCH_CACHE) ||
	    failure->module == LIBRARY_PYTORCH ||
	    stack_mentions(model, failure->stack, "/torch_npu/") ||
	    stack_mentions(model, failure->stack, "aching"))
		return FRAMEWORK_TORCH;
	return FRAMEWORK_RUNTIME;
}

/* How a stack enters the vendor's runtime: by which function, and from which library. */
struct entrance {
	uint32_t function, caller;
};

static bool is_of_runtime(const struct model *model, const struct frame *frame)
{
	static const char *const prefixes[] = { "libascend_hal", "libascendcl", "libruntime",
						"libacl_rt",	 "libdrv",	"libcuda.so",
						"libcudart" };

	for (size_t i = 0; i < ARRAY_LEN(prefixes); i++)
		if (text_starts_with(path_base(model_string(model, frame->module)), prefixes[i]))
			return true;
	return false;
}

static struct entrance entrance_of(const struct model *model, uint32_t stack)
{
	struct trace native = defs_trace(&model->defs, defs_stack(&model->defs, stack).native);
	struct entrance entrance = { 0 };

	for (size_t i = 0; i < native.depth && !entrance.caller; i++) {
		const struct frame *frame = defs_frame(&model->defs, native.frames[i]);

		if (is_of_runtime(model, frame))
			entrance.function = frame->function;
		else
			entrance.caller = frame->module;
	}
	return entrance;
}

/* A program may ask the driver itself. A pool asks in the way that it got its segments. */
static bool pool_asks(const struct facts *facts)
{
	const struct event *failure = &facts->incident->first;
	struct entrance asking = entrance_of(facts->model, failure->stack);
	bool has_other_way = false;

	if (source_info(facts->standing->pool)->has_no_ranges)
		return failure->space == SPACE_STREAM_ORDERED;
	/* On a GPU the hook has told which library asked. */
	if (facts->standing->pool == SOURCE_TORCH_CACHE && facts->incident->failures &&
	    failure->module != LIBRARY_PYTORCH)
		return false;
	if (!(failure->flags & ALLOC_POOLABLE) || facts->standing->pool == SOURCE_DRIVER ||
	    stack_mentions(facts->model, failure->stack, "WorkspaceAllocator"))
		return false;
	if (facts->incident->refuser == REFUSER_FRAMEWORK || !asking.caller)
		return true;
	vec_each(holding, &facts->incident->moment.holdings) {
		const struct tally_key *key = &facts->model->tallies.all.items[holding->tally].key;
		struct entrance way;

		if (key->kind != TALLY_BLOCKS || key->process != failure->process ||
		    key->source != SOURCE_DRIVER || !holding->value.part)
			continue;
		way = entrance_of(facts->model, key->stack);
		if (way.caller == asking.caller &&
		    (way.function == asking.function || !way.function || !asking.function))
			return true;
		has_other_way |= way.caller != 0;
	}
	return !has_other_way;
}

static bool has_pool(const struct model *model, uint32_t process)
{
	for (unsigned source = 0; source < SOURCE_COUNT; source++)
		if (source_is_pool(source) && source_info(source)->caches &&
		    process_has_used(model, process, source))
			return true;
	return false;
}

static bool is_of_allocator(const struct model *model, uint32_t stack)
{
	uint32_t native = defs_stack(&model->defs, stack).native;

	return trace_mentions(model, native, "aching") ||
	       trace_mentions(model, native, "libtorch_npu") ||
	       trace_mentions(model, native, "libmindspore");
}

/* These frameworks all keep a pool of their own, which tells memtop nothing. */
static bool has_silent_pool(unsigned module)
{
	return module >= LIBRARY_PYTORCH && module <= LIBRARY_ONNXRUNTIME;
}

/* With no pool, what the program takes from the driver is simply its data. */
static void sort_driver_memory(struct facts *facts)
{
	const struct model *model = facts->model;
	const struct event *failure = &facts->incident->first;
	bool allocator_asks = is_of_allocator(model, failure->stack);

	vec_each(holding, &facts->incident->moment.holdings) {
		const struct tally_key *key = &model->tallies.all.items[holding->tally].key;
		int64_t bytes = holding->value.bytes - holding->value.part;

		if (key->kind != TALLY_BLOCKS || key->device != failure->device ||
		    key->source != SOURCE_DRIVER || bytes <= 0)
			continue;
		if (!module_is_program(key->module) || has_pool(model, key->process)) {
			facts->outside_modules[key->module] += bytes;
			facts->outside += bytes;
		} else if (has_silent_pool(key->module) ||
			   (key->stack ? is_of_allocator(model, key->stack) : allocator_asks)) {
			facts->unseen += bytes;
		}
	}
	/* A pool's attempt may have mapped pieces that no block had come to claim. */
	if (facts->outside > facts->standing->outside_pools) {
		unsigned module = facts_on_gpu(facts) ? LIBRARY_PYTORCH : ASCEND_MODULE_APP;
		int64_t excess = MIN(facts->outside - facts->standing->outside_pools,
				     facts->outside_modules[module]);

		facts->outside_modules[module] -= excess;
		facts->outside -= excess;
	}
}

static void find_request(struct facts *facts)
{
	const struct incident *incident = facts->incident;

	facts->requested = incident->requested;
	facts->is_lower_bound = incident_is_lower_bound(incident) && !incident->served_size;
	if (incident_is_lower_bound(incident))
		facts->requested = MAX(MAX(facts->requested, incident->served_size),
				       facts->standing->pieces + incident->first.size);
	facts->pool_asks = pool_asks(facts);
	facts->is_small = facts->pool_asks &&
			  (facts->standing->pool == SOURCE_PTA ||
			   facts->standing->pool == SOURCE_TORCH_CACHE) &&
			  incident->first.size == SMALL_SEGMENT;
}

static void find_device_figures(struct facts *facts)
{
	const struct standing *standing = facts->standing;
	const struct ledger *ledger = &facts->ledger;
	int64_t frozen = ledger->sources[SOURCE_DRIVER].used;

	facts->released = facts->incident->evidence.first.driver - standing->driver;
	if (ledger->free != UNKNOWN)
		facts->free = MAX(ledger->free + frozen - standing->driver, 0);
	facts->cached = standing->outline.cached + standing->cached_elsewhere;
	facts->live = standing->driver - facts->cached;
	facts->idle = standing->idle_elsewhere + (facts->pool_asks ? 0 : standing->outline.idle);
	facts->foreign = MAX(ledger->others, 0) + MAX(ledger->unexplained, 0);
	facts->contexts = MAX(ledger->contexts, 0);
	sort_driver_memory(facts);
}

static void find_host_figures(struct facts *facts)
{
	const struct ledger *ledger = &facts->ledger;

	facts->free = ledger->free;
	facts->live = ledger_host_taken(ledger);
	if (ledger->free != UNKNOWN && ledger->capacity != UNKNOWN && ledger->rss != UNKNOWN &&
	    !facts->incident->limit)
		facts->foreign = MAX(ledger->capacity - ledger->free - facts->live, 0);
}

static void find_shortfall(struct facts *facts)
{
	const struct incident *incident = facts->incident;
	const struct outline *pool = &facts->standing->outline;
	int64_t over = pool->used + pool->cached + MIN(facts->requested, MAX_BLOCK_BYTES) -
		       incident->limit;

	if (incident_is_kill(incident)) {
		facts->hit_limit = incident->limit > 0;
		if (facts->hit_limit)
			facts->capacity = incident->limit;
		return;
	}
	/* The driver may have refused the first attempt, and the limit the last. */
	facts->hit_limit =
		incident->limit > 0 && (!incident->failures || over > 0) &&
		(facts->capacity == UNKNOWN ||
		 incident->limit < facts->capacity - facts->capacity / STATED_LIMIT_SHARE);
	if (facts->hit_limit)
		facts->shortfall = MAX(over, 1);
	else if (facts->free == UNKNOWN)
		return;
	else if (facts->requested < facts->free - facts->capacity / DRIVER_SLACK_SHARE)
		facts->shortfall = 0;
	else
		facts->shortfall = MAX(facts->requested - facts->free, 1);
}

void facts_find(struct facts *facts, struct site_cache *sites, const struct model *model,
		const struct incident *incident)
{
	const struct evidence *evidence = &incident->evidence;
	struct scope scope = { incident->first.device };
	struct owner_cache owners = { 0 };

	*facts = (struct facts){ model, incident, &evidence->last, .free = UNKNOWN,
				 .shortfall = UNKNOWN };
	if (incident->verdict == VERDICT_RECOVERED && incident->refuser == REFUSER_DRIVER)
		facts->standing = &evidence->first;
	ledger_compute(&facts->ledger, model, &incident->moment, scope);
	facts->capacity = facts->ledger.capacity > 0 ? facts->ledger.capacity : UNKNOWN;
	facts->framework = find_framework(model, &incident->first);
	find_request(facts);
	if (scope.device == DEVICE_HOST)
		find_host_figures(facts);
	else if (facts->standing->is_known)
		find_device_figures(facts);
	find_shortfall(facts);
	growth_find(&facts->growth, sites, model, incident, &facts->ledger);
	pinners_find(&facts->pinners, sites, model, &evidence->pins);
	holders_find(&facts->holders, sites, model, &incident->moment, scope);
	owners_find(&facts->owners, &owners, model, &incident->moment, scope);
	owner_cache_free(&owners);
}

void facts_free(struct facts *facts)
{
	ledger_free(&facts->ledger);
	leaks_free(&facts->growth.sites);
	vec_free(&facts->pinners.all);
	vec_free(&facts->holders.all);
	owners_free(&facts->owners);
}

unsigned facts_main_module(const struct facts *facts)
{
	unsigned best = 0;

	for (unsigned module = 0; module < MODULE_LIMIT; module++)
		if (facts->outside_modules[module] > facts->outside_modules[best])
			best = module;
	return best;
}
