/* Every library's counters as JSON, the same for C programs and for Python. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "../include/simnpu.h"

struct writer {
	FILE *file;
	const char *separator; /* what goes before the next member */
};

#define PUT_FIELD(writer, counters, field) put_number(writer, #field, (counters).field)

static void put_number(struct writer *writer, const char *key, uint64_t value)
{
	fprintf(writer->file, "%s\"%s\": %" PRIu64, writer->separator, key, value);
	writer->separator = ", ";
}

static void open_object(struct writer *writer, const char *key)
{
	fprintf(writer->file, "%s\"%s\": {", writer->separator, key);
	writer->separator = "";
}

static void open_device(struct writer *writer, int device)
{
	char key[16];

	snprintf(key, sizeof(key), "%d", device);
	open_object(writer, device == ATB_NO_DEVICE ? "none" : key);
}

static void close_object(struct writer *writer)
{
	fputc('}', writer->file);
	writer->separator = ", ";
}

static void put_driver_fields(struct writer *writer, const struct simnpu_driver_counters *counters)
{
	PUT_FIELD(writer, *counters, live);
	PUT_FIELD(writer, *counters, peak);
	PUT_FIELD(writer, *counters, charged);
	PUT_FIELD(writer, *counters, peak_charged);
	PUT_FIELD(writer, *counters, allocs);
	PUT_FIELD(writer, *counters, frees);
	PUT_FIELD(writer, *counters, failures);
	PUT_FIELD(writer, *counters, hidden);
	PUT_FIELD(writer, *counters, others);
	PUT_FIELD(writer, *counters, free);
	PUT_FIELD(writer, *counters, capacity);
	PUT_FIELD(writer, *counters, imported);
	PUT_FIELD(writer, *counters, registered);
	open_object(writer, "modules");
	for (uint32_t module = 0; module < HAL_MODULE_COUNT; module++)
		if (counters->module_live[module])
			put_number(writer, simnpu_module_name(module),
				   counters->module_live[module]);
	close_object(writer);
}

static void put_driver(struct writer *writer)
{
	struct simnpu_driver_counters counters;

	open_object(writer, "driver");
	for (int device = 0; simnpu_driver_counters(device, &counters) == 0; device++) {
		open_device(writer, device);
		put_driver_fields(writer, &counters);
		close_object(writer);
	}
	close_object(writer);

	simnpu_driver_counters(SIMNPU_HOST, &counters);
	open_object(writer, "host");
	put_driver_fields(writer, &counters);
	close_object(writer);

	simnpu_driver_counters(SIMNPU_MANAGED, &counters);
	open_object(writer, "managed");
	put_driver_fields(writer, &counters);
	close_object(writer);
}

static void put_pool(struct writer *writer)
{
	struct npu_caching_counters counters;

	open_object(writer, "pool");
	for (int device = 0; npu_caching_counters(device, &counters) == 0; device++) {
		if (!counters.allocs && !counters.retries)
			continue;
		open_device(writer, device);
		PUT_FIELD(writer, counters, used);
		PUT_FIELD(writer, counters, peak_used);
		PUT_FIELD(writer, counters, reserved);
		PUT_FIELD(writer, counters, peak_reserved);
		PUT_FIELD(writer, counters, allocs);
		PUT_FIELD(writer, counters, frees);
		PUT_FIELD(writer, counters, retries);
		PUT_FIELD(writer, counters, ooms);
		close_object(writer);
	}
	close_object(writer);
}

static void put_atb(struct writer *writer)
{
	struct atb_counters counters;

	open_object(writer, "atb");
	for (int device = ATB_NO_DEVICE; atb_counters(device, &counters) == 0; device++) {
		if (!counters.operations)
			continue;
		open_device(writer, device);
		PUT_FIELD(writer, counters, used);
		PUT_FIELD(writer, counters, peak_used);
		PUT_FIELD(writer, counters, heap);
		PUT_FIELD(writer, counters, peak_heap);
		PUT_FIELD(writer, counters, operations);
		PUT_FIELD(writer, counters, kernels);
		PUT_FIELD(writer, counters, regions);
		PUT_FIELD(writer, counters, allocs);
		PUT_FIELD(writer, counters, frees);
		PUT_FIELD(writer, counters, reported);
		close_object(writer);
	}
	close_object(writer);
}

char *simnpu_counters_json(void)
{
	char *json = NULL;
	size_t length;
	struct writer writer = { open_memstream(&json, &length), "" };

	if (!writer.file)
		return NULL;
	fputc('{', writer.file);
	put_driver(&writer);
	put_pool(&writer);
	put_atb(&writer);
	close_object(&writer);
	fclose(writer.file);
	return json;
}

void simnpu_json_free(char *json)
{
	free(json);
}
