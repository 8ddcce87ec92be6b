#include "store/column_blocks.h"

#include "store/record_codec.h"
#include "store/varint.h"

#define ALWAYS_INLINE static inline __attribute__((always_inline))
#define GOLDEN UINT64_C(0x9e3779b97f4a7c15)
#define ALIGNMENT 16
#define MALLOC_HEADER_BYTES 8
#define MALLOC_LEAST_BYTES 32

/* Most steps in time are 0, 1 or 2. They are noise, which zstd is slow on, so they are packed. */
#define TICK_BITS 2
#define TICKS_PER_BYTE 4
#define TICK_LONG 3u

/* The bits of a form, with one of each of the next two enums. */
#define FORM_ALLOCATES 0x40
#define FORM_HAS_SIZE 0x20
#define FORM_STACK_BITS 0x18
#define FORM_ADDRESS_BITS 0x07

enum stack_form {
	STACK_NONE = 0x00,
	STACK_NEW = 0x08,	/* the next of those that were just defined */
	STACK_AS_BEFORE = 0x10, /* the one that followed the last one before */
	STACK_BY_STEP = 0x18,
};

enum address_form {
	ADDRESS_BY_AGE,
	ADDRESS_BY_AGE_STEP,
	ADDRESS_FRESH,
	ADDRESS_BY_ALIGNED_STEP,
	ADDRESS_BY_STEP,
};

#define SETTING_FIELDS(X) \
	X(aux) X(process) X(tid) X(device) X(source) X(module) X(space) X(pages) X(flags)

/* Of an event's fields from one to another. */
#define SPAN_BYTES(first, last)                                            \
	(offsetof(struct event, last) + sizeof((struct event){ 0 }.last) - \
	 offsetof(struct event, first))
_Static_assert(SPAN_BYTES(aux, tid) == 16 && SPAN_BYTES(device, flags) == 7,
	       "these are the setting's fields, with no padding");

void block_history_reset(struct block_history *history)
{
	memset(history, 0, offsetof(struct block_history, recent));
}

void block_history_note_stack(struct block_history *history, uint32_t id)
{
	if (history->new_after != history->count)
		history->new_count = history->new_used = 0;
	history->new_after = history->count;
	if (history->new_count < NEW_STACKS)
		history->new_stacks[history->new_count++] = id;
}

/* What glibc's malloc takes for a block. It is only a guess, and a wrong one costs only room. */
static uint64_t malloc_bytes(uint64_t size)
{
	return MAX((size + MALLOC_HEADER_BYTES + ALIGNMENT - 1) & -(uint64_t)ALIGNMENT,
		   MALLOC_LEAST_BYTES);
}

static struct habit *habit_of(struct block_history *history, uint32_t stack)
{
	return &history->habits[stack % STACK_HABITS];
}

/* The last event has age 0. NULL if that one is not remembered. */
static const struct recent_block *recall(const struct block_history *history, uint64_t age)
{
	return age < MIN(history->count, RECENT_BLOCKS)
		       ? &history->recent[(history->count - age) % RECENT_BLOCKS]
		       : NULL;
}

/* An allocation's size is foretold by its stack, and a free has none. */
static int64_t usual_size(struct block_history *history, uint32_t stack, bool allocates)
{
	return allocates ? habit_of(history, stack)->size : 0;
}

/* known is the recent event that gave the address, or NULL. */
ALWAYS_INLINE void remember(struct block_history *history, const struct event *event,
			    bool allocates, const struct recent_block *known)
{
	struct recent_block block = { event->addr, (uint32_t)event->size };

	if (!known)
		history->strange_addrs[allocates] = event->addr;
	if (allocates) {
		habit_of(history, history->stack)->next_stack = event->stack;
		habit_of(history, event->stack)->size = block.size;
		history->stack = event->stack;
		if (!known)
			history->fresh_end = event->addr + (event->source == SOURCE_HEAP
								    ? malloc_bytes(event->size)
								    : (uint64_t)event->size);
	}
	history->recent[++history->count % RECENT_BLOCKS] = block;
}

/* Where each column goes on. Room is made beforehand, for so many events. */
struct pen {
	char *at[COLUMN_ADDRESSES + 1];
	struct block_history *history;
};

#define EVENTS_AT_ONCE 256
#define FETCH_AHEAD 6

ALWAYS_INLINE void put(struct pen *pen, enum record_column column, uint64_t value)
{
	pen->at[column] += varint_put(pen->at[column], value);
}

static __attribute__((noinline)) void put_setting(struct buf *column, struct event *setting,
						  const struct record *record)
{
	struct record bare = { record->type };

#define COPY(field) bare.event.field = record->event.field;
	SETTING_FIELDS(COPY)
	record_put_event(column, setting, &bare);
}

