/* Arrays, as for textures. The driver does not tell its padding, so one counts as its elements. */
#include "hook/cuda/calls.h"
#include "hook/cuda/report.h"

#define MAX_LEVELS 64
#define BITS_A_BYTE 8

static const struct {
	uint8_t first, last; /* CUarray_format */
	uint8_t bits;
	bool is_per_channel; /* and else for a whole element */
} formats[] = {
	/* clang-format off */
	{ 0x01, 0x01, 8, true }, { 0x02, 0x02, 16, true }, { 0x03, 0x03, 32, true }, /* unsigned */
	{ 0x08, 0x08, 8, true }, { 0x09, 0x09, 16, true }, { 0x0a, 0x0a, 32, true }, /* signed */
	{ 0x10, 0x10, 16, true }, { 0x20, 0x20, 32, true }, /* floating */
	{ 0xc0, 0xc2, 8, true }, { 0xc3, 0xc5, 16, true }, /* normalised */
	{ 0xc6, 0xc8, 8, true }, { 0xc9, 0xcb, 16, true }, { 0x50, 0x50, 32 },
	{ 0x91, 0x92, 4 }, { 0x93, 0x96, 8 }, { 0x97, 0x98, 4 }, { 0x99, 0x9e, 8 }, /* compressed */
	{ 0xb0, 0xb0, 12 }, { 0x9f, 0xa1, 24 }, /* video, 4:2:0 */
	{ 0xa2, 0xa2, 16 }, { 0xa3, 0xa4, 32 }, { 0xa5, 0xa5, 16 }, { 0xa6, 0xa7, 32 }, /* 4:2:2 */
	{ 0xa8, 0xa9, 32 }, { 0xb1, 0xb1, 64 }, { 0xb2, 0xb2, 24 }, { 0xb3, 0xb3, 48 }, /* 4:4:4 */
	{ 0xb4, 0xb4, 24 }, { 0xb5, 0xb5, 48 },
	/* clang-format on */
};

/* A byte where the format is not known, which none of those is below. */
static uint64_t element_bits(const struct cuda_array_3d *shape)
{
	for (size_t i = 0; i < sizeof(formats) / sizeof(formats[0]); i++)
		if (shape->format >= formats[i].first && shape->format <= formats[i].last)
			return (uint64_t)formats[i].bits *
			       (formats[i].is_per_channel ? shape->channels : 1);
	return BITS_A_BYTE;
}

static uint64_t at_level(uint64_t extent, unsigned level)
{
	return extent >> level ? extent >> level : 1;
}

/* The driver has accepted the shape, or found only memory lacking, so nothing overflows. */
static uint64_t array_bytes(const struct cuda_array_3d *shape, unsigned levels)
{
	bool has_layers = shape->flags & (CUDA_ARRAY_LAYERED | CUDA_ARRAY_CUBEMAP);
	uint64_t longest = shape->width | shape->height | (has_layers ? 0 : shape->depth);
	uint64_t elements = 0;

	for (unsigned i = 0; i == 0 || (i < levels && i < MAX_LEVELS && longest >> i); i++)
		elements += at_level(shape->width, i) * at_level(shape->height, i) *
			    at_level(shape->depth, has_layers ? 0 : i);
	return elements * element_bits(shape) / BITS_A_BYTE;
}

static int finish(void *const *out, const struct cuda_array_3d *shape, unsigned levels, int status)
{
	struct wire_event event;

	/* Such an array has no memory until a handle's is mapped into it. */
	if ((status && status != CUDA_OUT_OF_MEMORY) || !shape ||
	    (shape->flags & (CUDA_ARRAY_SPARSE | CUDA_ARRAY_DEFERRED)))
		return driver_call_end(status);
	event = cuda_describe(SPACE_ARRAY, array_bytes(shape, levels));
	event.flags = ALLOC_HANDLE;
	return cuda_finish_allocation(&event, out, status);
}

int cuda_create_array_2d(struct cuda_real real, void **out, const struct cuda_array_2d *shape)
{
	bool is_watched = shape && driver_call_begin(cuda_current_device());
	int status = CUDA_REAL(cuArrayCreate_v2)(out, shape);

	if (!is_watched)
		return status;
	return finish(out,
		      &(struct cuda_array_3d){ .width = shape->width,
					       .height = shape->height,
					       .format = shape->format,
					       .channels = shape->channels },
		      1, status);
}

int cuda_create_array_3d(struct cuda_real real, void **out, const struct cuda_array_3d *shape)
{
	if (!driver_call_begin(cuda_current_device()))
		return CUDA_REAL(cuArray3DCreate_v2)(out, shape);
	return finish(out, shape, 1, CUDA_REAL(cuArray3DCreate_v2)(out, shape));
}

int cuda_create_mipmaps(struct cuda_real real, void **out, const struct cuda_array_3d *shape,
			unsigned levels)
{
	if (!driver_call_begin(cuda_current_device()))
		return CUDA_REAL(cuMipmappedArrayCreate)(out, shape, levels);
	return finish(out, shape, levels, CUDA_REAL(cuMipmappedArrayCreate)(out, shape, levels));
}

int cuda_destroy_array(struct cuda_real real, void *array)
{
	if (!cuda_begin_giving_back(WIRE_HANDLE_RELEASE, (uintptr_t)array, 0))
		return CUDA_REAL(cuArrayDestroy)(array);
	return cuda_finish_giving_back(CUDA_REAL(cuArrayDestroy)(array));
}
