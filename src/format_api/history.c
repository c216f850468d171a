#include "format_api/history.h"

#include <inttypes.h>

#include "codec/json.h"

/* Each commit to a Parquet file writes the history again, so it must stay short. */
#define MAX_HISTORY_SIZE (32 * BT_KIB)

/* Followers are near the end, so of a long edit only the last runs and ranges are noted. */
enum { MAX_RUNS = 512, MAX_RANGES = 1024 };

enum { TOTAL_COUNT = 5 };
/* Totals are added to and subtracted from each other, which must not overflow. */
#define MAX_TOTAL (INT64_MAX / 4)

/* A position that loses its last rows falls back on the row before the first removed one. */
static int64_t first_needed_row(const bt_history_entry *entry) {
    return BT_MAX(bt_history_first_row(entry) - 1, 0);
}

static int64_t first_noted_row(const bt_history_entry *entry) {
    size_t count = BT_VEC_COUNT(&entry->terms->runs, bt_term_run);
    const bt_term_run *runs = BT_VEC_ITEMS(&entry->terms->runs, bt_term_run);
    return BT_MAX(first_needed_row(entry), count > MAX_RUNS ? runs[count - MAX_RUNS].start : 0);
}

static void print_terms(const bt_history_entry *entry, bt_vec *out) {
    int64_t start = first_noted_row(entry);
    bt_vec_printf(out, ",\"before\":[%" PRId64, entry->rows);
    bt_terms_print(entry->terms, (bt_span){start, entry->rows - start}, out);
    bt_vec_append_byte(out, ']');
}

/* Each range is its start, its end, and how many of its rows were removed: all of them, except in a
 * first range that sums up many. */
static void print_removed(const bt_history_entry *entry, bt_vec *out) {
    size_t summed = entry->removed_count > MAX_RANGES ? entry->removed_count - MAX_RANGES : 1;
    int64_t start = entry->removed[0].start, count = 0;
    bt_vec_printf(out, ",\"removed\":");
    for (size_t i = 0; i < entry->removed_count; i++) {
        bt_span range = entry->removed[i];
        count = i < summed ? count + range.count : range.count;
        if (i + 1 < summed) continue;
        bt_vec_printf(out, "%c%" PRId64 ",%" PRId64 ",%" PRId64, i < summed ? '[' : ',',
                      i < summed ? start : range.start, range.start + range.count, count);
    }
    bt_vec_append_byte(out, ']');
}

static void print_dropped(const bt_history_entry *entry, bt_vec *out) {
    bt_vec_printf(out, ",\"dropped\":");
    for (size_t i = 0; i < entry->dropped_count; i++) {
        bt_vec_printf(out, "%c\"", i == 0 ? '[' : ',');
        bt_json_escape(bt_text(entry->dropped[i]), out);
        bt_vec_append_byte(out, '"');
    }
    bt_vec_append_byte(out, ']');
}

/* Moves past the next line and lends it, without its line feed. */
static batten_bytes take_line(batten_bytes *text) {
    const uint8_t *end = memchr(text->data, '\n', text->size);
    batten_bytes line = {text->data, end ? (size_t)(end - text->data) : text->size};
    bt_bytes_take(text, line.size + (end != NULL));
    return line;
}

static bool are_totals(const bt_vec *numbers) {
    bool are_sound = BT_VEC_COUNT(numbers, int64_t) == TOTAL_COUNT;
    for (size_t i = 0; are_sound && i < TOTAL_COUNT; i++)
        are_sound = BT_VEC_ITEMS(numbers, int64_t)[i] <= MAX_TOTAL;
    return are_sound;
}

batten_status bt_history_sum(batten_bytes history, bt_history_totals *out, batten_error *err) {
    *out = (bt_history_totals){0};
    batten_bytes last = {0};
    int64_t lines = 0, term;
    for (; history.size > 0; lines++) last = take_line(&history);
    if (lines == 0) return BATTEN_OK;
    bt_json *entry = NULL;
    bt_vec numbers = {0};
    batten_status status = bt_json_parse(last, &entry, NULL);
    if (status == BATTEN_OK && bt_json_int64(bt_json_get(entry, "term"), &term) &&
        bt_json_counts(bt_json_get(entry, "totals"), &numbers) && are_totals(&numbers)) {
        const int64_t *n = BT_VEC_ITEMS(&numbers, int64_t);
        *out = (bt_history_totals){n[0],          n[1], n[2], n[3], n[4], BT_MAX(n[0] - lines, 0),
                                   (uint64_t)term};
    }
    bool lacks_memory = status == BATTEN_NO_MEMORY || numbers.failed;
    bt_vec_free(&numbers);
    bt_free(entry);
    return lacks_memory ? bt_no_memory(err) : BATTEN_OK;
}

