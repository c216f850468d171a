#include "writer/storage_schema.h"

#include "cast/widen.h"
#include "type/type_text.h"

batten_status bt_storage_schema(const bt_settings *settings, const batten_schema *schema,
                                batten_schema **out, batten_error *err) {
    *out = NULL;
    if (schema->type != BATTEN_TYPE_STRUCT) {
        return bt_fail(err, BATTEN_SCHEMA, "rows must be records of named columns, not %s values",
                       bt_types[schema->type].name);
    }
    /* An Arrow file may not replace a dictionary, and polars refuses deltas. */
    bool decodes = settings->format != BATTEN_FORMAT_PARQUET && settings->purpose == BT_APPEND;
    batten_schema *stored = decodes ? NULL : bt_retain(schema);
    if (decodes) BT_TRY(bt_schema_without_dictionaries(schema, &stored, err));
    if (!stored->nullable && !*stored->name) {
        *out = stored;
        return BATTEN_OK;
    }
    batten_schema plan = *stored;
    plan.name = NULL;
    plan.nullable = false;
    batten_status status = bt_schema_new(&plan, out, err);
    bt_release(stored);
    return status;
}

batten_status bt_storage_schema_of_new_file(const bt_settings *settings,
                                            const batten_schema *schema, batten_schema **out,
                                            batten_error *err) {
    *out = NULL;
    batten_schema *readable, *stored;
    BT_TRY(bt_field_with_float_scalars(schema, false, &readable, err));
    batten_status status = bt_storage_schema(settings, readable, &stored, err);
    bt_release(readable);
    BT_TRY(status);
    const batten_schema *added = settings->metadata;
    status = bt_schema_with_metadata(stored, added->metadata, added->metadata_count, out, err);
    bt_release(stored);
    return status;
}

/* Whether two types differ only in layout and nullability, such as a list and a large list. */
static bool means_the_same(const batten_schema *a, const batten_schema *b) {
    a = bt_schema_decoded(a);
    b = bt_schema_decoded(b);
    if (bt_schema_same_type(a, b) || (bt_is_string(a->type) && bt_is_string(b->type))) return true;
    if (bt_dtype_is_stored_as_bits(bt_value_dtype(a)))
        return bt_value_dtype(a) == bt_value_dtype(b);
    if (a->fixed_size != b->fixed_size || a->child_count != b->child_count) return false;
    if (bt_is_binary(a->type) && bt_is_binary(b->type)) return true;
    if (a->child_count == 0 ||
        (a->type != b->type && !(bt_is_list(a->type) && bt_is_list(b->type))))
        return false;
    for (size_t i = 0; i < a->child_count; i++) {
        size_t other = i;
        if (a->type == BATTEN_TYPE_STRUCT &&
            batten_schema_find(b, a->children[i]->name, &other, NULL) != BATTEN_OK)
            return false;
        if (!means_the_same(a->children[i], b->children[other])) return false;
    }
    return true;
}

static batten_status describe_mismatch(const batten_schema *declared, const batten_schema *stored,
                                       batten_error *err) {
    bt_vec text = {0};
    bt_schema_to_text(declared, &text);
    bt_vec_printf(&text, ", but stored as ");
    bt_schema_to_text(stored, &text);
    bt_error_set(err, BATTEN_SCHEMA, "field '%s': declared as %.*s", declared->name,
                 text.failed ? 0 : (int)BT_MIN(text.size, 600), (const char *)text.data);
    bt_vec_free(&text);
    return BATTEN_SCHEMA;
}

static batten_status check_declared(const batten_schema *declared, const batten_schema *stored,
                                    batten_error *err) {
    if (bt_schema_same_type(declared, stored)) return BATTEN_OK;
    size_t index;
    for (size_t i = 0; i < declared->child_count; i++) {
        const batten_schema *field = declared->children[i];
        if (batten_schema_find(stored, field->name, &index, NULL) != BATTEN_OK) {
            return bt_fail(err, BATTEN_SCHEMA, "field '%s': declared, but not stored", field->name);
        }
        if (!means_the_same(field, stored->children[index]))
            return describe_mismatch(field, stored->children[index], err);
    }
    for (size_t i = 0; i < stored->child_count; i++) {
        if (batten_schema_find(declared, stored->children[i]->name, &index, NULL) != BATTEN_OK) {
            return bt_fail(err, BATTEN_SCHEMA, "field '%s': stored, but not declared",
                           stored->children[i]->name);
        }
    }
    return BATTEN_OK;
}

/* The schema that a file written with the declared one is read with. */
static batten_status declared_as_read(const bt_settings *settings, batten_schema **out,
                                      batten_error *err) {
    bt_encode_options options = {.is_whole = true};
    bt_encoder *encoder = NULL;
    bt_vec written = {0};
    bt_sink sink = bt_sink_to_vec(&written);
    bt_buffer bytes = {0};
    bt_file *file = NULL;
    bt_snapshot *snapshot = NULL;
    batten_status status;
    BT_TRY_OR_DONE(bt_encoder_new(settings->format, settings->declared, &options, &encoder, err));
    BT_TRY_OR_DONE(encoder->ops->write_header(encoder, &sink, err));
    BT_TRY_OR_DONE(bt_encoder_write_ending(encoder, &sink, err));
    BT_TRY_OR_DONE(bt_vec_to_buffer(&written, &bytes, err));
    BT_TRY_OR_DONE(bt_file_from_memory(&bytes, settings->path, &file, err));
    BT_TRY_OR_DONE(bt_snapshot_open(file, &settings->reading, &snapshot, err));
    *out = bt_retain(snapshot->reader->schema);
done:
    bt_release(snapshot);
    bt_release(file);
    bt_buffer_release(&bytes);
    bt_vec_free(&written);
    bt_release(encoder);
    return status;
}

/* Parquet has no seconds and no date64, so a file may differ from the schema that made it. */
static batten_status check_declared_or_as_read(const bt_settings *settings,
                                               const batten_schema *stored, batten_error *err) {
    batten_status status = check_declared(settings->declared, stored, err);
    if (status != BATTEN_SCHEMA || settings->format != BATTEN_FORMAT_PARQUET) return status;
    batten_schema *as_read = NULL;
    BT_TRY(declared_as_read(settings, &as_read, err));
    status = check_declared(as_read, stored, err);
    bt_release(as_read);
    return status;
}

batten_status bt_storage_schema_check_resumed(const bt_settings *settings,
                                              const batten_schema *stored, batten_error *err) {
    if (settings->declared) BT_TRY(check_declared_or_as_read(settings, stored, err));
    for (size_t i = 0; i < settings->metadata->metadata_count; i++) {
        batten_key_value pair = settings->metadata->metadata[i];
        const batten_bytes *value = bt_schema_lookup(stored, (const char *)pair.key.data);
        if (value && bt_bytes_equal(*value, pair.value)) continue;
        bt_warn(settings, "it keeps the metadata that it was created with, so '%s' is not stored",
                (const char *)pair.key.data);
        break;
    }
    return BATTEN_OK;
}
