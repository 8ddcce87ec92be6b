// A C++ plug-in of a C host, as an extension is of Python. The tests compile it as libc10.so.
#include <pthread.h>

#include <cstdlib>
#include <new>

namespace c10
{
__attribute__((noinline)) void *alloc_cpu(size_t bytes)
{
	if (bytes > 1 << 30)
		throw std::bad_alloc();
	return malloc(bytes);
}

__attribute__((noinline)) void free_cpu(void *data)
{
	free(data);
}
}

namespace
{
struct Tensor {
	void *data = c10::alloc_cpu(64);
	int &destroyed;

	explicit Tensor(int &count) : destroyed(count) {}
	~Tensor() { c10::free_cpu(data), destroyed++; }
};
}

// Both return how many destructors ran.
extern "C" int throw_through_the_allocator()
{
	int destroyed = 0;

	try {
		Tensor first(destroyed), second(destroyed);

		c10::alloc_cpu(size_t(1) << 40);
	} catch (const std::bad_alloc &) {
		return destroyed;
	}
	return -1;
}

extern "C" int exit_thread_through_destructors()
{
	auto leave = [](void *count) -> void * {
		Tensor first(*static_cast<int *>(count)), second(*static_cast<int *>(count));

		pthread_exit(count);
	};
	int destroyed = 0;
	pthread_t thread;
	void *result;

	if (pthread_create(&thread, nullptr, leave, &destroyed) || pthread_join(thread, &result))
		return -1;
	return result == &destroyed ? destroyed : -1;
}
