if HAVE_CMOCKA
UNIT_TESTS = \
	tests/unit/analysis_ledger_test \
	tests/unit/analysis_site_test \
	tests/unit/ascend_decode_test \
	tests/unit/collector_pace_test \
	tests/unit/collector_tenancy_test \
	tests/unit/ipc_ring_test \
	tests/unit/ipc_socket_test \
	tests/unit/model_books_test \
	tests/unit/model_curve_test \
	tests/unit/model_fold_test \
	tests/unit/model_random_test \
	tests/unit/model_request_test \
	tests/unit/model_segment_test \
	tests/unit/model_share_test \
	tests/unit/model_streak_test \
	tests/unit/model_timeline_test \
	tests/unit/store_chunk_test \
	tests/unit/store_codec_test \
	tests/unit/store_format_test \
	tests/unit/store_keyframe_test \
	tests/unit/store_limits_test \
	tests/unit/store_mutation_test \
	tests/unit/store_recorder_test \
	tests/unit/store_records_test \
	tests/unit/store_rolling_test \
	tests/unit/store_seeker_test \
	tests/unit/store_stream_test \
	tests/unit/util_cxxname_test \
	tests/unit/util_format_test \
	tests/unit/util_intern_test \
	tests/unit/util_sort_test \
	tests/unit/util_table_test \
	tests/unit/util_text_test \
	tests/unit/util_worker_test
check_PROGRAMS += $(UNIT_TESTS)
TESTS += $(UNIT_TESTS)

check_LIBRARIES = tests/unit/libsupport.a
tests_unit_libsupport_a_SOURCES = \
	tests/unit/job.c tests/unit/job.h tests/unit/random_job.c tests/unit/random_job.h \
	tests/unit/reports.c tests/unit/reports.h tests/unit/store_file.c tests/unit/store_file.h \
	tests/unit/unit.h tests/unit/wild_job.c tests/unit/wild_job.h
UNIT_LIBS = tests/unit/libsupport.a $(MEMTOP_LIBS) $(CMOCKA_LIBS)

# The hook's part is in no library. Flags of its own keep its object apart from the hook's.
tests_unit_ascend_decode_test_SOURCES = tests/unit/ascend_decode_test.c src/hook/ascend/decode.c
tests_unit_ascend_decode_test_CFLAGS = $(AM_CFLAGS)

tests_unit_analysis_ledger_test_LDADD = $(UNIT_LIBS)
tests_unit_analysis_site_test_LDADD = $(UNIT_LIBS)
tests_unit_ascend_decode_test_LDADD = $(UNIT_LIBS)
tests_unit_collector_pace_test_LDADD = $(UNIT_LIBS)
tests_unit_collector_tenancy_test_LDADD = $(UNIT_LIBS)
tests_unit_ipc_ring_test_LDADD = $(UNIT_LIBS)
tests_unit_ipc_socket_test_LDADD = $(UNIT_LIBS)
tests_unit_model_books_test_LDADD = $(UNIT_LIBS)
tests_unit_model_curve_test_LDADD = $(UNIT_LIBS)
tests_unit_model_fold_test_LDADD = $(UNIT_LIBS)
tests_unit_model_random_test_LDADD = $(UNIT_LIBS)
tests_unit_model_request_test_LDADD = $(UNIT_LIBS)
tests_unit_model_segment_test_LDADD = $(UNIT_LIBS)
tests_unit_model_share_test_LDADD = $(UNIT_LIBS)
tests_unit_model_streak_test_LDADD = $(UNIT_LIBS)
tests_unit_model_timeline_test_LDADD = $(UNIT_LIBS)
tests_unit_store_chunk_test_LDADD = $(UNIT_LIBS)
tests_unit_store_codec_test_LDADD = $(UNIT_LIBS)
tests_unit_store_format_test_LDADD = $(UNIT_LIBS)
tests_unit_store_keyframe_test_LDADD = $(UNIT_LIBS)
tests_unit_store_limits_test_LDADD = $(UNIT_LIBS)
tests_unit_store_mutation_test_LDADD = $(UNIT_LIBS)
tests_unit_store_recorder_test_LDADD = $(UNIT_LIBS)
tests_unit_store_records_test_LDADD = $(UNIT_LIBS)
tests_unit_store_rolling_test_LDADD = $(UNIT_LIBS)
tests_unit_store_seeker_test_LDADD = $(UNIT_LIBS)
tests_unit_store_stream_test_LDADD = $(UNIT_LIBS)
tests_unit_util_cxxname_test_LDADD = $(UNIT_LIBS)
tests_unit_util_format_test_LDADD = $(UNIT_LIBS)
tests_unit_util_intern_test_LDADD = $(UNIT_LIBS)
tests_unit_util_sort_test_LDADD = $(UNIT_LIBS)
tests_unit_util_table_test_LDADD = $(UNIT_LIBS)
tests_unit_util_text_test_LDADD = $(UNIT_LIBS)
tests_unit_util_worker_test_LDADD = $(UNIT_LIBS)
endif
