#ifndef MEMTOP_HOOK_CUDA_TORCH_H
#define MEMTOP_HOOK_CUDA_TORCH_H

/* Takes the message of any of PyTorch's errors, and reports it if it is an OOM on a GPU. */
void cuda_torch_report_error(const char *message);

#endif
