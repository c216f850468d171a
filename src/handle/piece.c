/* Pieces. A piece of files is only a description, the same in every process: where its rows lie,
 * their identity, and the fields to give. Many fields are described by reference to those of the
 * file or folder, which keeps a piece small however many files and columns its dataset has. */
#include "batten/piece.h"
#include "commit/file/digest.h"
#include "dataset/read/query.h"
#include "handle/handle.h"
#include "handle/table.h"
#include "wire/schema.h"

#define USEFUL_SIZE (64 * BT_MIB)
enum { MAX_PIECES = 1 << 22 };

typedef enum piece_kind { OF_FILE, OF_FOLDER, OF_MEMORY } piece_kind;

struct batten_piece {
    piece_kind kind;
    char *path;
    bt_span rows; /* Within its dataset. */
    /* Of a file or a folder. */
    const batten_filesystem *filesystem;
    int version; /* Of the description's format. */
    bt_buffer description;
    bt_buffer filter; /* Shared among a selection's pieces; empty for none. */
    /* A piece of rows in memory holds its query. Once deserialized, it holds the query's result
     * instead. */
    bt_query *query;
    batten_table *table;
};

static void end_piece(void *object) {
    batten_piece *piece = object;
    bt_free(piece->path);
    bt_release(piece->filesystem);
    bt_buffer_release(&piece->description);
    bt_buffer_release(&piece->filter);
    bt_release(piece->query);
    batten_table_release(piece->table);
}

/* Release `*out` on failure too. */
static batten_status new_piece(piece_kind kind, const char *path, bt_span rows, batten_piece **out,
                               batten_error *err) {
    *out = bt_shared_new(sizeof **out, end_piece);
    if (*out)
        **out = (batten_piece){
            .kind = kind, .path = bt_strdup(path), .rows = rows, .version = BT_WIRE_VERSION};
    return *out && (*out)->path ? BATTEN_OK : bt_no_memory(err);
}

/* The less that the fields rely on the stored schema, the more changes of that the piece survives.
 * A digest shows whether they came back as they were. */
static batten_status put_fields(bt_vec *out, const batten_schema *fields,
                                const batten_schema *stored, batten_error *err) {
    /* A description by names is repetitive, and shrinks when the piece is compressed. */
    static const size_t room[] = {
        [BT_RELIES_ON_NOTHING] = 400, [BT_RELIES_ON_NAMES] = 1200, [BT_RELIES_ON_TYPES] = SIZE_MAX};
    size_t start = out->size;
    for (bt_reliance reliance = BT_RELIES_ON_NOTHING; reliance <= BT_RELIES_ON_TYPES; reliance++) {
        out->size = start;
        bt_put_fields(out, fields, stored, reliance);
        if (out->size - start <= room[reliance]) break;
    }
    uint64_t digest;
    BT_TRY(bt_digest_schema(fields, &digest, err));
    bt_put_digest(out, digest);
    return BATTEN_OK;
}

static batten_status get_fields(const batten_piece *piece, bt_wire *wire,
                                const batten_schema *stored, batten_schema **out,
                                batten_error *err) {
    batten_status status = bt_get_row_schema(wire, stored, out, err);
    if (wire->version == BT_WIRE_FIRST_VERSION || status == BATTEN_NO_MEMORY) return status;
    uint64_t digest = 0;
    if (status == BATTEN_OK) BT_TRY(bt_digest_schema(*out, &digest, err));
    if (status == BATTEN_OK && digest == bt_get_digest(wire)) return BATTEN_OK;
    return bt_stale(piece->path, "its columns have changed", err);
}

/* The state of cutting a query into pieces. */
typedef struct cutter {
    const bt_query *query;
    bt_buffer filter;
    bt_vec pieces;
    bt_term_finder file; /* Of the latest piece's file, whose snapshot it retains. */
} cutter;

static void use_file(cutter *job, const bt_snapshot *snapshot) {
    if (job->file.snapshot == snapshot) return;
    bt_release(job->file.snapshot);
    bt_vec_free(&job->file.terms.runs);
    job->file = (bt_term_finder){bt_retain(snapshot)};
}

