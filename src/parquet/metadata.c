#include "parquet/metadata.h"

#include "format_api/terms.h"

static batten_status malformed(batten_error *err) {
    return bt_corrupt(err, "the footer is not valid Thrift");
}

static void list_columns(const bt_pq_node *node, bt_pq_column *columns) {
    if (node->is_leaf) columns[node->first_column].node = node;
    for (size_t i = 0; i < node->child_count; i++) list_columns(&node->children[i], columns);
}

static batten_status parse_schema(bt_thrift *in, bt_thrift_type type, bt_pq_metadata *out,
                                  batten_error *err) {
    BT_TRY(bt_pq_schema_tree_parse(in, type, &out->arena, &out->root, err));
    out->columns = bt_arena_alloc(&out->arena, out->root.column_count, sizeof *out->columns);
    if (!out->columns) return bt_no_memory(err);
    out->column_count = out->root.column_count;
    list_columns(&out->root, out->columns);
    return BATTEN_OK;
}

static batten_status encrypted(batten_error *err) {
    return bt_fail(err, BATTEN_UNSUPPORTED, "the file is encrypted, which is not supported");
}

/* The lists grow as their elements are parsed, so a count that a list merely claims allocates
 * nothing. */
typedef struct parser {
    bt_thrift in;
    bt_pq_metadata *out;
    bt_vec fields, pairs, row_groups, chunk_starts;
    bool has_row_groups;
    uint64_t stated_rows, listed_rows; /* The footer's total, and the sum over its row groups. */
    size_t chunks_per_group;
    bt_thrift column_orders;
    const bt_pq_metadata *earlier; /* NULL unless the footer leaves its row groups out. */
    batten_bytes added;
} parser;

static size_t known_row_groups(const parser *state) {
    return state->earlier ? state->earlier->row_group_count : 0;
}

/* Where the cursor is within the entries. */
static uint32_t position_of(const parser *state) {
    const bt_pq_metadata *earlier = state->earlier;
    if (!earlier) return (uint32_t)(state->in.next - state->out->footer.data);
    return (uint32_t)(earlier->first_footer.size + earlier->added_entries.size +
                      (size_t)(state->in.next - state->added.data));
}

static batten_status parse_row_group(parser *state, batten_error *err) {
    bt_thrift *in = &state->in;
    size_t number = known_row_groups(state) + BT_VEC_COUNT(&state->row_groups, bt_pq_row_group);
    size_t chunk_count = 0;
    bt_pq_row_group group = {.start = position_of(state), .row_count = -1};
    for (bt_thrift_field field = {0}; bt_thrift_next(in, &field);) {
        if (field.id == 1) {
            for (size_t left = bt_thrift_structs(in, field.type); left > 0 && !in->failed; left--) {
                uint32_t start = position_of(state);
                bt_vec_append(&state->chunk_starts, &start, sizeof start);
                bt_thrift_skip(in, BT_THRIFT_STRUCT);
                chunk_count++;
            }
        } else if (field.id == 3) {
            group.row_count = bt_thrift_i64(in, field.type);
        } else {
            bt_thrift_skip(in, field.type);
        }
    }
    if (in->failed) return malformed(err);
    if (group.row_count < 0) return bt_corrupt(err, "row group %zu has no row count", number);
    if (number > 0 && chunk_count != state->chunks_per_group) {
        return bt_corrupt(err, "row group %zu has %zu columns, and the first has %zu", number,
                          chunk_count, state->chunks_per_group);
    }
    state->chunks_per_group = chunk_count;
    state->listed_rows += (uint64_t)group.row_count;
    group.size = position_of(state) - group.start;
    bt_vec_append(&state->row_groups, &group, sizeof group);
    return bt_vec_check(&state->row_groups, err);
}

/* The list's count includes the row groups that were left out, so it may exceed the bytes left. */
static batten_status parse_added_row_groups(parser *state, batten_error *err) {
    bt_thrift *in = &state->in;
    uint64_t count = bt_thrift_byte(in) >> 4;
    if (count == 0x0F) count = bt_thrift_varint(in);
    if (in->next != state->added.data || count < known_row_groups(state)) return malformed(err);
    for (count -= known_row_groups(state); count > 0; count--) BT_TRY(parse_row_group(state, err));
    return in->next == state->added.data + state->added.size ? BATTEN_OK : malformed(err);
}

