/* Datasets and columns as bytes. */
#include "handle/handle.h"

#include <limits.h>

#include "batten/piece.h"
#include "dataset/identity.h"
#include "dataset/open/open.h"
#include "dataset/read/column.h"
#include "dataset/sources.h"
#include "handle/table.h"
#include "wire/schema.h"

enum { LIVE = 1, CUT = 2, LACKS_ITS_KEYS = 4, FOLDER = 8, FRAGMENT_FLAGS = 15 };

/* These share a number with the choice of checksums, which lies in the bits below them. */
enum { NO_MMAP = 4, SOURCE_COLUMN = 8 };

void bt_put_options(bt_vec *out, const bt_access *access) {
    const bt_read_options *options = &access->options;
    bt_read_options usual = bt_read_defaults();
    bt_put_number(out, options->checksums | (access->no_mmap ? NO_MMAP : 0U) |
                           (access->source_column[0] ? SOURCE_COLUMN : 0U));
    if (access->source_column[0]) bt_put_text(out, access->source_column);
    bt_put_number(out, (uint64_t)options->threads);
    bt_put_number(out, BATTEN_NANOSECONDS - options->int96_unit);
    bt_put_number(
        out, options->max_footer_bytes == usual.max_footer_bytes ? 0 : options->max_footer_bytes);
    bt_put_number(out, options->max_decoded_bytes == usual.max_decoded_bytes
                           ? 0
                           : options->max_decoded_bytes);
}

batten_status bt_get_access(bt_wire *wire, const batten_filesystem *filesystem, bt_access *out,
                            batten_error *err) {
    batten_dataset_options options = {.struct_size = sizeof options, .filesystem = filesystem};
    uint64_t choices = bt_get_number(wire, SOURCE_COLUMN | NO_MMAP | BATTEN_CHECKSUMS_NEVER);
    if (choices & SOURCE_COLUMN) options.source_column = bt_get_text(wire);
    wire->is_damaged |= choices % NO_MMAP > BATTEN_CHECKSUMS_NEVER;
    options.checksums = (batten_checksums)BT_MIN(choices % NO_MMAP, BATTEN_CHECKSUMS_NEVER);
    options.no_mmap = choices & NO_MMAP;
    options.threads = (int)bt_get_number(wire, INT_MAX);
    options.int96_unit = (batten_int96_unit)bt_get_number(wire, BATTEN_INT96_SECONDS);
    options.max_footer_bytes = bt_get_number(wire, UINT64_MAX);
    options.max_decoded_bytes = bt_get_number(wire, UINT64_MAX);
    return bt_access_new(&options, out, err);
}

void bt_put_sources(bt_vec *out, const batten_dataset *dataset, bt_span rows) {
    for (int64_t row = rows.start; bt_has_source_column(dataset) && row < bt_span_end(rows);) {
        const bt_row_source *source = bt_source_of(dataset, row);
        int64_t end = BT_MIN(source->end, bt_span_end(rows));
        bt_put_number(out, (uint64_t)(end - row));
        bt_put_text(out, source->path);
        row = end;
    }
}

batten_status bt_get_sources(bt_wire *wire, batten_dataset *dataset, bt_span rows,
                             batten_error *err) {
    for (int64_t row = rows.start; bt_has_source_column(dataset) && row < bt_span_end(rows);) {
        int64_t count = (int64_t)bt_get_number(wire, (uint64_t)(bt_span_end(rows) - row));
        const char *path = bt_get_text(wire);
        wire->is_damaged |= count == 0;
        BT_TRY(bt_wire_check(wire, err));
        BT_TRY(bt_add_source(dataset, (bt_row_source){row += count, path}, err));
    }
    return BATTEN_OK;
}

/* BT_NO_KEYS becomes 0. */
void bt_put_keys_from(bt_vec *out, bt_location location) {
    bt_put_number(out, location.keys_from + 1);
}

bt_location bt_get_keys_from(bt_wire *wire, const char *path) {
    return (bt_location){path, bt_get_number(wire, strlen(path) + 1) - 1};
}

