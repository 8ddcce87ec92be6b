#include "hook/capture/eh_frame.h"

/* How a pointer is stored: a format in the low four bits, what it is relative to in the rest. */
enum encoding {
	PE_ABSPTR = 0x00,
	PE_ULEB128 = 0x01,
	PE_UDATA2 = 0x02,
	PE_UDATA4 = 0x03,
	PE_UDATA8 = 0x04,
	PE_SLEB128 = 0x09,
	PE_SDATA2 = 0x0a,
	PE_SDATA4 = 0x0b,
	PE_SDATA8 = 0x0c,
	PE_FORMAT = 0x0f,
	PE_PCREL = 0x10,
	PE_DATAREL = 0x30,
};

struct reader reader_block(struct reader *reader, uint64_t bytes)
{
	struct reader block = { reader->at, reader->at, reader->failed };

	if (bytes > reader->end - reader->at) {
		block.failed = reader->failed = true;
		reader->at = reader->end;
	} else {
		block.end = reader->at += bytes;
	}
	return block;
}

uint64_t reader_unsigned(struct reader *reader, size_t bytes)
{
	struct reader block = reader_block(reader, bytes);
	uint64_t value = 0;

	while (block.end > block.at)
		value = value << 8 | *(const uint8_t *)--block.end;
	return value;
}

static uint64_t read_leb(struct reader *reader, bool is_signed)
{
	uint64_t value = 0;

	for (unsigned shift = 0; shift < 64; shift += 7) {
		uint64_t byte = reader_unsigned(reader, 1);

		value |= (byte & 0x7f) << shift;
		if (byte & 0x80)
			continue;
		if (is_signed && byte & 0x40 && shift + 7 < 64)
			value |= UINT64_MAX << (shift + 7);
		return value;
	}
	reader->failed = true;
	return 0;
}

uint64_t reader_uleb(struct reader *reader)
{
	return read_leb(reader, false);
}

int64_t reader_sleb(struct reader *reader)
{
	return (int64_t)read_leb(reader, true);
}

static uint64_t read_number(struct reader *reader, unsigned encoding)
{
	switch (encoding & PE_FORMAT) {
	case PE_ABSPTR:
	case PE_UDATA8:
	case PE_SDATA8:
		return reader_unsigned(reader, 8);
	case PE_ULEB128:
		return reader_uleb(reader);
	case PE_SLEB128:
		return reader_sleb(reader);
	case PE_UDATA2:
		return reader_unsigned(reader, 2);
	case PE_SDATA2:
		return (int16_t)reader_unsigned(reader, 2);
	case PE_UDATA4:
		return reader_unsigned(reader, 4);
	case PE_SDATA4:
		return (int32_t)reader_unsigned(reader, 4);
	default:
		reader->failed = true;
		return 0;
	}
}

static uintptr_t read_pointer(struct reader *reader, unsigned encoding)
{
	unsigned relation = encoding & ~PE_FORMAT;
	uintptr_t base = relation == PE_PCREL ? reader->at : 0;

	if (relation && relation != PE_PCREL)
		reader->failed = true;
	return base + read_number(reader, encoding);
}

static struct reader reader_at(const struct image *image, uintptr_t addr)
{
	return (struct reader){ addr, addr + image_readable_bytes(image, addr), false };
}

/* The body of a CIE or FDE. The escape to a 64-bit length fails as too long. */
static struct reader entry_at(const struct image *image, uintptr_t addr)
{
	struct reader reader = reader_at(image, addr);

	return reader_block(&reader, reader_unsigned(&reader, 4));
}

bool eh_frame_index(const struct image *image, struct eh_index *index)
{
	const Elf64_Phdr *segment = image_segment(image, PT_GNU_EH_FRAME);
	unsigned version, frame_encoding, count_encoding, table_encoding;
	struct reader reader;

	if (!segment)
		return false;
	index->base = image->bias + segment->p_vaddr;
	reader = reader_at(image, index->base);
	version = reader_unsigned(&reader, 1);
	frame_encoding = reader_unsigned(&reader, 1);
	count_encoding = reader_unsigned(&reader, 1);
	table_encoding = reader_unsigned(&reader, 1);
	read_number(&reader, frame_encoding);
	index->count = read_number(&reader, count_encoding);
	index->pairs = (const int32_t *)reader.at;
	return !reader.failed && version == 1 && table_encoding == (PE_DATAREL | PE_SDATA4) &&
	       reader.at % sizeof(int32_t) == 0 && index->count &&
	       index->count <= (reader.end - reader.at) / (2 * sizeof(int32_t));
}

/* The FDE of the last function that starts at or before addr, or else of the first. */
static uintptr_t search(const struct eh_index *index, uintptr_t addr)
{
	size_t low = 0;
	size_t high = index->count;

	while (high - low > 1) {
		size_t middle = low + (high - low) / 2;

		if (index->base + index->pairs[2 * middle] <= addr)
			low = middle;
		else
			high = middle;
	}
	return index->base + index->pairs[2 * low + 1];
}

/* What a CIE says about the form of its FDEs. */
struct fde_form {
	unsigned encoding;
	bool augmented;
};

static bool read_augmentation(const char *letters, struct reader data, struct fde_form *form,
			      struct eh_function *function)
{
	for (; *letters; letters++) {
		switch (*letters) {
		case 'R':
			form->encoding = reader_unsigned(&data, 1);
			break;
		case 'P':
			read_number(&data, reader_unsigned(&data, 1));
			break;
		case 'L':
			reader_unsigned(&data, 1);
			break;
		case 'S':
			function->signal_frame = true;
			break;
		case 'B': /* aarch64: which key signs, and whether the stack is tagged */
		case 'G':
			break;
		default:
			return false;
		}
	}
	return !data.failed;
}

static bool read_cie(struct reader cie, struct fde_form *form, struct eh_function *function)
{
	uint64_t id = reader_unsigned(&cie, 4);
	uint64_t version = reader_unsigned(&cie, 1);
	const char *letters = (const char *)cie.at;

	while (reader_unsigned(&cie, 1))
		;
	if (cie.failed || id != 0 || (version != 1 && version != 3))
		return false;
	function->code_unit = reader_uleb(&cie);
	function->data_unit = reader_sleb(&cie);
	function->ra_register = version == 1 ? reader_unsigned(&cie, 1) : reader_uleb(&cie);
	function->signal_frame = false;
	*form = (struct fde_form){ PE_ABSPTR, letters[0] == 'z' };
	if (form->augmented) {
		struct reader data = reader_block(&cie, reader_uleb(&cie));

		if (!read_augmentation(letters + 1, data, form, function))
			return false;
	} else if (letters[0]) {
		return false;
	}
	function->common = cie;
	return !cie.failed;
}

bool eh_frame_find(const struct image *image, uintptr_t addr, struct eh_function *function)
{
	struct eh_index index;
	struct fde_form form;
	struct reader fde;
	uint64_t code_bytes;
	uintptr_t cie;

	if (!eh_frame_index(image, &index))
		return false;
	fde = entry_at(image, search(&index, addr));
	cie = fde.at;
	cie -= reader_unsigned(&fde, 4);
	if (fde.failed || !read_cie(entry_at(image, cie), &form, function))
		return false;
	function->start = read_pointer(&fde, form.encoding);
	code_bytes = read_number(&fde, form.encoding);
	if (form.augmented)
		reader_block(&fde, reader_uleb(&fde));
	function->own = fde;
	return !fde.failed && addr - function->start < code_bytes;
}
