/* msmemscope's dump as the SQLite database that MindStudio Insight opens. */
#include <errno.h>

#include "export/memscope.h"
#include "export/sqlite_file.h"

/* Insight reads the columns by their places. An index made last would need temporary files. */
#define SCHEMA                                                                                    \
	"BEGIN;"                                                                                  \
	"CREATE TABLE memscope_dump (\"ID\" INTEGER PRIMARY KEY, \"Event\" TEXT, "                \
	"\"Event Type\" TEXT, \"Name\" TEXT, \"Timestamp(ns)\" INTEGER, \"Process Id\" INTEGER, " \
	"\"Thread Id\" INTEGER, \"Device Id\" TEXT, \"Ptr\" TEXT, \"Attr\" TEXT, "                \
	"\"Call Stack(Python)\" TEXT, \"Call Stack(C)\" TEXT);"                                   \
	"CREATE INDEX idx_memscope_dump_timestamp ON memscope_dump (\"Timestamp(ns)\");"          \
	"CREATE INDEX idx_memscope_dump_event ON memscope_dump (\"Event\");"                      \
	"CREATE INDEX idx_memscope_dump_device ON memscope_dump (\"Device Id\");"

#define INSERT "INSERT INTO memscope_dump VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)"

struct database {
	sqlite3_stmt *insert;
	struct buf json;
	int status;
};

/* The text has no control characters. */
static void put_json_string(struct buf *out, const char *text)
{
	buf_puts(out, "\"");
	for (size_t len; text[len = strcspn(text, "\"\\")]; text += len + 1)
		buf_printf(out, "%.*s\\%c", (int)len, text, text[len]);
	buf_puts(out, text);
	buf_puts(out, "\"");
}

/* Insight takes a number for 0 unless it is a string. */
static const char *attributes_as_json(struct buf *out, const struct memscope_row *row)
{
	const char *key = NULL, *value = NULL;

	out->len = 0;
	while (memscope_next_attribute(row, &key, &value)) {
		buf_puts(out, out->len ? "," : "{");
		put_json_string(out, key);
		buf_puts(out, ":");
		put_json_string(out, value);
	}
	buf_puts(out, key ? "}" : "");
	return buf_text(out);
}

static void put_row(struct export_job *job, const struct memscope_row *row, void *context)
{
	struct database *database = context;
	const struct {
		const char *text;
		int64_t number;
	} columns[] = {
		{ .number = row->id },
		{ row->event },
		{ row->type },
		{ row->name },
		{ .number = row->time_ns },
		{ .number = row->pid },
		{ .number = row->tid },
		{ row->device },
		{ row->ptr },
		{ attributes_as_json(&database->json, row) },
		{ row->python },
		{ row->native },
	};

	for (int i = 0; i < (int)ARRAY_LEN(columns); i++) {
		if (columns[i].text)
			sqlite3_bind_text(database->insert, i + 1, columns[i].text, -1,
					  SQLITE_STATIC);
		else
			sqlite3_bind_int64(database->insert, i + 1, columns[i].number);
	}
	sqlite3_step(database->insert);
	database->status = sqlite3_reset(database->insert);
	if (database->status && !job->err)
		job->err = -ECANCELED;
}

static char *write_database(struct export_job *job)
{
	struct database database = { 0 };
	char *why = NULL;
	sqlite3 *db;

	database.status = sqlite_file_open(job->fd, &job->err, &db);
	if (!database.status)
		database.status = sqlite3_exec(db, SCHEMA, NULL, NULL, NULL);
	if (!database.status)
		database.status = sqlite3_prepare_v2(db, INSERT, -1, &database.insert, NULL);
	if (!database.status)
		memscope_each_row(job, put_row, &database);
	if (!database.status)
		database.status = sqlite3_exec(db, "COMMIT", NULL, NULL, NULL);
	if (database.status && (!job->err || job->err == -ECANCELED))
		why = xasprintf("SQLite has failed: %s.", sqlite3_errstr(database.status));
	sqlite3_finalize(database.insert);
	sqlite3_close(db);
	buf_free(&database.json);
	return why;
}

const struct export_format export_memscope_db = {
	"memscope-db",		 ".db",
	"in MindStudio Insight", .is_binary = true,
	.is_seekable = true,	 .has_history = true,
	.runs_to_end = true,	 .write = write_database,
};