static batten_status parse_footer_field(parser *state, bt_thrift_field field, batten_error *err) {
    static const bt_thrift_type types[] = {[2] = BT_THRIFT_STRUCT_LIST, [4] = BT_THRIFT_STRUCT_LIST,
                                           [5] = BT_THRIFT_STRUCT_LIST, [6] = BT_THRIFT_BINARY,
                                           [7] = BT_THRIFT_STRUCT_LIST, [8] = BT_THRIFT_STRUCT};
    bt_thrift *in = &state->in;
    if (field.id == 3 && field.type == BT_THRIFT_I64) {
        state->stated_rows = (uint64_t)bt_thrift_i64(in, field.type);
        return BATTEN_OK;
    }
    bool is_known =
        (size_t)field.id < BT_COUNT_OF(types) && bt_thrift_suits(in, field.type, types[field.id]);
    switch (is_known ? field.id : 0) {
    case 2:
        if (state->out->columns) return malformed(err);
        return parse_schema(in, field.type, state->out, err);
    case 4:
        if (state->has_row_groups) return malformed(err);
        state->has_row_groups = true;
        if (state->earlier) return parse_added_row_groups(state, err);
        for (size_t left = bt_thrift_structs(in, field.type); left > 0; left--) {
            BT_TRY(parse_row_group(state, err));
        }
        break;
    case 5:
        for (size_t left = bt_thrift_structs(in, field.type); left > 0 && !in->failed; left--) {
            batten_key_value pair = bt_thrift_pair(in);
            if (!pair.key.data) return malformed(err);
            bt_vec_append(&state->pairs, &pair, sizeof pair);
        }
        break;
    case 6: state->out->created_by = bt_thrift_binary(in, field.type); break;
    case 7: state->column_orders = bt_thrift_over(bt_thrift_raw(in, field.type)); break;
    case 8: return encrypted(err);
    default: bt_thrift_skip(in, field.type);
    }
    return BATTEN_OK;
}

/* Orders that cannot be matched to the columns make every statistic doubtful. */
static void parse_column_orders(bt_thrift in, bt_pq_metadata *out) {
    if (!in.next) return;
    size_t count = bt_thrift_structs(&in, BT_THRIFT_LIST);
    for (size_t i = 0; i < out->column_count; i++) {
        bt_pq_order *order = &out->columns[i].order;
        *order = BT_PQ_ORDER_OTHER;
        if (count != out->column_count) continue;
        for (bt_thrift_field field = {0}; bt_thrift_next(&in, &field);) {
            if (field.id >= 1 && field.id <= BT_PQ_ORDER_INT96) *order = (bt_pq_order)field.id;
            bt_thrift_skip(&in, field.type);
        }
    }
}

static batten_status parse_footer(parser *state, batten_error *err) {
    bt_pq_metadata *out = state->out;
    for (bt_thrift_field field = {0}; bt_thrift_next(&state->in, &field);) {
        bt_pq_footer_field stored = {field.id, field.type, {.data = state->in.next}};
        BT_TRY(parse_footer_field(state, field, err));
        stored.value.size = (size_t)(state->in.next - stored.value.data);
        bt_vec_append(&state->fields, &stored, sizeof stored);
    }
    if (state->in.failed) return malformed(err);
    if (!out->columns || !state->has_row_groups) {
        return bt_corrupt(err, "the footer lacks its schema or its row groups");
    }
    /* Writers get the total wrong, and leave bytes after the footer, but not both. Damage to the
     * count of row groups does both, and would otherwise hide the rest of them. */
    if (!state->earlier && state->stated_rows > state->listed_rows &&
        bt_thrift_left(&state->in) > 0)
        return bt_corrupt(err, "the footer ends early, and lists fewer rows than it states");
    if ((state->row_groups.size > 0 || known_row_groups(state) > 0) &&
        state->chunks_per_group != out->column_count) {
        return bt_corrupt(err, "the row groups have %zu columns, and the schema has %zu",
                          state->chunks_per_group, out->column_count);
    }
    parse_column_orders(state->column_orders, out);
    BT_TRY(bt_vec_check(&state->fields, err));
    BT_TRY(bt_vec_check(&state->pairs, err));
    return bt_vec_check(&state->chunk_starts, err);
}

