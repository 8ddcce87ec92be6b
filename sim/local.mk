# The simulated Ascend stack and the demo, laid out under lib/memtop as they are once installed.

SIM_CPPFLAGS = -D_GNU_SOURCE
# Users see these frames in their stacks, so each has line numbers and none is a tail call.
SIM_CFLAGS = $(SHARED_CFLAGS) -g -fvisibility=hidden -fno-optimize-sibling-calls
# DT_RPATH, unlike DT_RUNPATH, outranks LD_LIBRARY_PATH, which may lead to a real CANN.
SIM_LINK_FLAGS = $(SHARED_LINK_FLAGS) -Wl,-soname,$(@F) \
	-Wl,--disable-new-dtags,-rpath,'$$ORIGIN',-rpath-link,lib/memtop/sim/lib64
SIM_COMMON = sim/common/basics.c sim/common/basics.h sim/common/table.c sim/common/table.h

# For a program in tests/ that calls the simulator: its _LDADD and its _LDFLAGS.
SIM_LIBS = \
	lib/memtop/sim/lib64/libsimnpu.so lib/memtop/sim/lib64/libatb.so \
	lib/memtop/sim/lib64/libnpu_caching.so lib/memtop/sim/lib64/libms_tools_ext.so \
	lib/memtop/sim/lib64/libhccl.so lib/memtop/sim/lib64/libascendcl.so \
	lib/memtop/sim/lib64/libruntime.so lib/memtop/sim/lib64/libascend_hal.so
SIM_PROGRAM_FLAGS = -Wl,--disable-new-dtags,-rpath,'$$ORIGIN/../lib/memtop/sim/lib64'

simlibdir = $(pkglibdir)/sim/lib64
simlib_PROGRAMS = $(SIM_LIBS) lib/memtop/sim/lib64/libdcmi.so lib/memtop/sim/lib64/libmspti.so

lib_memtop_sim_lib64_libascend_hal_so_SOURCES = \
	$(SIM_COMMON) sim/driver/addresses.c sim/driver/addresses.h sim/driver/alloc.c \
	sim/driver/card.c sim/driver/card.h sim/driver/faults.c sim/driver/faults.h \
	sim/driver/handles.c sim/driver/handles.h sim/driver/ledger.c sim/driver/ledger.h \
	sim/driver/modules.c sim/driver/register.c sim/driver/share.c sim/driver/unmap.c
lib_memtop_sim_lib64_libascend_hal_so_CPPFLAGS = $(SIM_CPPFLAGS)
lib_memtop_sim_lib64_libascend_hal_so_CFLAGS = $(SIM_CFLAGS)
lib_memtop_sim_lib64_libascend_hal_so_LDFLAGS = $(SIM_LINK_FLAGS)

# Older drivers: the same code, with fewer exports.
simolddir = $(simlibdir)/old
simold_PROGRAMS = lib/memtop/sim/lib64/old/libascend_hal.so
lib_memtop_sim_lib64_old_libascend_hal_so_SOURCES =
lib_memtop_sim_lib64_old_libascend_hal_so_LDADD = $(lib_memtop_sim_lib64_libascend_hal_so_OBJECTS)
lib_memtop_sim_lib64_old_libascend_hal_so_CFLAGS = $(SIM_CFLAGS)
lib_memtop_sim_lib64_old_libascend_hal_so_LDFLAGS = $(SIM_LINK_FLAGS) \
	-Wl,--version-script=$(top_srcdir)/sim/driver/old.map

simoldestdir = $(simlibdir)/oldest
simoldest_PROGRAMS = lib/memtop/sim/lib64/oldest/libascend_hal.so
lib_memtop_sim_lib64_oldest_libascend_hal_so_SOURCES =
lib_memtop_sim_lib64_oldest_libascend_hal_so_LDADD = \
	$(lib_memtop_sim_lib64_libascend_hal_so_OBJECTS)