static void put_location(bt_vec *out, bt_location location) {
    bt_put_text(out, location.path);
    bt_put_keys_from(out, location);
}

static bt_location get_location(bt_wire *wire) {
    return bt_get_keys_from(wire, bt_get_text(wire));
}

void bt_put_identity(bt_vec *out, const bt_identity *identity) {
    bt_put_digest(out, identity->digest);
    bt_put_number(out, identity->term);
    bt_put_number(out, identity->columns_term);
    bt_put_number(out, identity->column_drops);
}

bt_identity bt_get_identity(bt_wire *wire, bt_span rows) {
    bt_identity identity = {rows, .digest = bt_get_digest(wire)};
    if (wire->version == BT_WIRE_FIRST_VERSION) return identity;
    identity.term = bt_get_number(wire, UINT64_MAX);
    identity.columns_term = bt_get_number(wire, UINT64_MAX);
    identity.column_drops = bt_get_number(wire, UINT64_MAX);
    return identity;
}

/* A pinned file and a folder are identified only when a handle is made, since that takes time. */
batten_status bt_fragment_identity(const bt_fragment *fragment, bt_identity *out,
                                   batten_error *err) {
    *out = fragment->identity;
    if (bt_fragment_is_folder(fragment)) {
        *out = bt_identify_folder_rows(fragment->listing, (bt_span){0, fragment->rows});
    } else if (!fragment->has_identity) {
        return bt_in_file(bt_identify_file(fragment->snapshot, out, err), fragment->location.path,
                          err);
    }
    return BATTEN_OK;
}

static batten_status put_fragment_identity(bt_vec *out, const bt_fragment *fragment,
                                           batten_error *err) {
    bt_identity identity;
    BT_TRY(bt_fragment_identity(fragment, &identity, err));
    bt_put_identity(out, &identity);
    return BATTEN_OK;
}

batten_status bt_fragment_find_folder(const bt_access *access, bt_fragment *fragment,
                                      batten_error *err) {
    const char *path = fragment->location.path;
    bt_listing *listing = NULL;
    BT_TRY(bt_listing_open(access, path, NULL, &listing, err));
    if (!listing) return bt_stale(path, "it was removed, or its manifest was", err);
    batten_status status = bt_check_folder_rows(listing, path, &fragment->identity, err);
    if (status == BATTEN_OK)
        bt_fragment_set_folder(fragment, listing, bt_span_end(fragment->identity.rows));
    bt_release(listing);
    return status;
}

/* Deserializing succeeds whatever became of the folder. Reading says what did. */
static batten_status find_folder_or_note_why_not(batten_dataset *dataset, bt_fragment *fragment,
                                                 batten_error *err) {
    batten_error failure;
    batten_status status = bt_fragment_find_folder(&dataset->access, fragment, &failure);
    if (status == BATTEN_OK) return BATTEN_OK;
    if (status == BATTEN_NO_MEMORY || status == BATTEN_INTERRUPTED) {
        if (err) *err = failure;
        return status;
    }
    fragment->failure = bt_arena_alloc(&dataset->arena, 1, sizeof failure);
    if (!fragment->failure) return bt_no_memory(err);
    *fragment->failure = failure;
    return BATTEN_OK;
}

/* A path is stored as how much of the one before it stays, and what follows. */
static batten_status put_fragment(bt_vec *out, const bt_fragment *fragment, const char *before,
                                  batten_error *err) {
    const char *path = fragment->location.path;
    size_t shared = 0;
    while (path[shared] && path[shared] == before[shared]) shared++;
    bt_put_number(out, shared);
    bt_put_text(out, path + shared);
    bt_put_keys_from(out, fragment->location);
    bt_put_number(out, (uint64_t)fragment->rows);
    bt_put_number(out, (uint64_t)fragment->batches);
    bt_put_number(out, (uint64_t)fragment->bytes);
    bt_put_number(out, fragment->format);
    bt_put_number(out, (fragment->is_live ? LIVE : 0U) | (fragment->is_cut ? CUT : 0U) |
                           (fragment->lacks_its_keys ? LACKS_ITS_KEYS : 0U) |
                           (bt_fragment_is_folder(fragment) || fragment->failure ? FOLDER : 0U));
    return put_fragment_identity(out, fragment, err);
}