static batten_status keep_row_groups(parser *state, batten_error *err) {
    const bt_pq_metadata *earlier = state->earlier;
    bt_pq_metadata *out = state->out;
    if (earlier)
        BT_TRY(
            bt_shared_vec_extend(&earlier->added_entries, state->added, &out->added_entries, err));
    BT_TRY(bt_shared_vec_continue(earlier ? &earlier->chunk_starts : NULL, &state->chunk_starts,
                                  &out->chunk_starts, err));
    BT_TRY(bt_shared_vec_continue(earlier ? &earlier->row_group_storage : NULL, &state->row_groups,
                                  &out->row_group_storage, err));
    out->row_groups = BT_VEC_ITEMS(&out->row_group_storage, bt_pq_row_group);
    out->row_group_count = BT_VEC_COUNT(&out->row_group_storage, bt_pq_row_group);
    return BATTEN_OK;
}

batten_status bt_pq_metadata_continue(const bt_pq_metadata *earlier, batten_bytes footer,
                                      batten_bytes added, bt_pq_metadata *out, batten_error *err) {
    *out = (bt_pq_metadata){.footer = footer,
                            .first_footer = earlier ? earlier->first_footer : footer};
    size_t size =
        out->first_footer.size + (earlier ? earlier->added_entries.size + footer.size : 0);
    if (size > UINT32_MAX) return bt_fail(err, BATTEN_LIMIT, "the footer is over 4 GiB");
    parser state = {.in = bt_thrift_over(footer), .out = out, .earlier = earlier, .added = added};
    if (earlier) state.chunks_per_group = earlier->column_count;
    batten_status status = parse_footer(&state, err);
    out->footer_fields = BT_VEC_ITEMS(&state.fields, bt_pq_footer_field);
    out->footer_field_count = BT_VEC_COUNT(&state.fields, bt_pq_footer_field);
    out->pairs = BT_VEC_ITEMS(&state.pairs, batten_key_value);
    out->pair_count = BT_VEC_COUNT(&state.pairs, batten_key_value);
    if (status == BATTEN_OK) status = keep_row_groups(&state, err);
    bt_vec_free(&state.row_groups);
    bt_vec_free(&state.chunk_starts);
    return status;
}

batten_status bt_pq_metadata_parse(batten_bytes footer, bt_pq_metadata *out, batten_error *err) {
    return bt_pq_metadata_continue(NULL, footer, (batten_bytes){0}, out, err);
}

/* The entries from `position` to the end of the bytes that it lies in. */
static batten_bytes entries_from(const bt_pq_metadata *metadata, size_t position) {
    batten_bytes bytes = metadata->first_footer;
    if (position >= bytes.size) {
        position -= bytes.size;
        bytes = (batten_bytes){metadata->added_entries.data, metadata->added_entries.size};
    }
    BT_ASSERT(position < bytes.size);
    return (batten_bytes){bytes.data + position, bytes.size - position};
}

batten_bytes bt_pq_chunk_entry(const bt_pq_metadata *metadata, size_t row_group, size_t column) {
    const uint32_t *starts = BT_VEC_ITEMS(&metadata->chunk_starts, uint32_t);
    return entries_from(metadata, starts[row_group * metadata->column_count + column]);
}

batten_bytes bt_pq_row_group_entry(const bt_pq_metadata *metadata, size_t row_group) {
    const bt_pq_row_group *group = &metadata->row_groups[row_group];
    return (batten_bytes){entries_from(metadata, group->start).data, group->size};
}