/* Identifies the piece's rows, and retains the schema by which its fields are described. */
static batten_status identify(cutter *job, const bt_fragment *fragment, bt_span rows,
                              bt_identity *identity, batten_schema **stored, batten_error *err) {
    bt_span within = {rows.start - fragment->first_row, rows.count};
    if (bt_fragment_is_folder(fragment)) {
        *identity = bt_identify_folder_rows(fragment->listing, within);
        *stored = batten_schema_retain(fragment->listing->manifest->schema);
        return BATTEN_OK;
    }
    bt_opened file;
    BT_TRY(bt_open_row(job->query->dataset, rows.start, &file, err));
    *stored = batten_schema_retain(file.reader->schema);
    use_file(job, file.snapshot);
    batten_status status = bt_identify_file_rows(&job->file, within, identity, err);
    bt_opened_release(&file);
    return bt_in_file(status, fragment->location.path, err);
}

static batten_status describe(cutter *job, const bt_fragment *fragment, batten_piece *piece,
                              batten_error *err) {
    const bt_query *query = job->query;
    const batten_dataset *dataset = query->dataset;
    bt_identity identity;
    batten_schema *stored = NULL;
    bt_vec bytes = {0};
    batten_status status;
    BT_TRY_OR_DONE(identify(job, fragment, piece->rows, &identity, &stored, err));
    bt_put_options(&bytes, &dataset->access);
    bt_put_keys_from(&bytes, fragment->location);
    bt_put_number(&bytes, (uint64_t)identity.rows.start);
    bt_put_identity(&bytes, &identity);
    bt_put_sources(&bytes, dataset, piece->rows);
    BT_TRY_OR_DONE(put_fields(&bytes, query->kept.schema, stored, err));
    if (query->tested.schema) BT_TRY_OR_DONE(put_fields(&bytes, query->tested.schema, stored, err));
    piece->filesystem = bt_retain(dataset->access.filesystem);
    status = bt_vec_to_buffer(&bytes, &piece->description, err);
done:
    bt_vec_free(&bytes);
    batten_schema_release(stored);
    return status;
}

static batten_status add_piece(cutter *job, bt_span rows, batten_error *err) {
    const bt_query *query = job->query;
    const batten_dataset *dataset = query->dataset;
    const bt_fragment *fragment = &dataset->fragments[bt_fragment_of(dataset, rows.start)];
    piece_kind kind = bt_dataset_is_in_memory(dataset)  ? OF_MEMORY
                      : bt_fragment_is_folder(fragment) ? OF_FOLDER
                                                        : OF_FILE;
    const char *path = fragment->location.path;
    batten_piece *piece = NULL;
    batten_status status;
    BT_TRY_OR_DONE(new_piece(kind, path, rows, &piece, err));
    if (kind == OF_MEMORY) {
        piece->query = bt_retain(query);
    } else {
        piece->filter = bt_buffer_retain(&job->filter);
        BT_TRY_OR_DONE(describe(job, fragment, piece, err));
    }
    bt_vec_append(&job->pieces, &piece, sizeof piece);
    BT_TRY_OR_DONE(bt_vec_check(&job->pieces, err));
    piece = NULL;
done:
    bt_release(piece);
    return status;
}

/* A piece may cover rows that were ruled out, and several of a manifest's parts. */
static bool may_join(const batten_dataset *dataset, bt_morsel piece, bt_morsel next,
                     uint64_t target) {
    return piece.size <= target && next.size <= target - piece.size &&
           bt_fragment_of(dataset, piece.rows.start) == bt_fragment_of(dataset, next.rows.start);
}

