#include "analysis/owner_rules.h"

/* A star stands for any text, and so does NULL. The first rule that fits a frame decides. */
struct rule {
	enum owner_kind owner;
	const char *file, *function, *source;
};

static const struct rule python_rules[] = {
	{ OWNER_KV_CACHE, "*/cache_utils.py" },
	{ OWNER_KV_CACHE, NULL, "*kv_cache*" },
	{ OWNER_KV_CACHE, "*/cache_engine.py" },
	{ OWNER_KV_CACHE, "*/mem_cache/memory_pool.py" },

	{ OWNER_GRADIENTS, "*/torch/autograd/graph.py", "_engine_run_backward" },
	{ OWNER_GRADIENTS, "*/torch/autograd/__init__.py", "backward" },
	{ OWNER_GRADIENTS, "*/torch/autograd/__init__.py", "grad" },
	{ OWNER_GRADIENTS, "*/megatron/*/param_and_grad_buffer.py" },

	{ OWNER_OPTIMIZER, "*/torch/optim/*" },
	{ OWNER_OPTIMIZER, "*/torch_npu/optim/*" },
	{ OWNER_OPTIMIZER, "*/transformers/optimization.py" },
	{ OWNER_OPTIMIZER, "*/bitsandbytes/optim/*" },
	{ OWNER_OPTIMIZER, "*/apex/optimizers/*" },
	{ OWNER_OPTIMIZER, "*/deepspeed/ops/adam/*" },
	{ OWNER_OPTIMIZER, "*/deepspeed/runtime/*", "initialize_optimizer_states" },
	{ OWNER_OPTIMIZER, "*/megatron/*/optimizer/*" },
	{ OWNER_OPTIMIZER, "*/mindspore/nn/optim/*" },

	{ OWNER_COMMUNICATION, "*/torch/distributed/distributed_c10d.py" },
	{ OWNER_COMMUNICATION, "*/torch/nn/parallel/distributed.py", "_ddp_init_helper" },
	{ OWNER_COMMUNICATION, "*/device_communicators/*", "__init__" },
	{ OWNER_COMMUNICATION, "*/torch/cuda/nccl.py" },
	{ OWNER_COMMUNICATION, "*/mindspore/communication/*" },

	{ OWNER_WEIGHTS, "*/torch/nn/modules/*", "__init__" },
	{ OWNER_WEIGHTS, "*/torch/nn/modules/module.py", "_apply" },
	{ OWNER_WEIGHTS, "*/torch/nn/modules/module.py", "*load*state_dict" },
	{ OWNER_WEIGHTS, "*/torch/nn/parameter.py" },
	{ OWNER_WEIGHTS, "*/torch_npu/utils/*module.py", "to" },
	{ OWNER_WEIGHTS, "*/torch_npu/utils/*module.py", "npu" },
	{ OWNER_WEIGHTS, "*/torch/serialization.py", "*load*" },
	{ OWNER_WEIGHTS, "*/torch/distributed/fsdp/*", "*init*" },
	{ OWNER_WEIGHTS, "*/safetensors/*" },
	{ OWNER_WEIGHTS, "*/modeling_*.py", "__init__" },
	{ OWNER_WEIGHTS, "*/transformers/core_model_loading.py" },
	{ OWNER_WEIGHTS, "*/mindspore/common/parameter.py" },
	{ OWNER_WEIGHTS, NULL, "from_pretrained" },
	{ OWNER_WEIGHTS, NULL, "load_model" },
	{ OWNER_WEIGHTS, NULL, "load_weights" },
	{ OWNER_WEIGHTS, NULL, "load_checkpoint*" },
	{ OWNER_WEIGHTS, NULL, "create_weights" },
	/* Its tensor is made before the call, so no frame of PyTorch's is there to see. */
	{ OWNER_WEIGHTS, NULL, NULL, "*Parameter(*" },
	{ OWNER_WEIGHTS, NULL, NULL, "*register_buffer(*" },

	{ OWNER_ACTIVATIONS, NULL, "forward" },
	{ OWNER_ACTIVATIONS, NULL, "construct" },
	{ OWNER_ACTIVATIONS, "*/torch/nn/modules/module.py", "_call_impl" },
	{ OWNER_ACTIVATIONS, "*/torch/nn/functional.py" },
	{ OWNER_ACTIVATIONS, "*/transformers/generation/*" },
};

static const struct rule native_rules[] = {
	{ OWNER_WORKSPACE, NULL, "*at_npu::native::allocate_workspace(*" },
	{ OWNER_WORKSPACE, NULL, "*::unsafe_empty_workspace(*" },
	{ OWNER_WORKSPACE, NULL, "*NPUWorkspaceAllocator::*" },
	{ OWNER_WORKSPACE, NULL, "at::cuda::*Workspace*" },
	{ OWNER_WORKSPACE, NULL, "at::native::allocate_workspace(*" },
	{ OWNER_WORKSPACE, NULL, "cublasCreate*" },
	{ OWNER_WORKSPACE, NULL, "cublasLtCreate" },
	{ OWNER_WORKSPACE, NULL, "cudnnCreate" },
	{ OWNER_COMMUNICATION, NULL, "c10d::Reducer::initialize_buckets(*" },
	{ OWNER_COMMUNICATION, NULL, "c10d_npu::Reducer::initialize_buckets(*" },
	{ OWNER_COMMUNICATION, NULL, "c10d*::ProcessGroup*" },
	{ OWNER_GRADIENTS, NULL, "torch::autograd::Engine::evaluate_function(*" },
};

/* Not by fnmatch(), which takes microseconds where the locale has wide characters. */
static bool fits(const char *pattern, const char *text)
{
	if (!pattern || !text)
		return !pattern;
	for (; *pattern != '*'; pattern++, text++)
		if (*pattern != *text || !*text)
			return *pattern == *text;
	while (*++pattern) {
		size_t len = strchrnul(pattern, '*') - pattern, left = strlen(text);

		if (!pattern[len])
			return left >= len && memcmp(text + left - len, pattern, len) == 0;
		text = memmem(text, left, pattern, len);
		if (!text)
			return false;
		text += len;
		pattern += len;
	}
	return true;
}

enum owner_kind owner_of_frame(const struct defs *defs, const struct frame *frame)
{
	bool is_python = frame->kind == FRAME_PYTHON;
	const struct rule *rule = is_python ? python_rules : native_rules;
	const struct rule *end =
		rule + (is_python ? ARRAY_LEN(python_rules) : ARRAY_LEN(native_rules));
	const char *source = defs_line(defs, frame->file, frame->line);
	const char *function = defs_string(defs, frame->function);
	const char *file = defs_string(defs, frame->file);

	for (; rule < end; rule++)
		if (fits(rule->function, function) && fits(rule->file, file) &&
		    fits(rule->source, source))
			return rule->owner;
	return OWNER_OTHER;
}

bool is_file_of_weights(const char *path)
{
	static const char *const patterns[] = {
		"*.safetensors",       "*.gguf", "*.pt", "*.pth", "*.ckpt", "*model*.bin",
		"*/models--*/blobs/*",
	};

	for (size_t i = 0; i < ARRAY_LEN(patterns); i++)
		if (fits(patterns[i], path))
			return true;
	return false;
}
