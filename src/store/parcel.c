#include "store/parcel.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "store/keyframe.h"

#define HEADER_BYTES 5
#define READ_BYTES 65536

void parcel_put(struct buf *out, enum parcel_kind kind, const void *bytes, size_t len)
{
	unsigned char header[HEADER_BYTES] = { kind, len, len >> 8, len >> 16, len >> 24 };

	buf_add(out, header, sizeof(header));
	if (len)
		buf_add(out, bytes, len);
}

bool inbox_fill(struct inbox *inbox, int fd)
{
	struct buf *bytes = &inbox->bytes;
	ssize_t got;

	if (inbox->taken == bytes->len && bytes->room > (size_t)MIB)
		buf_free(bytes); /* a keyframe is as large as it is rare */
	else if (inbox->taken)
		memmove(bytes->data, bytes->data + inbox->taken, bytes->len -= inbox->taken);
	inbox->taken = 0;
	got = read(fd, buf_reserve(bytes, READ_BYTES), READ_BYTES);
	bytes->len += MAX(got, 0);
	return got > 0 || (got < 0 && (errno == EAGAIN || errno == EINTR));
}

bool inbox_take(struct inbox *inbox, struct parcel *parcel)
{
	size_t left = inbox->bytes.len - inbox->taken, len = 0;
	const unsigned char *header;

	if (left < HEADER_BYTES)
		return false;
	header = (const unsigned char *)inbox->bytes.data + inbox->taken;
	for (int i = HEADER_BYTES - 1; i > 0; i--)
		len = len << 8 | header[i];
	inbox->is_garbled |= !header[0] || len > MAX_KEYFRAME_BYTES;
	if (inbox->is_garbled || len > left - HEADER_BYTES)
		return false;
	*parcel = (struct parcel){ header[0], (const char *)header + HEADER_BYTES, len };
	inbox->taken += HEADER_BYTES + len;
	return true;
}

void codec_text(struct codec *codec, char *text, size_t size)
{
	size_t len = codec_is_reading(codec) ? 0 : strnlen(text, size - 1);
	const char *bytes = codec_bytes(codec, text, &len);

	if (!codec_is_reading(codec))
		return;
	len = MIN(len, size - 1);
	if (len)
		memcpy(text, bytes, len);
	text[len] = '\0';
}
