HOOK_FILES = \
	src/hook/channel.c \
	src/hook/channel.h \
	src/hook/driver.c \
	src/hook/driver.h \
	src/hook/exit.c \
	src/hook/hook.c \
	src/hook/hook.h \
	src/hook/phase.c \
	src/hook/phase.h \
	src/hook/settings.c \
	src/hook/settings.h \
	src/hook/symbol.c \
	src/hook/symbol.h \
	src/hook/thread.c \
	src/hook/ascend/acl.c \
	src/hook/ascend/decode.c \
	src/hook/ascend/decode.h \
	src/hook/ascend/device.c \
	src/hook/ascend/device.h \
	src/hook/ascend/hal.c \
	src/hook/ascend/hal.h \
	src/hook/ascend/hal_share.c \
	src/hook/ascend/mstx.c \
	src/hook/ascend/mstx.h \
	src/hook/ascend/mstx_pools.c \
	src/hook/host/torch.c
