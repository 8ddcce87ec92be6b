#include "export/perfetto_wire.h"

#include "util/text.h"

/* Field numbers and values of perfetto_trace.proto. */
enum {
	TRACE_PACKET = 1,

	PACKET_TIMESTAMP = 8,
	PACKET_SEQUENCE = 10,
	PACKET_EVENT = 11,
	PACKET_SEQUENCE_FLAGS = 13,
	PACKET_TRACK = 60,
	SEQUENCE_STATE_CLEARED = 1,

	TRACK_UUID = 1,
	TRACK_NAME = 2,
	TRACK_PARENT = 5,
	TRACK_COUNTER = 8,
	TRACK_CHILD_ORDERING = 11,
	TRACK_RANK = 12,
	ORDERING_EXPLICIT = 3,

	COUNTER_UNIT = 3,
	COUNTER_SCALE_KEY = 7,
	UNIT_BYTES = 3,

	EVENT_DETAIL = 4,
	EVENT_TYPE = 9,
	EVENT_TRACK = 11,
	EVENT_NAME = 23,
	EVENT_VALUE = 30,
	TYPE_BEGIN = 1,
	TYPE_END = 2,
	TYPE_INSTANT = 3,
	TYPE_COUNTER = 4,

	DETAIL_NUMBER = 4,
	DETAIL_TEXT = 6,
	DETAIL_NAME = 10,
};

#define LONGEST_VARINT 10
#define WIRE_BYTES 2

static void put_varint(struct buf *out, uint64_t value)
{
	char *at = buf_reserve(out, LONGEST_VARINT);

	for (; value > 0x7f; value >>= 7)
		*at++ = (char)(value | 0x80);
	*at++ = (char)value;
	out->len = at - out->data;
}

static void put_number(struct buf *out, unsigned field, uint64_t value)
{
	put_varint(out, field << 3);
	put_varint(out, value);
}

/* Empties `content`. */
static void put_message(struct buf *out, unsigned field, struct buf *content)
{
	put_varint(out, field << 3 | WIRE_BYTES);
	put_varint(out, content->len);
	buf_add(out, buf_text(content), content->len);
	content->len = 0;
}

static void put_text(struct perfetto_wire *wire, struct buf *out, unsigned field, const char *text)
{
	text_put_valid(&wire->text, text);
	put_message(out, field, &wire->text);
}

/* Its content is wire->inner. */
static void end_packet(struct perfetto_wire *wire, unsigned field)
{
	put_message(&wire->packet, field, &wire->inner);
	put_number(&wire->packet, PACKET_SEQUENCE, 1);
	put_message(&wire->job->out, TRACE_PACKET, &wire->packet);
	export_drain(wire->job);
}

void perfetto_wire_free(struct perfetto_wire *wire)
{
	buf_free(&wire->details);
	buf_free(&wire->inner);
	buf_free(&wire->packet);
	buf_free(&wire->text);
}

static uint64_t end_track(struct perfetto_wire *wire, uint64_t parent, int rank, const char *name)
{
	if (!wire->tracks)
		put_number(&wire->packet, PACKET_SEQUENCE_FLAGS, SEQUENCE_STATE_CLEARED);
	put_number(&wire->inner, TRACK_UUID, ++wire->tracks);
	put_text(wire, &wire->inner, TRACK_NAME, name);
	if (parent)
		put_number(&wire->inner, TRACK_PARENT, parent);
	put_number(&wire->inner, TRACK_RANK, (int64_t)rank);
	end_packet(wire, PACKET_TRACK);
	return wire->tracks;
}

uint64_t perfetto_track(struct perfetto_wire *wire, uint64_t parent, int rank, const char *format,
			...)
{
	struct buf name = { 0 };
	va_list args;

	va_start(args, format);
	buf_vprintf(&name, format, args);
	va_end(args);
	put_number(&wire->inner, TRACK_CHILD_ORDERING, ORDERING_EXPLICIT);
	end_track(wire, parent, rank, buf_text(&name));
	buf_free(&name);
	return wire->tracks;
}

uint64_t perfetto_counter(struct perfetto_wire *wire, uint64_t parent, int rank, const char *name,
			  const char *scale)
{
	struct buf counter = { 0 };

	put_number(&counter, COUNTER_UNIT, UNIT_BYTES);
	if (scale)
		put_text(wire, &counter, COUNTER_SCALE_KEY, scale);
	put_message(&wire->inner, TRACK_COUNTER, &counter);
	buf_free(&counter);
	return end_track(wire, parent, rank, name);
}

void perfetto_number(struct perfetto_wire *wire, const char *name, int64_t value)
{
	if (value == UNKNOWN)
		return;
	put_text(wire, &wire->inner, DETAIL_NAME, name);
	put_number(&wire->inner, DETAIL_NUMBER, value);
	put_message(&wire->details, EVENT_DETAIL, &wire->inner);
}

void perfetto_text(struct perfetto_wire *wire, const char *name, const char *text)
{
	if (!text || !*text)
		return;
	put_text(wire, &wire->inner, DETAIL_NAME, name);
	put_text(wire, &wire->inner, DETAIL_TEXT, text);
	put_message(&wire->details, EVENT_DETAIL, &wire->inner);
}

static void end_event(struct perfetto_wire *wire, unsigned type, uint64_t track, uint64_t time_ns,
		      const char *name)
{
	put_number(&wire->inner, EVENT_TYPE, type);
	put_number(&wire->inner, EVENT_TRACK, track);
	if (name)
		put_text(wire, &wire->inner, EVENT_NAME, name);
	buf_add(&wire->inner, buf_text(&wire->details), wire->details.len);
	wire->details.len = 0;
	put_number(&wire->packet, PACKET_TIMESTAMP, (time_ns + wire->offset_ns) & INT64_MAX);
	end_packet(wire, PACKET_EVENT);
}

void perfetto_begin(struct perfetto_wire *wire, uint64_t track, uint64_t time_ns, const char *name)
{
	end_event(wire, TYPE_BEGIN, track, time_ns, name);
}

void perfetto_end(struct perfetto_wire *wire, uint64_t track, uint64_t time_ns)
{
	end_event(wire, TYPE_END, track, time_ns, NULL);
}

void perfetto_instant(struct perfetto_wire *wire, uint64_t track, uint64_t time_ns,
		      const char *name)
{
	end_event(wire, TYPE_INSTANT, track, time_ns, name);
}

void perfetto_value(struct perfetto_wire *wire, uint64_t track, uint64_t time_ns, int64_t bytes)
{
	put_number(&wire->inner, EVENT_VALUE, bytes);
	end_event(wire, TYPE_COUNTER, track, time_ns, NULL);
}
