#include "devices.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "books.h"

#define FIRST_BUS 0x18

static bool has_started;
static int start_error = CU_NOT_INITIALIZED;
static unsigned visible[SIMGPU_MAX_CARDS];
static int visible_count;

/* Those of an H100, by attribute. The rest are 0. */
static const int attributes[] = {
	[1] = 1024,    [2] = 1024,  [3] = 1024, [4] = 64,      [5] = INT32_MAX, [6] = 65535,
	[7] = 65535,   [8] = 49152, [10] = 32,	[12] = 65536,  [16] = 132,	[38] = 50 * MIB,
	[39] = 2048,   [41] = 1,    [75] = 9,	[81] = 233472, [82] = 65536,	[83] = 1,
	[97] = 232448, [102] = 1,   [103] = 1,	[106] = 32,    [115] = 1,
};

unsigned simgpu_card_count(void)
{
	uint64_t count = sim_setting("SIMGPU_DEVICES", 4);

	if (count > SIMGPU_MAX_CARDS)
		sim_die("SIMGPU_DEVICES must be at most %d", SIMGPU_MAX_CARDS);
	return count;
}

unsigned simgpu_reachable(unsigned *first)
{
	uint64_t only = sim_setting("SIMGPU_CONFINED", SIM_MAX_BYTES);

	*first = only < simgpu_card_count() ? only : 0;
	return only < simgpu_card_count() ? 1 : simgpu_card_count();
}

/* They sort in no order that could be mistaken for the bus's. */
void simgpu_uuid(unsigned card, unsigned char uuid[16])
{
	for (unsigned i = 0; i < 16; i++)
		uuid[i] = (card + 1) * 157 + i * 59;
}

void simgpu_uuid_text(unsigned card, char text[41])
{
	unsigned char uuid[16];

	simgpu_uuid(card, uuid);
	text = stpcpy(text, sim_setting("SIMGPU_MIG", 0) ? "MIG-" : "GPU-");
	for (unsigned i = 0; i < 16; i++)
		text += sprintf(text, i >= 4 && i <= 10 && i % 2 == 0 ? "-%02x" : "%02x", uuid[i]);
}

void simgpu_bus_id(unsigned card, char *text, size_t room)
{
	snprintf(text, room, "0000:%02X:00.0", FIRST_BUS + card);
}

/* Unless the bus's order is asked for, the fastest card comes first. */
static unsigned card_at(unsigned position)
{
	const char *order = getenv("CUDA_DEVICE_ORDER");
	unsigned fastest = sim_setting("SIMGPU_FASTEST", 0), first;

	if (simgpu_reachable(&first) == 1)
		return first;

	if ((order && strcmp(order, "PCI_BUS_ID") == 0) || position > fastest)
		return position;
	return position ? position - 1 : fastest;
}

/* An entry is a position, or the start of exactly one UUID. -1 for anything else. */
static int named_card(const char *entry, size_t length)
{
	unsigned first, count = simgpu_reachable(&first), matches = 0;
	unsigned long position;
	char text[41], *end;
	int found = -1;

	position = strtoul(entry, &end, 10);
	if (end != entry)
		return position < count ? (int)card_at(position) : -1;
	for (unsigned card = first; length > strlen("GPU-") && card < first + count; card++) {
		simgpu_uuid_text(card, text);
		if (strncmp(text, entry, length) == 0) {
			found = (int)card;
			matches++;
		}
	}
	return matches == 1 ? found : -1;
}

/* The list ends at its first bad entry. */
static int choose_cards(void)
{
	const char *list = getenv("CUDA_VISIBLE_DEVICES");
	unsigned first;

	for (unsigned i = 0; !list && i < simgpu_reachable(&first); i++)
		visible[visible_count++] = card_at(i);
	while (list && *list) {
		size_t length = strcspn(list, ",");
		int card = named_card(list, length);

		if (card < 0)
			break;
		if (card_device(card) >= 0)
			return CU_INVALID_DEVICE;
		visible[visible_count++] = card;
		list += length + (list[length] == ',');
	}
	return visible_count ? 0 : CU_NO_DEVICE;
}

int cuInit(unsigned flags)
{
	LOCKED();

	if (flags)
		return CU_INVALID_VALUE;
	if (!has_started)
		start_error = choose_cards();
	has_started = true;
	return start_error;
}

void devices_after_fork(void)
{
	start_error = CU_NOT_INITIALIZED;
}

int devices_check(void)
{
	return start_error ? CU_NOT_INITIALIZED : 0;
}

int device_card(int device, unsigned *card)
{
	*card = 0;
	if (start_error)
		return CU_NOT_INITIALIZED;
	if (device < 0 || device >= visible_count)
		return CU_INVALID_DEVICE;
	*card = visible[device];
	return 0;
}

int location_place(struct cu_location location, unsigned *place)
{
	if (location.type == CU_LOCATION_DEVICE)
		return device_card(location.id, place);
	*place = SIMGPU_HOST;
	return location.type < CU_LOCATION_HOST || location.type > CU_LOCATION_CURRENT_NUMA
		       ? CU_INVALID_VALUE
		       : devices_check();
}

int card_device(unsigned card)
{
	for (int device = 0; device < visible_count; device++)
		if (visible[device] == card)
			return device;
	return -1;
}

int cuDeviceGetCount(int *count)
{
	*count = visible_count;
	return devices_check();
}

int cuDeviceGet(int *device, int ordinal)
{
	unsigned card;

	*device = ordinal;
	return device_card(ordinal, &card);
}

int cuDeviceGetName(char *name, int room, int device)
{
	unsigned card;

	snprintf(name, room, "Simulated GPU");
	return device_card(device, &card);
}

int cuDeviceGetUuid_v2(unsigned char uuid[16], int device)
{
	unsigned card;
	int err = device_card(device, &card);

	if (!err)
		simgpu_uuid(card, uuid);
	return err;
}

int cuDeviceGetUuid(unsigned char uuid[16], int device)
{
	return cuDeviceGetUuid_v2(uuid, device);
}

int cuDeviceGetPCIBusId(char *id, int room, int device)
{
	unsigned card;
	int err = device_card(device, &card);

	if (!err)
		simgpu_bus_id(card, id, room);
	return err;
}

int cuDeviceGetAttribute(int *value, int attribute, int device)
{
	enum {
		PCI_BUS = 33
	};
	unsigned card;
	int err = device_card(device, &card);

	if (attribute == PCI_BUS)
		*value = FIRST_BUS + (int)card;
	else
		*value = (unsigned)attribute < ARRAY_LEN(attributes) ? attributes[attribute] : 0;
	return err;
}

int cuDeviceTotalMem_v2(size_t *bytes, int device)
{
	unsigned card;
	int err = device_card(device, &card);
	LOCKED();

	if (!err)
		*bytes = books_of(card)->capacity;
	return err;
}
