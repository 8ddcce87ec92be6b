/*
 * PyTorch's own word that a request has failed for good. A memory fraction refuses it with no
 * driver call, and the allocator's observers take the GIL, so the making of its exception is the
 * one sign that is safe to watch.
 */
#include "hook/ascend/decode.h"
#include "hook/ascend/device.h"
#include "hook/cuda/torch.h"
#include "hook/driver.h"
#include "hook/symbol.h"

struct source_location {
	const char *function, *file;
	uint32_t line;
};

/* A std::string is passed by its address, and in both of libstdc++'s layouts starts with this. */
struct string {
	const char *text;
};

typedef void constructor_fn(void *error, struct source_location where, struct string *message);

static void report_refusal(const char *message)
{
	struct wire_event event = { .type = WIRE_REFUSAL, .source = SOURCE_PTA };
	uint32_t user_id;

	if (!ascend_decode_refusal(message, &user_id, &event)) {
		cuda_torch_report_error(message);
		return;
	}
	event.device = ascend_device_of_user_id(user_id);
	driver_sample(event.device, ascend_query_memory, SAMPLE_NOW);
	hook_report(&event, REPORT_STACKS | REPORT_URGENT);
}

/* One of these constructors may call another. */
static void construct(constructor_fn *real, void *error, struct source_location where,
		      struct string *message)
{
	static HOOK_THREAD_LOCAL bool is_inside;

	if (!is_inside && hook_has_job())
		report_refusal(message->text);
	is_inside = true;
	real(error, where, message);
	is_inside = false;
}

#define STAND_IN(name)                                                               \
	HOOK_EXPORT constructor_fn name;                                             \
	void name(void *error, struct source_location where, struct string *message) \
	{                                                                            \
		construct(SYMBOL_REAL(name, "libc10.so"), error, where, message);    \
	}

/*
 * c10::Error, whole (C1) or as a base (C2), with either kind of string, and c10::OutOfMemoryError
 * where it has its own.
 */
STAND_IN(_ZN3c105ErrorC1ENS_14SourceLocationESs)
STAND_IN(_ZN3c105ErrorC1ENS_14SourceLocationENSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEE)
STAND_IN(_ZN3c105ErrorC2ENS_14SourceLocationESs)
STAND_IN(_ZN3c105ErrorC2ENS_14SourceLocationENSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEE)
STAND_IN(
	_ZN3c1016OutOfMemoryErrorC1ENS_14SourceLocationENSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEE)
