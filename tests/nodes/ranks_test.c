/* Digests, their order, and the table of ranks on a canvas. No relay is started. */
#include "../tui/stage.h"

#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "tui/ranks.h"

static struct cluster cluster;
static struct ranks ranks;

/* Each rank has a device of 64 GiB to itself, and holds 10 GiB of it. */
static void act_node(int first_rank, int count)
{
	job_restart();
	job_record(
		(struct record){ RECORD_JOB, .job = { job_string("train\033[2J"),
						      .started_unix_ns = SECOND + first_rank } });
	for (int i = 0; i < count; i++) {
		become(i + 1, 1000 + i, first_rank + i, "python train.py");
		job.device = NPU0 + i;
		hold(job_line(10), 10 * GIB);
		job_sample(64 * GIB, 54 * GIB);
	}
	job_wait(SECOND);
}

static void turn_to(int process)
{
	job.process = process + 1;
	job.device = NPU0 + process;
}

/* The job that has been acted out becomes a node, by way of its bytes. */
static struct node *add_node(const char *name)
{
	struct node *node = vec_add(&cluster.nodes);
	struct digest digest = { 0 };
	struct buf bytes = { 0 };
	struct codec reader;

	node_init(node, name, (struct address){ .job = name }, ERRAND_ATTACH);
	node->name = xstrdup(name);
	node->link = xcalloc(1, sizeof(*node->link));
	node->link->fd = node->link->stderr_fd = -1;
	node->has_digest = true;
	digest_take_now(&digest, job.model);
	codec_digest(&(struct codec){ &bytes }, &digest);
	reader = codec_reader(bytes.data, bytes.len);
	codec_digest(&reader, &node->digest);
	assert_false(reader.failed);
	job_clock_add(&cluster.clock, digest.started_unix_ns, digest.time_ns);
	digest_free(&digest);
	buf_free(&bytes);
	return node;
}

static const char *table(int width, int height)
{
	ranks.cluster = &cluster;
	canvas_resize(&canvas, width, height);
	ranks_draw(&ranks, &canvas);
	assert_safe();
	shown.len = 0;
	canvas_put_text(&shown, &canvas);
	return buf_text(&shown);
}

static int rank_at(size_t place)
{
	table(80, 24);
	return ranks.rows.items[place].placing->stance->rank;
}

static int clear_up(void **state)
{
	ranks_free(&ranks);
	vec_each(node, &cluster.nodes)
		node_free(node);
	vec_free(&cluster.nodes);
	memset(&ranks, 0, sizeof(ranks));
	memset(&cluster, 0, sizeof(cluster));
	canvas.is_ascii = false;
	return job_teardown(state);
}

static void the_first_oom_is_worst_and_then_the_fullest_device_whoever_fills_it(void **state)
{
	(void)state;
	act_node(0, 4);
	turn_to(1);
	hold(job_line(20), 20 * GIB);
	turn_to(2);
	job_sample(64 * GIB, 4 * GIB); /* a stranger */
	turn_to(3);
	job_wait(5 * SECOND);
	fail_at_unseen(job_line(30), 70 * GIB);
	add_node("a");
	act_node(4, 4);
	turn_to(0);
	job_sample(16 * GIB, 6 * GIB); /* a smaller card */
	turn_to(2);
	fail_at_unseen(job_line(30), 70 * GIB);
	add_node("b");
	for (size_t i = 0; i < 8; i++)
		assert_int_equal(rank_at(i), ((int[]){ 6, 3, 2, 4, 1, 0, 5, 7 })[i]);
	assert_non_null(strstr(table(80, 24), "200% over median"));
}

static void launchers_and_loaders_are_no_rows_but_one_that_was_killed_is(void **state)
{
	const struct node *node;

	(void)state;
	job.device = DEVICE_HOST;
	for (int i = 0; i < 5; i++) {
		become(i + 1, 1000 + i, i ? (i - 1) / 2 : -1, "python");
		job_event(RECORD_RSS, (struct event){ .size = (i % 2 ? 900 : 100) * MIB });
	}
	job_event(RECORD_REFUSAL, (struct event){ .flags = REFUSAL_KILL });
	job_end_process();
	node = add_node("a");
	assert_int_equal(node->digest.stances.count, 3);
	for (size_t i = 0; i < 3; i++)
		assert_int_equal(node->digest.stances.items[i].pid,
				 ((int[]){ 1001, 1003, 1004 })[i]);
	assert_int_equal(node->digest.stances.items[0].held, 900 * MIB);
}

static void at_a_hosts_peak_tensors_count_and_not_the_rss_of_the_last_poll(void **state)
{
	struct node *node;

	(void)state;
	job.device = DEVICE_HOST;
	for (int rank = 0; rank < 2; rank++) {
		become(rank + 1, 1000 + rank, rank, "python");
		job_event(RECORD_RSS, (struct event){ .size = (600 - rank) * MIB });
		job_block(SOURCE_TORCH, BASE, (64 + 200 * rank) * MIB);
	}
	node = add_node("a");
	assert_int_equal(rank_at(0), 0);
	node->digest.when = (struct when){ WHEN_PEAK, .device = -1 };
	assert_int_equal(rank_at(0), 1);
}