/* Sizes come from footers, so this looks ahead to the end of the batch before any piece is made. */
static batten_status check_count(const bt_cursor *cursor, uint64_t target, const bt_vec *pieces,
                                 batten_error *err) {
    uint64_t count = BT_VEC_COUNT(pieces, batten_piece *);
    if (cursor->next_span < BT_VEC_COUNT(&cursor->spans, bt_span)) {
        bt_span rest = BT_VEC_ITEMS(&cursor->spans, bt_span)[cursor->next_span];
        count += (uint64_t)(rest.count / (int64_t)BT_MAX(target / cursor->row_size, 1));
    }
    if (count < MAX_PIECES) return BATTEN_OK;
    return bt_fail(err, BATTEN_LIMIT, "that would make over %d pieces; ask for larger ones",
                   MAX_PIECES);
}

static batten_status cut(cutter *job, uint64_t target, batten_error *err) {
    const bt_query *query = job->query;
    bt_cursor cursor = bt_cursor_over(query, query->rows);
    bt_morsel piece, next;
    batten_status status;
    BT_TRY_OR_DONE(bt_cursor_next(&cursor, target, &piece, err));
    while (piece.rows.count > 0) {
        BT_TRY_OR_DONE(check_count(&cursor, target, &job->pieces, err));
        BT_TRY_OR_DONE(bt_cursor_next(&cursor, target, &next, err));
        if (next.rows.count > 0 && may_join(query->dataset, piece, next, target)) {
            piece.rows.count = next.rows.start + next.rows.count - piece.rows.start;
            piece.size += next.size;
        } else {
            BT_TRY_OR_DONE(add_piece(job, piece.rows, err));
            piece = next;
        }
    }
done:
    bt_cursor_free(&cursor);
    return status;
}

static batten_status encode_filter(const batten_selection *given, bt_buffer *out,
                                   batten_error *err) {
    batten_selection selection;
    BT_TRY(bt_options_copy(&selection, sizeof selection, given, err));
    bt_vec bytes = {0};
    batten_status status = bt_put_filter(&bytes, selection.filter, err);
    if (status == BATTEN_OK) status = bt_vec_to_buffer(&bytes, out, err);
    bt_vec_free(&bytes);
    return status;
}

batten_status batten_dataset_pieces(const batten_dataset *dataset,
                                    const batten_selection *selection, uint64_t target_bytes,
                                    batten_piece ***out, size_t *count, batten_error *err) {
    *out = NULL;
    *count = 0;
    bt_query *query = NULL;
    cutter job = {0};
    batten_status status;
    BT_TRY_OR_DONE(bt_query_new(dataset, selection, &query, err));
    job.query = query;
    if (query->tested.schema) BT_TRY_OR_DONE(encode_filter(selection, &job.filter, err));
    uint64_t target = target_bytes > 0 ? BT_MIN(target_bytes, INT64_MAX / 4) : USEFUL_SIZE;
    BT_TRY_OR_DONE(cut(&job, target, err));
    *out = BT_VEC_ITEMS(&job.pieces, batten_piece *);
    *count = BT_VEC_COUNT(&job.pieces, batten_piece *);
    job.pieces = (bt_vec){0};
done:
    for (size_t i = 0; i < BT_VEC_COUNT(&job.pieces, batten_piece *); i++) {
        bt_release(BT_VEC_ITEMS(&job.pieces, batten_piece *)[i]);
    }
    bt_vec_free(&job.pieces);
    bt_buffer_release(&job.filter);
    use_file(&job, NULL);
    bt_release(query);
    return bt_in_dataset(status, dataset, err);
}

batten_piece *batten_piece_retain(const batten_piece *piece) {
    return bt_retain(piece);
}

void batten_piece_release(const batten_piece *piece) {
    bt_release(piece);
}

const char *batten_piece_path(const batten_piece *piece) {
    return piece->path;
}

int64_t batten_piece_first_row(const batten_piece *piece) {
    return piece->rows.start;
}

int64_t batten_piece_num_rows(const batten_piece *piece) {
    return piece->rows.count;
}

static bt_wire wire_over(const bt_buffer *bytes, int version) {
    return (bt_wire){*bytes, bt_buffer_bytes(bytes), bytes->size == 0, version};
}

/* Makes a dataset, with no schema, of the piece's file or folder, and says where
 * its rows lie in that. Release `*out` on failure too. */
