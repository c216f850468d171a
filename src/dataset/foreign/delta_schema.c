#include "dataset/foreign/delta_schema.h"

#include <stdlib.h>

#include "codec/json.h"
#include "type/field.h"

static batten_schema plan_of_scalar(const char *name) {
    static const struct {
        const char *name;
        batten_schema plan;
    } scalars[] = {
        {"boolean", {.type = BATTEN_TYPE_BOOL}},
        {"byte", {.type = BATTEN_TYPE_INT8}},
        {"short", {.type = BATTEN_TYPE_INT16}},
        {"integer", {.type = BATTEN_TYPE_INT32}},
        {"long", {.type = BATTEN_TYPE_INT64}},
        {"float", {.type = BATTEN_TYPE_FLOAT32}},
        {"double", {.type = BATTEN_TYPE_FLOAT64}},
        {"string", {.type = BATTEN_TYPE_STRING}},
        {"binary", {.type = BATTEN_TYPE_BINARY}},
        {"date", {.type = BATTEN_TYPE_DATE32}},
        {"timestamp",
         {.type = BATTEN_TYPE_TIMESTAMP, .unit = BATTEN_MICROSECONDS, .time_zone = "UTC"}},
        {"timestamp_ntz", {.type = BATTEN_TYPE_TIMESTAMP, .unit = BATTEN_MICROSECONDS}},
    };
    for (size_t i = 0; i < BT_COUNT_OF(scalars); i++) {
        if (strcmp(name, scalars[i].name) == 0) return scalars[i].plan;
    }
    if (!bt_bytes_start_with(bt_text(name), bt_text("decimal(")))
        return (batten_schema){.type = BATTEN_TYPE_NULL};
    char *end;
    unsigned long precision = strtoul(name + strlen("decimal("), &end, 10);
    unsigned long scale = *end == ',' ? strtoul(end + 1, NULL, 10) : 0;
    return (batten_schema){.type = BATTEN_TYPE_DECIMAL128,
                           .precision = (int32_t)BT_MIN(precision, INT32_MAX),
                           .scale = (int32_t)BT_MIN(scale, INT32_MAX)};
}

static batten_status field_of(const bt_json *type, const char *name, bool nullable,
                              batten_schema **out, batten_error *err);

static batten_status struct_of(const bt_json *fields, batten_schema plan, batten_schema **out,
                               batten_error *err) {
    batten_schema **children = bt_alloc_zeroed(bt_json_count(fields), sizeof *children);
    batten_status status = children ? BATTEN_OK : bt_no_memory(err);
    for (const bt_json *field = bt_json_first(fields); field && status == BATTEN_OK;
         field = bt_json_next(fields, field)) {
        const char *name = bt_json_string(bt_json_get(field, "name"));
        status = name ? field_of(bt_json_get(field, "type"), name, true,
                                 &children[plan.child_count++], err)
                      : bt_corrupt(err, "a field has no name");
    }
    plan.type = BATTEN_TYPE_STRUCT;
    plan.children = children;
    if (status == BATTEN_OK) status = bt_schema_new(&plan, out, err);
    bt_schemas_free(children, plan.child_count);
    return status;
}

static batten_status entries_of(const bt_json *map, batten_schema **out, batten_error *err) {
    batten_schema *pair[2] = {0};
    batten_schema plan = {
        .name = "entries", .type = BATTEN_TYPE_STRUCT, .child_count = 2, .children = pair};
    batten_status status;
    BT_TRY_OR_DONE(field_of(bt_json_get(map, "keyType"), "key", false, &pair[0], err));
    BT_TRY_OR_DONE(field_of(bt_json_get(map, "valueType"), "value", true, &pair[1], err));
    status = bt_schema_new(&plan, out, err);
done:
    bt_release(pair[1]);
    bt_release(pair[0]);
    return status;
}

/* The JSON parser bounds the depth. */
static batten_status field_of(const bt_json *type, const char *name, bool nullable,
                              batten_schema **out, batten_error *err) {
    const char *kind =
        bt_json_string(bt_json_is_container(type) ? bt_json_get(type, "type") : type);
    if (!kind) return bt_corrupt(err, "the field '%s' has no type", name);
    batten_schema plan = plan_of_scalar(kind), *child = NULL;
    plan.name = name;
    plan.nullable = nullable;
    if (strcmp(kind, "struct") == 0) return struct_of(bt_json_get(type, "fields"), plan, out, err);
    if (strcmp(kind, "array") == 0) {
        plan.type = BATTEN_TYPE_LIST;
        BT_TRY(field_of(bt_json_get(type, "elementType"), BT_ITEM_NAME, true, &child, err));
    } else if (strcmp(kind, "map") == 0) {
        plan.type = BATTEN_TYPE_MAP;
        BT_TRY(entries_of(type, &child, err));
    }
    plan.children = &child;
    plan.child_count = child != NULL;
    batten_status status = bt_schema_new(&plan, out, err);
    bt_release(child);
    return status;
}

batten_status bt_delta_parse_schema(const char *text, batten_schema **out, batten_error *err) {
    *out = NULL;
    bt_json *root;
    BT_TRY(bt_json_parse(bt_text(text), &root, err));
    batten_status status = struct_of(bt_json_get(root, "fields"), (batten_schema){0}, out, err);
    bt_free(root);
    return status;
}
