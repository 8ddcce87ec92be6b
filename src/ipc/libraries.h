/*
 * Who asked the CUDA driver for memory. It has no module ids, so the hook goes by the calling
 * library, and these stand in an event's `module`. Add values; never renumber.
 */
#ifndef MEMTOP_IPC_LIBRARIES_H
#define MEMTOP_IPC_LIBRARIES_H

enum library {
	LIBRARY_FIRST = 192,	     /* the numbers below are Ascend's */
	LIBRARY_APP = LIBRARY_FIRST, /* the program, or a library that has no number */
	LIBRARY_PYTORCH,
	LIBRARY_CUPY,
	LIBRARY_XLA,
	LIBRARY_TENSORFLOW,
	LIBRARY_ONNXRUNTIME,
	LIBRARY_GGML,
	LIBRARY_NCCL,
	LIBRARY_NVSHMEM,
	LIBRARY_UCX,
	LIBRARY_CUBLAS,
	LIBRARY_CUDNN,
	LIBRARY_CUFFT,
	LIBRARY_CURAND,
	LIBRARY_CUSOLVER,
	LIBRARY_CUSPARSE,
	LIBRARY_CUTENSOR,
	LIBRARY_CUFILE,
	LIBRARY_CUPTI,
	LIBRARY_TENSORRT,
	LIBRARY_CODECS,
	LIBRARY_DALI,
	LIBRARY_POOLS,	/* no library: what the driver keeps for stream-ordered allocations */
	LIBRARY_GRAPHS, /* and for the allocations inside graphs */
	LIBRARY_LIMIT,
};

/* Whether that is the job's own data, and no helper's overhead. */
static inline int library_is_program(unsigned library)
{
	return (library >= LIBRARY_APP && library <= LIBRARY_GGML) || library == LIBRARY_POOLS;
}

#endif