ALWAYS_INLINE bool has_setting(const struct event *event, const struct event *setting)
{
	return !memcmp(&event->aux, &setting->aux, SPAN_BYTES(aux, tid)) &&
	       !memcmp(&event->device, &setting->device, SPAN_BYTES(device, flags));
}

ALWAYS_INLINE void put_time(struct pen *pen, const struct event *event)
{
	struct block_history *history = pen->history;
	uint64_t time = event->time_ns / RECORD_TIME_UNIT_NS, step = time - history->time;
	unsigned place = history->count % TICKS_PER_BYTE;

	history->time = time;
	history->ticks = (place ? history->ticks : 0) | MIN(step, TICK_LONG) << place * TICK_BITS;
	pen->at[COLUMN_TICKS] += !place;
	pen->at[COLUMN_TICKS][-1] = (char)history->ticks;
	if (step >= TICK_LONG)
		put(pen, COLUMN_TIMES, varint_fold((int64_t)step));
}

ALWAYS_INLINE enum stack_form put_stack(struct pen *pen, uint32_t stack)
{
	struct block_history *history = pen->history;

	if (!stack)
		return STACK_NONE;
	if (history->new_used < history->new_count &&
	    stack == history->new_stacks[history->new_used]) {
		history->new_used++;
		return STACK_NEW;
	}
	if (stack == habit_of(history, history->stack)->next_stack)
		return STACK_AS_BEFORE;
	put(pen, COLUMN_STACKS, varint_fold((int32_t)(stack - history->stack)));
	return STACK_BY_STEP;
}

ALWAYS_INLINE enum address_form put_age(struct pen *pen, uint32_t age, bool allocates)
{
	struct block_history *history = pen->history;
	uint32_t number = history->count - age;
	uint64_t step = varint_fold((int32_t)(number - history->named));

	if (allocates) {
		put(pen, COLUMN_ALLOC_AGES, age);
		return ADDRESS_BY_AGE;
	}
	history->named = number;
	if (step < age / 2) {
		put(pen, COLUMN_AGE_STEPS, step);
		return ADDRESS_BY_AGE_STEP;
	}
	put(pen, COLUMN_FREE_AGES, age);
	return ADDRESS_BY_AGE;
}

ALWAYS_INLINE enum address_form put_strange_addr(struct pen *pen, uint64_t addr, bool allocates)
{
	int64_t step = (int64_t)(addr - pen->history->strange_addrs[allocates]);

	if (addr == pen->history->fresh_end)
		return ADDRESS_FRESH;
	put(pen, COLUMN_ADDRESSES, varint_fold(step % ALIGNMENT ? step : step / ALIGNMENT));
	return step % ALIGNMENT ? ADDRESS_BY_STEP : ADDRESS_BY_ALIGNED_STEP;
}

ALWAYS_INLINE uint16_t *slot_of(struct block_index *index, uint64_t addr)
{
	return &index->events[addr * GOLDEN >> (64 - BLOCK_INDEX_BITS)];
}

ALWAYS_INLINE void put_block(struct pen *pen, struct block_index *index, const struct event *event,
			     bool allocates)
{
	struct block_history *history = pen->history;
	uint16_t *slot = slot_of(index, event->addr);
	uint16_t age = history->count - *slot;
	const struct recent_block *known = recall(history, age);
	unsigned form = FORM_BLOCK | (allocates ? FORM_ALLOCATES : 0);

	*slot = history->count + 1;
	put_time(pen, event);
	form |= put_stack(pen, event->stack);
	if (known && known->addr == event->addr) {
		form |= put_age(pen, age, allocates);
	} else {
		known = NULL;
		form |= put_strange_addr(pen, event->addr, allocates);
	}
	if (event->size != usual_size(history, event->stack, allocates)) {
		put(pen, COLUMN_SIZES, event->size ^ (!allocates && known ? known->size : 0));
		form |= FORM_HAS_SIZE;
	}
	remember(history, event, allocates, known);
	*pen->at[COLUMN_FORMS]++ = (char)form;
}

size_t column_put_blocks(struct buf *columns, struct block_history *history,
			 struct block_index *index, const struct record *records, size_t count)
{
	const struct record *record = records, *end = records + MIN(count, EVENTS_AT_ONCE);
	struct pen pen = { .history = history };

	pen.at[COLUMN_FORMS] = buf_reserve(&columns[COLUMN_FORMS], 2 * EVENTS_AT_ONCE);
	for (int i = COLUMN_TICKS; i <= COLUMN_ADDRESSES; i++)
		pen.at[i] = buf_reserve(&columns[i], EVENTS_AT_ONCE * MAX_VARINT_BYTES);
	for (; record < end && record_is_of_block(record); record++) {
		struct event *setting = &history->settings[record->type == RECORD_BLOCK_ALLOC];

		if (end - record > FETCH_AHEAD)
			__builtin_prefetch(slot_of(index, record[FETCH_AHEAD].event.addr));
		if (!has_setting(&record->event, setting)) {
			put_setting(&columns[COLUMN_SETTINGS], setting, record);
			*pen.at[COLUMN_FORMS]++ = FORM_SETTING;
		}
		/* Twice, so that each is compiled without the other's branches. */
		if (record->type == RECORD_BLOCK_ALLOC)
			put_block(&pen, index, &record->event, true);
		else
			put_block(&pen, index, &record->event, false);
	}
	columns[COLUMN_FORMS].len = pen.at[COLUMN_FORMS] - columns[COLUMN_FORMS].data;
	for (int i = COLUMN_TICKS; i <= COLUMN_ADDRESSES; i++)
		columns[i].len = pen.at[i] - columns[i].data;
	return record - records;
}

