/* The one cache: its budget, its order of eviction, and threads that share it. */
#include "base/cache.h"
#include "base/memory.h"
#include "base/parallel.h"
#include "batten/config.h"
#include "support/check.h"

enum { SIZE = 10000 };

static atomic_int living;

static void end_object(void *object) {
    (void)object;
    living--;
}

static int *new_object(int value) {
    int *object = bt_shared_new(sizeof *object, end_object);
    assert_non_null(object);
    *object = value;
    living++;
    return object;
}

static void put(bt_cache_slot *slot, int value, bool is_wanted_next) {
    int *object = new_object(value);
    bt_cache_put(slot, object, SIZE, is_wanted_next);
    bt_release(object);
}

/* Or -1 for NULL. */
static int value_of(int *object) {
    int value = object ? *object : -1;
    bt_release(object);
    return value;
}

static void set_budget(int64_t bytes) {
    batten_config config = {sizeof config, .cache_bytes = bytes};
    assert_ok(batten_configure(&config, &test_error));
}

/* Entries get half of the budget. */
static int make_room_for_three(void **state) {
    (void)state;
    set_budget(INT64_C(7) * SIZE);
    return 0;
}

static void test_the_least_recently_used_goes_first(void **state) {
    (void)state;
    bt_cache_slot slots[4] = {0};
    for (int i = 0; i < 4; i++) put(&slots[i], i, false);
    assert_int_equal(value_of(bt_cache_get(&slots[3])), -1);
    assert_int_equal(value_of(bt_cache_get(&slots[0])), 0);
    put(&slots[3], 3, true);
    bt_cache_evict(bt_cache_time());
    for (int i = 0; i < 4; i++)
        assert_int_equal(value_of(bt_cache_get(&slots[i])), i == 1 ? -1 : i);
    set_budget(BATTEN_CONFIG_NO_CACHE);
    assert_int_equal(living, 0);
}

static void test_what_a_read_has_just_used_is_spared(void **state) {
    (void)state;
    bt_cache_slot slots[6] = {0};
    put(&slots[0], 0, true);
    uint64_t began = bt_cache_time();
    for (int i = 1; i < 6; i++) put(&slots[i], i, true);
    bt_cache_evict(began);
    assert_int_equal(value_of(bt_cache_get(&slots[0])), -1);
    assert_int_equal(living, 5);
    for (int i = 0; i < 6; i++) bt_cache_drop(&slots[i]);
    assert_int_equal(living, 0);
}

static bool has_value(const void *object, const void *value) {
    return *(const int *)object == *(const int *)value;
}

static void add(bt_cache_slot *slot, int value) {
    int *object = new_object(value);
    bt_cache_add(slot, object, SIZE, 2);
    bt_release(object);
}

static void test_a_slot_keeps_its_latest_objects(void **state) {
    (void)state;
    bt_cache_slot slot = {0};
    add(&slot, 1);
    add(&slot, 2);
    assert_int_equal(value_of(bt_cache_find(&slot, has_value, &(int){1})), 1);
    add(&slot, 3);
    assert_int_equal(value_of(bt_cache_find(&slot, has_value, &(int){2})), -1);
    assert_int_equal(value_of(bt_cache_remove(&slot, has_value, &(int){1})), 1);
    assert_int_equal(value_of(bt_cache_remove(&slot, NULL, NULL)), 3);
    assert_int_equal(living, 0);
}

/* Other threads evict this one's entry, up to the moment at which its slot ends. */
static batten_status churn(void *shared_slot, size_t index, batten_error *err) {
    bt_cache_slot own = {0};
    put(&own, (int)index, true);
    add(shared_slot, (int)index % 3);
    bt_release(bt_cache_find(shared_slot, has_value, &(int){0}));
    bt_cache_evict(bt_cache_time());
    int found = value_of(bt_cache_get(&own));
    bt_cache_drop(&own);
    return found == -1 || found == (int)index ? BATTEN_OK : bt_corrupt(err, "another's object");
}

static void test_threads_share_it(void **state) {
    (void)state;
    bt_cache_slot shared = {0};
    assert_ok(bt_parallel_for(4, 20000, churn, &shared, &test_error));
    bt_cache_drop(&shared);
    assert_int_equal(living, 0);
}

static void test_a_refused_configuration_changes_nothing(void **state) {
    (void)state;
    batten_config config = {sizeof config, .threads = -5, .cache_bytes = 1};
    assert_fails(batten_configure(&config, &test_error), BATTEN_INVALID, "`threads`");
    assert_int_equal(batten_cache_bytes(), 7 * SIZE);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup(test_the_least_recently_used_goes_first, make_room_for_three),
        cmocka_unit_test_setup(test_what_a_read_has_just_used_is_spared, make_room_for_three),
        cmocka_unit_test_setup(test_a_slot_keeps_its_latest_objects, make_room_for_three),
        cmocka_unit_test_setup(test_threads_share_it, make_room_for_three),
        cmocka_unit_test_setup(test_a_refused_configuration_changes_nothing, make_room_for_three),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
