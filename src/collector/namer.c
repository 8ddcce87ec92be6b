#include "collector/namer.h"

#include <sys/stat.h>

#include "analysis/frames.h"
#include "collector/symbols.h"
#include "util/text.h"
#include "util/worker.h"

#define CONTEXT_LINES 3 /* on either side */
#define LINE_COUNT (2 * CONTEXT_LINES + 1)
#define MAX_LINE_BYTES 400
#define MAX_SOURCE_BYTES (8 * MIB)
#define RECENT_FRAMES 16384

struct module {
	char *path;
	uint32_t path_id;
	unsigned char build_id[32];
	size_t build_id_bytes;
	/* The worker's. */
	struct symbols *symbols;
	bool was_opened;
};

/* What an answer will need to be still defined. */
struct question {
	enum def_kind kind;
	uint32_t id;
};

struct recent_frame {
	uint64_t offset;
	uint32_t module, id;
};

struct namer {
	struct journal *journal;
	struct worker *worker;
	struct intern module_ids;
	VEC(struct module *) modules;
	VEC(struct question) questions; /* in the order of their answers */
	size_t answered;
	_Atomic bool closing;			   /* relaxed: it only saves work */
	struct recent_frame recent[RECENT_FRAMES]; /* by hash: faster than the registry */
};

struct name_task {
	struct task task;
	struct namer *namer;
	struct module *module;
	uint32_t id;
	uint64_t offset;
	struct named names[MAX_NAMED_DEPTH];
	size_t count;
};

struct lines_task {
	struct task task;
	struct namer *namer;
	char *path;
	uint32_t file, first_line;
	uint64_t known_unix_ns; /* a file that changed after this may not be what is running */
	char *lines[LINE_COUNT];
};

struct namer *namer_new(struct journal *journal)
{
	struct namer *namer = xcalloc(1, sizeof(*namer));

	namer->journal = journal;
	namer->worker = worker_new();
	return namer;
}

void namer_free(struct namer *namer)
{
	namer->closing = true;
	worker_free(namer->worker);
	vec_each(module, &namer->modules) {
		symbols_close((*module)->symbols);
		free((*module)->path);
		free(*module);
	}
	vec_free(&namer->modules);
	vec_free(&namer->questions);
	intern_free(&namer->module_ids);
	free(namer);
}

static void submit(struct namer *namer, struct task *task, enum def_kind kind, uint32_t id)
{
	*vec_add(&namer->questions) = (struct question){ kind, id };
	worker_submit(namer->worker, task);
}

bool namer_collect(struct namer *namer)
{
	if (namer->questions.count)
		worker_collect(namer->worker);
	if (namer->answered && namer->answered >= namer->questions.count / 2) {
		namer->questions.count -= namer->answered;
		memmove(namer->questions.items, namer->questions.items + namer->answered,
			namer->questions.count * sizeof(struct question));
		namer->answered = 0;
	}
	return !namer->questions.count;
}

void namer_keep(const struct namer *namer, struct reach *reach)
{
	vec_each(module, &namer->modules)
		reach_add(reach, DEF_STRING, (*module)->path_id);
	vec_each(question, &namer->questions)
		reach_add(reach, question->kind, question->id);
	for (size_t i = 0; i < RECENT_FRAMES; i++)
		reach_add(reach, DEF_FRAME, namer->recent[i].id);
}

static void read_lines(struct task *task)
{
	struct lines_task *wanted = (struct lines_task *)task;
	struct buf text = { 0 };
	struct stat file;
	const char *at;

	if (wanted->namer->closing || stat(wanted->path, &file) < 0 || !S_ISREG(file.st_mode) ||
	    (uint64_t)file.st_mtim.tv_sec * SECOND + file.st_mtim.tv_nsec > wanted->known_unix_ns ||
	    buf_read_file(&text, wanted->path, MAX_SOURCE_BYTES) < 0)
		text.len = 0;
	at = buf_text(&text);
	for (uint32_t line = 1; *at && line < wanted->first_line + LINE_COUNT; line++) {
		size_t len = strcspn(at, "\r\n");

		if (line >= wanted->first_line)
			wanted->lines[line - wanted->first_line] =
				xstrndup(at, MIN(len, MAX_LINE_BYTES));
		at += len;
		at += *at == '\r';
		at += *at == '\n';
	}
	buf_free(&text);
}

static void record_lines(struct task *task)
{
	struct lines_task *read = (struct lines_task *)task;
	struct journal *journal = read->namer->journal;

	for (uint32_t i = 0; i < LINE_COUNT; i++) {
		struct record record = { RECORD_SOURCE_LINE,
					 .source_line = { read->file, read->first_line + i } };

		if (read->lines[i] && !read->namer->closing &&
		    !defs_line(&journal->model->defs, read->file, read->first_line + i)) {
			record.source_line.text = journal_string(journal, read->lines[i]);
			journal_put(journal, &record);
		}
		free(read->lines[i]);
	}
	free(read->path);
	read->namer->answered++;
}

