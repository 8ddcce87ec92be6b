#include "analysis/advice.h"

#include "model/names.h"
#include "util/text.h"

#define ABSURD_TIMES 16 /* the device: no model asks for so much on purpose */

#define RUNTIME (1u << FRAMEWORK_RUNTIME)
#define TORCH (1u << FRAMEWORK_TORCH)
#define VLLM (1u << FRAMEWORK_VLLM)
#define MINDSPORE (1u << FRAMEWORK_MINDSPORE)
#define HOST (1u << FRAMEWORK_HOST)
#define JAX (1u << FRAMEWORK_JAX)
#define CUPY (1u << FRAMEWORK_CUPY)
#define DEVICE (RUNTIME | TORCH | VLLM | MINDSPORE | JAX | CUPY)

static bool is_absurd(const struct facts *facts)
{
	return facts->requested / ABSURD_TIMES > facts->capacity;
}

static bool could_expand(const struct facts *facts, unsigned pool)
{
	return facts->standing->pool == pool && !facts->standing->outline.is_expandable;
}

static bool torch_could_expand(const struct facts *facts)
{
	return could_expand(facts, SOURCE_PTA) || could_expand(facts, SOURCE_TORCH_CACHE);
}

static bool mindspore_could_expand(const struct facts *facts)
{
	return could_expand(facts, SOURCE_MINDSPORE);
}

static bool is_stream_ordered(const struct facts *facts)
{
	return facts->standing->pool == SOURCE_STREAM_ORDERED;
}

/* The allocator's retry would have released these segments, if it could. */
static bool has_stuck_segments(const struct facts *facts)
{
	return facts->pool_asks && !is_stream_ordered(facts) && facts_cache_is_idle(facts) &&
	       facts->incident->verdict == VERDICT_FAILED && facts->incident->failures;
}

/* As under PyTorch's throw_on_cudamalloc_oom, which asks no driver and empties no cache. */
static bool gave_up_early(const struct facts *facts)
{
	return facts->pool_asks && facts_cache_is_idle(facts) && !facts->incident->failures &&
	       !facts->hit_limit;
}

static bool has_pinners(const struct facts *facts)
{
	return facts->pinners.all.count && !facts_cache_is_idle(facts);
}

static bool idles_in_another_process(const struct facts *facts)
{
	const struct standing *standing = facts->standing;

	return standing->idlest_bytes > facts->idle - standing->idle_elsewhere &&
	       standing->idlest_pid !=
		       model_process(facts->model, facts->incident->first.process)->info.pid;
}

static bool idles_here(const struct facts *facts)
{
	return !idles_in_another_process(facts);
}

static bool is_mostly_contexts(const struct facts *facts)
{
	return facts->contexts > facts->outside_modules[facts_main_module(facts)];
}

static bool has_many_contexts(const struct facts *facts)
{
	return is_mostly_contexts(facts) && facts->ledger.context_count > 1;
}

static bool is_mostly(const struct facts *facts, const char *module)
{
	return !is_mostly_contexts(facts) &&
	       strcmp(module_name(facts_main_module(facts)).text, module) == 0;
}

static bool is_mostly_hccl(const struct facts *facts)
{
	return is_mostly(facts, "HCCL");
}

static bool is_mostly_nccl(const struct facts *facts)
{
	return is_mostly(facts, "NCCL");
}

static bool is_mostly_xla(const struct facts *facts)
{
	return is_mostly(facts, "XLA");
}

static bool is_mostly_tensorflow(const struct facts *facts)
{
	return is_mostly(facts, "TensorFlow");
}

static bool is_mostly_cupy(const struct facts *facts)
{
	return is_mostly(facts, "CuPy");
}

static bool is_mostly_graphs(const struct facts *facts)
{
	return is_mostly(facts, "GE") || is_mostly(facts, "RUNTIME") || is_mostly(facts, "graphs");
}

static bool is_mostly_direct(const struct facts *facts)
{
	return !is_mostly_contexts(facts) && !is_mostly_hccl(facts) && !is_mostly_nccl(facts) &&
	       !is_mostly_xla(facts) && !is_mostly_tensorflow(facts) && !is_mostly_cupy(facts) &&
	       !is_mostly_graphs(facts);
}

static bool grows_in_passes(const struct facts *facts)
{
	return facts->growth.is_of_activations;
}

static bool owns(const struct facts *facts, const char *name, int tenths)
{
	vec_each(owner, &facts->owners.all)
		if (strcmp(owner->name, name) == 0)
			return owner->amount.bytes >= facts->live / 10 * tenths;
	return false;
}

