// Every form of new and delete. With -DPRIVATE it has operators of its own, which count calls.
#include <cstdio>
#include <cstdlib>
#include <new>

static int own_calls;

#ifdef PRIVATE
void *operator new(size_t size)
{
	void *block = malloc(size);

	own_calls++;
	if (!block)
		throw std::bad_alloc();
	return block;
}

void operator delete(void *block) noexcept
{
	own_calls++;
	free(block);
}
#endif

static const size_t SIZE = 1 << 17;
static const std::align_val_t ALIGN{ 256 };
static void *volatile kept;

// 12 blocks come and go, and 8 stay.
extern "C" __attribute__((noinline)) void use_every_form()
{
	operator delete(operator new(SIZE));
	operator delete(operator new(SIZE), SIZE);
	operator delete(operator new(SIZE, std::nothrow), std::nothrow);
	operator delete(operator new(SIZE, ALIGN), ALIGN);
	operator delete(operator new(SIZE, ALIGN), SIZE, ALIGN);
	operator delete(operator new(SIZE, ALIGN, std::nothrow), ALIGN, std::nothrow);
	operator delete[](operator new[](SIZE));
	operator delete[](operator new[](SIZE), SIZE);
	operator delete[](operator new[](SIZE, std::nothrow), std::nothrow);
	operator delete[](operator new[](SIZE, ALIGN), ALIGN);
	operator delete[](operator new[](SIZE, ALIGN), SIZE, ALIGN);
	operator delete[](operator new[](SIZE, ALIGN, std::nothrow), ALIGN, std::nothrow);
	kept = operator new(SIZE);
	kept = operator new(SIZE, std::nothrow);
	kept = operator new(SIZE, ALIGN);
	kept = operator new(SIZE, ALIGN, std::nothrow);
	kept = operator new[](SIZE);
	kept = operator new[](SIZE, std::nothrow);
	kept = operator new[](SIZE, ALIGN);
	kept = operator new[](SIZE, ALIGN, std::nothrow);
}

static void *rainy_day;

extern "C" __attribute__((noinline)) void save_for_rainy_day()
{
	rainy_day = operator new(SIZE);
}

static void spend_savings()
{
	puts("the handler ran");
	operator delete(rainy_day);
	std::set_new_handler(nullptr);
}

// A stale cover would hide what follows the exception.
extern "C" __attribute__((noinline)) void allocate_afterwards()
{
	kept = operator new(SIZE);
}

extern "C" void use_operators()
{
	volatile size_t absurd = size_t(1) << 60;

	use_every_form();
	puts(operator new(absurd, std::nothrow) ? "a block" : "no block");
	save_for_rainy_day();
	std::set_new_handler(spend_savings);
	try {
		kept = operator new(absurd);
	} catch (const std::bad_alloc &) {
		puts("bad_alloc");
	}
	allocate_afterwards();
	printf("%d calls of its own\n", own_calls);
	fflush(stdout);
}

// valgrind cannot throw, so with an argument nothing fails.
int main(int argc, char **)
{
	if (argc > 1)
		use_every_form();
	else
		use_operators();
}
