# What lies between the driver and a framework, and the stand-in for its allocator.

lib_memtop_sim_lib64_libruntime_so_SOURCES = \
	sim/common/basics.c sim/runtime/context.c sim/runtime/context.h sim/runtime/host.c \
	sim/runtime/launch.c sim/runtime/memory.c
lib_memtop_sim_lib64_libruntime_so_CPPFLAGS = $(SIM_CPPFLAGS)
lib_memtop_sim_lib64_libruntime_so_CFLAGS = $(SIM_CFLAGS)
lib_memtop_sim_lib64_libruntime_so_LDFLAGS = $(SIM_LINK_FLAGS)
lib_memtop_sim_lib64_libruntime_so_LDADD = lib/memtop/sim/lib64/libascend_hal.so

lib_memtop_sim_lib64_libascendcl_so_SOURCES = \
	sim/acl/copy.c sim/acl/device.c sim/acl/memory.c sim/acl/settings.c sim/acl/stream.c \
	sim/common/basics.c
lib_memtop_sim_lib64_libascendcl_so_CPPFLAGS = $(SIM_CPPFLAGS)
lib_memtop_sim_lib64_libascendcl_so_CFLAGS = $(SIM_CFLAGS)
lib_memtop_sim_lib64_libascendcl_so_LDFLAGS = $(SIM_LINK_FLAGS)
lib_memtop_sim_lib64_libascendcl_so_LDADD = lib/memtop/sim/lib64/libruntime.so

lib_memtop_sim_lib64_libhccl_so_SOURCES = \
	sim/common/basics.c sim/hccl/collectives.c sim/hccl/comm.c
lib_memtop_sim_lib64_libhccl_so_CPPFLAGS = $(SIM_CPPFLAGS)
lib_memtop_sim_lib64_libhccl_so_CFLAGS = $(SIM_CFLAGS)
lib_memtop_sim_lib64_libhccl_so_LDFLAGS = $(SIM_LINK_FLAGS)
lib_memtop_sim_lib64_libhccl_so_LDADD = lib/memtop/sim/lib64/libruntime.so

lib_memtop_sim_lib64_libms_tools_ext_so_SOURCES = sim/mstx/client.c
lib_memtop_sim_lib64_libms_tools_ext_so_CPPFLAGS = $(SIM_CPPFLAGS)
lib_memtop_sim_lib64_libms_tools_ext_so_CFLAGS = $(SIM_CFLAGS)
lib_memtop_sim_lib64_libms_tools_ext_so_LDFLAGS = $(SIM_LINK_FLAGS)
lib_memtop_sim_lib64_libms_tools_ext_so_LDADD = -ldl

lib_memtop_sim_lib64_libnpu_caching_so_SOURCES = \
	$(SIM_COMMON) sim/pool/blocks.c sim/pool/blocks.h sim/pool/caching.c \
	sim/pool/expandable.c sim/pool/expandable.h sim/pool/report.c sim/pool/report.h \
	sim/pool/segments.c sim/pool/segments.h
lib_memtop_sim_lib64_libnpu_caching_so_CPPFLAGS = $(SIM_CPPFLAGS)
lib_memtop_sim_lib64_libnpu_caching_so_CFLAGS = $(SIM_CFLAGS)
lib_memtop_sim_lib64_libnpu_caching_so_LDFLAGS = $(SIM_LINK_FLAGS)
lib_memtop_sim_lib64_libnpu_caching_so_LDADD = lib/memtop/sim/lib64/libascendcl.so -ldl