static batten_status find_rows(const batten_piece *piece, bt_wire *wire, batten_dataset **out,
                               bt_span *rows, batten_error *err) {
    bt_access access;
    batten_status status = bt_get_access(wire, piece->filesystem, &access, err);
    bt_location location = bt_get_keys_from(wire, piece->path);
    rows->count = piece->rows.count;
    rows->start = (int64_t)bt_get_number(wire, (uint64_t)(INT64_MAX - rows->count));
    bt_identity identity = bt_get_identity(wire, *rows);
    if (status == BATTEN_OK) status = bt_wire_check(wire, err);
    if (status == BATTEN_OK)
        status = bt_dataset_new(BT_DATASET_FOUND, &access, &location, 1, out, err);
    bt_release(access.filesystem);
    BT_TRY(status);

    batten_dataset *dataset = *out;
    dataset->shares_snapshots = true;
    BT_TRY(bt_get_sources(wire, dataset, *rows, err));
    BT_TRY(bt_dataset_reserve(dataset, 1, err));
    *dataset->fragments = (bt_fragment){.location = *dataset->origins,
                                        .rows = bt_span_end(*rows),
                                        .has_identity = true,
                                        .identity = identity};
    if (piece->kind == OF_FOLDER)
        BT_TRY(bt_fragment_find_folder(&dataset->access, dataset->fragments, err));
    return bt_dataset_count_rows(dataset, err);
}

static batten_status bind_fields(const batten_piece *piece, bt_wire *wire,
                                 const batten_schema *stored, bt_query *query, batten_error *err) {
    BT_TRY(get_fields(piece, wire, stored, &query->kept.schema, err));
    if (piece->filter.size > 0) BT_TRY(get_fields(piece, wire, stored, &query->tested.schema, err));
    BT_TRY(bt_wire_check_end(wire, err));
    if (piece->filter.size == 0) return BATTEN_OK;
    bt_wire conditions = wire_over(&piece->filter, piece->version);
    batten_filter *filter = NULL;
    batten_status status = bt_get_filter(&conditions, &filter, err);
    if (status == BATTEN_OK) {
        status = bt_predicate_bind(filter, query->tested.schema, &query->predicate, err);
    }
    batten_filter_free(filter);
    return status;
}

static batten_status read_memory(const batten_piece *piece, batten_table **out, batten_error *err) {
    if (piece->query) return bt_query_read(piece->query, piece->rows, out, err);
    *out = batten_table_retain(piece->table);
    return BATTEN_OK;
}

static batten_status read_memory_columns(const batten_piece *piece,
                                         const batten_selection *selection, batten_table **out,
                                         batten_error *err) {
    batten_table *table = NULL;
    batten_dataset *rows = NULL;
    bt_fields columns = {0};
    batten_status status;
    BT_TRY_OR_DONE(read_memory(piece, &table, err));
    BT_TRY_OR_DONE(bt_fields_of_selection(batten_table_schema(table), selection, &columns, err));
    BT_TRY_OR_DONE(batten_dataset_from_table(table, &rows, err));
    status = batten_dataset_read(rows, selection, out, err);
done:
    bt_fields_free(&columns);
    batten_dataset_release(rows);
    batten_table_release(table);
    return status;
}

/* The file was checked when it was opened, but which columns matter was not yet known. */
static batten_status check_columns(const bt_opened *file, const bt_query *query,
                                   batten_error *err) {
    const bt_identity *identity = &file->fragment->identity;
    BT_TRY(bt_check_file_columns(file->snapshot, identity, query->kept.schema, err));
    if (!query->tested.schema) return BATTEN_OK;
    return bt_check_file_columns(file->snapshot, identity, query->tested.schema, err);
}