static void the_cursor_keeps_to_its_rank_once_it_has_been_moved(void **state)
{
	struct node *node;

	(void)state;
	act_node(0, 4);
	node = add_node("a");
	node->digest.stances.items[3].taken += GIB;
	assert_int_equal(rank_at(0), 3);
	ranks_handle(&ranks, (struct input){ 'j' }, &canvas);
	node->digest.stances.items[2].taken += 2 * GIB;
	table(80, 24);
	assert_int_equal(ranks.list.cursor, 2);
	assert_int_equal(rank_at(2), 0);
}

static void no_size_and_no_key_breaks_the_table_of_sixteen_nodes(void **state)
{
	static const int keys[] = {
		MOVE_KEYS, 'v',	  's',	       '/',	     'p',	   'o',
		't',	   'n',	  '?',	       'q',	     '1',	   '2',
		CLICK,	   CLICK, PRESS_ENTER, PRESS_ESCAPE, PRESS_ESCAPE, PRESS_BACKSPACE
	};
	static char names[16][64];
	unsigned seed = 1;

	(void)state;
	for (int i = 0; i < 16; i++) {
		act_node(8 * i, 8);
		snprintf(names[i], sizeof(names[i]), "节点\033-%0*d", 3 * i, i);
		add_node(names[i]);
	}
	assert_non_null(strstr(table(80, 24), "Ranks (128)"));
	/* One is stalled. It has a spare link, or a click on `r` would start a relay. */
	ranks.now_ns = 10 * SECOND;
	for (int i = 1; i < 16; i++)
		cluster.nodes.items[i].link->heard_ns = cluster.nodes.items[i].digest_ns =
			ranks.now_ns;
	cluster.nodes.items[0].spare = xcalloc(1, sizeof(struct link));
	cluster.nodes.items[0].spare->fd = cluster.nodes.items[0].spare->stderr_fd = -1;
	assert_non_null(strstr(table(80, 24), "stalled 10 s"));
	for (int i = 0; i < 3000; i++) {
		int width = rand_r(&seed) % 200, height = rand_r(&seed) % 40;

		canvas.is_ascii = i % 3 == 0;
		table(width, height);
		ranks_handle(&ranks,
			     (struct input){ keys[rand_r(&seed) % ARRAY_LEN(keys)],
					     rand_r(&seed) % (width + 1),
					     rand_r(&seed) % (height + 1) },
			     &canvas);
	}
}

static void a_damaged_digest_is_refused_or_can_be_drawn(void **state)
{
	struct buf bytes = { 0 };
	struct node *node;
	unsigned seed = 2, refused = 0;

	(void)state;
	act_node(0, 3);
	node = add_node("a");
	codec_digest(&(struct codec){ &bytes }, &node->digest);
	for (int i = 0; i < 3000; i++) {
		char *copy = memcpy(xcalloc(bytes.len, 1), bytes.data, bytes.len);
		struct codec reader = codec_reader(copy, bytes.len);

		for (int left = 1 + i % 4; left; left--)
			copy[rand_r(&seed) % bytes.len] = (char)rand_r(&seed);
		digest_free(&node->digest);
		codec_digest(&reader, &node->digest);
		refused += reader.failed;
		if (!reader.failed)
			table(140, 20);
		free(copy);
	}
	assert_in_range(refused, 1, 2999);
	buf_free(&bytes);
}

static void a_sight_that_cannot_be_read_is_a_refusal(void **state)
{
	struct buf parcel = { 0 };
	struct node *node;
	int ends[2];

	(void)state;
	act_node(0, 1);
	node = add_node("a");
	assert_int_equal(pipe2(ends, O_NONBLOCK), 0);
	parcel_put(&parcel, PARCEL_SIGHT, "\0\x7f", 2); /* no refusal, and a digest cut short */
	assert_int_equal(write_all(ends[1], parcel.data, parcel.len), 0);
	node->link->fd = ends[0];
	node->link->is_greeted = node->is_looking = true;
	node->looked_at = (struct when){ WHEN_PEAK };
	node->looks_unanswered = 1;
	node_step(node, 0);
	assert_null(node_shown(node));
	assert_string_equal(node->refusal, "the node's answer could not be read.");
	close(ends[1]);
	buf_free(&parcel);
}

