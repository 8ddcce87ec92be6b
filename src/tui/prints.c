#include "tui/prints.h"

#define TALLIES_A_LOOK 256 /* at the clock */

void prints_free(struct prints *prints)
{
	vec_free(&prints->frames);
	vec_free(&prints->stacks);
	vec_free(&prints->sites);
	site_cache_free(&prints->site_cache);
	owner_cache_free(&prints->owners);
	path_cache_free(&prints->paths[0]);
	path_cache_free(&prints->paths[1]);
	prints->prepared = prints->prepared_paths = 0;
}

void prints_copy(struct prints *prints, const struct prints *from)
{
	vec_copy(&prints->stacks, &from->stacks);
	prints->renamings = from->renamings;
	vec_copy(&prints->owners.stacks, &from->owners.stacks);
	prints->owners.renamings = from->owners.renamings;
}

void prints_prepare(struct prints *prints, const struct model *model, uint64_t until_ns)
{
	uint64_t names = model->defs.renamings + model->defs.lines_defined;

	/* While names keep coming, the work would be lost. */
	if (prints->prepared_names != names) {
		prints->prepared_names = names;
		prints->prepared = 0;
		return;
	}
	while (prints->prepared < model->tallies.all.count) {
		const struct tally_key *key = &model->tallies.all.items[prints->prepared++].key;

		if (key->kind == TALLY_BLOCKS) {
			print_of_site(prints, &model->defs, key);
			print_of_stack(prints, &model->defs, key);
			site_identity(&prints->site_cache, &model->defs, key);
			owner_of(&prints->owners, model, key);
		}
		if (prints->prepared % TALLIES_A_LOOK == 0 && clock_now_ns() >= until_ns)
			return;
	}
}

bool prints_prepare_paths(struct prints *prints, const struct model *model,
			  enum languages languages, uint64_t until_ns)
{
	bool has_dropped = false;

	if (prints->prepared < model->tallies.all.count)
		return false;
	for (int unfolded = 0; unfolded < 2; unfolded++) {
		bool had_any = prints->paths[unfolded].frames.count;

		if (path_cache_renew(&prints->paths[unfolded], &model->defs,
				     (struct path_style){ languages, unfolded })) {
			prints->prepared_paths = 0;
			has_dropped |= had_any;
		}
	}
	while (prints->prepared_paths < model->tallies.all.count) {
		const struct tally_key *key =
			&model->tallies.all.items[prints->prepared_paths++].key;

		for (int unfolded = 0; unfolded < 2 && key->kind == TALLY_BLOCKS; unfolded++)
			path_cache_find(&prints->paths[unfolded], &prints->site_cache.roles,
					&model->defs, key->stack);
		if (prints->prepared_paths % TALLIES_A_LOOK == 0 && clock_now_ns() >= until_ns)
			break;
	}
	return has_dropped;
}

static uint64_t mix(uint64_t print, uint64_t more)
{
	unsigned __int128 product = (unsigned __int128)(print ^ UINT64_C(0x243f6a8885a308d2)) *
				    (more ^ UINT64_C(0x9e3779b97f4a7c14));

	return ((uint64_t)product ^ (uint64_t)(product >> 64)) | 1;
}

static uint64_t mix_text(uint64_t print, const char *text)
{
	return mix(print, hash_bytes(text, strlen(text)));
}

/* Frames get their names late, and a long run forgets some ids and uses them again. */
static void check_names(struct prints *prints, const struct defs *defs)
{
	if (prints->renamings != defs->renamings)
		prints->frames.count = prints->stacks.count = prints->sites.count = 0;
	prints->renamings = defs->renamings;
}

/* A native frame gets its name later, so only its address counts. */
static uint64_t print_of_frame(struct prints *prints, const struct defs *defs, uint32_t id)
{
	const struct frame *frame = defs_frame(defs, id);
	uint64_t *known;

	if (id >= defs->frames.count)
		return 1;
	if (id >= prints->frames.count)
		vec_resize(&prints->frames, defs->frames.count);
	known = &prints->frames.items[id];
	if (!*known && frame->kind == FRAME_NATIVE && frame->offset)
		*known = mix_text(frame->offset, defs_string(defs, frame->module));
	else if (!*known)
		*known = mix_text(
			mix_text(mix(frame->line, frame->is_entry), defs_string(defs, frame->file)),
			defs_string(defs, frame->function));
	return *known;
}

