#include "export/sqlite_file.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define VFS_NAME "memtop"
#define SECTOR_BYTES 4096

static int database_fd, *first_err;

static int fail(int status)
{
	if (!*first_err)
		*first_err = -errno;
	return status;
}

static int read_at(sqlite3_file *file, void *bytes, int len, sqlite3_int64 offset)
{
	ssize_t got = pread(database_fd, bytes, len, offset);

	(void)file;
	if (got < 0)
		return fail(SQLITE_IOERR_READ);
	memset((char *)bytes + got, 0, len - got);
	return got == len ? SQLITE_OK : SQLITE_IOERR_SHORT_READ;
}

static int write_at(sqlite3_file *file, const void *bytes, int len, sqlite3_int64 offset)
{
	(void)file;
	for (ssize_t done = 0, put; done < len; done += put) {
		put = pwrite(database_fd, (const char *)bytes + done, len - done, offset + done);
		if (put < 0)
			return fail(SQLITE_IOERR_WRITE);
	}
	return SQLITE_OK;
}

static int cut(sqlite3_file *file, sqlite3_int64 size)
{
	(void)file;
	return ftruncate(database_fd, size) < 0 ? fail(SQLITE_IOERR_TRUNCATE) : SQLITE_OK;
}

static int measure(sqlite3_file *file, sqlite3_int64 *size)
{
	struct stat status;

	(void)file;
	if (fstat(database_fd, &status) < 0)
		return fail(SQLITE_IOERR_FSTAT);
	*size = status.st_size;
	return SQLITE_OK;
}

/* Nobody else has the file, and its owner syncs and closes it. */
static int do_nothing(sqlite3_file *file)
{
	(void)file;
	return SQLITE_OK;
}

static int do_nothing_with(sqlite3_file *file, int how)
{
	(void)how;
	return do_nothing(file);
}

static int check_lock(sqlite3_file *file, int *is_locked)
{
	*is_locked = 0;
	return do_nothing(file);
}

static int control(sqlite3_file *file, int order, void *argument)
{
	(void)file;
	(void)order;
	(void)argument;
	return SQLITE_NOTFOUND;
}

static int sector_bytes(sqlite3_file *file)
{
	(void)file;
	return SECTOR_BYTES;
}

static int open_file(sqlite3_vfs *vfs, const char *name, sqlite3_file *file, int flags,
		     int *flags_got)
{
	static const sqlite3_io_methods methods = {
		.iVersion = 1,
		.xClose = do_nothing,
		.xRead = read_at,
		.xWrite = write_at,
		.xTruncate = cut,
		.xSync = do_nothing_with,
		.xFileSize = measure,
		.xLock = do_nothing_with,
		.xUnlock = do_nothing_with,
		.xCheckReservedLock = check_lock,
		.xFileControl = control,
		.xSectorSize = sector_bytes,
		.xDeviceCharacteristics = do_nothing,
	};

	(void)vfs;
	(void)name;
	file->pMethods = flags & SQLITE_OPEN_MAIN_DB ? &methods : NULL;
	if (flags_got)
		*flags_got = flags;
	return file->pMethods ? SQLITE_OK : SQLITE_CANTOPEN;
}

/* So that no file of the user's is taken for a journal. */
static int find_nothing(sqlite3_vfs *vfs, const char *name, int flags, int *is_there)
{
	(void)vfs;
	(void)name;
	(void)flags;
	*is_there = 0;
	return SQLITE_OK;
}

static int delete_nothing(sqlite3_vfs *vfs, const char *name, int syncs)
{
	int is_there;

	return find_nothing(vfs, name, syncs, &is_there);
}

int sqlite_file_open(int fd, int *err, sqlite3 **db)
{
	static sqlite3_vfs vfs;
	const sqlite3_vfs *usual = sqlite3_vfs_find(NULL);
	int status;

	*db = NULL;
	if (!usual)
		return SQLITE_ERROR;
	database_fd = fd;
	first_err = err;
	if (!vfs.zName) {
		vfs = *usual;
		vfs.zName = VFS_NAME;
		vfs.xOpen = open_file;
		vfs.xAccess = find_nothing;
		vfs.xDelete = delete_nothing;
		sqlite3_vfs_register(&vfs, 0);
	}
	status = sqlite3_open_v2("/" VFS_NAME, db, SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE,
				 VFS_NAME);
	return status ? status : sqlite3_exec(*db, "PRAGMA journal_mode = OFF", NULL, NULL, NULL);
}
