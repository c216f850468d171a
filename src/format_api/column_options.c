#include "format_api/column_options.h"

#include "codec/compress.h"
#include "type/layout.h"

static batten_column_options *named_at(const bt_column_options *options, size_t number) {
    return &BT_VEC_ITEMS(&options->named, batten_column_options)[number];
}

static void override(batten_column_options *to, const batten_column_options *from) {
    if (from->compression != BATTEN_COMPRESSION_AUTO) to->compression = from->compression;
    if (from->has_compression_level) to->compression_level = from->compression_level;
    to->has_compression_level |= from->has_compression_level;
    to->bloom_filter |= from->bloom_filter;
    if (from->bloom_false_positive_rate > 0)
        to->bloom_false_positive_rate = from->bloom_false_positive_rate;
    to->encodings |= from->encodings;
    to->no_dictionary |= from->no_dictionary;
    to->no_statistics |= from->no_statistics;
    to->full_page_index |= from->full_page_index;
    if (from->page_rows > 0) to->page_rows = from->page_rows;
    if (from->page_bytes > 0) to->page_bytes = from->page_bytes;
    if (from->sort_key == 0) return;
    to->sort_key = from->sort_key;
    to->descending = from->descending;
    to->nulls_first = from->nulls_first;
}

int bt_compression_level_of(const batten_column_options *options) {
    return options->has_compression_level ? options->compression_level : BT_FAST_LEVEL;
}

/* ---- Checking them by themselves ---- */

static const struct {
    const char *name;
    int least_level, most_level; /* Both 0 if it has no levels. */
} codecs[] = {
    [BATTEN_COMPRESSION_AUTO] = {"zstd", BT_ZSTD_LEAST_LEVEL, 22},
    [BATTEN_COMPRESSION_NONE] = {"none"},
    [BATTEN_COMPRESSION_ZSTD] = {"zstd", BT_ZSTD_LEAST_LEVEL, 22},
    [BATTEN_COMPRESSION_LZ4] = {"lz4", 1, 12},
    [BATTEN_COMPRESSION_SNAPPY] = {"snappy"},
    [BATTEN_COMPRESSION_GZIP] = {"gzip", 1, 12},
    [BATTEN_COMPRESSION_BROTLI] = {"brotli", 0, 11},
};

static batten_status check_ranges(const batten_column_options *given, batten_error *err) {
    const char *wrong = NULL;
    if ((unsigned)given->compression >= BT_COUNT_OF(codecs)) wrong = "compression";
    if (!(given->bloom_false_positive_rate >= 0 && given->bloom_false_positive_rate < 1))
        wrong = "bloom_false_positive_rate";
    if (given->encodings > (BATTEN_ENCODING_DELTA | BATTEN_ENCODING_BYTE_STREAM_SPLIT))
        wrong = "encodings";
    if (given->page_rows < 0) wrong = "page_rows";
    if (given->page_bytes < 0) wrong = "page_bytes";
    if (given->sort_key < 0 || (given->sort_key > 0 && !given->name)) wrong = "sort_key";
    return wrong ? bt_fail(err, BATTEN_INVALID, "the option `%s` is out of range", wrong)
                 : BATTEN_OK;
}

/* A level that a column only inherits is passed over if its codec has none. */
static batten_status check_level(const batten_column_options *options, bool is_inherited,
                                 batten_error *err) {
    if (!options->has_compression_level) return BATTEN_OK;
    const char *codec = codecs[options->compression].name;
    int least = codecs[options->compression].least_level;
    int most = codecs[options->compression].most_level;
    if (most == 0) {
        if (is_inherited) return BATTEN_OK;
        return bt_fail(err, BATTEN_INVALID, "the compression \"%s\" takes no `compression_level`",
                       codec);
    }
    if (options->compression_level >= least && options->compression_level <= most) return BATTEN_OK;
    return bt_fail(err, BATTEN_INVALID, "the `compression_level` of %s is from %d to %d, not %d",
                   codec, least, most, options->compression_level);
}

/* What the options with this name come to, with those of the fields around it. */
static batten_column_options with_enclosing(const bt_column_options *options, batten_bytes name) {
    batten_column_options sum = options->common;
    for (size_t size = 0; size <= name.size; size++) {
        if (size < name.size && name.data[size] != '.') continue;
        size_t number = bt_names_find(&options->names, (batten_bytes){name.data, size});
        if (number != BT_NO_NAME) override(&sum, named_at(options, number));
    }
    return sum;
}