lib_memtop_sim_lib64_oldest_libascend_hal_so_CFLAGS = $(SIM_CFLAGS)
lib_memtop_sim_lib64_oldest_libascend_hal_so_LDFLAGS = $(SIM_LINK_FLAGS) \
	-Wl,--version-script=$(top_srcdir)/sim/driver/oldest.map
EXTRA_lib_memtop_sim_lib64_old_libascend_hal_so_DEPENDENCIES = sim/driver/old.map
EXTRA_lib_memtop_sim_lib64_oldest_libascend_hal_so_DEPENDENCIES = sim/driver/oldest.map
EXTRA_DIST += sim/driver/old.map sim/driver/oldest.map

lib_memtop_sim_lib64_libdcmi_so_SOURCES = sim/dcmi/dcmi.c
lib_memtop_sim_lib64_libdcmi_so_CPPFLAGS = $(SIM_CPPFLAGS)
lib_memtop_sim_lib64_libdcmi_so_CFLAGS = $(SIM_CFLAGS)
lib_memtop_sim_lib64_libdcmi_so_LDFLAGS = $(SIM_LINK_FLAGS)
lib_memtop_sim_lib64_libdcmi_so_LDADD = lib/memtop/sim/lib64/libascend_hal.so

include sim/runtime.mk

lib_memtop_sim_lib64_libatb_so_SOURCES = \
	sim/atb/execute.c sim/atb/operation.c sim/common/basics.c sim/mstx/client.c
lib_memtop_sim_lib64_libatb_so_CPPFLAGS = $(SIM_CPPFLAGS) -DMSTX_EMBEDDED
lib_memtop_sim_lib64_libatb_so_CFLAGS = $(SIM_CFLAGS)
lib_memtop_sim_lib64_libatb_so_LDFLAGS = $(SIM_LINK_FLAGS)
lib_memtop_sim_lib64_libatb_so_LDADD = \
	lib/memtop/sim/lib64/libascendcl.so lib/memtop/sim/lib64/libruntime.so -ldl

lib_memtop_sim_lib64_libmspti_so_SOURCES = sim/mspti/activity.c
lib_memtop_sim_lib64_libmspti_so_CPPFLAGS = $(SIM_CPPFLAGS)
lib_memtop_sim_lib64_libmspti_so_CFLAGS = $(SIM_CFLAGS)
lib_memtop_sim_lib64_libmspti_so_LDFLAGS = $(SIM_LINK_FLAGS)
lib_memtop_sim_lib64_libmspti_so_LDADD = lib/memtop/sim/lib64/libruntime.so

lib_memtop_sim_lib64_libsimnpu_so_SOURCES = sim/front/calls.c sim/front/json.c sim/front/launch.c
lib_memtop_sim_lib64_libsimnpu_so_CPPFLAGS = $(SIM_CPPFLAGS)
lib_memtop_sim_lib64_libsimnpu_so_CFLAGS = $(SIM_CFLAGS)
lib_memtop_sim_lib64_libsimnpu_so_LDFLAGS = $(SIM_LINK_FLAGS)
lib_memtop_sim_lib64_libsimnpu_so_LDADD = \
	lib/memtop/sim/lib64/libatb.so lib/memtop/sim/lib64/libnpu_caching.so \
	lib/memtop/sim/lib64/libhccl.so lib/memtop/sim/lib64/libascendcl.so \
	lib/memtop/sim/lib64/libruntime.so lib/memtop/sim/lib64/libascend_hal.so

simincludedir = $(pkglibdir)/sim/include
siminclude_HEADERS = \
	sim/include/acl.h sim/include/atb.h sim/include/caching.h sim/include/control.h \
	sim/include/hal.h sim/include/hccl.h sim/include/mstx.h sim/include/rt.h \
	sim/include/dcmi.h sim/include/launch.h sim/include/simnpu.h

# It says which release of ATB this is.
simrootdir = $(pkglibdir)/sim
dist_simroot_DATA = sim/atb/version.info

