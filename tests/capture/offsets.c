/* Compiled against an interpreter's headers: prints where our layout differs from them. */
#if __has_include(<Python.h>)

#define Py_BUILD_CORE 1
#include <Python.h>
#include <frameobject.h>
#include <stddef.h>
#if PY_MINOR_VERSION >= 14
#include <internal/pycore_interpframe.h>
#elif PY_MINOR_VERSION >= 11
#include <internal/pycore_frame.h>
#endif

#include "hook/capture/python_frame.h"

#if PY_MINOR_VERSION >= 11
typedef _PyInterpreterFrame frame_type;
#else
typedef PyFrameObject frame_type;
#endif

static int differences;

static void compare(const char *name, size_t ours, size_t theirs)
{
	if (ours != theirs) {
		printf("%s is %zu, not %zu\n", name, theirs, ours);
		differences++;
	}
}

#define EQUAL(ours, theirs) compare(#ours, ours, theirs)
#define OFFSET(field, type, member) compare(#field, layout->field, offsetof(type, member))

static void check_frames(const struct python_layout *layout)
{
#if PY_MINOR_VERSION >= 13
	OFFSET(thread_frame, PyThreadState, current_frame);
	OFFSET(frame_code, frame_type, f_executable);
	OFFSET(frame_position, frame_type, instr_ptr);
#elif PY_MINOR_VERSION >= 11
	OFFSET(thread_frame, PyThreadState, cframe);
	OFFSET(cframe_frame, _PyCFrame, current_frame);
	OFFSET(frame_code, frame_type, f_code);
	OFFSET(frame_position, frame_type, prev_instr);
#else
	OFFSET(thread_frame, PyThreadState, frame);
	OFFSET(frame_code, frame_type, f_code);
	OFFSET(frame_position, frame_type, f_lasti);
	OFFSET(frame_previous, frame_type, f_back);
#endif
#if PY_MINOR_VERSION >= 11
	OFFSET(frame_previous, frame_type, previous);
	OFFSET(frame_owner, frame_type, owner);
	EQUAL(PYTHON_OWNED_BY_GENERATOR, FRAME_OWNED_BY_GENERATOR);
#endif
#if PY_MINOR_VERSION >= 14
	EQUAL(PYTHON_OWNED_BY_C, FRAME_OWNED_BY_INTERPRETER);
	EQUAL(PYTHON_REFERENCE_TAGS, PYTHON_REFERENCE_TAGS | Py_TAG_BITS);
#elif PY_MINOR_VERSION >= 12
	EQUAL(PYTHON_OWNED_BY_C, FRAME_OWNED_BY_CSTACK);
#elif PY_MINOR_VERSION == 11
	OFFSET(frame_is_entry, frame_type, is_entry);
#endif
#ifdef Py_GIL_DISABLED
	OFFSET(frame_tlbc_index, frame_type, tlbc_index);
	OFFSET(code_tlbc, PyCodeObject, co_tlbc);
	EQUAL(PYTHON_TLBC_ENTRIES, offsetof(_PyCodeArray, entries));
#endif
}

static void check_code(const struct python_layout *layout)
{
	OFFSET(code_file, PyCodeObject, co_filename);
	OFFSET(code_name, PyCodeObject, co_name);
	OFFSET(code_first_line, PyCodeObject, co_firstlineno);
#if PY_MINOR_VERSION >= 10
	OFFSET(code_lines, PyCodeObject, co_linetable);
#else
	OFFSET(code_lines, PyCodeObject, co_lnotab);
#endif
#if PY_MINOR_VERSION >= 11
	OFFSET(code_qualname, PyCodeObject, co_qualname);
	OFFSET(code_first_traceable, PyCodeObject, _co_firsttraceable);
	OFFSET(code_size, PyCodeObject, co_code_adaptive);
#else
	EQUAL(layout->code_qualname, 0);
	EQUAL(layout->code_size, sizeof(PyCodeObject));
#endif
}

static void check_objects(const struct python_layout *layout)
{
	static PyASCIIObject str = { .state = { .kind = 4, .compact = 1 } };
	uint32_t state;

	OFFSET(object_type, PyObject, ob_type);
	OFFSET(bytes_size, PyVarObject, ob_size);
	OFFSET(bytes_data, PyBytesObject, ob_sval);
	OFFSET(str_length, PyASCIIObject, length);
	OFFSET(str_state, PyASCIIObject, state);
	OFFSET(str_data, PyUnicodeObject, data);
	EQUAL(layout->str_data, sizeof(PyCompactUnicodeObject));
	EQUAL(layout->str_ascii_data, sizeof(PyASCIIObject));
	OFFSET(type_name, PyTypeObject, tp_name);
	OFFSET(type_size, PyTypeObject, tp_basicsize);
	OFFSET(type_dealloc, PyTypeObject, tp_dealloc);

	memcpy(&state, &str.state, sizeof(state));
	EQUAL((4u | 8u) << layout->str_kind_bit, state);
	str.state.ascii = 1;
	memcpy(&state, &str.state, sizeof(state));
	EQUAL((4u | 8u | 16u) << layout->str_kind_bit, state);
}

int main(void)
{
#ifdef Py_GIL_DISABLED
	const struct python_layout *layout = python_layout_for(PY_MINOR_VERSION, true);
#else
	const struct python_layout *layout = python_layout_for(PY_MINOR_VERSION, false);
#endif

	if (!layout)
		return 2;
	check_frames(layout);
	check_code(layout);
	check_objects(layout);
	return differences != 0;
}

#endif