static void a_prompt_stays_in_sight_when_the_node_opens_under_it(void **state)
{
	struct stream stream = { 0 };

	(void)state;
	act_node(0, 2);
	add_node("a");
	table(80, 24);
	ranks_handle(&ranks, (struct input){ '/' }, &canvas);
	stream.model = job.model;
	ranks.entry = (struct screen_config){ &stream, -1 };
	ranks.screen = screen_new(&ranks.entry);
	ranks_handle(&ranks, (struct input){ '1' }, &canvas);
	assert_non_null(strstr(table(80, 24), "Filter: 1_"));
	ranks_handle(&ranks, (struct input){ PRESS_ENTER }, &canvas);
	assert_non_null(strstr(table(80, 24), "Overview"));
	ranks_close(&ranks);
}

static int64_t leak_rate_at_oom(uint32_t number)
{
	struct when when = { WHEN_OOM, .number = number };
	struct moment moment = { 0 };
	struct digest digest = { 0 };
	int64_t rate;

	assert_null(when_resolve(&when, job.model, &moment));
	digest_take(&digest, &(struct digest_source){ job.model, job.model, &moment, when });
	rate = digest.stances.items[0].leak_bytes_per_s;
	digest_free(&digest);
	moment_free(&moment);
	return rate;
}

static void an_oom_has_the_leaks_of_its_own_time(void **state)
{
	uint32_t hoard;

	(void)state;
	act_node(0, 1);
	fail_at_unseen(job_line(30), 70 * GIB);
	hoard = job_line(20);
	for (int step = 1; step <= 20; step++) {
		begin_phase(step, "step", step);
		hold(hoard, 100 * MIB);
		job_wait(SECOND);
		end_phase(step);
	}
	fail_at_unseen(job_line(40), 80 * GIB);
	assert_int_equal(leak_rate_at_oom(1), 0);
	assert_in_range(leak_rate_at_oom(2), 95 * MIB, 105 * MIB);
}

static void a_source_has_a_host_only_in_the_form_that_scp_knows(void **state)
{
	static const char *const cases[][3] = {
		{ "a:train", "a", "train" },
		{ "me@a.b:", "me@a.b", "" },
		{ "a:b:c", "a", "b:c" },
		{ "a:/x/y.memtop", "a", "/x/y.memtop" },
		{ "[::1]:job", "::1", "job" },
		{ "me@[fe80::1%e]:j", "me@fe80::1%e", "j" },
		{ "a:x[1]:y", "a", "x[1]:y" },
		{ "./a:b", "", "./a:b" },
		{ ":job", "", ":job" },
		{ "job@step:x", "", "job@step:x" },
		{ "me@10.0.0.1:j", "me@10.0.0.1", "j" },
		{ "[]:j", "", "[]:j" },
	};

	(void)state;
	for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
		struct address address = address_of(cases[i][0]);

		assert_string_equal(address.host, cases[i][1]);
		assert_string_equal(address.job, cases[i][2]);
		assert_true(!*address.host || !address_objection(&address));
	}
}

static void nodes_that_share_a_machine_are_named_by_their_sources(void **state)
{
	struct node_naming nodes[] = { { "x/0.memtop", "a" },
				       { "x/1.memtop", "b" },
				       { "x/2.memtop", "b" },
				       { "y/2.memtop", "b" },
				       { "gone.memtop" },
				       { "c:" },
				       { "c:" } };
	static const char *const names[] = { "a",    "1",    "x/2.memtop", "y/2.memtop",
					     "gone", "c:#6", "c:#7" };

	(void)state;
	nodes_choose_names(nodes, ARRAY_LEN(nodes));
	for (size_t i = 0; i < ARRAY_LEN(nodes); i++) {
		assert_string_equal(nodes[i].name, names[i]);
		free(nodes[i].name);
	}
}

#define ranks_test(name) cmocka_unit_test_setup_teardown(name, job_setup, clear_up)

int main(void)
{
	const struct CMUnitTest tests[] = {
		ranks_test(the_first_oom_is_worst_and_then_the_fullest_device_whoever_fills_it),
		ranks_test(launchers_and_loaders_are_no_rows_but_one_that_was_killed_is),
		ranks_test(at_a_hosts_peak_tensors_count_and_not_the_rss_of_the_last_poll),
		ranks_test(the_cursor_keeps_to_its_rank_once_it_has_been_moved),
		ranks_test(no_size_and_no_key_breaks_the_table_of_sixteen_nodes),
		ranks_test(a_damaged_digest_is_refused_or_can_be_drawn),
		ranks_test(a_sight_that_cannot_be_read_is_a_refusal),
		ranks_test(a_prompt_stays_in_sight_when_the_node_opens_under_it),
		ranks_test(an_oom_has_the_leaks_of_its_own_time),
		cmocka_unit_test(a_source_has_a_host_only_in_the_form_that_scp_knows),
		cmocka_unit_test(nodes_that_share_a_machine_are_named_by_their_sources),
	};
	int failures;

	setlocale(LC_CTYPE, "C.UTF-8");
	failures = cmocka_run_group_tests(tests, NULL, NULL);
	canvas_free(&canvas);
	buf_free(&shown);
	return failures;
}
