ANALYSIS_FILES = \
	src/analysis/call_path.c \
	src/analysis/call_path.h \
	src/analysis/call_tree.c \
	src/analysis/call_tree.h \
	src/analysis/frames.c \
	src/analysis/frames.h \
	src/analysis/holders.c \
	src/analysis/holders.h \
	src/analysis/ledger.c \
	src/analysis/ledger.h \
	src/analysis/ledger_rows.c \
	src/analysis/owner_rules.c \
	src/analysis/owner_rules.h \
	src/analysis/owners.c \
	src/analysis/owners.h \
	src/analysis/prose.c \
	src/analysis/prose.h \
	src/analysis/site.c \
	src/analysis/site.h \
	src/analysis/when.c \
	src/analysis/when.h