static uint64_t mix_trace(struct prints *prints, const struct defs *defs, uint64_t print,
			  uint32_t id)
{
	struct trace trace = defs_trace(defs, id);

	for (size_t i = 0; i < trace.depth; i++) {
		uint32_t frame = trace.frames[i];
		bool is_known = frame < prints->frames.count && prints->frames.items[frame];

		print = mix(print, is_known ? prints->frames.items[frame]
					    : print_of_frame(prints, defs, frame));
	}
	return mix(print, trace.depth);
}

uint64_t print_of_frames(struct prints *prints, const struct defs *defs, uint32_t id)
{
	struct stack stack = defs_stack(defs, id);

	if (id >= defs->stacks.count || !defs_stack_or_none(defs, id))
		return id == STACK_OTHER ? PRINT_OF_OTHER : PRINT_OF_NO_FRAMES;
	check_names(prints, defs);
	vec_resize(&prints->stacks, defs->stacks.count);
	if (!prints->stacks.items[id]) {
		struct stack origin = defs_stack(defs, stack.origin);
		const uint32_t traces[] = { stack.python, stack.native, origin.python,
					    origin.native };

		prints->stacks.items[id] = mix_text(0, defs_string(defs, stack.labels));
		for (size_t i = 0; i < ARRAY_LEN(traces); i++)
			prints->stacks.items[id] =
				mix_trace(prints, defs, prints->stacks.items[id], traces[i]);
	}
	return prints->stacks.items[id];
}

/* All that its row shows, and the directory. */
static uint64_t print_of_line(struct prints *prints, const struct defs *defs, uint32_t stack)
{
	if (stack >= defs->stacks.count)
		return 1;
	check_names(prints, defs);
	vec_resize(&prints->sites, defs->stacks.count);
	if (!prints->sites.items[stack])
		stack = defs_stack_or_none(defs, stack);
	if (!prints->sites.items[stack]) {
		struct site site = site_of(&prints->site_cache, defs, stack);
		struct buf text = { 0 };

		buf_puts(&text, defs_string(defs, defs_frame(defs, site.frame)->file));
		site_put_line(&text, defs, site);
		site_put_calls(&text, defs, site, "\n");
		prints->sites.items[stack] = mix_text(0, buf_text(&text));
		buf_free(&text);
	}
	return prints->sites.items[stack];
}

static uint64_t
print_of_holder(struct prints *prints, const struct defs *defs, const struct tally_key *key,
		uint64_t (*print_of)(struct prints *, const struct defs *, uint32_t))
{
	uint64_t where = (uint64_t)key->device << 16 | key->source << 8 | key->module;

	if (key->kind == TALLY_BLOCKS)
		return mix(where, print_of(prints, defs, key->stack));
	return mix_text(mix(where, key->kind), defs_string(defs, key->stack));
}

uint64_t print_of_site(struct prints *prints, const struct defs *defs, const struct tally_key *key)
{
	return print_of_holder(prints, defs, key, print_of_line);
}

uint64_t print_of_stack(struct prints *prints, const struct defs *defs, const struct tally_key *key)
{
	return print_of_holder(prints, defs, key, print_of_frames);
}

uint64_t print_of_tally(struct prints *prints, const struct model *model, uint32_t tally)
{
	const struct tally_key *key = &model->tallies.all.items[tally].key;
	const struct process *process = model_process(model, key->process);

	return mix(print_of_stack(prints, &model->defs, key),
		   (uint64_t)(process ? process->info.pid : 0) << 24 | key->space << 16 |
			   key->pages << 8 | key->parent);
}

uint32_t prints_find_stack(struct prints *prints, const struct defs *defs, uint64_t print,
			   uint32_t last)
{
	if (print == PRINT_OF_NO_FRAMES || print == PRINT_OF_OTHER)
		return 0;
	if (print_of_frames(prints, defs, last) == print)
		return last;
	for (uint32_t id = 1; id < defs->stacks.count; id++)
		if (print_of_frames(prints, defs, id) == print)
			return id;
	return 0;
}
