/* The tensors of ATB's operations and kernels, which lie in C++ objects. */
#ifndef MEMTOP_HOOK_ASCEND_ATB_TENSORS_H
#define MEMTOP_HOOK_ASCEND_ATB_TENSORS_H

#include <stdbool.h>

#define ATB_LIBRARY "libatb.so"

struct atb_pack; /* atb::VariantPack, which is also how atb::RunnerVariantPack starts */
struct mki_list; /* Mki::SVector<Mki::Tensor> */

/* Whether the ATB that holds this code is of a release whose layouts were checked. If not, says so.
 */
bool atb_is_checked(const void *code);

/* Each tells of accesses, and is only for such a release. */
void atb_tell_inputs(const struct atb_pack *pack);
void atb_tell_outputs(const struct atb_pack *pack);
void atb_tell_kernel_tensors(const struct mki_list *list, unsigned flags);

#endif
