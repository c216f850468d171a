#include "metadata/geoparquet.h"

#include "metadata/document.h"
#include "scalar/charconv.h"

static bool same_json(const bt_json *a, const bt_json *b) {
    if (bt_json_type_of(a) != bt_json_type_of(b) || bt_json_count(a) != bt_json_count(b))
        return false;
    if (!bt_json_is_container(a))
        return bt_json_type_of(a) == BT_JSON_NULL ||
               bt_bytes_equal(bt_json_text(a), bt_json_text(b));
    const bt_json *theirs = bt_json_first(b);
    for (const bt_json *ours = bt_json_first(a); ours; ours = bt_json_next(a, ours)) {
        if (!same_json(ours, theirs)) return false;
        if (bt_json_type_of(a) == BT_JSON_OBJECT &&
            !same_json(bt_json_value_of(ours), bt_json_value_of(theirs))) {
            return false;
        }
        theirs = bt_json_next(b, theirs);
    }
    return true;
}

static bool says(const bt_json *value, const char *text) {
    return bt_bytes_equal(bt_json_text(value), bt_text(text));
}

/* Whether the columns that give each row's bounding box are all in `schema`. */
static bool has_covering(const bt_json *entry, const batten_schema *schema) {
    const bt_json *paths = bt_json_get(bt_json_get(entry, "covering"), "bbox");
    for (const bt_json *key = bt_json_first(paths); key; key = bt_json_next(paths, key)) {
        const bt_json *path =
            bt_json_type_of(paths) == BT_JSON_OBJECT ? bt_json_value_of(key) : NULL;
        const batten_schema *field = schema;
        for (const bt_json *name = bt_json_first(path); name; name = bt_json_next(path, name))
            field = bt_field_named(field, bt_json_string(name));
        if (!field) return false;
    }
    return true;
}

static const bt_json *columns_of(const bt_document *geo) {
    const bt_json *columns = bt_json_get(geo->root, "columns");
    return bt_json_type_of(columns) == BT_JSON_OBJECT ? columns : NULL;
}

batten_status bt_geoparquet_revise(batten_schema **schema, batten_error *err) {
    bt_document geo = bt_document_open(*schema, BT_GEOPARQUET_KEY);
    const bt_json *columns = columns_of(&geo), *primary = bt_json_get(geo.root, "primary_column");
    const char *remaining = NULL;
    for (const bt_json *key = bt_json_first(columns); key; key = bt_json_next(columns, key)) {
        const bt_json *entry = bt_json_value_of(key);
        if (!bt_field_named(*schema, bt_json_string(key))) {
            bt_document_remove(&geo, entry);
            continue;
        }
        if (!remaining) remaining = bt_json_string(key);
        if (!has_covering(entry, *schema)) bt_document_remove(&geo, bt_json_get(entry, "covering"));
    }
    geo.is_removed = bt_json_first(columns) && !remaining;
    if (remaining && !bt_field_named(*schema, bt_json_string(primary))) {
        bt_document_quote(&geo, remaining);
        bt_document_replace(&geo, primary, "");
    }
    return bt_document_save(&geo, schema, err);
}

/* With no "crs" at all, coordinates are longitude and latitude on WGS 84. GeoParquet fixes the
 * order of the axes, so EPSG:4326 means the same. A null "crs" is an unknown one. */
static bool is_wgs84(const bt_json *entry) {
    const bt_json *id = bt_json_get(bt_json_get(entry, "crs"), "id");
    const bt_json *authority = bt_json_get(id, "authority"), *code = bt_json_get(id, "code");
    if (id) return says(code, says(authority, "OGC") ? "CRS84" : "4326");
    for (const bt_json *key = bt_json_first(entry); key; key = bt_json_next(entry, key)) {
        if (says(key, "crs")) return false;
    }
    return true;
}

/* Releases of PROJ describe one system in different words, so its identifier counts first. */
static bool same_reference_system(const bt_json *ours, const bt_json *theirs) {
    if (is_wgs84(ours) || is_wgs84(theirs)) return is_wgs84(ours) && is_wgs84(theirs);
    const bt_json *a = bt_json_get(ours, "crs"), *b = bt_json_get(theirs, "crs");
    const bt_json *a_id = bt_json_get(a, "id"), *b_id = bt_json_get(b, "id");
    return a_id && b_id ? same_json(a_id, b_id) : same_json(a, b);
}

static bool same_member(const bt_json *ours, const bt_json *theirs, const char *key) {
    return same_json(bt_json_get(ours, key), bt_json_get(theirs, key));
}

static batten_status check_alike(const char *name, const bt_json *ours, const bt_json *theirs,
                                 batten_error *err) {
    const char *differs = NULL;
    if (!same_member(ours, theirs, "encoding")) differs = "encoding";
    if (!same_member(ours, theirs, "epoch")) differs = "coordinate epoch";
    if (says(bt_json_get(ours, "edges"), "spherical") !=
        says(bt_json_get(theirs, "edges"), "spherical"))
        differs = "kind of edges";
    if (!same_reference_system(ours, theirs)) differs = "coordinate reference system (crs)";
    if (!differs) return BATTEN_OK;
    return bt_fail(err, BATTEN_SCHEMA, "field '%s': its geometries have another %s than the others",
                   name, differs);
}

/* The minima and then the maxima, on two or three axes. */
typedef struct box {
    size_t count;
    const bt_json *texts[6];
    double numbers[6];
} box;

