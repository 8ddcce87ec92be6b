#include "../include/dcmi.h"

#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "../common/basics.h"
#include "../include/control.h"

/* What firmware keeps. DCMI counts it as there and used; the driver does not count it at all. */
#define FIRMWARE_BYTES (3 * GIB)
#define CHIPS_ON_A_CARD 2
#define FIRST_CARD 5

enum generation {
	UNINITIALISED,
	FIRST,
	SECOND,
};

static enum generation generation;

static bool mode_is(const char *mode)
{
	const char *setting = getenv("SIMNPU_DCMI");

	return setting && strcmp(setting, mode) == 0;
}

/* In a file, since the process that orders a fault is not the one that suffers it. */
static bool fault_is(const char *fault)
{
	char path[4096], word[16] = "";
	FILE *file;

	snprintf(path, sizeof(path), "%s.dcmi", getenv("SIMNPU_STATE"));
	file = fopen(path, "re");
	if (!file)
		return false;
	if (fscanf(file, "%15s", word) != 1)
		*word = '\0';
	(void)fclose(file);
	return strcmp(word, fault) == 0;
}

static int suffer_faults(void)
{
	while (fault_is("stall"))
		usleep(10000);
	return fault_is("fail") ? DCMI_ERR_IOCTL_FAIL : 0;
}

static int init(enum generation wanted)
{
	const char *state = getenv("SIMNPU_STATE");

	if (mode_is("950") != (wanted == SECOND))
		return DCMI_ERR_NOT_SUPPORT;
	/* With no shared file it could only describe empty cards. */
	if (!state || *state != '/')
		return DCMI_ERR_NOT_READY;
	generation = wanted;
	return 0;
}

static int check_call(enum generation caller, int logical)
{
	uint32_t count;

	if (generation != caller)
		return generation ? DCMI_ERR_NOT_SUPPORT : DCMI_ERR_NOT_READY;
	if (logical < 0 || drvGetDevNum(&count) || (uint32_t)logical >= count)
		return DCMI_ERR_DEVICE_NOT_EXIST;
	return suffer_faults();
}

static int logical_of(int card, int chip)
{
	if (card < FIRST_CARD || card > 1024 || chip < 0 || chip >= CHIPS_ON_A_CARD)
		return -1;
	return (card - FIRST_CARD) * CHIPS_ON_A_CARD + chip;
}

static int get_memory(enum generation caller, int logical, uint64_t *size_mib, uint64_t *used_mib)
{
	struct simnpu_driver_counters counters;
	int err = check_call(caller, logical);

	if (err)
		return err;
	simnpu_driver_counters(logical, &counters);
	*size_mib = (counters.capacity + FIRMWARE_BYTES) / MIB;
	*used_mib = (counters.capacity - counters.free + FIRMWARE_BYTES) / MIB;
	return 0;
}

static int get_hbm(enum generation caller, int logical, struct dcmi_hbm_info *info)
{
	if (!info)
		return DCMI_ERR_INVALID_PARAMETER;
	if (mode_is("ddr"))
		return DCMI_ERR_NOT_SUPPORT;
	*info = (struct dcmi_hbm_info){ .frequency = 1600, .temperature = 40 };
	return get_memory(caller, logical, &info->size_mib, &info->used_mib);
}

static int get_processes(enum generation caller, int logical, struct dcmi_proc_mem_info *rows,
			 int *count)
{
	struct simnpu_holder holders[DCMI_MAX_PROCESSES];
	int err = rows && count ? check_call(caller, logical) : DCMI_ERR_INVALID_PARAMETER;
	size_t found;

	if (err)
		return err;
	if (mode_is("container"))
		return DCMI_ERR_NOT_SUPPORT_IN_CONTAINER;
	found = simnpu_holders(logical, holders, ARRAY_LEN(holders));
	for (size_t i = 0; i < found; i++) {
		rows[i] = (struct dcmi_proc_mem_info){ holders[i].host_pid, holders[i].bytes };
		/* The real one asks for each row in turn, and gives up at one that has gone. */
		if (fault_is("partial"))
			return DCMI_ERR_INVALID_PARAMETER;
	}
	*count = (int)found;
	return 0;
}

int dcmi_init(void)
{
	return init(FIRST);
}

int dcmi_get_card_id_device_id_from_logicid(int *card, int *chip, unsigned logical)
{
	int err = card && chip ? check_call(FIRST, (int)logical) : DCMI_ERR_INVALID_PARAMETER;

	if (err)
		return err;
	*card = FIRST_CARD + (int)logical / CHIPS_ON_A_CARD;
	*chip = (int)logical % CHIPS_ON_A_CARD;
	return 0;
}

int dcmi_get_device_hbm_info(int card, int chip, struct dcmi_hbm_info *info)
{
	return get_hbm(FIRST, logical_of(card, chip), info);
}

int dcmi_get_device_memory_info_v3(int card, int chip, struct dcmi_ddr_info *info)
{
	uint64_t size_mib, used_mib;
	int err = info ? get_memory(FIRST, logical_of(card, chip), &size_mib, &used_mib)
		       : DCMI_ERR_INVALID_PARAMETER;

	if (err)
		return err;
	/* A chip with HBM has a little DDR too, which jobs do not use. */
	*info = mode_is("ddr") ? (struct dcmi_ddr_info){ size_mib, size_mib - used_mib }
			       : (struct dcmi_ddr_info){ 2048, 1024 };
	return 0;
}

int dcmi_get_device_resource_info(int card, int chip, struct dcmi_proc_mem_info *rows, int *count)
{
	return get_processes(FIRST, logical_of(card, chip), rows, count);
}

int dcmiv2_init(void)
{
	return init(SECOND);
}

int dcmiv2_get_device_hbm_info(int logical, struct dcmi_hbm_info *info)
{
	return get_hbm(SECOND, logical, info);
}

int dcmiv2_get_device_proc_mem_info(int logical, struct dcmi_proc_mem_info *rows, int *count)
{
	return get_processes(SECOND, logical, rows, count);
}