static batten_status get_fragment(bt_wire *wire, const char *before, batten_dataset *dataset,
                                  bt_fragment *out, batten_error *err) {
    size_t shared = bt_get_number(wire, BT_MIN(strlen(before), PATH_MAX));
    batten_bytes ending = bt_text(bt_get_text(wire));
    char *path = bt_arena_alloc(&dataset->arena, shared + ending.size + 1, 1);
    if (!path) return bt_no_memory(err);
    bt_copy(path, before, shared);
    bt_copy(path + shared, ending.data, ending.size);
    out->location = bt_get_keys_from(wire, path);
    out->rows = (int64_t)bt_get_number(wire, INT64_MAX);
    out->batches = (int64_t)bt_get_number(wire, UINT32_MAX);
    out->bytes = (int64_t)bt_get_number(wire, INT64_MAX);
    out->format = (batten_format)bt_get_number(wire, BATTEN_FORMAT_ARROW_STREAM);
    uint64_t flags = bt_get_number(wire, FRAGMENT_FLAGS);
    out->is_live = flags & LIVE;
    out->is_cut = flags & CUT;
    out->lacks_its_keys = flags & LACKS_ITS_KEYS;
    out->has_identity = true;
    out->identity = bt_get_identity(wire, (bt_span){0, out->rows});
    wire->is_damaged |= (flags & FOLDER) && dataset->kind == BT_DATASET_FILE;
    BT_TRY(bt_wire_check(wire, err));
    return flags & FOLDER ? find_folder_or_note_why_not(dataset, out, err) : BATTEN_OK;
}

static batten_status put_files(bt_vec *out, const batten_dataset *dataset, batten_error *err) {
    bt_put_schema(out, dataset->schema);
    if (dataset->kind == BT_DATASET_LISTED) {
        bt_put_number(out, (uint64_t)dataset->rows);
        bt_put_signed(out, dataset->has_version ? dataset->version : -1);
        return put_fragment_identity(out, dataset->fragments, err);
    }
    bt_put_number(out, dataset->fragment_count);
    const char *before = dataset->origins->path;
    for (size_t i = 0; i < dataset->fragment_count; i++) {
        BT_TRY(put_fragment(out, &dataset->fragments[i], before, err));
        before = dataset->fragments[i].location.path;
    }
    return BATTEN_OK;
}

static batten_status put_dataset(bt_vec *out, const batten_dataset *dataset, batten_error *err) {
    bt_put_number(out, dataset->kind);
    if (dataset->kind == BT_DATASET_TABLE) return bt_put_table(out, dataset->table, err);
    bt_put_options(out, &dataset->access);
    bt_put_number(out, dataset->origin_count);
    for (size_t i = 0; i < dataset->origin_count; i++) put_location(out, dataset->origins[i]);
    if (dataset->kind == BT_DATASET_BYTES) {
        bt_put_buffer(out,
                      bt_buffer_bytes(&dataset->fragments->snapshot->reader->source->file->memory));
        return BATTEN_OK;
    }
    BT_TRY(put_files(out, dataset, err));
    bt_put_sources(out, dataset, (bt_span){0, dataset->rows});
    return BATTEN_OK;
}

static batten_status get_folder(bt_wire *wire, batten_dataset *dataset, batten_error *err) {
    bt_span rows = {0, (int64_t)bt_get_number(wire, INT64_MAX)};
    dataset->version = wire->version > BT_WIRE_FIRST_VERSION ? bt_get_signed(wire) : -1;
    dataset->has_version = dataset->version >= 0;
    bt_identity identity = bt_get_identity(wire, rows);
    BT_TRY(bt_wire_check(wire, err));
    BT_TRY(bt_dataset_reserve(dataset, 1, err));
    *dataset->fragments = (bt_fragment){.location = {dataset->origins->path, BT_NO_KEYS},
                                        .rows = rows.count,
                                        .has_identity = true,
                                        .identity = identity};
    BT_TRY(find_folder_or_note_why_not(dataset, dataset->fragments, err));
    return bt_dataset_count_rows(dataset, err);
}

