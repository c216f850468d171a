#include "format_api/terms.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/random.h>

#include "codec/json.h"

uint64_t bt_term_of_hash(uint64_t hash) {
    /* All terms then have as many digits, so the size of a file does not depend on chance. */
    return hash >> 2 | UINT64_C(1) << 62;
}

batten_status bt_term_draw(uint64_t *out, batten_error *err) {
    uint64_t number;
    if (getentropy(&number, sizeof number) != 0)
        return bt_fail(err, BATTEN_IO, "the system gives no random numbers: %s", strerror(errno));
    *out = bt_term_of_hash(number);
    return BATTEN_OK;
}

/* How many runs start at or before `row`. */
static size_t runs_up_to(const bt_terms *terms, int64_t row) {
    const bt_term_run *runs = BT_VEC_ITEMS(&terms->runs, bt_term_run);
    size_t low = 0, high = BT_VEC_COUNT(&terms->runs, bt_term_run);
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (runs[middle].start <= row) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low;
}

uint64_t bt_terms_at(const bt_terms *terms, int64_t row) {
    size_t count = runs_up_to(terms, row);
    return count > 0 ? BT_VEC_ITEMS(&terms->runs, bt_term_run)[count - 1].term : BT_NO_TERM;
}

void bt_terms_set_from(bt_terms *terms, int64_t start, uint64_t term) {
    terms->runs.size = runs_up_to(terms, start - 1) * sizeof(bt_term_run);
    if (bt_terms_at(terms, start) != term)
        bt_vec_append(&terms->runs, &(bt_term_run){start, term}, sizeof(bt_term_run));
}

void bt_terms_print(const bt_terms *terms, bt_span rows, bt_vec *out) {
    bt_vec_printf(out, ",%" PRId64 ",%" PRIu64, rows.start, bt_terms_at(terms, rows.start));
    size_t end = runs_up_to(terms, rows.start + rows.count - 1);
    for (size_t i = runs_up_to(terms, rows.start); i < end; i++) {
        bt_term_run run = BT_VEC_ITEMS(&terms->runs, bt_term_run)[i];
        bt_vec_printf(out, ",%" PRId64 ",%" PRIu64, run.start, run.term);
    }
}

void bt_batch_terms_print(const bt_terms *terms, bt_span rows, int64_t commits, bt_vec *out) {
    bt_vec_printf(out, "[%" PRId64, commits);
    bt_terms_print(terms, rows, out);
    bt_vec_append_byte(out, ']');
}

/* Whether `numbers` are a count of commits, and runs that start with `rows` and stay within them.
 */
static bool describes(const int64_t *numbers, size_t count, bt_span rows) {
    if (count < 3 || count % 2 == 0 || numbers[0] == 0 || numbers[1] != rows.start) return false;
    for (size_t i = 3; i < count; i += 2) {
        if (numbers[i] <= numbers[i - 2] || numbers[i] - rows.start >= rows.count) return false;
    }
    return numbers[0] <= INT32_MAX;
}

batten_status bt_batch_terms_parse(batten_bytes text, bt_span rows, bt_terms *terms,
                                   int64_t *commits, batten_error *err) {
    *commits = 0;
    if (text.size == 0) return BATTEN_OK;
    bt_json *list = NULL;
    bt_vec parsed = {0};
    batten_status status = bt_json_parse(text, &list, NULL);
    bool is_list = status == BATTEN_OK && bt_json_counts(list, &parsed);
    const int64_t *numbers = BT_VEC_ITEMS(&parsed, int64_t);
    size_t count = BT_VEC_COUNT(&parsed, int64_t);
    if (is_list && describes(numbers, count, rows)) {
        *commits = numbers[0];
        for (size_t i = 1; i < count; i += 2)
            bt_terms_set_from(terms, numbers[i], (uint64_t)numbers[i + 1]);
    }
    bool lacks_memory = status == BATTEN_NO_MEMORY || parsed.failed || terms->runs.failed;
    bt_vec_free(&parsed);
    bt_free(list);
    return lacks_memory ? bt_no_memory(err) : BATTEN_OK;
}
