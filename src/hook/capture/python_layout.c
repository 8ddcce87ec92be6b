/* tests/capture/offsets.c checks every number here against the interpreter's headers. */
#include "hook/capture/python_layout.h"

#include <stddef.h>

#define COUNT(array) (sizeof(array) / sizeof((array)[0]))

#define OBJECTS_WITH_GIL                                                                         \
	.object_type = 8, .bytes_size = 16, .bytes_data = 32, .str_length = 16, .str_state = 32, \
	.str_kind_bit = 2, .type_name = 24, .type_size = 32, .type_dealloc = 48

#define BEFORE_3_11                                                                   \
	.thread_frame = 24, .frame_previous = 24, .frame_code = 32, .code_file = 104, \
	.code_name = 112, .code_first_line = 40, .code_lines = 120, .code_size = 176, \
	.str_ascii_data = 48, .str_data = 72, OBJECTS_WITH_GIL

#define FROM_3_11                                                                       \
	.frame_position = 56, .code_file = 112, .code_name = 120, .code_qualname = 128, \
	.code_lines = 136, OBJECTS_WITH_GIL

#define FROM_3_12 \
	.frame_previous = 8, .code_first_line = 68, .str_ascii_data = 40, .str_data = 56, FROM_3_11

static const struct python_layout layouts[] = {
	{ .minor = 8, .frame_position = 104, BEFORE_3_11 },
	{ .minor = 9, .frame_position = 104, BEFORE_3_11 },
	{ .minor = 10, .frame_position = 96, BEFORE_3_11 },
	{
		.minor = 11,
		.thread_frame = 56,
		.cframe_frame = 8,
		.frame_previous = 48,
		.frame_code = 32,
		.frame_owner = 69,
		.frame_is_entry = 68,
		.code_first_line = 72,
		.code_first_traceable = 168,
		.code_size = 184,
		.str_ascii_data = 48,
		.str_data = 72,
		FROM_3_11,
	},
	{
		.minor = 12,
		.thread_frame = 56,
		.frame_owner = 70,
		.code_first_traceable = 176,
		.code_size = 192,
		FROM_3_12,
	},
	{
		.minor = 13,
		.thread_frame = 72,
		.frame_owner = 70,
		.code_first_traceable = 184,
		.code_size = 200,
		FROM_3_12,
	},
	{
		.minor = 14,
		.thread_frame = 72,
		.frame_owner = 74,
		.code_first_traceable = 192,
		.code_size = 208,
		FROM_3_12,
	},
	{
		.minor = 14,
		.free_threaded = true,
		.thread_frame = 72,
		.frame_previous = 8,
		.frame_position = 56,
		.frame_owner = 78,
		.frame_tlbc_index = 72,
		.code_file = 128,
		.code_name = 136,
		.code_qualname = 144,
		.code_first_line = 84,
		.code_lines = 152,
		.code_first_traceable = 208,
		.code_tlbc = 224,
		.code_size = 232,
		.object_type = 24,
		.bytes_size = 32,
		.bytes_data = 48,
		.str_length = 32,
		.str_state = 48,
		.str_kind_bit = 8,
		.str_ascii_data = 56,
		.str_data = 72,
		.type_name = 40,
		.type_size = 48,
		.type_dealloc = 64,
	},
};

#define FIELD(name) offsetof(struct python_layout, name)

/* Which word of _Py_DebugOffsets repeats a field, in 3.13 and in 3.14; 0 for none. */
static const struct {
	uint8_t field;
	uint8_t word[2];
} repeated[] = {
	{ FIELD(thread_frame), { 23, 26 } },	{ FIELD(frame_previous), { 29, 32 } },
	{ FIELD(frame_code), { 30, 33 } },	{ FIELD(frame_position), { 31, 34 } },
	{ FIELD(frame_owner), { 33, 36 } },	{ FIELD(frame_tlbc_index), { 0, 38 } },
	{ FIELD(code_file), { 35, 40 } },	{ FIELD(code_name), { 36, 41 } },
	{ FIELD(code_qualname), { 37, 42 } },	{ FIELD(code_lines), { 38, 43 } },
	{ FIELD(code_first_line), { 39, 44 } }, { FIELD(code_size), { 43, 48 } },
	{ FIELD(code_tlbc), { 0, 49 } },	{ FIELD(object_type), { 45, 51 } },
	{ FIELD(type_name), { 47, 53 } },	{ FIELD(bytes_size), { 65, 75 } },
	{ FIELD(bytes_data), { 66, 76 } },	{ FIELD(str_state), { 68, 78 } },
	{ FIELD(str_length), { 69, 79 } },	{ FIELD(str_ascii_data), { 70, 80 } },
};

const struct python_layout *python_layout_for(unsigned minor, bool free_threaded)
{
	for (size_t i = 0; i < COUNT(layouts); i++)
		if (layouts[i].minor == minor && layouts[i].free_threaded == free_threaded)
			return &layouts[i];
	return NULL;
}

bool python_layout_agrees(const struct python_layout *layout, const uint64_t *debug_offsets)
{
	if (layout->minor < 13)
		return true;
	if (!debug_offsets)
		return false;
	for (size_t i = 0; i < COUNT(repeated); i++) {
		unsigned word = repeated[i].word[layout->minor - 13];
		const uint16_t *ours = (const uint16_t *)((uintptr_t)layout + repeated[i].field);

		if (word && debug_offsets[word] != *ours)
			return false;
	}
	return true;
}
