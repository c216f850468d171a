#include "parquet/page_header.h"

#include "parquet/thrift.h"

/* Reads a struct whose first `count` fields are required numbers. */
static void parse_details(bt_thrift *in, bt_thrift_type type, int32_t *const *numbers, int count,
                          bool *is_compressed) {
    if (!bt_thrift_expect(in, type, BT_THRIFT_STRUCT)) return;
    unsigned seen = 0;
    for (bt_thrift_field field = {0}; bt_thrift_next(in, &field);) {
        if (field.id >= 1 && field.id <= count) {
            if ((*numbers[field.id - 1] = bt_thrift_i32(in, field.type)) < 0) bt_thrift_fail(in);
            seen |= 1U << (field.id - 1);
        } else if (field.id == 7 && is_compressed &&
                   bt_thrift_suits(in, field.type, BT_THRIFT_TRUE)) {
            *is_compressed = bt_thrift_bool(in, field.type);
        } else {
            bt_thrift_skip(in, field.type);
        }
    }
    if (seen + 1 != 1U << count) bt_thrift_fail(in);
}

/* The field that holds the details of this kind of page, or 0. */
static int details_field(int32_t type) {
    switch (type) {
    case BT_PQ_DATA_PAGE: return 5;
    case BT_PQ_DICTIONARY_PAGE: return 7;
    case BT_PQ_DATA_PAGE_V2: return 8;
    default: return 0;
    }
}

bool bt_pq_page_header_parse(batten_bytes bytes, bt_pq_page_header *out) {
    *out =
        (bt_pq_page_header){.type = -1, .stored_size = -1, .plain_size = -1, .is_compressed = true};
    int32_t *const v1[] = {&out->value_count, &out->encoding, &out->definition_encoding,
                           &out->repetition_encoding};
    int32_t *const v2[] = {&out->value_count, &out->null_count,      &out->row_count,
                           &out->encoding,    &out->definition_size, &out->repetition_size};
    bt_thrift in = bt_thrift_over((batten_bytes){bytes.data, BT_MIN(bytes.size, INT32_MAX)});
    unsigned seen = 1;
    for (bt_thrift_field field = {0}; bt_thrift_next(&in, &field);) {
        switch (field.id) {
        case 1: out->type = bt_thrift_i32(&in, field.type); break;
        case 2: out->plain_size = bt_thrift_i32(&in, field.type); break;
        case 3: out->stored_size = bt_thrift_i32(&in, field.type); break;
        case 4: out->crc = (uint32_t)bt_thrift_i64(&in, field.type); break;
        case 5: parse_details(&in, field.type, v1, 4, NULL); break;
        case 7: parse_details(&in, field.type, v1, 2, NULL); break;
        case 8: parse_details(&in, field.type, v2, 6, &out->is_compressed); break;
        default: bt_thrift_skip(&in, field.type); continue;
        }
        seen |= 1U << field.id;
    }
    if (in.failed || !(seen >> details_field(out->type) & 1)) return false;
    out->has_crc = seen >> 4 & 1;
    out->header_size = (int32_t)(in.next - bytes.data);
    if (out->type != BT_PQ_DATA_PAGE_V2) {
        out->definition_size = out->repetition_size = 0;
        out->is_compressed = true;
    }
    int64_t level_size = (int64_t)out->definition_size + out->repetition_size;
    return out->type >= 0 && level_size <= out->stored_size && level_size <= out->plain_size;
}