static batten_status check_levels(const bt_column_options *options, batten_error *err) {
    bool is_passed_on = false;
    for (size_t i = 0; i < bt_names_count(&options->names); i++) {
        batten_bytes name = bt_name_at(&options->names, i);
        batten_column_options sum = with_enclosing(options, name);
        is_passed_on |= codecs[sum.compression].most_level > 0;
        batten_status status = check_level(&sum, !named_at(options, i)->has_compression_level, err);
        if (status != BATTEN_OK) bt_error_prefix(err, "column \"%s\"", (const char *)name.data);
        BT_TRY(status);
    }
    return check_level(&options->common, is_passed_on, err);
}

static batten_status add(bt_column_options *options, const batten_column_options *given,
                         batten_error *err) {
    BT_TRY(check_ranges(given, err));
    if (!given->name) {
        override(&options->common, given);
        return BATTEN_OK;
    }
    size_t number = bt_names_find(&options->names, bt_text(given->name));
    if (number == BT_NO_NAME) {
        number = bt_names_count(&options->names);
        bt_vec_append_zeros(&options->named, sizeof *given);
        BT_TRY(bt_vec_check(&options->named, err));
        BT_TRY(bt_names_add(&options->names, bt_text(given->name), err));
    }
    override(named_at(options, number), given);
    return BATTEN_OK;
}

batten_status bt_column_options_init(bt_column_options *options, batten_compression compression,
                                     const batten_column_options *given, size_t count,
                                     batten_error *err) {
    options->common.compression = compression;
    for (size_t i = 0; i < count; i++) {
        batten_column_options next;
        BT_TRY(
            bt_options_copy(&next, sizeof next, (const char *)given + i * given->struct_size, err));
        BT_TRY(add(options, &next, err));
    }
    return check_levels(options, err);
}

void bt_column_options_free(bt_column_options *options) {
    bt_names_free(&options->names);
    bt_vec_free(&options->named);
}

/* The name of an option that is set and that Arrow cannot have, even for all columns; or NULL. */
static const char *parquet_option_in(const batten_column_options *options) {
    if (options->bloom_filter) return "`bloom_filters`";
    if (options->encodings != 0) return "`encodings`";
    if (options->no_dictionary) return "`no_dictionary`";
    if (options->no_statistics) return "`no_statistics`";
    if (options->full_page_index) return "`full_page_index`";
    if (options->page_rows > 0) return "`page_rows`";
    if (options->page_bytes > 0) return "`page_bytes`";
    return options->sort_key > 0 ? "`sort_key`" : NULL;
}

bool bt_column_options_are_set(const bt_column_options *options) {
    const batten_column_options *common = &options->common;
    return bt_names_count(&options->names) > 0 || common->compression != BATTEN_COMPRESSION_AUTO ||
           common->has_compression_level || parquet_option_in(common);
}

batten_status bt_column_options_check_arrow(const bt_column_options *options, batten_error *err) {
    const char *wrong = parquet_option_in(&options->common);
    for (size_t i = 0; i < bt_names_count(&options->names) && !wrong; i++) {
        const batten_column_options *named = named_at(options, i);
        if (named->has_compression_level) wrong = "`compression_level` by column";
        if (named->compression != BATTEN_COMPRESSION_AUTO) wrong = "`compression` by column";
        if (parquet_option_in(named)) wrong = parquet_option_in(named);
    }
    if (wrong) return bt_fail(err, BATTEN_UNSUPPORTED, "the Arrow formats cannot have %s", wrong);
    if (!options->common.has_compression_level ||
        options->common.compression != BATTEN_COMPRESSION_AUTO) {
        return BATTEN_OK;
    }
    return bt_fail(err, BATTEN_INVALID,
                   "the Arrow formats are uncompressed by default, so a `compression_level` needs "
                   "the compression zstd or lz4");
}

/* ---- Matching them with a schema ---- */

typedef struct walk {
    const bt_column_options *options;
    bt_vec path;
    bt_vec *leaves; /* Or NULL. */
    bool *is_found; /* For each name; or NULL, to check nothing. */
} walk;

