#include "export/metrics_text.h"

#include "util/text.h"

#define MAX_LABEL_BYTES 200

static void put_label_value(struct buf *out, const char *value)
{
	size_t start = out->len;

	while (*value && out->len - start < MAX_LABEL_BYTES) {
		uint32_t character = utf8_next(&value);

		if (character == '\\' || character == '"' || character == '\n')
			buf_printf(out, "\\%c", character == '\n' ? 'n' : (int)character);
		else
			utf8_put(out,
				 text_is_control(character) ? REPLACEMENT_CHARACTER : character);
	}
}

void metric_add(struct metric_samples *samples, const struct metric *metric, double value,
		const char *const *labels)
{
	uintptr_t address = (uintptr_t)metric;
	struct buf series = { 0 };
	uint32_t id;

	buf_add(&series, &address, sizeof(address));
	for (size_t i = 0; labels && labels[i]; i += 2) {
		buf_printf(&series, "%c%s=\"", i ? ',' : '{', labels[i]);
		put_label_value(&series, labels[i + 1]);
		buf_puts(&series, labels[i + 2] ? "\"" : "\"}");
	}
	id = intern_add(&samples->series, series.data, series.len, NULL);
	vec_resize(&samples->values, samples->series.ends.count);
	samples->values.items[id] += value;
	buf_free(&series);
}

static void put_family(struct buf *out, const struct metric_samples *samples,
		       const struct metric *metric)
{
	uintptr_t address = (uintptr_t)metric;
	bool is_introduced = false;

	for (uint32_t id = 0; id < samples->values.count; id++) {
		size_t len;
		const char *series = intern_key(&samples->series, id, &len);

		if (memcmp(series, &address, sizeof(address)) != 0)
			continue;
		if (!is_introduced)
			buf_printf(out, "# HELP memtop_%s %s\n# TYPE memtop_%s %s\n", metric->name,
				   metric->help, metric->name,
				   text_ends_with(metric->name, "_total") ? "counter" : "gauge");
		is_introduced = true;
		buf_printf(out, "memtop_%s%.*s %.16g\n", metric->name, (int)(len - sizeof(address)),
			   series + sizeof(address), samples->values.items[id]);
	}
}

void metric_samples_put(struct buf *out, struct metric_samples *samples,
			const struct metric *metrics, size_t count)
{
	for (size_t i = 0; i < count; i++)
		put_family(out, samples, &metrics[i]);
	intern_free(&samples->series);
	vec_free(&samples->values);
}
