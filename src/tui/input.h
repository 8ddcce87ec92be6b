/* Keys, whatever the terminal sent for them. A character is its own code. */
#ifndef MEMTOP_TUI_INPUT_H
#define MEMTOP_TUI_INPUT_H

enum key {
	PRESS_INTERRUPT = 3,
	PRESS_TAB = '\t',
	PRESS_ENTER = '\n',
	PRESS_REDRAW = 12,
	PRESS_KILL_LINE = 21,
	PRESS_ESCAPE = 27,
	PRESS_BACKSPACE = 127,

	PRESS_FIRST_SPECIAL = 0x200000,
	PRESS_UP = PRESS_FIRST_SPECIAL,
	PRESS_DOWN,
	PRESS_LEFT,
	PRESS_RIGHT,
	PRESS_PAGE_UP,
	PRESS_PAGE_DOWN,
	PRESS_HOME,
	PRESS_END,
	PRESS_BACK_TAB,
	PRESS_F1,
	PRESS_F10,
	WHEEL_UP,
	WHEEL_DOWN,
	CLICK, /* at x and y; the canvas knows what is there */

	/* What a click turns into, with the hotspot's value. */
	CLICK_ROW,
	CLICK_COLUMN,
	CLICK_DEVICE,
	CLICK_TIME,
	CLICK_FORM,
};

struct input {
	int key;
	int x, y;
};

#endif