static bool is_full_of_weights(const struct facts *facts)
{
	return owns(facts, "weights", 8);
}

static bool has_large_optimizer(const struct facts *facts)
{
	return owns(facts, "optimizer", 4);
}

static bool has_large_kv_cache(const struct facts *facts)
{
	return owns(facts, "kv_cache", 3);
}

static bool is_more_than_weights(const struct facts *facts)
{
	return !is_full_of_weights(facts);
}

static bool is_kill(const struct facts *facts)
{
	return incident_is_kill(facts->incident);
}

static bool had_room(const struct facts *facts)
{
	return !facts->shortfall;
}

static bool npu_had_room(const struct facts *facts)
{
	return had_room(facts) && !facts_on_gpu(facts);
}

static bool gpu_had_room(const struct facts *facts)
{
	return had_room(facts) && facts_on_gpu(facts);
}

static bool has_silent_pool(const struct facts *facts)
{
	return facts->unseen && !had_room(facts);
}

static const struct term {
	const char *mark, *on_npu, *on_gpu;
} terms[] = {
	{ "{device}", "npu", "cuda" },
	{ "{conf}", "PYTORCH_NPU_ALLOC_CONF", "PYTORCH_CUDA_ALLOC_CONF" },
	{ "{free}", "aclrtFree", "cudaFree" },
	{ "{smi}", "npu-smi info", "nvidia-smi" },
	{ "{visible}", "ASCEND_RT_VISIBLE_DEVICES", "CUDA_VISIBLE_DEVICES" },
};