static batten_status get_files(bt_wire *wire, batten_dataset *dataset, batten_error *err) {
    enum { LEAST_FRAGMENT_SIZE = 16 };
    dataset->shares_snapshots = true;
    BT_TRY(bt_get_row_schema(wire, NULL, &dataset->schema, err));
    if (dataset->kind == BT_DATASET_LISTED) return get_folder(wire, dataset, err);
    BT_TRY(bt_dataset_reserve(dataset, bt_get_number(wire, wire->rest.size / LEAST_FRAGMENT_SIZE),
                              err));
    wire->is_damaged |= dataset->kind == BT_DATASET_FILE && dataset->fragment_count != 1;
    BT_TRY(bt_wire_check(wire, err));
    const char *before = dataset->origins->path;
    for (size_t i = 0; i < dataset->fragment_count; i++) {
        BT_TRY(get_fragment(wire, before, dataset, &dataset->fragments[i], err));
        before = dataset->fragments[i].location.path;
    }
    return bt_dataset_count_rows(dataset, err);
}

static batten_status get_table_dataset(bt_wire *wire, batten_dataset **out, batten_error *err) {
    batten_table *table = NULL;
    BT_TRY(bt_get_table(wire, &table, err));
    batten_status status = batten_dataset_from_table(table, out, err);
    batten_table_release(table);
    return status;
}

/* Release `*out` on failure too. */
static batten_status get_dataset(bt_wire *wire, const batten_filesystem *filesystem,
                                 batten_dataset **out, batten_error *err) {
    bt_dataset_kind kind = (bt_dataset_kind)bt_get_number(wire, BT_DATASET_TABLE);
    if (kind == BT_DATASET_TABLE) return get_table_dataset(wire, out, err);
    bt_access access;
    bt_vec origins = {0};
    bt_buffer bytes = {0};
    batten_status status;
    BT_TRY_OR_DONE(bt_get_access(wire, filesystem, &access, err));
    size_t count = bt_get_count(wire);
    wire->is_damaged |= kind == BT_DATASET_PATHS ? count == 0 : count != 1;
    for (size_t i = 0; i < count && !wire->is_damaged; i++) {
        bt_location origin = get_location(wire);
        wire->is_damaged |= origin.keys_from == BT_NO_KEYS && kind == BT_DATASET_PATHS;
        bt_vec_append(&origins, &origin, sizeof origin);
    }
    if (kind == BT_DATASET_BYTES) bytes = bt_get_buffer(wire);
    BT_TRY_OR_DONE(bt_wire_check(wire, err));
    BT_TRY_OR_DONE(bt_vec_check(&origins, err));
    const bt_location *first = BT_VEC_ITEMS(&origins, bt_location);
    if (kind == BT_DATASET_BYTES) {
        status = bt_dataset_from_buffer(&access, &bytes, first->path, out, err);
    } else {
        BT_TRY_OR_DONE(bt_dataset_new(kind, &access, first, count, out, err));
        BT_TRY_OR_DONE(get_files(wire, *out, err));
        status = bt_get_sources(wire, *out, (bt_span){0, (*out)->rows}, err);
    }
done:
    bt_buffer_release(&bytes);
    bt_vec_free(&origins);
    bt_release(access.filesystem);
    return status;
}

batten_status batten_dataset_serialize(const batten_dataset *dataset, uint8_t **out, size_t *size,
                                       batten_error *err) {
    bt_vec bytes = bt_wire_start(BT_WIRE_VERSION);
    return bt_wire_seal(put_dataset(&bytes, dataset, err), &bytes, BT_HANDLE_DATASET,
                        !bt_dataset_is_in_memory(dataset), out, size, err);
}

