/*
 * Records as format 4 stores them: each field in a column with its like, and only where it differs
 * from what the records before it foretell. docs/recording.md has the layout.
 */
#ifndef MEMTOP_STORE_COLUMN_NAMES_H
#define MEMTOP_STORE_COLUMN_NAMES_H

/* Recordings hold these numbers. */
enum record_column {
	COLUMN_FORMS, /* a byte for each record, which says what the other columns have of it */
	COLUMN_ROWS,  /* records that have no form of their own, as older formats store all */

	COLUMN_SETTINGS,
	COLUMN_TICKS,
	COLUMN_TIMES,
	COLUMN_STACKS,
	COLUMN_SIZES,
	COLUMN_ALLOC_AGES,
	COLUMN_FREE_AGES,
	COLUMN_AGE_STEPS,
	COLUMN_ADDRESSES,

	COLUMN_IDS,
	COLUMN_FRAME_FIELDS,
	COLUMN_FRAME_LINES,
	COLUMN_FRAME_OFFSETS,
	COLUMN_TRACE_KIN,
	COLUMN_TRACE_LENGTHS,
	COLUMN_TRACE_FRAMES,
	COLUMN_STACK_PYTHON,
	COLUMN_STACK_NATIVE,
	COLUMN_STACK_REST,
	COLUMN_COUNT,
};

/* From FORM_STACK on, the bits below the highest say more. */
enum form {
	FORM_ROW,
	FORM_FRAME,
	FORM_TRACE,
	FORM_STACK = 0x20,
	FORM_SETTING = 0x40, /* no record: it comes before an allocation or a free */
	FORM_BLOCK = 0x80,
};

#endif
