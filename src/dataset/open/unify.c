#include "dataset/open/unify.h"

#include <stdlib.h>

#include "base/parallel.h"
#include "cast/widen.h"
#include "commit/file/digest.h"
#include "dataset/fragment.h"
#include "dataset/open/declared.h"
#include "dataset/open/discover.h"
#include "dataset/open/file_set.h"
#include "dataset/partition.h"
#include "metadata/foreign.h"

/* Files are opened this many at a time, after which equal schemas are shared. */
enum { SURVEY_BLOCK = 256, KEPT_OPEN = 16 };

/* How many of the first files stay open. A remote one holds no descriptor, and takes two requests
 * to open again. */
static size_t kept_open(const batten_dataset *dataset) {
    return bt_is_remote(dataset->access.filesystem) ? BT_MAX_OPEN_FILES : KEPT_OPEN;
}

static int by_path(const void *a, const void *b) {
    return bt_natural_order((*(const bt_fragment *const *)a)->location.path,
                            (*(const bt_fragment *const *)b)->location.path);
}

/* The fragments in the natural order of their paths. End the list with bt_free(). */
static bt_fragment **sort_by_path(const batten_dataset *dataset) {
    bt_fragment **sorted = bt_alloc_zeroed(dataset->fragment_count, sizeof *sorted);
    if (!sorted) return NULL;
    for (size_t i = 0; i < dataset->fragment_count; i++) sorted[i] = &dataset->fragments[i];
    qsort(sorted, dataset->fragment_count, sizeof *sorted, by_path);
    return sorted;
}

typedef struct survey {
    batten_dataset *dataset;
    bt_fragment **block;
    bt_fragment **known; /* Those of an earlier snapshot, sorted. */
    size_t known_count;
} survey;

/* Copies what an earlier snapshot knew of the file, if the file cannot have changed since. */
static void reuse_known(const survey *job, bt_fragment *fragment, const batten_file_info *now) {
    bt_fragment *const *found =
        bsearch(&fragment, job->known, job->known_count, sizeof fragment, by_path);
    const bt_fragment *known = found ? *found : NULL;
    if (!known || !known->schema || known->is_live || known->format == BATTEN_FORMAT_ARROW_STREAM ||
        !bt_same_state(now, &known->info) ||
        (fragment->part && fragment->part->rows != known->rows)) {
        return;
    }
    fragment->rows = known->rows;
    fragment->batches = known->batches;
    fragment->bytes = known->bytes;
    fragment->has_identity = true;
    fragment->identity = known->identity;
    fragment->schema = batten_schema_retain(known->schema);
    fragment->schema_digest = known->schema_digest;
    fragment->info = known->info;
    fragment->format = known->format;
}

static batten_status describe_file(bt_fragment *fragment, const bt_snapshot *snapshot,
                                   batten_error *err) {
    bt_fragment_describe(fragment, snapshot);
    fragment->schema = batten_schema_retain(snapshot->reader->schema);
    fragment->has_identity = true;
    BT_TRY(bt_digest_schema(fragment->schema, &fragment->schema_digest, err));
    return bt_identify_file(snapshot, &fragment->identity, err);
}

static batten_status describe_folder(bt_fragment *fragment, batten_error *err) {
    fragment->rows = fragment->listing->manifest->rows;
    fragment->schema = batten_schema_retain(fragment->listing->manifest->schema);
    return bt_digest_schema(fragment->schema, &fragment->schema_digest, err);
}

/* Hive leaves an empty file, with no ending, for a task that had no rows. */
static bool is_empty_marker(const batten_dataset *dataset, const bt_fragment *fragment) {
    const char *path = fragment->location.path;
    batten_file_info info;
    return dataset->kind == BT_DATASET_FOUND && !fragment->part &&
           !strchr(bt_path_name(path), '.') &&
           bt_path_info(dataset->access.filesystem, path, &info, NULL, NULL) == BATTEN_OK &&
           info.size == 0;
}

