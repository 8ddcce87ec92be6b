/* The input is a keyframe, which starts with its length, and then records that go on from it. */
#include "exercise.h"

#include "store/codec.h"
#include "store/keyframe.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct codec codec = codec_reader(data, size);
	struct buf saved = { 0 };
	struct model *model;
	size_t len = 0;
	char *copy;

	codec_bytes(&codec, NULL, &len);
	len = codec.at - data;
	/* Of exactly that size, so that a read past its end is seen. */
	copy = memcpy(xcalloc(MAX(len, 1), 1), len ? (const void *)data : "", len);
	model = keyframe_load(copy, len);
	free(copy);
	if (!model)
		return 0;
	exercise_records(model, data + len, size - len);
	exercise_reports(model, NULL);
	keyframe_save(model, &saved);
	buf_free(&saved);
	model_free(model);
	return 0;
}
