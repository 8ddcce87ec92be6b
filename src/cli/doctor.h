/* What `memtop doctor` examines, its checks, and what they find. */
#ifndef MEMTOP_CLI_DOCTOR_H
#define MEMTOP_CLI_DOCTOR_H

#include <jansson.h>
#include <sys/types.h>

#include "model/model.h"
#include "util/buf.h"

/* This machine as this shell has it set up, or a running job. */
struct patient {
	const struct model *job; /* NULL for the machine */
	VEC(pid_t) pids;	 /* the job's living processes */
	bool may_open_device;
	uint16_t device;	    /* the one to open, or DEVICE_UNKNOWN for the emptiest */
	bool device_is_of_any_kind; /* it was given as a bare number */
	json_t *findings;	    /* of the checks so far */
};

enum health {
	HEALTH_OK,
	HEALTH_NOTE, /* nothing is wrong, but something is absent, switched off or not tested */
	HEALTH_GAP,
};

/* All zero is HEALTH_OK with no text, which leaves the check out. */
struct finding {
	enum health health;
	struct buf text, fix;
	json_t *details; /* an object, to add members to */
};

/* Each runs in a process of its own, so a vendor's library may hang or crash in it. */
struct check {
	const char *id, *title;
	void (*examine)(const struct patient *patient, struct finding *finding);
	unsigned patience_seconds; /* 0 for the usual */
};

struct vendor_doctor {
	const char *name;
	const struct check *checks; /* up to a row with no id */
	void (*probe)(void);	    /* the job that audit_run() starts */
};

extern const struct check general_checks[];
extern const struct vendor_doctor ascend_doctor, cuda_doctor;

/* Appends to the text. The health only ever gets worse. */
void finding_say(struct finding *finding, enum health health, const char *format, ...)
	PRINTF_LIKE(3, 4);
void finding_fix(struct finding *finding, const char *format, ...) PRINTF_LIKE(2, 3);

/* Runs one check, and adds what it finds to patient->findings. */
void patient_examine(struct patient *patient, const struct check *check);

/* A member of an earlier check's details, or NULL. */
json_t *patient_detail(const struct patient *patient, const char *id, const char *key);

/* What the process was started with, or with pid 0 what a job would be. To be freed; NULL if empty.
 */
char *process_variable(pid_t pid, const char *name);

/* The first of the job's processes that has mapped a file whose name starts so, or 0. */
pid_t patient_find_library(const struct patient *patient, const char *name, char **path);

/* How many blocks a source has handed out in the job, on any device or on those of one kind. */
int64_t patient_allocs(const struct patient *patient, enum source source);
int64_t patient_allocs_of_kind(const struct patient *patient, enum source source,
			       enum device_kind kind);

/* The last line that the check, or anything it ran, has printed. To be freed. */
char *last_printed_line(void);

#endif