/* Leaves the fragment with no schema if it turns out to be no data file. */
static batten_status survey_file(void *context, size_t index, batten_error *err) {
    const survey *job = context;
    batten_dataset *dataset = job->dataset;
    bt_fragment *fragment = job->block[index];
    const char *path = fragment->location.path;
    if (bt_fragment_is_folder(fragment)) return describe_folder(fragment, err);
    batten_file_info now;
    if (job->known &&
        bt_path_info(dataset->access.filesystem, path, &now, NULL, NULL) == BATTEN_OK) {
        reuse_known(job, fragment, &now);
        if (fragment->schema) return BATTEN_OK;
    }
    bt_snapshot *snapshot = NULL;
    batten_status status = bt_fragment_load(dataset, fragment, &snapshot, err);
    if (status == BATTEN_CORRUPT && is_empty_marker(dataset, fragment)) return BATTEN_OK;
    if (status == BATTEN_OK) status = describe_file(fragment, snapshot, err);
    if (status == BATTEN_OK && (size_t)(fragment - dataset->fragments) < kept_open(dataset)) {
        fragment->snapshot = bt_retain(snapshot);
    }
    bt_release(snapshot);
    return bt_in_file(status, path, err);
}

/* The first file with each schema. */
typedef struct distinct_schemas {
    bt_vec firsts;             /* bt_fragment pointers, in the order found. */
    const bt_fragment **slots; /* A hash table of the same. */
    size_t slot_count;
} distinct_schemas;

static void share_schema(distinct_schemas *distinct, bt_fragment *fragment) {
    size_t slot = fragment->schema_digest % distinct->slot_count;
    while (distinct->slots[slot] &&
           distinct->slots[slot]->schema_digest != fragment->schema_digest) {
        slot = (slot + 1) % distinct->slot_count;
    }
    const bt_fragment *first = distinct->slots[slot];
    if (!first) {
        distinct->slots[slot] = fragment;
        bt_vec_append(&distinct->firsts, &fragment, sizeof fragment);
    } else if (bt_schema_same_type(first->schema, fragment->schema) &&
               !bt_foreign_metadata_differs(first->schema, fragment->schema)) {
        batten_schema_release(fragment->schema);
        fragment->schema = batten_schema_retain(first->schema);
    } else {
        bt_vec_append(&distinct->firsts, &fragment, sizeof fragment);
    }
}

/* Widens `current` for the files that have the schema of `first`. */
static batten_status widen_for_files(const batten_dataset *dataset, bt_typed_data current,
                                     const bt_fragment *first, batten_schema **out,
                                     batten_error *err) {
    bt_file_set files = {dataset, &first, 1};
    bt_census census = {bt_file_set_search, &files};
    batten_status status =
        bt_field_widen(current, (bt_typed_data){first->schema, &census}, NULL, out, err);
    bt_census_free(&census);
    bt_file_set_close(&files);
    return status;
}

/* Words the failure to add `misfit` in terms of one of the `fitted` files that it disagrees with.
 */
static batten_status explain_misfit(const bt_file_set *fitted, bt_typed_data unified,
                                    const bt_fragment *misfit, batten_error *err) {
    batten_schema *widened = NULL;
    for (size_t i = 0; i < fitted->count; i++) {
        bt_file_set files = {fitted->dataset, &fitted->firsts[i], 1};
        bt_census census = {bt_file_set_search, &files};
        bt_typed_data one = {fitted->firsts[i]->schema, &census};
        batten_status status = widen_for_files(fitted->dataset, one, misfit, &widened, err);
        batten_schema_release(widened);
        bt_census_free(&census);
        bt_file_set_close(&files);
        if (status == BATTEN_OK) continue;
        bt_error_prefix(err, "its schema does not fit that of %s",
                        fitted->firsts[i]->location.path);
        bt_error_prefix(err, "%s", misfit->location.path);
        return status;
    }
    batten_status status = widen_for_files(fitted->dataset, unified, misfit, &widened, err);
    batten_schema_release(widened);
    bt_error_prefix(err, "%s: its schema does not fit those of %s and the other files together",
                    misfit->location.path, fitted->firsts[0]->location.path);
    return status == BATTEN_OK ? BATTEN_SCHEMA : status;
}