static void print_totals(bt_history_totals totals, const bt_history_entry *entry, bt_vec *out) {
    totals.edits++;
    totals.partial_edits +=
        entry->removed_count > MAX_RANGES || first_noted_row(entry) > first_needed_row(entry);
    totals.column_edits += entry->removed_count == 0;
    for (size_t i = 0; i < entry->removed_count; i++) {
        int64_t *total = entry->removed[i].start == 0 ? &totals.leading_rows : &totals.other_rows;
        if (!bt_add(*total, entry->removed[i].count, total)) *total = INT64_MAX;
    }
    bt_vec_printf(out, ",\"totals\":[%" PRId64 ",%" PRId64 ",%" PRId64 ",%" PRId64 ",%" PRId64 "]",
                  totals.edits, totals.partial_edits, totals.column_edits, totals.leading_rows,
                  totals.other_rows);
}

batten_status bt_history_add(bt_vec *history, const bt_history_entry *entry, batten_error *err) {
    size_t older = history->size;
    bt_history_totals totals;
    BT_TRY(bt_history_sum(bt_vec_bytes(history), &totals, err));
    bt_vec_printf(history, "{\"term\":%" PRIu64, entry->term);
    print_terms(entry, history);
    if (entry->removed_count > 0) print_removed(entry, history);
    if (entry->dropped_count > 0) print_dropped(entry, history);
    print_totals(totals, entry, history);
    bt_vec_printf(history, "}\n");
    BT_TRY(bt_vec_check(history, err));

    batten_bytes kept = bt_vec_bytes(history);
    while (kept.size > MAX_HISTORY_SIZE && kept.data < history->data + older) take_line(&kept);
    memmove(history->data, kept.data, kept.size);
    history->size = kept.size;
    return BATTEN_OK;
}

/* `before` is the row count, and then the start and the term of each run. */
static uint64_t term_before(const bt_vec *before, int64_t row) {
    const int64_t *numbers = BT_VEC_ITEMS(before, int64_t);
    uint64_t term = BT_NO_TERM;
    for (size_t i = 1; i + 1 < BT_VEC_COUNT(before, int64_t) && numbers[i] <= row; i += 2)
        term = (uint64_t)numbers[i + 1];
    return before->size > 0 && row < numbers[0] ? term : BT_NO_TERM;
}

/* How many of the first `rows` rows were removed; -1 if the ranges do not tell. */
static int64_t count_removed(const bt_vec *removed, int64_t rows) {
    const int64_t *numbers = BT_VEC_ITEMS(removed, int64_t);
    int64_t total = 0, reached = 0;
    for (size_t i = 0; i + 2 < BT_VEC_COUNT(removed, int64_t) && numbers[i] < rows; i += 3) {
        int64_t start = numbers[i], end = numbers[i + 1], count = numbers[i + 2];
        if (start < reached || count > end - start) return -1;
        if (end > rows && count < end - start) return -1;
        total += BT_MIN(count, rows - start);
        reached = end;
    }
    return total;
}

static void note_dropped(const bt_json *names, bt_vec *dropped) {
    if (bt_json_type_of(names) != BT_JSON_ARRAY) return;
    for (const bt_json *item = bt_json_first(names); item; item = bt_json_next(names, item)) {
        const char *name = bt_json_string(item);
        if (name) bt_vec_append(dropped, name, strlen(name) + 1);
    }
}

/* An entry that is malformed, or that did not start from the position's rows, leaves it alone. */
static batten_status follow_entry(const bt_json *entry, bt_position *position, bt_vec *dropped,
                                  batten_error *err) {
    bt_vec before = {0}, removed = {0};
    int64_t term;
    const bt_json *ranges = bt_json_get(entry, "removed");
    bool applies = bt_json_int64(bt_json_get(entry, "term"), &term) &&
                   bt_json_counts(bt_json_get(entry, "before"), &before) &&
                   (!ranges || bt_json_counts(ranges, &removed)) &&
                   term_before(&before, position->rows - 1) == position->term;
    int64_t count = applies ? count_removed(&removed, position->rows) : -1;
    if (count >= 0) {
        int64_t first = removed.size > 0 ? BT_VEC_ITEMS(&removed, int64_t)[0] : 0;
        position->rows -= count;
        position->term =
            position->rows > first ? (uint64_t)term : term_before(&before, position->rows - 1);
        if (dropped) note_dropped(bt_json_get(entry, "dropped"), dropped);
    }
    bool lacks_memory = before.failed || removed.failed || (dropped && dropped->failed);
    bt_vec_free(&before);
    bt_vec_free(&removed);
    return lacks_memory ? bt_no_memory(err) : BATTEN_OK;
}

batten_status bt_history_follow(batten_bytes history, bt_position *position, bt_vec *dropped,
                                batten_error *err) {
    while (history.size > 0 && position->rows > 0 && position->term != BT_NO_TERM) {
        bt_json *entry = NULL;
        batten_status status = bt_json_parse(take_line(&history), &entry, NULL);
        if (status == BATTEN_NO_MEMORY) return bt_no_memory(err);
        if (status != BATTEN_OK) continue;
        status = follow_entry(entry, position, dropped, err);
        bt_free(entry);
        BT_TRY(status);
    }
    return BATTEN_OK;
}
