#include "model/op_stats.h"

#include "ipc/vocabulary.h"

static uint64_t key_of(uint32_t name, unsigned kind)
{
	return (uint64_t)(kind + 1) << 32 | name;
}

static uint32_t name_within_cap(const struct table *all, uint32_t name, unsigned kind)
{
	return all->count < MAX_OP_NAMES || table_find(all, key_of(name, kind)) ? name : 0;
}

struct op_stats *op_stats_of(struct table *all, uint32_t name, unsigned kind)
{
	struct op_stats *stats;

	name = name_within_cap(all, name, kind);
	stats = table_add(all, key_of(name, kind), NULL);
	stats->name = name;
	stats->kind = kind;
	return stats;
}

struct kernel_stats *kernel_stats_of(struct table *all, uint32_t name)
{
	struct kernel_stats *stats;

	name = name_within_cap(all, name, 0);
	stats = table_add(all, key_of(name, 0), NULL);
	stats->name = name;
	return stats;
}

void kernel_note_stream(struct kernel_stats *kernel, uint64_t stream)
{
	for (uint32_t i = 0; i < kernel->stream_count; i++)
		if (i == MAX_STREAMS || kernel->streams[i] == stream)
			return;
	if (kernel->stream_count < MAX_STREAMS)
		kernel->streams[kernel->stream_count] = stream;
	kernel->stream_count++;
}

const char *op_kind_name(unsigned kind)
{
	static const char *const names[OP_KIND_COUNT] = {
		[OP_ATEN] = "aten",
		[OP_ATB] = "atb",
		[OP_ATB_KERNEL] = "atb_kernel",
	};

	return names[kind];
}