void bt_pq_metadata_end(bt_pq_metadata *metadata) {
    bt_free((void *)metadata->footer_fields);
    bt_free((void *)metadata->pairs);
    bt_shared_vec_release(&metadata->added_entries);
    bt_shared_vec_release(&metadata->row_group_storage);
    bt_shared_vec_release(&metadata->chunk_starts);
    bt_release(metadata->schema);
    bt_release(metadata->empty_struct_child);
    bt_arena_free(&metadata->arena);
    *metadata = (bt_pq_metadata){0};
}

static void parse_statistics(bt_thrift *in, bt_pq_statistics *out) {
    static const bt_thrift_type types[] = {[1] = BT_THRIFT_BINARY, [2] = BT_THRIFT_BINARY,
                                           [3] = BT_THRIFT_I64,    [5] = BT_THRIFT_BINARY,
                                           [6] = BT_THRIFT_BINARY, [9] = BT_THRIFT_I64};
    BT_THRIFT_FOR_KNOWN(in, field, types) {
        switch (field.id) {
        case 1: out->legacy_max = bt_thrift_binary(in, field.type); break;
        case 2: out->legacy_min = bt_thrift_binary(in, field.type); break;
        case 3: out->null_count = bt_thrift_i64(in, field.type); break;
        case 5: out->max = bt_thrift_binary(in, field.type); break;
        case 6: out->min = bt_thrift_binary(in, field.type); break;
        case 9: out->has_no_nan = bt_thrift_i64(in, field.type) == 0; break;
        default: break;
        }
    }
}

static uint32_t parse_encodings(bt_thrift *in, bt_thrift_type type) {
    uint32_t encodings = 0;
    bt_thrift_type element;
    for (size_t left = bt_thrift_list(in, type, &element); left > 0; left--) {
        uint32_t encoding = (uint32_t)bt_thrift_i32(in, element);
        encodings |= 1U << BT_MIN(encoding, 31);
    }
    return encodings;
}

static void parse_chunk_pairs(bt_thrift *in, bt_thrift_type type, bt_pq_chunk *out) {
    for (size_t left = bt_thrift_structs(in, type); left > 0; left--) {
        batten_key_value pair = bt_thrift_pair(in);
        if (bt_bytes_equal(pair.key, bt_text(BT_PQ_DIGEST_KEY))) out->digest = pair.value;
        if (bt_bytes_equal(pair.key, bt_text(BT_TERMS_KEY))) out->terms = pair.value;
    }
}

/* A size or an offset. A negative one counts as absent. */
static uint64_t parse_size(bt_thrift *in, bt_thrift_type type) {
    int64_t number = bt_thrift_i64(in, type);
    return (uint64_t)BT_MAX(number, 0);
}

static int64_t parse_string_bytes(bt_thrift *in) {
    static const bt_thrift_type types[] = {[1] = BT_THRIFT_I64};
    uint64_t size = 0;
    BT_THRIFT_FOR_KNOWN(in, field, types) size = parse_size(in, field.type);
    return (int64_t)size;
}

static void parse_column_metadata(bt_thrift *in, bt_pq_chunk *out) {
    static const bt_thrift_type types[] = {
        [2] = BT_THRIFT_INTEGER_LIST, [4] = BT_THRIFT_I32,  [5] = BT_THRIFT_I64,
        [6] = BT_THRIFT_I64,          [7] = BT_THRIFT_I64,  [8] = BT_THRIFT_STRUCT_LIST,
        [9] = BT_THRIFT_I64,          [11] = BT_THRIFT_I64, [12] = BT_THRIFT_STRUCT,
        [14] = BT_THRIFT_I64,         [15] = BT_THRIFT_I32, [16] = BT_THRIFT_STRUCT};
    uint64_t dictionary_offset = 0;
    BT_THRIFT_FOR_KNOWN(in, field, types) {
        switch (field.id) {
        case 2: out->encodings = parse_encodings(in, field.type); break;
        case 4: out->codec = bt_thrift_i32(in, field.type); break;
        case 5: out->value_count = bt_thrift_i64(in, field.type); break;
        case 6: out->plain_size = (int64_t)parse_size(in, field.type); break;
        case 7: out->pages.size = parse_size(in, field.type); break;
        case 8: parse_chunk_pairs(in, field.type, out); break;
        case 9: out->data_page_offset = parse_size(in, field.type); break;
        case 11: dictionary_offset = parse_size(in, field.type); break;
        case 12: parse_statistics(in, &out->statistics); break;
        case 14: out->bloom_filter.offset = parse_size(in, field.type); break;
        case 15: out->bloom_filter.size = parse_size(in, field.type); break;
        case 16: out->string_bytes = parse_string_bytes(in); break;
        default: break;
        }
    }
    /* Writers give offset 0 for an absent dictionary, and for an absent data page. */
    bool dictionary_leads = dictionary_offset > 0 && (dictionary_offset < out->data_page_offset ||
                                                      out->data_page_offset == 0);
    out->pages.offset = dictionary_leads ? dictionary_offset : out->data_page_offset;
}

