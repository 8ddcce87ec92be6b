/* The management interface (libdcmi.so), which sees every process on the cards in SIMNPU_STATE. */
#ifndef SIMNPU_DCMI_H
#define SIMNPU_DCMI_H

#include <stdint.h>

#define DCMI_MAX_PROCESSES 64

enum {
	DCMI_ERR_INVALID_PARAMETER = -8001,
	DCMI_ERR_IOCTL_FAIL = -8009,
	DCMI_ERR_DEVICE_NOT_EXIST = -8008,
	DCMI_ERR_NOT_READY = -8012,
	DCMI_ERR_NOT_SUPPORT_IN_CONTAINER = -8013,
	DCMI_ERR_NOT_SUPPORT = -8255,
};

struct dcmi_hbm_info {
	uint64_t size_mib;
	uint32_t frequency;
	uint64_t used_mib;
	int temperature;
	uint32_t bandwidth_percent;
};

struct dcmi_ddr_info {
	uint64_t size_mib, available_mib;
	uint64_t other_members[12];
};

struct dcmi_proc_mem_info {
	int pid;
	uint64_t bytes;
};

_Static_assert(sizeof(struct dcmi_hbm_info) == 32, "DCMI ABI");
_Static_assert(sizeof(struct dcmi_ddr_info) == 112, "DCMI ABI");
_Static_assert(sizeof(struct dcmi_proc_mem_info) == 16, "DCMI ABI");

#pragma GCC visibility push(default)

int dcmi_init(void);
int dcmi_get_card_id_device_id_from_logicid(int *card, int *chip, unsigned logical);
int dcmi_get_device_hbm_info(int card, int chip, struct dcmi_hbm_info *info);
int dcmi_get_device_memory_info_v3(int card, int chip, struct dcmi_ddr_info *info);
int dcmi_get_device_resource_info(int card, int chip, struct dcmi_proc_mem_info *rows, int *count);

/* The 950 answers only these, and older chips only those above. */
int dcmiv2_init(void);
int dcmiv2_get_device_hbm_info(int logical, struct dcmi_hbm_info *info);
int dcmiv2_get_device_proc_mem_info(int logical, struct dcmi_proc_mem_info *rows, int *count);

#pragma GCC visibility pop

#endif
