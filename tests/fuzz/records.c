/* The input is the content of a chunk of events. */
#include "exercise.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct model *model = model_new();

	exercise_records(model, data, size);
	exercise_reports(model, NULL);
	exercise_keyframe(model);
	model_free(model);
	return 0;
}
