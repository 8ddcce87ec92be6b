/* A job in another tool's format. docs/export.md says what each holds. */
#ifndef MEMTOP_EXPORT_EXPORT_H
#define MEMTOP_EXPORT_EXPORT_H

#include "export/report.h"
#include "store/seeker.h"

/* One source. Its history runs from from_ns to the report's instant. */
struct export_machine {
	struct report report;
	struct seeker *seeker; /* NULL if there is no history, but only the report's model */
	uint64_t from_ns;
	bool is_cut;	     /* the user chose from_ns, and wants nothing from before it */
	bool is_approximate; /* the recording lacks events that its figures depend on */
	const char *node;    /* NULL for the only machine */
	uint64_t offset_ns;  /* how long after the first machine it started */
};

struct export_notes {
	VEC(char *) all;
};

struct export_job {
	VEC(struct export_machine) machines;
	int device;		   /* only this one, or ANY_DEVICE */
	struct export_notes notes; /* what the figures must be read with */

	int fd;
	struct buf out; /* what is yet to be written */
	int err;	/* the first failure to write, as a negative errno */
};

struct export_format {
	const char *name, *extension;
	const char *opened_with; /* to follow "Open it " */
	bool is_binary, is_seekable;
	bool has_history; /* it is made from events, and not from one instant alone */
	bool runs_to_end; /* by default, and not to the instant that a report takes */
	bool holds_machines;

	/* Returns NULL, or a sentence to be freed on why there is nothing to write. */
	char *(*write)(struct export_job *job);
};

extern const struct export_format export_torch, export_perfetto, export_folded, export_html,
	export_memscope_db, export_memscope_csv;

/* Takes the machines' own caveats as notes, and writes all of it. Returns as write() does. */
char *export_write(struct export_job *job, const struct export_format *format);
void export_free(struct export_job *job);

/* The rest is for the formats. */

/* Writes `out` once it is large. Call it between items. False once writing has failed. */
bool export_drain(struct export_job *job);

/* machine may be NULL. */
void export_note(struct export_job *job, const struct export_machine *machine, const char *format,
		 ...) PRINTF_LIKE(3, 4);

static inline bool export_wants_device(const struct export_job *job, unsigned device)
{
	return job->device == ANY_DEVICE || job->device == (int)device;
}

/*
 * For formats with one process to a device: the one that met the report's OOM there, else the one
 * with the highest peak in the sources that count. 0 if there is none.
 */
uint32_t export_main_pid(const struct export_machine *machine, unsigned device,
			 bool (*counts)(unsigned device, unsigned source));

/* An instant of the job, since 1970. */
uint64_t export_unix_ns(const struct export_machine *machine, uint64_t time_ns);

#endif