/* Besides those terms, {site} is the one that the cause is about. Rows are in order of merit. */
static const struct tip {
	enum cause_id cause;
	unsigned frameworks;
	bool (*applies)(const struct facts *facts); /* or NULL for always */
	const char *text;
} tips[] = {
	{ CAUSE_LIMIT, DEVICE, NULL,
	  "raise or remove the fraction given to "
	  "torch.{device}.set_per_process_memory_fraction()" },
	{ CAUSE_LIMIT, HOST, NULL,
	  "raise the limit (docker --memory, a pod's limits.memory, Slurm's --mem)" },
	{ CAUSE_LIMIT, HOST, NULL, "use fewer loader workers, and load checkpoints with mmap" },

	{ CAUSE_HUGE_REQUEST, DEVICE | HOST, is_absurd,
	  "check where the size comes from: it looks like an overflow or corrupted data" },
	{ CAUSE_HUGE_REQUEST, VLLM, NULL, "lower --max-num-batched-tokens or --max-model-len" },
	{ CAUSE_HUGE_REQUEST, JAX, NULL,
	  "if this is XLA's pool and not one array, XLA_PYTHON_CLIENT_PREALLOCATE=false" },
	{ CAUSE_HUGE_REQUEST, TORCH | MINDSPORE | JAX | CUPY, NULL,
	  "check that tensor's shape, and compute it in chunks or with a smaller batch" },
	{ CAUSE_HUGE_REQUEST, RUNTIME | HOST, NULL,
	  "check that buffer's size, and work in chunks" },

	{ CAUSE_GROWTH, TORCH, NULL,
	  "find what keeps the tensors of {site}, and evict or drop them" },
	{ CAUSE_GROWTH, TORCH, grows_in_passes,
	  "keep a loss or a metric as .item() or .detach().cpu(), not as it is" },
	{ CAUSE_GROWTH, VLLM | MINDSPORE | JAX | CUPY | HOST, NULL,
	  "find what keeps the memory of {site}, and free or bound it" },
	{ CAUSE_GROWTH, RUNTIME, NULL, "call {free} for the blocks of {site}" },

	{ CAUSE_FRAGMENTATION, TORCH | VLLM, gave_up_early,
	  "call torch.{device}.empty_cache() before this: the allocator did not retry" },
	{ CAUSE_FRAGMENTATION, TORCH | VLLM, has_stuck_segments,
	  "look for pending frees (record_stream) or a graph's pool, which a retry cannot "
	  "release" },
	{ CAUSE_FRAGMENTATION, RUNTIME | TORCH | MINDSPORE, torch_could_expand,
	  "{conf}=expandable_segments:True" },
	{ CAUSE_FRAGMENTATION, VLLM, torch_could_expand,
	  "{conf}=expandable_segments:True, unless you use sleep mode" },
	{ CAUSE_FRAGMENTATION, TORCH | VLLM, is_stream_ordered,
	  "{conf}=expandable_segments:True, in place of backend:cudaMallocAsync" },
	{ CAUSE_FRAGMENTATION, RUNTIME | JAX | CUPY, is_stream_ordered,
	  "synchronise the streams and call cudaMemPoolTrimTo before this" },
	{ CAUSE_FRAGMENTATION, DEVICE, mindspore_could_expand, "MS_ALLOC_CONF=enable_vmm:True" },
	{ CAUSE_FRAGMENTATION, DEVICE, has_pinners,
	  "allocate the blocks of {site} once, up front, or free them sooner" },
	{ CAUSE_FRAGMENTATION, DEVICE, NULL, "pad inputs to a few fixed sizes" },

	{ CAUSE_CACHED_UNUSABLE, VLLM, NULL,
	  "capture fewer graph sizes, or none (--enforce-eager)" },
	{ CAUSE_CACHED_UNUSABLE, TORCH | VLLM, NULL,
	  "allocate on one stream, and wait for streams rather than call record_stream()" },
	{ CAUSE_CACHED_UNUSABLE, TORCH, NULL, "let graphs share one pool, or delete old ones" },
	{ CAUSE_CACHED_UNUSABLE, RUNTIME | MINDSPORE, NULL,
	  "allocate on one stream, or synchronise the streams before this call" },

	{ CAUSE_IDLE_CACHE, RUNTIME, is_stream_ordered,
	  "call cudaMemPoolTrimTo before this, or lower the pool's release threshold" },
	{ CAUSE_IDLE_CACHE, TORCH | VLLM | JAX | CUPY, idles_here,
	  "call torch.{device}.empty_cache() before this" },
	{ CAUSE_IDLE_CACHE, MINDSPORE, idles_here,
	  "leave room with mindspore.runtime.set_memory(max_size=...)" },
	{ CAUSE_IDLE_CACHE, DEVICE, idles_in_another_process,
	  "have that process empty its cache (torch.{device}.empty_cache()) when its turn ends" },
	{ CAUSE_IDLE_CACHE, DEVICE, idles_in_another_process, "give each process its own device" },

	{ CAUSE_OUTSIDE_POOL, DEVICE, is_mostly_hccl,
	  "lower HCCL_BUFFSIZE, or make fewer communication groups: each has its own buffers" },
	{ CAUSE_OUTSIDE_POOL, DEVICE, is_mostly_nccl,
	  "lower NCCL_BUFFSIZE or NCCL_MAX_NCHANNELS, or make fewer process groups: each has its "
	  "own buffers" },
	{ CAUSE_OUTSIDE_POOL, DEVICE, is_mostly_xla,
	  "XLA_PYTHON_CLIENT_PREALLOCATE=false, or JAX takes 75% of the device at its start" },
	{ CAUSE_OUTSIDE_POOL, DEVICE, is_mostly_tensorflow,
	  "TF_FORCE_GPU_ALLOW_GROWTH=true, or TensorFlow takes the device at its start" },
	{ CAUSE_OUTSIDE_POOL, DEVICE, is_mostly_cupy,
	  "call cupy.get_default_memory_pool().free_all_blocks() before this" },
	{ CAUSE_OUTSIDE_POOL, DEVICE, has_many_contexts,
	  "keep each process to its own GPU: choose it before the first CUDA call, and load "
	  "checkpoints with map_location" },
	{ CAUSE_OUTSIDE_POOL, DEVICE, is_mostly_contexts,
	  "CUDA_MODULE_LOADING=LAZY, so that a context holds only the kernels that are used" },
	{ CAUSE_OUTSIDE_POOL, DEVICE, is_mostly_graphs,
	  "compile or capture fewer graphs, and unload those that are done with" },
	{ CAUSE_OUTSIDE_POOL, DEVICE, is_mostly_direct,
	  "free what is taken straight from the driver, or take it from the pool" },
	{ CAUSE_OUTSIDE_POOL, VLLM, NULL, "lower --gpu-memory-utilization to leave room for it" },
	{ CAUSE_OUTSIDE_POOL, MINDSPORE, NULL,
	  "leave room for it with mindspore.runtime.set_memory(max_size=...)" },

	{ CAUSE_OTHER_PROCESS, DEVICE, NULL,
	  "see what it is with {smi}, and if it is no part of the job, stop it or choose a "
	  "free device with "
	  "{visible}" },
	{ CAUSE_OTHER_PROCESS, VLLM, NULL, "lower --gpu-memory-utilization to share the device" },
	{ CAUSE_OTHER_PROCESS, JAX, NULL,
	  "lower XLA_PYTHON_CLIENT_MEM_FRACTION to share the device" },
	{ CAUSE_OTHER_PROCESS, HOST, NULL, "see what it is with ps aux --sort=-rss" },

	{ CAUSE_DOES_NOT_FIT, TORCH | MINDSPORE, is_full_of_weights,
	  "check that each rank loads only its own shard: the weights alone fill the device" },
	{ CAUSE_DOES_NOT_FIT, TORCH | MINDSPORE, has_large_optimizer,
	  "shard or offload the optimizer's state, or train fewer parameters (LoRA)" },
	{ CAUSE_DOES_NOT_FIT, TORCH | MINDSPORE, has_large_kv_cache,
	  "fewer or shorter sequences at once, for a smaller KV cache" },
	{ CAUSE_DOES_NOT_FIT, VLLM, is_more_than_weights,
	  "lower --gpu-memory-utilization, --max-num-seqs or --max-model-len" },
	{ CAUSE_DOES_NOT_FIT, VLLM, NULL, "raise --tensor-parallel-size, or quantise the model" },
	{ CAUSE_DOES_NOT_FIT, TORCH, is_more_than_weights,
	  "a smaller batch or sequence, activation checkpointing, or bf16" },
	{ CAUSE_DOES_NOT_FIT, TORCH, NULL, "shard the model over more devices (FSDP, ZeRO-3)" },
	{ CAUSE_DOES_NOT_FIT, MINDSPORE, is_more_than_weights,
	  "a smaller batch or sequence, Cell.recompute(), or more devices" },
	{ CAUSE_DOES_NOT_FIT, JAX | CUPY, NULL, "smaller arrays, or fewer of them alive at once" },
	{ CAUSE_DOES_NOT_FIT, RUNTIME, NULL, "smaller buffers, or free them sooner with {free}" },
	{ CAUSE_DOES_NOT_FIT, HOST, NULL,
	  "fewer processes or loader workers on this host, or less offloading to it" },

	{ CAUSE_UNKNOWN, JAX, has_silent_pool,
	  "XLA_PYTHON_CLIENT_ALLOCATOR=platform, which is slow but shows every array" },
	{ CAUSE_UNKNOWN, CUPY, has_silent_pool,
	  "cupy.cuda.set_allocator(None), which is slow but shows every array" },
	{ CAUSE_UNKNOWN, DEVICE & ~(JAX | CUPY), has_silent_pool,
	  "memtop doctor, to get the pool's events" },
	{ CAUSE_UNKNOWN, DEVICE, gpu_had_room,
	  "look for a cap: MPS's memory limit, a pool's maximum size, or ulimit -v" },
	{ CAUSE_UNKNOWN, DEVICE, npu_had_room,
	  "look in the driver's log (~/ascend/log): huge pages may have run out" },
	{ CAUSE_UNKNOWN, HOST, had_room,
	  "pin less: the driver or the cgroup may cap pinned memory" },
	{ CAUSE_UNKNOWN, HOST, is_kill, "dmesg, where the kernel lists who held what" },
};

