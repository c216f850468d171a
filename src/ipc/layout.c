#include "ipc/layout.h"

#include <inttypes.h>
#include <stdlib.h>

#include "ipc/schema_read.h"
#include "ipc/spec.h"

/* One field's use of a dictionary. Several may share an id. */
typedef struct use {
    bt_ipc_dictionary dictionary;
    bt_ipc_field *field;
} use;

typedef struct planner {
    bt_arena *arena;
    const int64_t *ids; /* NULL to number the dictionaries. */
    int64_t dictionaries_met;
    bt_vec uses;
} planner;

bool bt_ipc_has_offsets(const batten_schema *schema) {
    bt_layout layout = bt_layout_of(schema);
    return layout == BT_LAYOUT_BYTES || layout == BT_LAYOUT_LIST || layout == BT_LAYOUT_LIST_VIEW ||
           layout == BT_LAYOUT_DENSE_UNION;
}

bool bt_ipc_has_values(const batten_schema *schema) {
    bt_layout layout = bt_layout_of(schema);
    return layout != BT_LAYOUT_NULL && layout != BT_LAYOUT_LIST && layout != BT_LAYOUT_FIXED_LIST &&
           layout != BT_LAYOUT_STRUCT && layout != BT_LAYOUT_RUN_END;
}

static batten_status plan_children(planner *plan, const batten_schema *parent,
                                   bt_ipc_counts *counts, bt_ipc_field **out, batten_error *err);

static batten_status plan_columns(planner *plan, const batten_schema *parent, bt_ipc_columns *out,
                                  batten_error *err) {
    out->count = parent->child_count;
    return plan_children(plan, parent, &out->totals, &out->fields, err);
}

static batten_status plan_dictionary(planner *plan, bt_ipc_field *field, batten_error *err) {
    int64_t number = plan->dictionaries_met++;
    use found = {.dictionary.id = plan->ids ? plan->ids[number] : number, .field = field};
    BT_TRY(plan_columns(plan, field->schema, &found.dictionary.values, err));
    bt_vec_append(&plan->uses, &found, sizeof found);
    return bt_vec_check(&plan->uses, err);
}

static batten_status plan_children(planner *plan, const batten_schema *parent,
                                   bt_ipc_counts *counts, bt_ipc_field **out, batten_error *err) {
    if (parent->child_count == 0) return BATTEN_OK;
    *out = bt_arena_alloc(plan->arena, parent->child_count, sizeof **out);
    if (!*out) return bt_no_memory(err);
    for (size_t i = 0; i < parent->child_count; i++) {
        const batten_schema *schema = parent->children[i];
        bt_ipc_field *field = &(*out)[i];
        *field = (bt_ipc_field){.schema = schema, .before = *counts};
        counts->nodes++;
        counts->buffers += (size_t)(bt_has_validity(schema) + bt_ipc_has_offsets(schema) +
                                    bt_ipc_has_values(schema));
        counts->views += bt_layout_of(schema) == BT_LAYOUT_VIEWS;
        counts->unions += bt_is_union(schema->type);
        BT_TRY(schema->type == BATTEN_TYPE_DICTIONARY
                   ? plan_dictionary(plan, field, err)
                   : plan_children(plan, schema, counts, &field->children, err));
    }
    return BATTEN_OK;
}

/* Both arguments start with an id. */
static int compare_ids(const void *a, const void *b) {
    int64_t first = bt_load_i64(a), second = bt_load_i64(b);
    return (first > second) - (first < second);
}

/* Fields that share an id must agree on its type. So no dictionary can contain itself. */
static batten_status list_dictionaries(bt_ipc_layout *layout, use *uses, size_t count,
                                       batten_error *err) {
    if (count == 0) return BATTEN_OK;
    layout->dictionaries = bt_arena_alloc(&layout->arena, count, sizeof *layout->dictionaries);
    if (!layout->dictionaries) return bt_no_memory(err);
    qsort(uses, count, sizeof *uses, compare_ids);
    for (size_t i = 0; i < count; i++) {
        const batten_schema *field = uses[i].field->schema;
        if (i == 0 || uses[i].dictionary.id != uses[i - 1].dictionary.id) {
            layout->dictionaries[layout->dictionary_count++] = uses[i].dictionary;
        } else if (!bt_schema_same_type(field->children[0],
                                        uses[i - 1].field->schema->children[0])) {
            return bt_corrupt(err, "field '%s' shares its dictionary with one of another type",
                              field->name);
        }
        uses[i].field->dictionary = layout->dictionary_count - 1;
    }
    return BATTEN_OK;
}

static void destroy_layout(void *object) {
    bt_ipc_layout *layout = object;
    batten_schema_release(layout->schema);
    bt_arena_free(&layout->arena);
}

static batten_status make_layout(const batten_schema *schema, const int64_t *ids,
                                 bt_ipc_layout **out, batten_error *err) {
    *out = NULL;
    bt_ipc_layout *layout = bt_shared_new(sizeof *layout, destroy_layout);
    if (!layout) return bt_no_memory(err);
    layout->schema = batten_schema_retain(schema);
    planner plan = {.arena = &layout->arena, .ids = ids};
    batten_status status;
    BT_TRY_OR_DONE(plan_columns(&plan, schema, &layout->columns, err));
    BT_TRY_OR_DONE(list_dictionaries(layout, BT_VEC_ITEMS(&plan.uses, use),
                                     BT_VEC_COUNT(&plan.uses, use), err));
    *out = bt_retain(layout);
done:
    bt_vec_free(&plan.uses);
    bt_release(layout);
    return status;
}

batten_status bt_ipc_layout_new(const batten_schema *schema, bt_ipc_layout **out,
                                batten_error *err) {
    return make_layout(schema, NULL, out, err);
}

batten_status bt_ipc_layout_read(bt_flat_table table, bt_ipc_layout **out, batten_error *err) {
    *out = NULL;
    int64_t endianness = bt_flat_scalar(table, BT_SCHEMA_ENDIANNESS, 2, 0);
    if (endianness != 0 && endianness != 1) return bt_corrupt(err, "the byte order is unknown");
    batten_schema *schema = NULL;
    bt_vec ids = {0};
    batten_status status;
    BT_TRY_OR_DONE(bt_ipc_schema_read(table, &schema, &ids, err));
    BT_TRY_OR_DONE(make_layout(schema, BT_VEC_ITEMS(&ids, int64_t), out, err));
    (*out)->is_big_endian = endianness == 1;
done:
    batten_schema_release(schema);
    bt_vec_free(&ids);
    return status;
}

batten_status bt_ipc_layout_find(const bt_ipc_layout *layout, int64_t id, size_t *index,
                                 batten_error *err) {
    const bt_ipc_dictionary *found =
        layout->dictionary_count == 0 ? NULL
                                      : bsearch(&id, layout->dictionaries, layout->dictionary_count,
                                                sizeof *found, compare_ids);
    if (!found) return bt_corrupt(err, "no field uses dictionary %" PRId64, id);
    *index = (size_t)(found - layout->dictionaries);
    return BATTEN_OK;
}
