#include "parquet/write/footer.h"

#include "format_api/history.h"
#include "parquet/write/thrift_writer.h"

enum {
    ROW_COUNT_FIELD = 3,
    ROW_GROUPS_FIELD = 4,
    PAIRS_FIELD = 5,
    /* The filler adds up to two fields after the closing's last one, and ids end at 32,767. */
    LAST_CLOSING_ID = INT16_MAX - 2 * BT_THRIFT_MAX_ID_DELTA
};
/* pyarrow refuses a binary field of 100 MB. */
#define LARGEST_FILLER (64 * BT_MIB - 1)

static bool is_history(const batten_key_value *pair) {
    return bt_bytes_equal(pair->key, bt_text(BT_HISTORY_KEY));
}

static void put_pairs(bt_thrift_writer *to, const bt_pq_metadata *file, batten_bytes history) {
    size_t count = history.size > 0;
    for (size_t i = 0; i < file->pair_count; i++) count += !is_history(&file->pairs[i]);
    bt_thrift_put_list(to, PAIRS_FIELD, BT_THRIFT_STRUCT, count);
    for (size_t i = 0; i < file->pair_count; i++) {
        if (!is_history(&file->pairs[i])) bt_thrift_put_pair(to->out, file->pairs[i]);
    }
    if (history.size > 0)
        bt_thrift_put_pair(to->out, (batten_key_value){bt_text(BT_HISTORY_KEY), history});
}

batten_status bt_pqw_split_footer(const bt_pq_metadata *file, batten_bytes history,
                                  bt_pqw_opening *opening, bt_vec *closing, batten_error *err) {
    bt_thrift_writer before = bt_thrift_begin(&opening->bytes);
    bt_thrift_writer after = {closing, ROW_GROUPS_FIELD};
    if (history.data) put_pairs(&after, file, history);
    for (size_t i = 0; i < file->footer_field_count; i++) {
        const bt_pq_footer_field *field = &file->footer_fields[i];
        if (field->id == ROW_COUNT_FIELD || field->id == ROW_GROUPS_FIELD) continue;
        if (field->id == PAIRS_FIELD && history.data) continue;
        bool closes = field->id > ROW_GROUPS_FIELD && field->id <= LAST_CLOSING_ID;
        bt_thrift_writer *to = closes ? &after : &before;
        bt_thrift_put_field(to, field->id, field->type);
        bt_vec_append(to->out, field->value.data, field->value.size);
    }
    opening->last_id = before.last_id;
    BT_TRY(bt_vec_check(&opening->bytes, err));
    return bt_vec_check(closing, err);
}

void bt_pqw_put_footer_head(const bt_pqw_opening *opening, int64_t group_count, int64_t row_count,
                            bt_vec *out) {
    bt_vec_append(out, opening->bytes.data, opening->bytes.size);
    bt_thrift_writer to = {out, opening->last_id};
    bt_thrift_put_i64(&to, ROW_COUNT_FIELD, row_count);
    bt_thrift_put_list(&to, ROW_GROUPS_FIELD, BT_THRIFT_STRUCT, (size_t)group_count);
}

/* Stores the header and length of a binary field that takes `size` bytes in all. Returns how many
 * bytes those two take, or 0 if no field has that size. The id is stored as a delta, because
 * fastparquet can crash on the long form. */
static size_t store_field_of_size(uint64_t size, uint8_t *out) {
    out[0] = BT_THRIFT_MAX_ID_DELTA << 4 | BT_THRIFT_BINARY;
    for (size_t head = 2; head <= size && head <= 1 + sizeof(uint32_t); head++) {
        if (1 + bt_thrift_store_varint(out + 1, size - head) == head) return head;
    }
    return 0;
}

void bt_pqw_put_empty_footer(const bt_pqw_opening *opening, const bt_vec *closing, bt_vec *out) {
    bt_pqw_put_footer_head(opening, 0, 0, out);
    bt_vec_append(out, closing->data, closing->size);
    bt_vec_append_byte(out, BT_THRIFT_STOP);
}

size_t bt_pqw_footer_filler(uint64_t gap, uint8_t out[BT_MAX_FILLER_SIZE]) {
    if (gap > LARGEST_FILLER) { /* The struct ends here, and loose bytes follow it. */
        out[0] = BT_THRIFT_STOP;
        return 1;
    }
    size_t size = store_field_of_size(gap, out);
    if (size > 0) return size;
    /* No single field has this size, because its varint length would grow by a byte just here. So
     * an empty field comes first, and a second one fills the rest. */
    size_t empty = store_field_of_size(2, out);
    return empty + store_field_of_size(gap - empty, out + empty);
}