/* A file that does not fit yet is tried again after the others, which may have widened the field to
 * a type that holds both. */
static batten_status unify_schemas(const batten_dataset *dataset, const bt_fragment **files,
                                   size_t count, batten_schema **out, batten_error *err) {
    if (count == 0) return bt_schema_new(&(batten_schema){.type = BATTEN_TYPE_STRUCT}, out, err);
    *out = batten_schema_retain(files[0]->schema);
    batten_status status = BATTEN_OK;
    bt_file_set fitted = {dataset, files, 1};
    bt_census census = {bt_file_set_search, &fitted};
    while (fitted.count < count) {
        size_t before = fitted.count;
        for (size_t i = before; i < count; i++) {
            batten_schema *widened = NULL;
            status =
                widen_for_files(dataset, (bt_typed_data){*out, &census}, files[i], &widened, err);
            if (status == BATTEN_SCHEMA) continue;
            BT_TRY_OR_DONE(bt_in_file(status, files[i]->location.path, err));
            batten_schema_release(*out);
            *out = widened;
            const bt_fragment *waiting = files[fitted.count];
            files[fitted.count++] = files[i];
            files[i] = waiting;
        }
        if (fitted.count == before) {
            BT_TRY_OR_DONE(
                explain_misfit(&fitted, (bt_typed_data){*out, &census}, files[before], err));
        }
    }
done:
    bt_census_free(&census);
    bt_file_set_close(&fitted);
    return status;
}

static bool share_a_column(const batten_schema *a, const batten_schema *b) {
    for (size_t i = 0; i < a->child_count; i++) {
        if (bt_find_child(b, a->children[i]->name, i) != SIZE_MAX) return true;
    }
    return false;
}

/* Files with no column in common are more likely two tables in one folder than one table. */
static batten_status warn_of_unrelated(batten_dataset *dataset, const bt_fragment *const *files,
                                       size_t count, batten_error *err) {
    const bt_fragment *first = NULL;
    for (size_t i = 0; i < count; i++) {
        if (files[i]->schema->child_count == 0 || files[i]->part) continue;
        if (!first) first = files[i];
        if (share_a_column(first->schema, files[i]->schema)) continue;
        return bt_dataset_warn(dataset, err,
                               "%s: it has no column in common with %s, so they may be different "
                               "tables; the rows of each get nulls for the other's columns",
                               files[i]->location.path, first->location.path);
    }
    return BATTEN_OK;
}

static batten_status combine_metadata(batten_dataset *dataset, const bt_fragment *fragment,
                                      bt_addition *addition, batten_error *err) {
    addition->schema = fragment->schema;
    bt_file_set files = {dataset, &fragment, 1};
    bt_census census = {bt_file_set_search, &files};
    addition->census = &census;
    batten_schema *combined;
    batten_status status = bt_foreign_metadata_combine(dataset->schema, addition, &combined, err);
    addition->census = NULL;
    bt_census_free(&census);
    bt_file_set_close(&files);
    BT_TRY(bt_in_file(status, fragment->location.path, err));
    batten_schema_release(dataset->schema);
    dataset->schema = combined;
    if (addition->warning->size == 0) return BATTEN_OK;
    int size = (int)BT_MIN(addition->warning->size, 4 * BT_KIB);
    addition->warning->size = 0;
    return bt_dataset_warn(dataset, err, "%s: %.*s", fragment->location.path, size,
                           (const char *)addition->warning->data);
}

/* The unified schema has the first file's metadata. This makes that true of all the files. */
static batten_status unify_metadata(batten_dataset *dataset, const bt_fragment *first,
                                    bt_fragment *const *files, batten_error *err) {
    batten_schema *revised;
    BT_TRY(bt_foreign_metadata_revise(first->schema, dataset->schema, &revised, err));
    batten_schema_release(dataset->schema);
    dataset->schema = revised;
    bt_vec warning = {0};
    bt_addition addition = {.rows_before = 1, .warning = &warning};
    batten_status status = BATTEN_OK;
    for (size_t i = 0; i < dataset->fragment_count && status == BATTEN_OK; i++) {
        if (files[i] != first && files[i]->rows > 0 && files[i]->schema &&
            files[i]->schema != addition.schema)
            status = combine_metadata(dataset, files[i], &addition, err);
    }
    bt_vec_free(&warning);
    return status;
}

