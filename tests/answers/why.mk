# The cause of an OOM.
MODEL_FILES += src/model/carving.c src/model/carving.h src/model/evidence.c src/model/evidence.h
ANALYSIS_FILES += src/analysis/advice.c src/analysis/advice.h src/analysis/cause.c \
	src/analysis/cause.h src/analysis/cause_facts.c src/analysis/cause_facts.h \
	src/analysis/cause_growth.c src/analysis/cause_growth.h \
	src/analysis/cause_words.c src/analysis/cause_words.h src/analysis/gaps.c src/analysis/gaps.h
COLLECTOR_FILES += src/collector/cgroup.c src/collector/cgroup.h src/collector/oom_killer.c \
	src/collector/oom_killer.h

dist_examples_DATA += examples/big_batch.py examples/expert_groups.py examples/healthy_server.py \
	examples/healthy_training.py examples/long_prompt.py examples/loss_history.py \
	examples/pace.py examples/ragged_batches.py examples/shared_card.py examples/sleep_wake.py \
	examples/weight_sync.py

EXTRA_DIST += tests/answers/plants.py tests/answers/test_causes.py tests/answers/test_demos.py \
	tests/answers/test_npu_causes.py tests/answers/test_oom_killer.py

if HAVE_CMOCKA
check_PROGRAMS += tests/answers/cause_test tests/answers/gaps_test
TESTS += tests/answers/cause_test tests/answers/gaps_test
tests_answers_cause_test_LDADD = $(UNIT_LIBS)
tests_answers_gaps_test_LDADD = $(UNIT_LIBS)
endif