static void put_term(struct buf *out, const char *mark, const struct tip *tip,
		     const struct facts *facts)
{
	for (const struct term *term = terms; term < terms + ARRAY_LEN(terms); term++) {
		if (text_starts_with(mark, term->mark)) {
			buf_puts(out, facts_on_gpu(facts) ? term->on_gpu : term->on_npu);
			return;
		}
	}
	holder_put_line(out, facts->model,
			tip->cause == CAUSE_GROWTH ? &facts->growth.sites.all.items[0].holder
						   : &facts->pinners.all.items[0].holder);
}

static char *spell_out(const struct tip *tip, const struct facts *facts)
{
	const char *rest = tip->text;
	struct buf text = { 0 };

	for (const char *mark; (mark = strchr(rest, '{')); rest = strchr(mark, '}') + 1) {
		buf_add(&text, rest, mark - rest);
		put_term(&text, mark, tip, facts);
	}
	buf_puts(&text, rest);
	return buf_text(&text);
}

static void add_tips(struct cause *cause, const struct facts *facts, enum cause_id id, size_t most)
{
	for (const struct tip *tip = tips; most && tip < tips + ARRAY_LEN(tips); tip++) {
		if (tip->cause != id || !(tip->frameworks & 1u << facts->framework) ||
		    (tip->applies && !tip->applies(facts)))
			continue;
		*vec_add(&cause->advice) = spell_out(tip, facts);
		most--;
	}
}

void advice_add(struct cause *cause, const struct facts *facts)
{
	add_tips(cause, facts, cause->id, 2);
	if (cause->second != CAUSE_UNKNOWN)
		add_tips(cause, facts, cause->second, 1);
}
