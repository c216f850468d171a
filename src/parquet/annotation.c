#include "parquet/annotation.h"

#include <stdlib.h>

#include "codec/base64.h"
#include "format_api/annotation.h"

#define UTC_TIME "UTC"

/* In place of the number of children, for a group that could not be written in its own structure.
 */
enum { UNWRITABLE_GROUP = -1 };

static const struct {
    const char *text;
    bt_pq_logical_kind kind;
    bt_pq_physical physical;
    int32_t type_length;
} named[] = {
    {"ENUM", BT_PQ_LOGICAL_ENUM, BT_PQ_BYTE_ARRAY, 0},
    {"BSON", BT_PQ_LOGICAL_BSON, BT_PQ_BYTE_ARRAY, 0},
    {"INTERVAL", BT_PQ_LOGICAL_INTERVAL, BT_PQ_FIXED_LEN_BYTE_ARRAY, 12},
};

/* Whether the annotation is beyond Batten's understanding, so that it reads the storage type. A
 * known one on a type that it does not allow is not: it means nothing, and is not passed on. */
static bool is_opaque(const bt_pq_logical *logical) {
    return logical->kind == BT_PQ_LOGICAL_OTHER ||
           (logical->kind == BT_PQ_LOGICAL_DECIMAL && logical->precision > BT_PQ_MAX_PRECISION);
}

/* A repeated child reads as a list, which is written with two more groups around it. */
static int32_t writable_children(const bt_pq_node *node) {
    for (size_t i = 0; i < node->child_count; i++) {
        if (node->children[i].repetition == BT_PQ_REPEATED) return UNWRITABLE_GROUP;
    }
    return (int32_t)node->child_count;
}

static void put_opaque(const bt_pq_node *node, bt_vec *text) {
    bt_thrift in = bt_thrift_over(node->element);
    bt_pq_element stored = bt_pq_element_parse(&in);
    if (!is_opaque(&stored.logical)) return;
    bool has_length = node->is_leaf && node->physical == BT_PQ_FIXED_LEN_BYTE_ARRAY;
    bt_vec_printf(text, "%d,%d,%d,%d,%d,%d,", node->is_leaf ? stored.physical : -1,
                  has_length ? stored.type_length : 0, writable_children(node), stored.converted,
                  stored.scale, stored.precision);
    bt_base64_encode(stored.logical_type, text);
    bt_vec_append_byte(text, 0);
}

void bt_pq_annotation_put(const bt_pq_node *node, bt_vec *text) {
    const bt_pq_logical *logical = &node->logical;
    if (logical->kind == BT_PQ_LOGICAL_OTHER) put_opaque(node, text);
    if (!node->is_leaf) return;
    if (logical->kind == BT_PQ_LOGICAL_TIME && logical->is_utc) {
        bt_vec_append(text, UTC_TIME, sizeof UTC_TIME);
    }
    for (size_t i = 0; i < BT_COUNT_OF(named); i++) {
        if (logical->kind != named[i].kind) continue;
        bt_vec_append(text, named[i].text, strlen(named[i].text) + 1);
    }
}

/* False if the text, which a file may have supplied, is not that of an opaque annotation. */
static bool parse_opaque(const char *text, bt_vec *scratch, bt_pq_element *out) {
    int32_t *numbers[] = {&out->physical,  &out->type_length, &out->child_count,
                          &out->converted, &out->scale,       &out->precision};
    for (size_t i = 0; i < BT_COUNT_OF(numbers); i++) {
        char *end;
        long long number = strtoll(text, &end, 10);
        if (end == text || *end != ',' || number != (int32_t)number) return false;
        *numbers[i] = (int32_t)number;
        text = end + 1;
    }
    scratch->size = 0;
    if (!bt_base64_decode(bt_text(text), scratch)) return false;
    out->logical_type = bt_vec_bytes(scratch);
    return bt_pq_element_interpret(out) && is_opaque(&out->logical);
}

static batten_status apply_opaque(const batten_schema *field, const char *text,
                                  bt_pq_element *element, bt_vec *scratch, batten_error *err) {
    bt_pq_element kept = *element;
    if (!parse_opaque(text, scratch, &kept)) return bt_vec_check(scratch, err);
    if (kept.physical != element->physical || kept.type_length != element->type_length) {
        return BATTEN_OK;
    }
    if (kept.child_count == UNWRITABLE_GROUP) {
        return bt_fail(err, BATTEN_UNSUPPORTED,
                       "column \"%s\" has an unknown Parquet type around a repeated field, which "
                       "cannot be written again",
                       field->name);
    }
    if (kept.child_count != element->child_count) return BATTEN_OK;
    *element = kept;
    element->logical.kind = BT_PQ_LOGICAL_OTHER;
    return BATTEN_OK;
}

batten_status bt_pq_annotation_apply(const batten_schema *field, bt_pq_element *element,
                                     bt_vec *scratch, batten_error *err) {
    const batten_bytes *value = bt_schema_lookup(field, BT_ANNOTATION_KEY);
    if (!value) return BATTEN_OK;
    const char *text = (const char *)value->data;
    bt_pq_logical *logical = &element->logical;
    if (logical->kind == BT_PQ_LOGICAL_TIME) logical->is_utc = strcmp(text, UTC_TIME) == 0;
    if (logical->kind != BT_PQ_LOGICAL_NONE) return BATTEN_OK;
    for (size_t i = 0; i < BT_COUNT_OF(named); i++) {
        if (strcmp(text, named[i].text) == 0 && element->physical == (int32_t)named[i].physical &&
            element->type_length == named[i].type_length) {
            logical->kind = named[i].kind;
            return BATTEN_OK;
        }
    }
    return apply_opaque(field, text, element, scratch, err);
}
