#include "tui/terminal.h"

#include <langinfo.h>
#include <locale.h>
#include <pthread.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "tui/palette.h"
#include "tui/terminfo.h"

#define NCURSES_WIDECHAR 1
#include <curses.h>
#include <term.h>

#define ESCAPE_DELAY_MS 25

static const int fatal_signals[] = { SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT };

static struct {
	SCREEN *screen;
	bool is_ascii;
	struct palette palette;
	short pairs[INK_COUNT][PAPER_COUNT], pair_count;
	struct canvas shown;
	struct sigaction fatal_actions[ARRAY_LEN(fatal_signals)];
} state;

/* Work that terminal_say_busy() runs beside may ring, or exit. */
static pthread_mutex_t busy_lock = PTHREAD_MUTEX_INITIALIZER;

static bool can_move_cursor(void)
{
	bool is_usable;
	int found;

	if (setupterm(NULL, STDOUT_FILENO, &found) != OK)
		return false;
	is_usable = tigetstr("cup");
	del_curterm(cur_term);
	return is_usable;
}

bool terminal_is_usable(void)
{
	return terminfo_try(can_move_cursor);
}

static bool start_curses(void)
{
	state.screen = newterm(NULL, stdout, stdin);
	return state.screen;
}

static void restore_fatal_actions(void)
{
	for (size_t i = 0; i < ARRAY_LEN(fatal_signals); i++)
		sigaction(fatal_signals[i], &state.fatal_actions[i], NULL);
}

/* Not safe in a handler, but the process is lost anyway and the user's shell need not be. */
static void on_fatal_signal(int number)
{
	restore_fatal_actions();
	endwin(); /* NOLINT(bugprone-signal-handler) */
	raise(number);
}

bool terminal_open(void)
{
	static bool is_registered;

	/* Characters only: figures keep their decimal point in every locale. */
	setlocale(LC_CTYPE, "");
	state.is_ascii = strcmp(nl_langinfo(CODESET), "UTF-8") != 0;
	use_env(false);
	use_tioctl(true);
	if (!terminfo_try(start_curses))
		return false;
	for (size_t i = 0; i < ARRAY_LEN(fatal_signals); i++)
		sigaction(fatal_signals[i], &(struct sigaction){ .sa_handler = on_fatal_signal },
			  &state.fatal_actions[i]);
	if (!is_registered)
		is_registered = atexit(terminal_close) == 0;
	state.palette = palette_choose(has_colors() ? tigetnum("colors") : 0, getenv("NO_COLOR"),
				       getenv("COLORFGBG"));
	if (state.palette.colours && (start_color() != OK || use_default_colors() != OK))
		state.palette.colours = 0;
	cbreak();
	noecho();
	curs_set(0);
	keypad(stdscr, true);
	nodelay(stdscr, true);
	leaveok(stdscr, true);
	typeahead(-1);
	if (!getenv("ESCDELAY"))
		set_escdelay(ESCAPE_DELAY_MS);
	mouseinterval(0);
	mousemask(ALL_MOUSE_EVENTS, NULL);
	return true;
}

void terminal_close(void)
{
	if (!state.screen)
		return;
	pthread_mutex_lock(&busy_lock);
	restore_fatal_actions();
	endwin();
	delscreen(state.screen);
	canvas_free(&state.shown);
	memset(&state, 0, sizeof(state));
	pthread_mutex_unlock(&busy_lock);
}

void terminal_reset(void)
{
	struct winsize size;

	if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_row && size.ws_col)
		resize_term(size.ws_row, size.ws_col);
	canvas_resize(&state.shown, 0, 0);
	clearok(curscr, true);
}

void terminal_suspend(void)
{
	struct sigaction standard = { .sa_handler = SIG_DFL }, ours;

	endwin();
	sigaction(SIGTSTP, &standard, &ours);
	raise(SIGTSTP);
	sigaction(SIGTSTP, &ours, NULL);
	refresh();
	terminal_reset();
}

void terminal_prepare(struct canvas *canvas)
{
	canvas->is_ascii = state.is_ascii;
	canvas_resize(canvas, getmaxx(stdscr), getmaxy(stdscr));
}

static short pair_for(const struct cell *cell, struct look look)
{
	short *pair = &state.pairs[cell->ink & ~BOLD][cell->paper];

	if (look.foreground == DEFAULT_COLOUR && look.background == DEFAULT_COLOUR)
		return 0;
	/* Eight colours come with only 64 pairs, and there a paper has just one look. */
	if (state.palette.colours == 8 && cell->paper > PAPER_BAR)
		pair = &state.pairs[INK_TEXT][cell->paper];
	if (!*pair && state.pair_count + 1 < COLOR_PAIRS)
		init_pair(*pair = ++state.pair_count, look.foreground, look.background);
	return *pair;
}

