#include "hook/ascend/atb_tensors.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "hook/ops/ops.h"

#define ATB_MAX_DIMS 8
#define ATB_INLINE_TENSORS 64
#define ATB_MAX_TENSORS 256
#define MKI_MAX_ITEMS 48
#define LEVELS_TO_INSTALLATION 4 /* from VERSION/atb/cxx_abi_1/lib/libatb.so */

/* The layouts below are the same in the source of each. */
static const char *const checked_releases[] = {
	"8.1.RC1", "8.2.RC1", "8.3.RC1", "8.5.0", "9.0.0", "9.1.0",
};

struct atb_tensor {
	int32_t dtype, format;
	int64_t shape[ATB_MAX_DIMS];
	uint64_t dims;
	uint64_t device_data, host_data, bytes;
};

struct atb_list {
	size_t capacity, count;
	struct atb_tensor within[ATB_INLINE_TENSORS + 1];
	const struct atb_tensor *elsewhere;
};

struct atb_pack {
	struct atb_list inputs, outputs;
};

struct mki_tensor {
	int32_t dtype, format;
	int64_t shape[MKI_MAX_ITEMS + 1];
	size_t dims;
	uintptr_t strides[3];
	int64_t offset;
	uint64_t device_data, bytes, host_data;
};

struct mki_list {
	struct mki_tensor items[MKI_MAX_ITEMS + 1];
	size_t count;
};

/* By aclDataType, in PyTorch's words. */
static const char *const dtypes[] = {
	"float32",
	"float16",
	"int8",
	"int32",
	"uint8",
	[6] = "int16",
	"uint16",
	"uint32",
	"int64",
	"uint64",
	"float64",
	"bool",
	[16] = "complex64",
	"complex128",
	[27] = "bfloat16",
	[29] = "int4",
	"uint1",
	[33] = "complex32",
	"hifloat8",
	"float8_e5m2",
	"float8_e4m3fn",
	"float8_e8m0fnu",
	"float6_e3m2",
	"float6_e2m3",
	"float4_e2m1",
	"float4_e1m2",
};

static bool is_digit(char c)
{
	return c >= '0' && c <= '9';
}

static bool names_checked_release(const char *text)
{
	for (size_t i = 0; i < sizeof(checked_releases) / sizeof(checked_releases[0]); i++) {
		const char *at = strstr(text, checked_releases[i]);

		if (at && (at == text || (!is_digit(at[-1]) && at[-1] != '.')) &&
		    !is_digit(at[strlen(checked_releases[i])]))
			return true;
	}
	return false;
}

/* False if it cannot be opened. */
static bool read_text(const char *path, char *text, size_t room)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	ssize_t len = fd < 0 ? 0 : read(fd, text, room - 1);

	text[len < 0 ? 0 : len] = '\0';
	if (fd >= 0)
		close(fd);
	return fd >= 0;
}

/* An installation's directory is named for its release, and its version.info names the branch. */
static bool is_checked_installation(const char *library)
{
	char path[PATH_MAX + sizeof("/version.info")], text[512], *end;

	if (!realpath(library, path))
		return false;
	for (int level = 0; level < LEVELS_TO_INSTALLATION && (end = strrchr(path, '/')); level++) {
		bool is_there;

		memcpy(end, "/version.info", sizeof("/version.info"));
		is_there = read_text(path, text, sizeof(text));
		*end = '\0';
		if (is_there)
			return names_checked_release(text) ||
			       (strrchr(path, '/') && names_checked_release(strrchr(path, '/')));
	}
	return false;
}

bool atb_is_checked(const void *code)
{
	static _Atomic enum {
		UNASKED,
		CHECKED,
		UNCHECKED
	} answer; /* relaxed: it is all there is */

	if (atomic_load_explicit(&answer, memory_order_relaxed) == UNASKED) {
		int saved_errno = errno;
		Dl_info library;
		bool is_checked =
			dladdr(code, &library) && is_checked_installation(library.dli_fname);

		if (!is_checked)
			ops_notice("--ops cannot see the tensors of this ATB's operations, as its "
				   "version.info names no release that is known: 8.1.RC1, 8.2.RC1, "
				   "8.3.RC1, 8.5.0, 9.0.0 or 9.1.0.");
		atomic_store_explicit(&answer, is_checked ? CHECKED : UNCHECKED,
				      memory_order_relaxed);
		errno = saved_errno;
	}
	return atomic_load_explicit(&answer, memory_order_relaxed) == CHECKED;
}

/* Some are for the host to read as it plans the kernels. */
static void tell(struct tensor tensor, uint64_t host_data, int32_t dtype, unsigned flags)
{
	bool is_named = (size_t)dtype < sizeof(dtypes) / sizeof(dtypes[0]) && dtypes[dtype];

	tensor.dtype = is_named ? dtypes[dtype] : "unknown";
	tensor.is_on_host = !tensor.addr;
	if (tensor.is_on_host)
		tensor.addr = host_data;
	if (tensor.addr && tensor.bytes)
		ops_access(&tensor, flags);
}

/* A caller's lists have not been looked over by ATB yet. */
static void tell_list(const struct atb_list *list, unsigned flags)
{
	const struct atb_tensor *items = list->elsewhere ? list->elsewhere : list->within;

	if (list->count > (list->elsewhere ? ATB_MAX_TENSORS : ATB_INLINE_TENSORS)) {
		ops_blind();
		return;
	}
	for (const struct atb_tensor *item = items; item < items + list->count; item++)
		tell((struct tensor){ .addr = item->device_data,
				      .bytes = item->bytes,
				      .shape = item->dims <= ATB_MAX_DIMS ? item->shape : NULL,
				      .dims = item->dims },
		     item->host_data, item->dtype, flags);
}

void atb_tell_inputs(const struct atb_pack *pack)
{
	tell_list(&pack->inputs, ACCESS_READ);
}

void atb_tell_outputs(const struct atb_pack *pack)
{
	tell_list(&pack->outputs, ACCESS_WRITE);
}

void atb_tell_kernel_tensors(const struct mki_list *list, unsigned flags)
{
	for (size_t i = 0; list && list->count <= MKI_MAX_ITEMS && i < list->count; i++) {
		const struct mki_tensor *item = &list->items[i];

		tell((struct tensor){ .addr = item->device_data,
				      .bytes = item->bytes,
				      .shape = item->dims <= MKI_MAX_ITEMS ? item->shape : NULL,
				      .dims = item->dims },
		     item->host_data, item->dtype, flags);
	}
}