batten_status batten_dataset_deserialize(batten_bytes bytes, const batten_filesystem *filesystem,
                                         batten_dataset **out, batten_error *err) {
    bt_wire wire;
    batten_dataset *dataset = NULL;
    batten_status status;
    BT_TRY_OR_DONE(bt_wire_open_copy(bytes, BT_HANDLE_DATASET, &wire, err));
    BT_TRY_OR_DONE(get_dataset(&wire, filesystem, &dataset, err));
    status = bt_wire_check_end(&wire, err);
done:
    return bt_wire_close(bt_dataset_finish(status, dataset, out), &wire, err);
}

/* In place of its dataset, a column of rows in memory carries a table of just its own values. */
static batten_status put_own_rows(bt_vec *out, const batten_column *column, batten_error *err) {
    bt_array_list arrays = {0};
    batten_table *table = NULL;
    batten_status status =
        bt_read_stride(column->dataset, &column->fields, column->rows, &arrays, err);
    BT_TRY(bt_table_finish(status, column->fields.schema, &arrays, &table, err));
    bt_put_number(out, BT_DATASET_TABLE);
    status = bt_put_table(out, table, err);
    batten_table_release(table);
    return status;
}

batten_status batten_column_serialize(const batten_column *column, uint8_t **out, size_t *size,
                                      batten_error *err) {
    bool is_in_memory = bt_dataset_is_in_memory(column->dataset);
    bt_vec bytes = bt_wire_start(BT_WIRE_VERSION);
    batten_status status = is_in_memory ? put_own_rows(&bytes, column, err)
                                        : put_dataset(&bytes, column->dataset, err);
    bt_put_number(&bytes, column->depth);
    for (size_t i = 0; i < column->depth; i++) bt_put_text(&bytes, column->names[i]);
    bt_stride rows = is_in_memory ? (bt_stride){0, column->rows.count, 1} : column->rows;
    bt_put_number(&bytes, (uint64_t)rows.start);
    bt_put_number(&bytes, (uint64_t)rows.count);
    bt_put_signed(&bytes, rows.step);
    return bt_wire_seal(status, &bytes, BT_HANDLE_COLUMN, !is_in_memory, out, size, err);
}

static bt_stride get_stride(bt_wire *wire, int64_t length) {
    bt_stride rows = {.start = (int64_t)bt_get_number(wire, (uint64_t)length)};
    rows.count = (int64_t)bt_get_number(wire, (uint64_t)length);
    rows.step = bt_get_signed(wire);
    int64_t last = 0;
    wire->is_damaged |= rows.step == 0 || (rows.count < 2 && rows.step != 1) ||
                        (rows.count > 0 &&
                         (rows.start == length || !bt_multiply(rows.count - 1, rows.step, &last) ||
                          !bt_add(rows.start, last, &last) || last < 0 || last >= length));
    return rows;
}

batten_status batten_column_deserialize(batten_bytes bytes, const batten_filesystem *filesystem,
                                        batten_column **out, batten_error *err) {
    *out = NULL;
    bt_wire wire;
    batten_dataset *dataset = NULL;
    const char *names[BATTEN_MAX_DEPTH];
    batten_status status;
    BT_TRY_OR_DONE(bt_wire_open_copy(bytes, BT_HANDLE_COLUMN, &wire, err));
    BT_TRY_OR_DONE(get_dataset(&wire, filesystem, &dataset, err));
    batten_field_path path = {names, bt_get_number(&wire, BATTEN_MAX_DEPTH)};
    for (size_t i = 0; i < path.depth; i++) names[i] = bt_get_text(&wire);
    bt_stride rows = get_stride(&wire, dataset->rows);
    BT_TRY_OR_DONE(bt_wire_check_end(&wire, err));
    status = bt_column_at(dataset, path, rows, out, err);
done:
    bt_release(dataset);
    return bt_wire_close(status, &wire, err);
}