static batten_status read_files(const batten_piece *piece, const batten_selection *selection,
                                batten_table **out, batten_error *err) {
    bt_wire wire = wire_over(&piece->description, piece->version);
    batten_dataset *dataset = NULL;
    bt_query *query = NULL;
    bt_opened last = {0};
    bt_span rows;
    batten_status status;
    BT_TRY_OR_DONE(find_rows(piece, &wire, &dataset, &rows, err));
    /* Version 1 described a folder's fields by those of the part that holds the last row. */
    const batten_schema *stored = NULL;
    if (piece->kind == OF_FOLDER && piece->version > BT_WIRE_FIRST_VERSION)
        stored = dataset->fragments->listing->manifest->schema;
    if (!stored) {
        BT_TRY_OR_DONE(bt_open_row(dataset, dataset->rows - 1, &last, err));
        stored = last.reader->schema;
    }
    BT_TRY_OR_DONE(bt_query_start(dataset, &query, err));
    BT_TRY_OR_DONE(bind_fields(piece, &wire, stored, query, err));
    bt_fields narrowed;
    BT_TRY_OR_DONE(bt_fields_of_selection(query->kept.schema, selection, &narrowed, err));
    bt_fields_free(&query->kept);
    query->kept = narrowed;
    if (piece->kind == OF_FILE) BT_TRY_OR_DONE(check_columns(&last, query, err));
    status = bt_query_read(query, rows, out, err);
done:
    bt_opened_release(&last);
    bt_release(query);
    bt_release(dataset);
    return status;
}

batten_status batten_piece_read(const batten_piece *piece, const batten_selection *selection,
                                batten_table **out, batten_error *err) {
    *out = NULL;
    batten_status status = piece->kind == OF_MEMORY
                               ? read_memory_columns(piece, selection, out, err)
                               : read_files(piece, selection, out, err);
    return bt_in_file(status, piece->path, err);
}

batten_status batten_piece_serialize(const batten_piece *piece, uint8_t **out, size_t *size,
                                     batten_error *err) {
    bt_vec bytes = bt_wire_start(piece->version);
    bt_put_number(&bytes, piece->kind);
    bt_put_text(&bytes, piece->path);
    bt_put_number(&bytes, (uint64_t)piece->rows.start);
    bt_put_number(&bytes, (uint64_t)piece->rows.count);
    batten_status status = BATTEN_OK;
    if (piece->kind == OF_MEMORY) {
        batten_table *table = NULL;
        status = read_memory(piece, &table, err);
        if (status == BATTEN_OK) status = bt_put_table(&bytes, table, err);
        batten_table_release(table);
    } else {
        bt_put_buffer(&bytes, bt_buffer_bytes(&piece->description));
        bt_put_buffer(&bytes, bt_buffer_bytes(&piece->filter));
    }
    return bt_wire_seal(status, &bytes, BT_HANDLE_PIECE, piece->kind != OF_MEMORY, out, size, err);
}

batten_status batten_piece_deserialize(batten_bytes bytes, const batten_filesystem *filesystem,
                                       batten_piece **out, batten_error *err) {
    *out = NULL;
    bt_wire wire;
    batten_piece *piece = NULL;
    batten_status status;
    BT_TRY_OR_DONE(bt_wire_open_copy(bytes, BT_HANDLE_PIECE, &wire, err));
    piece_kind kind = (piece_kind)bt_get_number(&wire, OF_MEMORY);
    const char *path = bt_get_text(&wire);
    bt_span rows = {.start = (int64_t)bt_get_number(&wire, INT64_MAX)};
    rows.count = (int64_t)bt_get_number(&wire, (uint64_t)(INT64_MAX - rows.start));
    wire.is_damaged |= rows.count == 0;
    BT_TRY_OR_DONE(new_piece(kind, path, rows, &piece, err));
    if (kind == OF_MEMORY) {
        BT_TRY_OR_DONE(bt_get_table(&wire, &piece->table, err));
        wire.is_damaged |= batten_table_schema(piece->table)->type != BATTEN_TYPE_STRUCT;
    } else {
        piece->version = wire.version;
        piece->description = bt_get_buffer(&wire);
        piece->filter = bt_get_buffer(&wire);
        BT_TRY_OR_DONE(bt_filesystem_copy(filesystem, &piece->filesystem, err));
    }
    BT_TRY_OR_DONE(bt_wire_check_end(&wire, err));
    *out = bt_retain(piece);
done:
    bt_release(piece);
    return bt_wire_close(status, &wire, err);
}
