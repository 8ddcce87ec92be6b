EXTRA_DIST += \
	tests/metrics/alerts_test.yml \
	tests/metrics/install.sh \
	tests/metrics/test_metrics.py