/* Schemas are unified in the order of the paths, so the order of a list makes no difference. */
static batten_status survey_files(batten_dataset *dataset, const batten_dataset *previous,
                                  batten_error *err) {
    size_t count = dataset->fragment_count;
    bt_fragment **sorted = sort_by_path(dataset);
    survey job = {dataset, NULL, previous ? sort_by_path(previous) : NULL,
                  previous ? previous->fragment_count : 0};
    distinct_schemas distinct = {.slot_count = 2 * count + 1};
    distinct.slots = bt_alloc_zeroed(distinct.slot_count, sizeof *distinct.slots);
    batten_status status;
    BT_TRY_OR_DONE(sorted && distinct.slots && (job.known || !previous) ? BATTEN_OK
                                                                        : bt_no_memory(err));
    for (size_t first = 0; first < count; first += SURVEY_BLOCK) {
        size_t size = BT_MIN(count - first, SURVEY_BLOCK);
        job.block = sorted + first;
        BT_TRY_OR_DONE(
            bt_parallel_for(dataset->access.options.threads, size, survey_file, &job, err));
        for (size_t i = 0; i < size; i++) {
            if (job.block[i]->schema) share_schema(&distinct, job.block[i]);
        }
    }
    BT_TRY_OR_DONE(bt_vec_check(&distinct.firsts, err));
    const bt_fragment **firsts = BT_VEC_ITEMS(&distinct.firsts, const bt_fragment *);
    size_t schema_count = BT_VEC_COUNT(&distinct.firsts, bt_fragment *);
    BT_TRY_OR_DONE(warn_of_unrelated(dataset, firsts, schema_count, err));
    BT_TRY_OR_DONE(unify_schemas(dataset, firsts, schema_count, &dataset->schema, err));
    if (schema_count > 0) status = unify_metadata(dataset, firsts[0], sorted, err);
done:
    bt_vec_free(&distinct.firsts);
    bt_free(distinct.slots);
    bt_free(job.known);
    bt_free(sorted);
    return status;
}

static void drop_markers(batten_dataset *dataset) {
    size_t kept = 0;
    for (size_t i = 0; i < dataset->fragment_count; i++) {
        if (dataset->fragments[i].schema) dataset->fragments[kept++] = dataset->fragments[i];
    }
    dataset->fragment_count = kept;
}

/* Hands the files that are still open from unifying their schemas to the dataset, which keeps a few
 * open. It notes for each whether its rows need a cast, so the columns must be final. */
static void keep_open(batten_dataset *dataset) {
    for (size_t i = 0; i < BT_MIN(dataset->fragment_count, kept_open(dataset)); i++) {
        bt_snapshot *snapshot = dataset->fragments[i].snapshot;
        if (!snapshot) continue;
        dataset->fragments[i].snapshot = NULL;
        bt_fragment_keep(dataset, &dataset->fragments[i], snapshot);
        bt_release(snapshot);
    }
}

batten_status bt_dataset_unify(batten_dataset *dataset, const batten_dataset *previous,
                               batten_error *err) {
    bt_vec found = {0};
    batten_status status = BATTEN_OK;
    for (size_t i = 0; i < dataset->origin_count && status == BATTEN_OK; i++) {
        status = bt_discover_fragments(dataset, dataset->origins[i], &found, err);
    }
    dataset->fragments = BT_VEC_ITEMS(&found, bt_fragment);
    dataset->fragment_count = BT_VEC_COUNT(&found, bt_fragment);
    BT_TRY(status);
    BT_TRY(survey_files(dataset, previous, err));
    drop_markers(dataset);
    BT_TRY(bt_partition_add_columns(dataset, err));
    BT_TRY(bt_apply_declared_columns(dataset, err));
    keep_open(dataset);
    return bt_dataset_count_rows(dataset, err);
}
