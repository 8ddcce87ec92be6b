#include "export/series_title.h"

#include "model/heap.h"
#include "model/names.h"

void series_put_title(struct buf *out, const struct model *model, unsigned device, uint32_t series)
{
	static const char *const titles[][2] = {
		[SERIES_USED] = { "used", "tensors" },
		[SERIES_RESERVED] = { "reserved", "pinned" },
		[SERIES_DRIVER] = { "driver", "RSS" },
		[SERIES_UNEXPLAINED] = { "unexplained", "unexplained" },
		[SERIES_OTHERS] = { "other processes", "other processes" },
	};
	unsigned kind = series & 0xff, which = series >> 8 & 0xff;
	bool is_host = device == DEVICE_HOST, is_estimate = false;

	if ((kind == SERIES_SOURCE_USED || kind == SERIES_SOURCE_RESERVED) &&
	    which < SOURCE_COUNT) {
		buf_puts(out, source_info(which)->id);
		if (source_info(which)->caches)
			buf_puts(out, kind == SERIES_SOURCE_USED ? " used" : " reserved");
		is_estimate = source_is_estimated(model, which);
	} else if (kind == SERIES_MODULE) {
		buf_printf(out, "driver for %s", module_name(which).text);
	} else if (kind == SERIES_USED && is_host && model_has_heap(model)) {
		buf_puts(out, "allocated");
		is_estimate = device_is_estimated(model, device);
	} else {
		buf_puts(out, kind < ARRAY_LEN(titles) && titles[kind][0] ? titles[kind][is_host]
									  : "unknown");
	}
	buf_puts(out, is_estimate ? " (estimated)" : "");
}
