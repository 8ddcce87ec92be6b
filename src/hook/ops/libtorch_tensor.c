#include "hook/ops/libtorch_tensor.h"

#include <string.h>

#include "hook/capture/memory.h"

#define INLINE_DIMS 5
#define SEARCH_BYTES 160
#define TORCH_CPU 0
#define TORCH_META 9

/* The start of c10::StorageImpl. */
struct storage {
	uintptr_t counted[2];
	uintptr_t data, deleter, context;
	int8_t device_type;
	int64_t bytes;
};

/* The start of c10::TensorImpl. */
struct torch_tensor {
	uintptr_t counted[2];
	const struct storage *storage;
};

/* What follows in it, after fields that come and go. */
struct geometry {
	size_t dims;
	union {
		int64_t within[2 * INLINE_DIMS];
		const int64_t *elsewhere;
	} sizes_and_strides;
	int64_t offset, elements;
	uint16_t dtype;
	int8_t device_type, device_index;
	bool has_device;
};

/* By c10::ScalarType, whose numbers are in saved models and so stay. */
static const struct {
	const char *name;
	uint8_t bytes;
} dtypes[] = {
	{ "uint8", 1 },
	{ "int8", 1 },
	{ "int16", 2 },
	{ "int32", 4 },
	{ "int64", 8 },
	{ "float16", 2 },
	{ "float32", 4 },
	{ "float64", 8 },
	{ "complex32", 4 },
	{ "complex64", 8 },
	{ "complex128", 16 },
	{ "bool", 1 },
	{ "qint8", 1 },
	{ "quint8", 1 },
	{ "qint32", 4 },
	{ "bfloat16", 2 },
	{ "quint4x2", 1 },
	{ "quint2x4", 1 },
	{ "bits1x8", 1 },
	{ "bits2x4", 1 },
	{ "bits4x2", 1 },
	{ "bits8", 1 },
	{ "bits16", 2 },
	{ "float8_e5m2", 1 },
	{ "float8_e4m3fn", 1 },
	{ "float8_e5m2fnuz", 1 },
	{ "float8_e4m3fnuz", 1 },
	{ "uint16", 2 },
	{ "uint32", 4 },
	{ "uint64", 8 },
	[44] = { "float8_e8m0fnu", 1 },
	{ "float4_e2m1fn_x2", 1 },
};

static double specimen_data[64];

/* One keeps its sizes within itself. The other has too many, and an offset. */
const struct specimen specimens[SPECIMEN_COUNT] = {
	{ specimen_data, 6, 3, { 2, 3, 5 }, { 23, 7, 1 }, 0, 168 },
	{ specimen_data, 2, 6, { 2, 1, 3, 1, 2, 2 }, { 12, 12, 4, 4, 2, 1 }, 5, 0 },
};

static size_t geometry_offset;

static const struct geometry *geometry_of(const struct torch_tensor *impl)
{
	return (const struct geometry *)((const char *)impl + geometry_offset);
}

/* False if its sizes do not account for its elements, as in a nested tensor. */
static bool measure(const struct geometry *geometry, uint64_t item_bytes, struct tensor *tensor)
{
	bool is_within = geometry->dims <= INLINE_DIMS;
	const int64_t *sizes = is_within ? geometry->sizes_and_strides.within
					 : geometry->sizes_and_strides.elsewhere;
	const int64_t *strides = sizes + (is_within ? INLINE_DIMS : geometry->dims);
	uint64_t elements = 1, last = 0;

	for (size_t i = 0; i < geometry->dims; i++) {
		elements *= (uint64_t)sizes[i];
		last += ((uint64_t)sizes[i] - 1) * (uint64_t)strides[i];
	}
	if (elements != (uint64_t)geometry->elements)
		return false;
	tensor->shape = sizes;
	tensor->dims = geometry->dims;
	/* Types of less than a byte count more elements than there are bytes. */
	if (((uint64_t)geometry->offset + last + 1) * item_bytes <= tensor->bytes) {
		tensor->addr += (uint64_t)geometry->offset * item_bytes;
		tensor->bytes = (last + 1) * item_bytes;
	}
	return true;
}

enum tensor_kind libtorch_describe(const struct torch_tensor *impl, struct tensor *tensor)
{
	const struct geometry *geometry = impl ? geometry_of(impl) : NULL;
	bool is_known;

	if (!geometry || !geometry->has_device)
		return TENSOR_ABSENT;
	if (geometry->device_type == TORCH_META)
		return TENSOR_HOLLOW;
	if (!impl->storage)
		return TENSOR_OPAQUE;
	if (!impl->storage->data || impl->storage->device_type == TORCH_META)
		return geometry->elements ? TENSOR_HOLLOW : TENSOR_ABSENT;
	if (!geometry->elements)
		return TENSOR_ABSENT;
	is_known = geometry->dtype < sizeof(dtypes) / sizeof(dtypes[0]) &&
		   dtypes[geometry->dtype].name;
	*tensor = (struct tensor){
		.addr = impl->storage->data,
		.bytes = (uint64_t)impl->storage->bytes,
		.is_on_host = geometry->device_type == TORCH_CPU,
		.dtype = is_known ? dtypes[geometry->dtype].name : "unknown",
	};
	if (is_known)
		measure(geometry, dtypes[geometry->dtype].bytes, tensor);
	return TENSOR_PLAIN;
}

static bool is_geometry_of(const struct geometry *geometry, const struct specimen *specimen)
{
	size_t bytes = (size_t)specimen->dims * sizeof(int64_t);
	const int64_t *sizes;

	if (!memory_readable((uintptr_t)geometry, sizeof(*geometry)) ||
	    geometry->dims != (size_t)specimen->dims || geometry->offset != specimen->offset ||
	    geometry->dtype != specimen->dtype)
		return false;
	sizes = specimen->dims <= INLINE_DIMS ? geometry->sizes_and_strides.within
					      : geometry->sizes_and_strides.elsewhere;
	return memory_readable((uintptr_t)sizes, 2 * bytes) &&
	       memcmp(sizes, specimen->shape, bytes) == 0;
}

bool libtorch_study_tensor(const struct torch_tensor *impl, const struct specimen *specimen)
{
	struct tensor tensor;

	if (!geometry_offset)
		for (geometry_offset = sizeof(*impl); geometry_offset < SEARCH_BYTES &&
						      !is_geometry_of(geometry_of(impl), specimen);)
			geometry_offset += sizeof(uintptr_t);
	return is_geometry_of(geometry_of(impl), specimen) &&
	       memory_readable((uintptr_t)impl->storage, sizeof(*impl->storage)) &&
	       libtorch_describe(impl, &tensor) == TENSOR_PLAIN && tensor.is_on_host &&
	       tensor.shape && impl->storage->data == (uintptr_t)specimen->data &&
	       (!specimen->bytes || (uint64_t)impl->storage->bytes == specimen->bytes);
}