const char *bt_why_no_bloom_filter(const batten_schema *type) {
    enum { LONGEST_EXACT_DECIMAL = 38 };
    if (type->type == BATTEN_TYPE_BOOL)
        return "is boolean, so it cannot be one of the `bloom_filters`";
    /* DuckDB reads these as wider floats, and looks in the filter for those. */
    if (type->type == BATTEN_TYPE_FLOAT16 ||
        (bt_is_decimal(type->type) && type->precision > LONGEST_EXACT_DECIMAL)) {
        return "is float16 or a decimal of over 38 digits, so it cannot be one of the "
               "`bloom_filters`: DuckDB would miss its rows";
    }
    return NULL;
}

static batten_status check_field(const batten_schema *field, const batten_column_options *given,
                                 bool is_in_list, batten_bytes name, batten_error *err) {
    const char *wrong = given->bloom_filter ? bt_why_no_bloom_filter(field) : NULL;
    if (given->sort_key > 0 && (is_in_list || field->child_count > 0))
        wrong = "is not one value in each row, so it cannot have a `sort_key`";
    if (!wrong) return BATTEN_OK;
    return bt_fail(err, BATTEN_SCHEMA, "column \"%s\" %s", (const char *)name.data, wrong);
}

static batten_status walk_children(walk *state, const batten_schema *parent,
                                   const batten_column_options *inherited, bool is_root,
                                   bool is_in_list, batten_error *err) {
    bool are_named = parent->type == BATTEN_TYPE_STRUCT;
    is_in_list |= !are_named;
    size_t path_size = state->path.size;
    for (size_t i = 0; i < parent->child_count; i++, state->path.size = path_size) {
        const batten_schema *field = bt_schema_decoded(parent->children[i]);
        batten_column_options own = *inherited;
        size_t number = BT_NO_NAME;
        if (are_named && state->options && bt_names_count(&state->options->names) > 0) {
            const char *name = parent->children[i]->name;
            if (!is_root) bt_vec_append_byte(&state->path, '.');
            bt_vec_append(&state->path, name, strlen(name));
            BT_TRY(bt_vec_check(&state->path, err));
            number = bt_names_find(&state->options->names, bt_vec_bytes(&state->path));
        }
        if (number != BT_NO_NAME) override(&own, named_at(state->options, number));
        if (number != BT_NO_NAME && state->is_found) {
            state->is_found[number] = true;
            BT_TRY(check_field(field, named_at(state->options, number), is_in_list,
                               bt_name_at(&state->options->names, number), err));
        }
        if (field->child_count > 0) {
            BT_TRY(walk_children(state, field, &own, false, is_in_list, err));
        } else if (state->leaves) {
            bt_vec_append(state->leaves, &own, sizeof own);
        }
    }
    return BATTEN_OK;
}

batten_status bt_column_options_check_names(const bt_column_options *options,
                                            const batten_schema *schema, batten_error *err) {
    size_t count = bt_names_count(&options->names);
    if (count == 0) return BATTEN_OK;
    walk state = {options, .is_found = bt_alloc_zeroed(count, sizeof(bool))};
    if (!state.is_found) return bt_no_memory(err);
    batten_status status = walk_children(&state, schema, &options->common, true, false, err);
    for (size_t i = 0; i < count && status == BATTEN_OK; i++) {
        if (state.is_found[i]) continue;
        const char *option = parquet_option_in(named_at(options, i));
        status = bt_fail(err, BATTEN_SCHEMA, "the option %s names \"%s\", which is no column",
                         option ? option : "`compression` or `compression_level`",
                         (const char *)bt_name_at(&options->names, i).data);
    }
    bt_free(state.is_found);
    bt_vec_free(&state.path);
    return status;
}

batten_status bt_column_options_resolve(const bt_column_options *options,
                                        batten_column_options defaults, const batten_schema *schema,
                                        bt_vec *out, batten_error *err) {
    if (options) override(&defaults, &options->common);
    walk state = {options, .leaves = out};
    batten_status status = walk_children(&state, schema, &defaults, true, false, err);
    bt_vec_free(&state.path);
    return status == BATTEN_OK ? bt_vec_check(out, err) : status;
}
