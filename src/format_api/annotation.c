#include "format_api/annotation.h"

#include "type/class.h"

static const batten_bytes *annotation_of(const batten_schema *field) {
    return bt_schema_lookup(field, BT_ANNOTATION_KEY);
}

static bool has_annotations(const batten_schema *schema) {
    for (size_t i = 0; i < schema->child_count; i++) {
        if (has_annotations(schema->children[i])) return true;
    }
    return annotation_of(schema) != NULL;
}

const batten_schema *bt_find_unknown_arrow_type(const batten_schema *schema) {
    const batten_bytes *annotation = annotation_of(schema);
    if (annotation && bt_bytes_equal(*annotation, bt_text(BT_UNKNOWN_ARROW_TYPE))) return schema;
    const batten_schema *found = NULL;
    for (size_t i = 0; i < schema->child_count && !found; i++)
        found = bt_find_unknown_arrow_type(schema->children[i]);
    return found;
}

batten_status bt_schema_without_annotations(const batten_schema *schema, batten_schema **out,
                                            batten_error *err) {
    *out = has_annotations(schema) ? NULL : bt_retain(schema);
    if (*out) return BATTEN_OK;
    batten_schema **children = bt_alloc_zeroed(schema->child_count, sizeof *children);
    if (!children) return bt_no_memory(err);
    bt_vec pairs = {0};
    batten_schema plan = *schema;
    plan.children = children;
    batten_status status;
    for (size_t i = 0; i < schema->child_count; i++) {
        BT_TRY_OR_DONE(bt_schema_without_annotations(schema->children[i], &children[i], err));
    }
    for (size_t i = 0; i < schema->metadata_count; i++) {
        if (bt_bytes_equal(schema->metadata[i].key, bt_text(BT_ANNOTATION_KEY))) continue;
        bt_vec_append(&pairs, &schema->metadata[i], sizeof *schema->metadata);
    }
    status = bt_schema_new_with_pairs(plan, &pairs, out, err);
done:
    bt_vec_free(&pairs);
    bt_schemas_free(children, schema->child_count);
    return status;
}

typedef bool (*field_test)(const batten_schema *held, const batten_schema *other);

/* Pairs the fields of two schemas, and returns the first of `other` that passes the test. */
static const batten_schema *find_pair(const batten_schema *held, const batten_schema *other,
                                      bool is_by_name, field_test test) {
    if (test(held, other)) return other;
    held = bt_schema_decoded(held);
    other = bt_schema_decoded(other);
    is_by_name = is_by_name && held->type == BATTEN_TYPE_STRUCT;
    for (size_t i = 0; i < other->child_count; i++) {
        size_t match = is_by_name ? bt_find_child(held, other->children[i]->name, i) : i;
        if (match >= held->child_count) continue;
        const batten_schema *found = find_pair(held->children[match], other->children[i],
                                               held->type != BATTEN_TYPE_MAP, test);
        if (found) return found;
    }
    return NULL;
}

/* The unit of a time is free to change, since its annotation only gives the zone. */
static bool has_same_storage(const batten_schema *a, const batten_schema *b) {
    bt_class class = bt_class_of(a);
    if (class != bt_class_of(b)) return false;
    a = bt_schema_decoded(a);
    b = bt_schema_decoded(b);
    if (class == BT_CLASS_TIME) return true;
    if (class == BT_CLASS_BINARY) return a->fixed_size == b->fixed_size;
    return a->type == b->type && a->child_count == b->child_count;
}

static bool conflict(const batten_schema *held, const batten_schema *other) {
    const batten_bytes *first = annotation_of(held), *second = annotation_of(other);
    return first && second && !(bt_bytes_equal(*first, *second) && has_same_storage(held, other));
}

batten_status bt_check_annotations_agree(const batten_schema *held, const batten_schema *other,
                                         batten_error *err) {
    if (held == other || !has_annotations(other)) return BATTEN_OK;
    const batten_schema *field = find_pair(held, other, true, conflict);
    if (!field) return BATTEN_OK;
    return bt_fail(err, BATTEN_SCHEMA,
                   "column \"%s\" has a Parquet type that Arrow lacks, and the new values are of "
                   "another type",
                   field->name);
}

static bool differ(const batten_schema *held, const batten_schema *other) {
    if (other->type == BATTEN_TYPE_NULL) return false;
    return conflict(held, other) || !annotation_of(held) != !annotation_of(other);
}

const batten_schema *bt_find_other_annotation(const batten_schema *held,
                                              const batten_schema *other) {
    return held == other ? NULL : find_pair(held, other, true, differ);
}
