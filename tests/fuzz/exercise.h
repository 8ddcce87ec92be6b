/* What the fuzzers do with a model once their input has made one. */
#ifndef MEMTOP_TESTS_FUZZ_EXERCISE_H
#define MEMTOP_TESTS_FUZZ_EXERCISE_H

#include "model/model.h"

#define FUZZ_MEMORY_BYTES (64 * MIB) /* of one model, as a reader would cap it */

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* Aborts, which is a finding. */
#define REQUIRE(condition) ((condition) ? (void)0 : exercise_fail(#condition, __FILE__, __LINE__))
__attribute__((noreturn)) void exercise_fail(const char *condition, const char *file, int line);

/* Applies the records of one chunk, as far as they can be read. */
void exercise_records(struct model *model, const void *bytes, size_t len);

/* Both reports at each instant that the model has by itself. `then` is an earlier one, or NULL. */
void exercise_reports(const struct model *model, const struct model *then);

/* A model that records have made must come back from its keyframe, with the same totals. */
void exercise_keyframe(struct model *model);

#endif
