#include "unit.h"

#include "util/cxxname.h"

static void check(const char *demangled, const char *expected)
{
	char *shortened = cxxname_shorten(demangled);

	assert_string_equal(shortened, expected);
	free(shortened);
}

TEST(parameters_qualifiers_and_clones_are_dropped)
{
	check("at::_ops::cat::call(c10::IListRef<at::Tensor> const&, long)", "at::_ops::cat::call");
	check("c10::DefaultCPUAllocator::allocate(unsigned long) const [clone .cold]",
	      "c10::DefaultCPUAllocator::allocate");
	check("c10::Device::str[abi:cxx11]() const", "c10::Device::str");
	check("at::native::(anonymous namespace)::cat_serial_kernel(at::Tensor const&, long)",
	      "at::native::cat_serial_kernel");
	check("non-virtual thunk to c10d::Work::~Work()", "c10d::Work::~Work");
}

TEST(return_types_and_template_arguments_are_dropped)
{
	check("float (anonymous namespace)::digamma_one<float, double>(float) [clone .part.0]",
	      "digamma_one<>");
	check("c10::impl::wrap_kernel_functor_unboxed_<c10::impl::detail::WrapFunctionIntoFunctor_<"
	      "c10::CompileTimeFunctionPointer<at::Tensor (at::Tensor const&), &at::(anonymous "
	      "namespace)::wrapper_CPU_relu> >, at::Tensor (at::Tensor const&)>::call(c10::"
	      "OperatorKernel*, c10::DispatchKeySet, at::Tensor const&)",
	      "c10::impl::wrap_kernel_functor_unboxed_<>::call");
	check("std::enable_if<(sizeof (float))>(2), void>::type at::vec::map<float>(float*)",
	      "at::vec::map<>");
	check("decltype (({parm#2}.begin)()) c10::first<long>(long)", "c10::first<>");
}

TEST(operators_and_lambdas_keep_their_names)
{
	check("at::native::sum_kernel(at::TensorIterator&)::{lambda()#1}::operator()() const::"
	      "{lambda(char**)#2}::operator()(char**) const",
	      "at::native::sum_kernel::{lambda}::operator()::{lambda}::operator()");
	check("std::ostream& c10::operator<< <long>(std::ostream&, c10::ArrayRef<long>)",
	      "c10::operator<<<>");
	check("at::Tensor::operator[](long) const", "at::Tensor::operator[]");
	check("operator new[](unsigned long)", "operator new[]");
	check("c10::SymBool::operator bool() const", "c10::SymBool::operator bool");
	check("c10::find_operator(long)", "c10::find_operator");
}

TEST(plain_and_cut_names_still_give_something)
{
	check("halMemAlloc", "halMemAlloc");
	check("", "");
	check("(((", "(((");
	check("at::empty<c10::", "at::empty<>");
	check("operator", "operator");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(parameters_qualifiers_and_clones_are_dropped),
		cmocka_unit_test(return_types_and_template_arguments_are_dropped),
		cmocka_unit_test(operators_and_lambdas_keep_their_names),
		cmocka_unit_test(plain_and_cut_names_still_give_something),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