static batten_status parse_chunk(bt_thrift *in, bt_pq_chunk *out, batten_error *err) {
    static const bt_thrift_type types[] = {[1] = BT_THRIFT_BINARY, [3] = BT_THRIFT_STRUCT,
                                           [4] = BT_THRIFT_I64,    [5] = BT_THRIFT_I32,
                                           [6] = BT_THRIFT_I64,    [7] = BT_THRIFT_I32,
                                           [8] = BT_THRIFT_STRUCT, [9] = BT_THRIFT_BINARY};
    *out = (bt_pq_chunk){.codec = -1, .value_count = -1, .statistics.null_count = -1};
    batten_bytes file_path = {0};
    BT_THRIFT_FOR_KNOWN(in, field, types) {
        switch (field.id) {
        case 1: file_path = bt_thrift_binary(in, field.type); break;
        case 3: parse_column_metadata(in, out); break;
        case 4: out->offset_index.offset = parse_size(in, field.type); break;
        case 5: out->offset_index.size = parse_size(in, field.type); break;
        case 6: out->column_index.offset = parse_size(in, field.type); break;
        case 7: out->column_index.size = parse_size(in, field.type); break;
        case 8:
        case 9: return encrypted(err);
        default: break;
        }
    }
    out->is_elsewhere = file_path.size > 0;
    if (!in->failed && out->codec >= 0 && out->value_count >= 0) return BATTEN_OK;
    return bt_corrupt(err, "its entry in the footer is malformed");
}

batten_status bt_pq_chunk_parse(const bt_pq_metadata *metadata, size_t row_group, size_t column,
                                bt_pq_chunk *out, batten_error *err) {
    bt_thrift in = bt_thrift_over(bt_pq_chunk_entry(metadata, row_group, column));
    batten_status status = parse_chunk(&in, out, err);
    if (status != BATTEN_OK) bt_error_prefix(err, "row group %zu", row_group);
    return bt_pq_in_column(status, &metadata->columns[column], err);
}

size_t bt_pq_physical_width(const bt_pq_node *leaf) {
    switch (leaf->physical) {
    case BT_PQ_INT32:
    case BT_PQ_FLOAT: return 4;
    case BT_PQ_INT64:
    case BT_PQ_DOUBLE: return 8;
    case BT_PQ_INT96: return 12;
    case BT_PQ_FIXED_LEN_BYTE_ARRAY: return (size_t)leaf->type_length;
    default: return 0;
    }
}

static void append_path(const bt_pq_field *field, bt_vec *text) {
    if (!field->parent) return;
    append_path(field->parent, text);
    if (!bt_pq_is_named(field)) return;
    bt_vec_printf(text, "%s%s", field->parent->parent ? "." : "", field->node->name);
}

batten_status bt_pq_in_column(batten_status status, const bt_pq_column *column, batten_error *err) {
    if (status == BATTEN_OK || !err) return status;
    bt_vec text = {0};
    if (column->field) append_path(column->field, &text);
    batten_bytes name = text.size > 0 ? bt_vec_bytes(&text) : bt_text(column->node->name);
    bt_error_prefix(err, "column '%.*s'", (int)BT_MIN(name.size, BT_KIB), (const char *)name.data);
    bt_vec_free(&text);
    return status;
}
