#include "analysis/prose.h"

#include <signal.h>

#include "model/heap.h"
#include "model/names.h"

static void put_signal(struct buf *out, int number)
{
	static const char *const names[] = {
		[SIGHUP] = "SIGHUP",   [SIGINT] = "SIGINT",   [SIGQUIT] = "SIGQUIT",
		[SIGILL] = "SIGILL",   [SIGABRT] = "SIGABRT", [SIGBUS] = "SIGBUS",
		[SIGFPE] = "SIGFPE",   [SIGKILL] = "SIGKILL", [SIGSEGV] = "SIGSEGV",
		[SIGPIPE] = "SIGPIPE", [SIGTERM] = "SIGTERM",
	};

	if (number > 0 && number < (int)ARRAY_LEN(names) && names[number])
		buf_puts(out, names[number]);
	else
		buf_printf(out, "signal %d", number);
}

void prose_job_state(struct buf *out, const struct model *model)
{
	if (!model->exited) {
		buf_puts(out, "running");
	} else if (model->exit.signal) {
		buf_puts(out, "killed by ");
		put_signal(out, model->exit.signal);
	} else if (model->exit.code >= 0) {
		buf_printf(out, "exited with %d", model->exit.code);
	} else {
		buf_puts(out, "ended");
	}
}

void prose_process(struct buf *out, const struct model *model, uint32_t process)
{
	const struct process_info *info = &model_process(model, process)->info;

	buf_printf(out, "pid %u", info->pid);
	if (info->rank >= 0)
		buf_printf(out, ", rank %d", info->rank);
}

void prose_failure(struct buf *out, const struct incident *incident)
{
	const struct vendor_info *vendor =
		vendor_of_memory(incident->first.device, incident->first.module);

	if (!incident->failures) {
		buf_puts(out, incident_is_kill(incident) ? "SIGKILL from the kernel's OOM killer"
							 : "OutOfMemoryError from the framework");
		return;
	}
	buf_printf(out, "%s from %s", vendor->failure_name,
		   vendor_call(vendor, incident->first.space, incident->first.flags));
	if (!(incident->first.flags & ALLOC_POOLABLE))
		buf_printf(out, ", for %s", module_name(incident->first.module).text);
}

void prose_request(struct buf *out, const struct incident *incident, const struct ledger *ledger)
{
	bool is_pinned = incident->first.source == SOURCE_PINNED;

	if (incident_is_kill(incident)) {
		buf_puts(out, "The kernel killed it for lack of host memory.");
		return;
	}
	buf_printf(out, "Asked for %s%s%s",
		   incident_is_lower_bound(incident) ? "at least "
		   : incident_is_rounded(incident)   ? "about "
						     : "",
		   format_bytes(incident->requested).text, is_pinned ? " of pinned memory" : "");
	if (ledger->free == UNKNOWN) {
		buf_puts(out, ". The driver did not say how much was free.");
		return;
	}
	buf_printf(out, " with %s %s of %s", format_bytes(ledger->free).text,
		   is_pinned ? "available" : "free", format_bytes(ledger->capacity).text);
	/* Rounded alike, the two would seem to fit. */
	if (ledger->free < (int64_t)incident->requested &&
	    strcmp(format_bytes(ledger->free).text, format_bytes(incident->requested).text) == 0)
		buf_printf(out, ", which is %s too little",
			   format_bytes(incident->requested - ledger->free).text);
	buf_puts(out, ".");
}

void prose_outcome(struct buf *out, const struct incident *incident)
{
	static const char *const endings[VERDICT_COUNT] = {
		[VERDICT_OPEN] = "; a retry may still come",
		[VERDICT_RECOVERED] = ", and then a retry worked",
		[VERDICT_FAILED] = ", and no retry cured it",
	};
	int64_t released = incident->evidence.first.driver - incident->evidence.last.driver;

	if (incident_is_kill(incident)) {
		buf_puts(out, "No stack can be taken of that.");
		return;
	}
	if (!incident->failures)
		buf_puts(out, "It refused without asking the driver");
	else if (incident->failures <= 2)
		buf_printf(out, "The driver refused %s",
			   incident->failures == 1 ? "once" : "twice");
	else
		buf_printf(out, "The driver refused %s times",
			   format_count(incident->failures).text);
	if (incident->verdict == VERDICT_FAILED && released > 0)
		buf_printf(out, ", even after %s had been released.", format_bytes(released).text);
	else
		buf_printf(out, "%s.", endings[incident->verdict]);
}

/* The kind of device whose driver gave blocks to a framework while no pool said a word, or 0. */
static unsigned kind_with_silent_pools(const struct model *model)
{
	int64_t driver_allocs = 0;

	vec_each(device, &model->devices)
		driver_allocs += device->usage.sources[SOURCE_DRIVER].allocs;
	if (!driver_allocs)
		return 0;
	vec_each(device, &model->devices)
		for (int source = 0; source < SOURCE_COUNT; source++)
			if (device->usage.device != DEVICE_HOST && source_info(source)->caches &&
			    device->usage.sources[source].allocs)
				return 0;
	vec_each(tally, &model->tallies.all) {
		struct trace native;

		if (tally->key.kind != TALLY_BLOCKS || tally->key.source != SOURCE_DRIVER)
			continue;
		native =
			defs_trace(&model->defs, defs_stack(&model->defs, tally->key.stack).native);
		for (size_t i = 0; i < native.depth; i++) {
			const struct frame *frame = defs_frame(&model->defs, native.frames[i]);

			if (strstr(model_string(model, frame->function), "CachingAllocator::"))
				return device_kind(tally->key.device);
		}
	}
	return 0;
}

void caveats_find(struct caveats *caveats, const struct model *model)
{
	unsigned silent = kind_with_silent_pools(model);

	caveats_free(caveats);
	if (model->lost_events)
		*vec_add(&caveats->all) =
			xasprintf("%s events were lost because the collector fell behind, so the "
				  "figures are approximate.",
				  format_count(model->lost_events).text);
	if (model_samples_heap(model))
		*vec_add(&caveats->all) =
			xstrdup("The heap is sampled, so its figures (~) and the host's totals are "
				"estimates. --heap=all is exact.");
	vec_each(process, &model->processes) {
		if (process->info.python_support != PYTHON_UNSUPPORTED)
			continue;
		*vec_add(&caveats->all) = xasprintf(
			"Python %s is not supported, so there are native stacks only. memtop reads "
			"release builds of CPython 3.8 to 3.14 and 3.14t.",
			model_string(model, process->info.python_version));
		break;
	}
	if (silent == DEVICE_KIND_CUDA)
		*vec_add(&caveats->all) =
			xstrdup("No pool events, so the pool shows as the driver's PyTorch. They "
				"need its caching allocator, and no --no-pools.");
	else if (silent && !model_has_mstx_rival(model))
		*vec_add(&caveats->all) =
			xstrdup("No pool events, so the pool shows as the driver's APP. They need "
				"torch_npu 7.0 or later, "
				"$ASCEND_HOME_PATH/lib64/libms_tools_ext.so, and no --no-pools.");
	vec_each(notice, &model->notices)
		*vec_add(&caveats->all) = xstrdup(model_string(model, *notice));
}

void caveats_free(struct caveats *caveats)
{
	vec_each(text, &caveats->all)
		free(*text);
	vec_free(&caveats->all);
}