static void put_cell(int x, int y, const struct cell *cell)
{
	/* A blank in a colour that nobody sees would still have to be sent. */
	bool is_blank = cell->character == ' ' && !cell->mark;
	struct cell seen = { .ink = is_blank ? INK_TEXT : cell->ink, .paper = cell->paper };
	struct look look = palette_look(state.palette, seen.ink, seen.paper);
	wchar_t characters[] = { (wchar_t)cell->character, (wchar_t)cell->mark, 0 };
	cchar_t packed;

	setcchar(&packed, characters,
		 (look.is_bold ? A_BOLD : 0) | (look.is_dim ? A_DIM : 0) |
			 (look.is_reversed ? A_REVERSE : 0) |
			 (look.is_underlined ? A_UNDERLINE : 0),
		 pair_for(&seen, look), NULL);
	mvadd_wch(y, x, &packed);
}

static void put_row(const struct canvas *canvas, int y)
{
	const struct cell *row = canvas_cell(canvas, 0, y);

	for (int x = 0; x < canvas->width; x++)
		if (row[x].character)
			put_cell(x, y, &row[x]);
}

void terminal_show(const struct canvas *canvas)
{
	bool is_same_size =
		canvas->width == state.shown.width && canvas->height == state.shown.height;
	size_t row_bytes = canvas->width * sizeof(struct cell);

	if (!is_same_size)
		canvas_resize(&state.shown, canvas->width, canvas->height);
	for (int y = 0; y < canvas->height && row_bytes; y++) {
		const struct cell *row = canvas_cell(canvas, 0, y);

		if (is_same_size && memcmp(row, canvas_cell(&state.shown, 0, y), row_bytes) == 0)
			continue;
		put_row(canvas, y);
		memcpy(canvas_cell(&state.shown, 0, y), row, row_bytes);
	}
	refresh();
}

void terminal_say_busy(void)
{
	const char *text = " working… ";
	struct canvas *shown = &state.shown;
	struct rect rest, corner;
	struct pen pen;

	pthread_mutex_lock(&busy_lock);
	shown->is_ascii = state.is_ascii;
	rest = canvas_rect(shown);
	rest = rect_take_bottom(&rest, 1);
	corner = rect_take_right(&rest, text_width(shown, text));
	if (!rect_is_empty(corner)) {
		canvas_clear(shown, corner);
		canvas_paper(shown, corner, PAPER_WARNING);
		pen = pen_at(shown, corner, 0);
		pen_put(&pen, INK_TEXT | BOLD, text);
		put_row(shown, corner.y);
		refresh();
	}
	pthread_mutex_unlock(&busy_lock);
}

static int translate_mouse(struct input *input)
{
	MEVENT event;

	if (getmouse(&event) != OK)
		return 0;
	input->x = event.x;
	input->y = event.y;
	if (event.bstate & BUTTON4_PRESSED)
		return WHEEL_UP;
#ifdef BUTTON5_PRESSED
	if (event.bstate & BUTTON5_PRESSED)
		return WHEEL_DOWN;
#endif
	return event.bstate & (BUTTON1_PRESSED | BUTTON1_CLICKED) ? CLICK : 0;
}

static int translate_special(wint_t code, struct input *input)
{
	static const struct {
		wint_t code;
		enum key key;
	} specials[] = {
		{ KEY_UP, PRESS_UP },
		{ KEY_DOWN, PRESS_DOWN },
		{ KEY_LEFT, PRESS_LEFT },
		{ KEY_RIGHT, PRESS_RIGHT },
		{ KEY_PPAGE, PRESS_PAGE_UP },
		{ KEY_NPAGE, PRESS_PAGE_DOWN },
		{ KEY_HOME, PRESS_HOME },
		{ KEY_END, PRESS_END },
		{ KEY_BTAB, PRESS_BACK_TAB },
		{ KEY_ENTER, PRESS_ENTER },
		{ KEY_BACKSPACE, PRESS_BACKSPACE },
		{ KEY_F(1), PRESS_F1 },
		{ KEY_F(10), PRESS_F10 },
	};

	for (size_t i = 0; i < ARRAY_LEN(specials); i++)
		if (specials[i].code == code)
			return specials[i].key;
	return code == KEY_MOUSE ? translate_mouse(input) : 0;
}

bool terminal_read(struct input *input)
{
	wint_t code;
	int kind = get_wch(&code);

	*input = (struct input){ 0 };
	if (kind == KEY_CODE_YES)
		input->key = translate_special(code, input);
	else if (kind == OK)
		input->key = code == '\r'   ? PRESS_ENTER
			     : code == '\b' ? PRESS_BACKSPACE
					    : (int)code;
	return kind != ERR;
}

void terminal_ring(void)
{
	pthread_mutex_lock(&busy_lock);
	beep();
	pthread_mutex_unlock(&busy_lock);
}