static void ask_for_lines(struct namer *namer, const struct frame *frame, const char *directory)
{
	const struct model *model = namer->journal->model;
	const char *file = model_string(model, frame->file);
	struct lines_task *task;

	/* "<string>" and its like are no files, and an exec() loop makes them without end. */
	if (!frame->line || frame->line > INT32_MAX || file[0] == '<' ||
	    (file[0] != '/' && !directory) || frame_role(&model->defs, frame) != FRAME_USER)
		return;
	task = xcalloc(1, sizeof(*task));
	task->task = (struct task){ read_lines, record_lines };
	task->namer = namer;
	task->path = file[0] == '/' ? xstrdup(file) : xasprintf("%s/%s", directory, file);
	task->file = frame->file;
	task->first_line = frame->line > CONTEXT_LINES ? frame->line - CONTEXT_LINES : 1;
	task->known_unix_ns = model->job.started_unix_ns;
	submit(namer, &task->task, DEF_STRING, frame->file);
}

uint32_t namer_python_frame(struct namer *namer, const struct frame *frame, const char *directory)
{
	bool added;
	uint32_t id = journal_frame(namer->journal, frame, 0, &added);

	if (added)
		ask_for_lines(namer, frame, directory);
	return id;
}

uint32_t namer_module(struct namer *namer, const struct wire_module *wire)
{
	size_t build_id_bytes = MIN(wire->build_id_bytes, sizeof(wire->build_id));
	struct buf key = { 0 };
	struct module *module;
	uint32_t number;
	bool added;

	buf_add(&key, wire->path, wire->path_bytes);
	buf_add(&key, wire->build_id, build_id_bytes);
	number = intern_add(&namer->module_ids, key.data, key.len, &added);
	buf_free(&key);
	if (!added)
		return number;
	module = *vec_add(&namer->modules) = xcalloc(1, sizeof(*module));
	module->path = xstrndup(wire->path, wire->path_bytes);
	module->path_id = journal_string(namer->journal, module->path);
	module->build_id_bytes = build_id_bytes;
	memcpy(module->build_id, wire->build_id, build_id_bytes);
	return number;
}

static void find_names(struct task *task)
{
	struct name_task *wanted = (struct name_task *)task;
	struct module *module = wanted->module;

	if (wanted->namer->closing)
		return;
	if (!module->was_opened && module->path[0] == '/')
		module->symbols =
			symbols_open(module->path, module->build_id, module->build_id_bytes);
	module->was_opened = true;
	if (module->symbols)
		wanted->count = symbols_name(module->symbols, wanted->offset, wanted->names);
}

/* Outermost first, since each frame points to the one that it was inlined into. */
static void record_names(struct task *task)
{
	struct name_task *found = (struct name_task *)task;
	struct journal *journal = found->namer->journal;
	struct frame frame = { FRAME_NATIVE, .module = found->module->path_id,
			       .offset = found->offset };
	size_t own = 0;

	/* What <memtop.h> put inline is no part of the job's stack. */
	while (own + 1 < found->count && found->names[own].file &&
	       strcmp(path_base(found->names[own].file), "memtop.h") == 0)
		own++;
	for (size_t i = found->count; i-- > 0;) {
		if (!found->namer->closing && i >= own) {
			frame.function = journal_string(journal, found->names[i].function);
			frame.file = journal_string(journal, found->names[i].file);
			frame.line = found->names[i].line;
			ask_for_lines(found->namer, &frame, NULL);
			if (i > own)
				frame.inlined_into = journal_frame(journal, &frame, 0, NULL);
			else
				journal_put(journal, &(struct record){ RECORD_FRAME, found->id,
								       .frame = frame });
		}
		free(found->names[i].function);
		free(found->names[i].file);
	}
	found->namer->answered++;
}

static uint32_t define_native_frame(struct namer *namer, uint32_t number, uint64_t offset)
{
	struct module *module = namer->modules.items[number];
	struct frame frame = { FRAME_NATIVE, .module = module->path_id, .offset = offset };
	struct name_task *task;
	bool added;
	uint32_t id = journal_frame(namer->journal, &frame, number + 1, &added);

	if (!added)
		return id;
	task = xcalloc(1, sizeof(*task));
	*task = (struct name_task){ { find_names, record_names }, namer, module, id, offset };
	submit(namer, &task->task, DEF_FRAME, id);
	return id;
}

uint32_t namer_native_frame(struct namer *namer, uint32_t number, uint64_t offset)
{
	struct recent_frame *recent = &namer->recent[hash_pair(offset, number) % RECENT_FRAMES];

	if (!recent->id || recent->offset != offset || recent->module != number)
		*recent = (struct recent_frame){ offset, number,
						 define_native_frame(namer, number, offset) };
	return recent->id;
}
