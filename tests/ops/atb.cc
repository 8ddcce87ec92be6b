/*
 * An ATB in real C++, for what the simulator's C cannot show: strings of either ABI, virtual calls
 * and exceptions. Its release is unknown, so its packs are pointers that must not be followed.
 */
#include <cstdint>
#include <stdexcept>
#include <string>

namespace atb
{
struct VariantPack;
struct RunnerVariantPack;
class Context;

struct MkiNodeImplement {
	std::string name;
	virtual std::string GetName() const;
	virtual int Run(void *stream);
};

struct Runner {
	MkiNodeImplement *kernel;
	int Execute(RunnerVariantPack &pack);
};

struct OperationBase {
	std::string name;
	Runner runner;
	virtual std::string GetName() const;
	virtual int Execute(const VariantPack &pack, uint8_t *workspace, uint64_t size,
			    Context *context);
};

std::string MkiNodeImplement::GetName() const
{
	return name;
}

int MkiNodeImplement::Run(void *)
{
	if (name == "Throws")
		throw std::runtime_error(name);
	return 0;
}

int Runner::Execute(RunnerVariantPack &)
{
	return kernel->Run(nullptr);
}

std::string OperationBase::GetName() const
{
	return name;
}

int OperationBase::Execute(const VariantPack &, uint8_t *, uint64_t size, Context *)
{
	return runner.Execute(*reinterpret_cast<RunnerVariantPack *>(8)) + static_cast<int>(size);
}
} // namespace atb

/* Returns the size, or -1 after an exception. */
extern "C" int run(const char *operation_name, const char *kernel_name, uint64_t size)
{
	atb::MkiNodeImplement kernel;
	atb::OperationBase operation, *volatile unknown = &operation;

	kernel.name = kernel_name;
	operation.name = operation_name;
	operation.runner.kernel = &kernel;
	try {
		return unknown->Execute(*reinterpret_cast<atb::VariantPack *>(8), nullptr, size,
					reinterpret_cast<atb::Context *>(8));
	} catch (const std::runtime_error &) {
		return -1;
	}
}