static bool get_setting(struct codec *column, struct block_history *history)
{
	bool allocates = codec_unsigned(column, 0) == RECORD_BLOCK_ALLOC;
	struct codec_group group = codec_begin(column);

	codec_event(column, &history->settings[allocates], &(struct event){ 0 });
	codec_end(column, group);
	return !column->failed;
}

static uint64_t get_time_ns(struct codec *columns, struct block_history *history)
{
	struct codec *ticks = &columns[COLUMN_TICKS];
	unsigned place = history->count % TICKS_PER_BYTE, step;

	if (!place && codec_require(ticks, ticks->at < ticks->end))
		history->ticks = *ticks->at++;
	step = history->ticks >> place * TICK_BITS & TICK_LONG;
	history->time +=
		step < TICK_LONG ? step : (uint64_t)codec_signed(&columns[COLUMN_TIMES], 0);
	return history->time * RECORD_TIME_UNIT_NS;
}

static uint32_t get_stack(struct codec *columns, struct block_history *history, unsigned form)
{
	switch (form & FORM_STACK_BITS) {
	case STACK_NEW:
		return history->new_stacks[history->new_used++ % NEW_STACKS];
	case STACK_AS_BEFORE:
		return habit_of(history, history->stack)->next_stack;
	case STACK_BY_STEP:
		return history->stack + (uint32_t)codec_signed(&columns[COLUMN_STACKS], 0);
	default:
		return 0;
	}
}

/* For the forms that name a recent event. NULL if there is no such one. */
static const struct recent_block *get_known(struct codec *columns, struct block_history *history,
					    unsigned form)
{
	uint32_t number;

	if ((form & FORM_ADDRESS_BITS) == ADDRESS_BY_AGE_STEP)
		number = history->named + (uint32_t)codec_signed(&columns[COLUMN_AGE_STEPS], 0);
	else
		number =
			history->count -
			(uint32_t)codec_unsigned(&columns[form & FORM_ALLOCATES ? COLUMN_ALLOC_AGES
										: COLUMN_FREE_AGES],
						 0);
	if (!(form & FORM_ALLOCATES))
		history->named = number;
	return recall(history, history->count - number);
}

static uint64_t get_strange_addr(struct codec *columns, const struct block_history *history,
				 unsigned form)
{
	uint64_t unit = (form & FORM_ADDRESS_BITS) == ADDRESS_BY_STEP ? 1 : ALIGNMENT;

	if ((form & FORM_ADDRESS_BITS) == ADDRESS_FRESH)
		return history->fresh_end;
	return history->strange_addrs[!!(form & FORM_ALLOCATES)] +
	       (uint64_t)codec_signed(&columns[COLUMN_ADDRESSES], 0) * unit;
}

CODEC_FAST bool column_get_block(struct codec *columns, struct block_history *history,
				 unsigned form, struct record *record)
{
	struct codec *forms = &columns[COLUMN_FORMS];
	const struct recent_block *known = NULL;
	struct event *event = &record->event;
	bool allocates;

	if (form == FORM_SETTING && forms->at < forms->end &&
	    get_setting(&columns[COLUMN_SETTINGS], history))
		form = *forms->at++;
	if (form < FORM_BLOCK || (form & FORM_ADDRESS_BITS) > ADDRESS_BY_STEP)
		return false;
	allocates = form & FORM_ALLOCATES;
	record->type = allocates ? RECORD_BLOCK_ALLOC : RECORD_BLOCK_FREE;
	record->id = 0;
	*event = history->settings[allocates];
	event->time_ns = get_time_ns(columns, history);
	event->stack = get_stack(columns, history, form);
	event->size = form & FORM_HAS_SIZE ? (int64_t)codec_unsigned(&columns[COLUMN_SIZES], 0)
					   : usual_size(history, event->stack, allocates);
	if ((form & FORM_ADDRESS_BITS) >= ADDRESS_FRESH)
		event->addr = get_strange_addr(columns, history, form);
	else if ((known = get_known(columns, history, form)))
		event->addr = known->addr;
	else
		return false;
	if (!allocates && known && (form & FORM_HAS_SIZE))
		event->size ^= known->size;
	remember(history, event, allocates, known);
	return true;
}