simpythondir = $(pkglibdir)/sim/site-packages/simnpu
dist_simpython_DATA = \
	sim/python/simnpu/__init__.py sim/python/simnpu/_native.py sim/python/simnpu/_tensor.py \
	sim/python/simnpu/acl.py sim/python/simnpu/atb.py sim/python/simnpu/control.py \
	sim/python/simnpu/hal.py sim/python/simnpu/hccl.py sim/python/simnpu/mstx.py \
	sim/python/simnpu/kernels.py sim/python/simnpu/pools.py \
	sim/python/simnpu/py.typed sim/python/simnpu/vllm.py

examplesdir = $(pkglibdir)/examples
dist_examples_DATA = \
	examples/big_batch.py examples/expert_groups.py examples/healthy_server.py \
	examples/healthy_training.py examples/llm_server.py examples/long_prompt.py \
	examples/loss_history.py examples/pace.py examples/ragged_batches.py \
	examples/shared_card.py examples/sleep_wake.py examples/uneven_ranks.py \
	examples/weight_sync.py

SIM_COPIES = $(dist_simpython_DATA:sim/python/%=lib/memtop/sim/site-packages/%) \
	$(siminclude_HEADERS:%=lib/memtop/%) $(dist_examples_DATA:%=lib/memtop/%) \
	lib/memtop/sim/version.info
SIM_COPY = $(AM_V_GEN)$(MKDIR_P) $(@D) && $(INSTALL_DATA) $< $@
noinst_DATA += $(SIM_COPIES)
CLEANFILES += $(SIM_COPIES) lib/memtop/sim/site-packages/simnpu/__pycache__/*.pyc

lib/memtop/sim/site-packages/%: $(top_srcdir)/sim/python/%
	$(SIM_COPY)
lib/memtop/sim/include/%: $(top_srcdir)/sim/include/%
	$(SIM_COPY)
lib/memtop/sim/version.info: $(top_srcdir)/sim/atb/version.info
	$(SIM_COPY)
lib/memtop/examples/%: $(top_srcdir)/examples/%
	$(SIM_COPY)

# It runs under the hook, so it is a job and takes no sanitizer.
check_PROGRAMS += tests/sim_stress
tests_sim_stress_SOURCES = tests/unit/sim_stress.c
tests_sim_stress_CPPFLAGS = $(SIM_CPPFLAGS)
tests_sim_stress_CFLAGS = $(BASE_CFLAGS) -g
tests_sim_stress_LDFLAGS = $(SIM_PROGRAM_FLAGS)
tests_sim_stress_LDADD = $(SIM_LIBS)

# The name opens the caching allocator's gate.
check_PROGRAMS += tests/sim_spy_libascend_kernel_hook.so
tests_sim_spy_libascend_kernel_hook_so_SOURCES = tests/unit/sim_spy.c
tests_sim_spy_libascend_kernel_hook_so_CPPFLAGS = $(SIM_CPPFLAGS)
tests_sim_spy_libascend_kernel_hook_so_CFLAGS = $(SHARED_CFLAGS)
tests_sim_spy_libascend_kernel_hook_so_LDFLAGS = $(SHARED_LINK_FLAGS)
tests_sim_spy_libascend_kernel_hook_so_LDADD = -ldl

if HAVE_CMOCKA
check_PROGRAMS += tests/sim_driver_test tests/sim_stack_test
TESTS += tests/sim_driver_test tests/sim_stack_test

tests_sim_driver_test_SOURCES = tests/unit/sim_driver_test.c
tests_sim_driver_test_CFLAGS = $(TEST_CFLAGS)
tests_sim_driver_test_LDFLAGS = $(SIM_PROGRAM_FLAGS)
tests_sim_driver_test_LDADD = $(SIM_LIBS) $(CMOCKA_LIBS)

tests_sim_stack_test_SOURCES = tests/unit/sim_stack_test.c
tests_sim_stack_test_CFLAGS = $(TEST_CFLAGS)
tests_sim_stack_test_LDFLAGS = $(SIM_PROGRAM_FLAGS)
tests_sim_stack_test_LDADD = $(SIM_LIBS) $(CMOCKA_LIBS)
endif
