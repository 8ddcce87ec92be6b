/* The tool's side of mstx, through which frameworks report their pools and users their marks. */
#ifndef MEMTOP_HOOK_ASCEND_MSTX_H
#define MEMTOP_HOOK_ASCEND_MSTX_H

struct mstx_heap;
struct mstx_register_batch;
struct mstx_unregister_batch;

/* What the clients call for their pools. A domain's handle is never NULL. */
const void *mstx_create_domain(const char *name);
void *mstx_register_heap(const void *handle, const struct mstx_heap *heap);
void mstx_unregister_heap(const void *handle, void *heap);
void mstx_register_regions(const void *handle, const struct mstx_register_batch *batch);
void mstx_unregister_regions(const void *handle, const struct mstx_unregister_batch *batch);

/* Tells the collector, once, if the clients will talk to another tool and not to us. */
void mstx_look_for_rival(void);

#endif
