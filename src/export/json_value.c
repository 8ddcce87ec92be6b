#include "export/json_value.h"

#include "model/heap.h"
#include "util/text.h"

json_t *json_text(const char *bytes)
{
	struct buf valid = { 0 };
	json_t *value;

	text_put_valid(&valid, bytes);
	value = json_string(buf_text(&valid));
	buf_free(&valid);
	return value;
}

json_t *json_name(const struct model *model, uint32_t string)
{
	return string ? json_text(model_string(model, string)) : json_null();
}

json_t *json_figure(int64_t value)
{
	return value == UNKNOWN ? json_null() : json_integer(value);
}

json_t *json_seconds(uint64_t ns)
{
	return json_real((double)ns / 1e9);
}

json_t *json_job(const struct model *model)
{
	json_t *job = json_object(), *command = json_array();

	vec_each(argument, &model->arguments)
		json_array_append_new(command, json_text(model_string(model, *argument)));
	JSON_SET(job, "name", json_name(model, model->job.name));
	JSON_SET(job, "command", command);
	JSON_SET(job, "label", json_name(model, model->job.label));
	JSON_SET(job, "pid", json_figure(model->job.pid ? (int64_t)model->job.pid : UNKNOWN));
	JSON_SET(job, "started_unix_s", json_seconds(model->job.started_unix_ns));
	JSON_SET(job, "duration_s", json_seconds(model_duration_ns(model)));
	JSON_SET(job, "exit_code", json_figure(model->exit.code >= 0 ? model->exit.code : UNKNOWN));
	JSON_SET(job, "signal", json_figure(model->exit.signal ? model->exit.signal : UNKNOWN));
	JSON_SET(job, "events", json_integer(model->events));
	JSON_SET(job, "lost_events", json_integer(model->lost_events));
	JSON_SET(job, "heap",
		 model_has_heap(model) ? json_string(model_samples_heap(model) ? "sampled" : "all")
				       : json_null());
	JSON_SET(job, "failed_ooms", json_integer(model->verdicts[VERDICT_FAILED]));
	JSON_SET(job, "recovered_ooms", json_integer(model->verdicts[VERDICT_RECOVERED]));
	return job;
}

/* DEL is the one control character that Jansson leaves as it is. */
static int append(const char *bytes, size_t len, void *out)
{
	const char *del;

	for (; (del = memchr(bytes, 0x7f, len)); len -= del + 1 - bytes, bytes = del + 1) {
		buf_add(out, bytes, del - bytes);
		buf_puts(out, "\\u007F");
	}
	buf_add(out, bytes, len);
	return 0;
}

void json_put(struct buf *out, json_t *value, bool indented)
{
	json_dump_callback(value, append, out,
			   JSON_ENSURE_ASCII | JSON_PRESERVE_ORDER | JSON_REAL_PRECISION(15) |
				   JSON_INDENT(indented ? 1 : 0));
	buf_puts(out, "\n");
	json_decref(value);
}
