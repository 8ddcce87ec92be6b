/* Jansson values for memtop's figures and for the job's text. */
#ifndef MEMTOP_EXPORT_JSON_VALUE_H
#define MEMTOP_EXPORT_JSON_VALUE_H

#include <jansson.h>

#include "model/model.h"
#include "util/buf.h"

json_t *json_text(const char *bytes);			       /* invalid UTF-8 is replaced */
json_t *json_name(const struct model *model, uint32_t string); /* null for none */
json_t *json_figure(int64_t value);			       /* null for UNKNOWN */
json_t *json_seconds(uint64_t ns);

/* The job's name, command and ending. */
json_t *json_job(const struct model *model);

/* Appends the value and a newline as ASCII, so that a terminal acts on none of it, and frees it. */
void json_put(struct buf *out, json_t *value, bool indented);

#define JSON_SET(object, key, value) json_object_set_new(object, key, value)

#endif
