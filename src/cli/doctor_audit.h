/*
 * Proves memtop on a real device. A small job, the vendor's probe, runs under `memtop run`. At each
 * step it stops and reports the driver's own totals by module, which are set against memtop's.
 */
#ifndef MEMTOP_CLI_DOCTOR_AUDIT_H
#define MEMTOP_CLI_DOCTOR_AUDIT_H

#include "cli/doctor.h"

#define AUDIT_OPTION "probe-for" /* by which memtop becomes the probe; it is not for users */
#define MAX_AUDITED_MODULES 128

struct audit_row {
	char module[32];
	int64_t bytes;
};

struct audit_step {
	char what[256];		 /* the call that was just made, or why the probe gives up */
	struct audit_row change; /* what that must do to both books. The first step has none. */
	uint16_t device;
	uint16_t row_count;
	bool gives_up, is_last;
	bool counts_others; /* the driver's figures are the whole device's */
	struct audit_row rows[MAX_AUDITED_MODULES];
};

/* In the probe. The first waits until memtop's totals have been read. */
void audit_report(const struct audit_step *step);
void audit_give_up(const char *format, ...) PRINTF_LIKE(1, 2) __attribute__((noreturn));

/* In a check. The probe inherits its environment. */
void audit_run(const struct vendor_doctor *vendor, struct finding *finding);

#endif