/* False also for a box that crosses the antimeridian, whose minimum lies above its maximum. */
static bool read_box(const bt_json *entry, box *out) {
    const bt_json *list = bt_json_get(entry, "bbox"), *item = bt_json_first(list);
    out->count = bt_json_count(list);
    if (out->count != 4 && out->count != 6) return false;
    for (size_t i = 0; i < out->count; i++, item = bt_json_next(list, item)) {
        out->texts[i] = item;
        batten_bytes text = bt_json_text(item);
        if (bt_json_type_of(item) == BT_JSON_STRING ||
            !bt_double_of_chars((const char *)text.data, text.size, &out->numbers[i]))
            return false;
    }
    return out->numbers[0] <= out->numbers[out->count / 2];
}

static void unite_boxes(bt_document *geo, const bt_json *ours, const bt_json *theirs) {
    box a, b;
    if (!read_box(ours, &a) || !read_box(theirs, &b) || a.count != b.count) {
        bt_document_remove(geo, bt_json_get(ours, "bbox"));
        return;
    }
    for (size_t i = 0; i < a.count; i++) {
        if (i < a.count / 2 ? b.numbers[i] < a.numbers[i] : b.numbers[i] > a.numbers[i])
            bt_document_replace(geo, a.texts[i], (const char *)bt_json_text(b.texts[i]).data);
    }
}

static bool has_item(const bt_json *list, const bt_json *wanted) {
    const bt_json *item = bt_json_first(list);
    while (item && !same_json(item, wanted)) item = bt_json_next(list, item);
    return item != NULL;
}

/* An empty list means that the types are unknown. */
static void unite_types(bt_document *geo, const bt_json *ours, const bt_json *theirs) {
    enum { MOST_TYPES = 64 }; /* There are fewer, so this only bounds the work. */
    const bt_json *a = bt_json_get(ours, "geometry_types"),
                  *b = bt_json_get(theirs, "geometry_types");
    if (bt_json_type_of(a) != BT_JSON_ARRAY || !bt_json_first(a)) return;
    if (!bt_json_first(b) || bt_json_count(b) > MOST_TYPES) {
        bt_document_replace(geo, a, "[]");
        return;
    }
    for (const bt_json *type = bt_json_first(b); type; type = bt_json_next(b, type)) {
        if (has_item(a, type)) continue;
        bt_json_print(type, &geo->text);
        bt_document_append(geo, a, "");
    }
}

/* `theirs` is NULL if the new rows came with no description. */
static void sum_up(bt_document *geo, const bt_json *ours, const bt_json *theirs,
                   const bt_addition *addition) {
    if (!same_member(ours, theirs, "covering"))
        bt_document_remove(geo, bt_json_get(ours, "covering"));
    if (!same_member(ours, theirs, "orientation"))
        bt_document_remove(geo, bt_json_get(ours, "orientation"));
    /* A writer gives up the summary once. A new one for each batch could cost a rewrite each time,
     * and rows may well have borrowed their description from the file that they are added to. */
    bool is_same_table = !addition->follows_commit && same_json(ours, theirs);
    if (addition->rows && !is_same_table) theirs = NULL;
    unite_boxes(geo, ours, theirs);
    unite_types(geo, ours, theirs);
}

static batten_status combine_columns(bt_document *geo, const bt_document *other,
                                     const batten_schema *schema, const bt_addition *addition,
                                     batten_error *err) {
    const bt_json *held = columns_of(geo), *given = columns_of(other);
    for (size_t i = 0; held && i < schema->child_count; i++) {
        const char *name = schema->children[i]->name;
        const bt_json *ours = bt_json_get(held, name), *theirs = bt_json_get(given, name);
        if (ours && theirs) BT_TRY(check_alike(name, ours, theirs, err));
        if (ours && (!addition->schema || bt_field_named(addition->schema, name))) {
            sum_up(geo, ours, theirs, addition);
        } else if (!ours && theirs) {
            bt_document_quote(geo, name);
            bt_vec_append_byte(&geo->text, ':');
            bt_json_print(theirs, &geo->text);
            bt_document_append(geo, held, "");
        }
    }
    return bt_vec_check(&other->edits, err);
}

static batten_status combine(batten_schema **schema, const bt_addition *addition,
                             batten_error *err) {
    bt_document geo = bt_document_open(*schema, BT_GEOPARQUET_KEY);
    bt_document other = bt_document_open(geo.root ? addition->schema : NULL, BT_GEOPARQUET_KEY);
    batten_status status = combine_columns(&geo, &other, *schema, addition, err);
    bt_document_free(&other);
    if (status == BATTEN_OK) return bt_document_save(&geo, schema, err);
    bt_document_free(&geo);
    return status;
}

batten_status bt_geoparquet_combine(batten_schema **schema, const bt_addition *addition,
                                    batten_error *err) {
    if (bt_schema_lookup(*schema, BT_GEOPARQUET_KEY)) return combine(schema, addition, err);
    const batten_bytes *theirs =
        addition->schema ? bt_schema_lookup(addition->schema, BT_GEOPARQUET_KEY) : NULL;
    if (!theirs || addition->rows_before == 0) return BATTEN_OK;
    /* The first description arrives late. It is the earlier rows that it does not sum up. */
    BT_TRY(bt_metadata_set(schema, BT_GEOPARQUET_KEY, theirs, err));
    BT_TRY(combine(schema, &(bt_addition){0}, err));
    return bt_geoparquet_revise(schema, err);
}
