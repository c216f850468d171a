#include "builder/gather.h"

#include "builder/finish.h"
#include "builder/scalars.h"

/* A tape of this size stays in the processor's cache. Finishing also has a cost for each field,
 * present or not, so a wide schema gets a longer one. */
#define FULL_SIZE BT_MIB
#define FULL_SIZE_PER_FIELD (4 * BT_KIB)
#define MAX_FULL_SIZE (8 * BT_MIB)

/* What a checker knows of one field. */
typedef struct rule {
    const batten_schema *field;
    batten_bytes name;
    uint32_t key;   /* The number of that name among the checker's keys. */
    bt_class class; /* BT_CLASS_NULL too for a type whose values are all refused. */
    batten_dtype dtype;
    bool takes_nulls;
    bool keeps_type; /* It is declared or has a value, so its type gives way to no other. */
    struct rule *children;
    size_t required_count; /* Of the children that take no nulls. */

    /* A log repeats its order of keys, so most are found where they were the last time. */
    struct rule *likely_first, *likely_next;
    uint64_t last_record, last_gathering; /* The numbers of those that last had this field. */
} rule;

struct bt_checker {
    batten_schema *schema;
    bool is_declared;
    bt_names keys;
    bt_arena arena;
    rule root;
    size_t field_count;
    uint64_t record_count, gathering_count;
};

struct bt_gathering {
    bt_checker *checker;
    bt_vec tape;
    bt_arena arena;
    uint64_t held_bytes;
    int64_t rows;
    size_t last_row;      /* Its place on the tape. */
    uint64_t used_fields; /* Each takes a slot in every row, once the tape is finished. */
};

/* ---- Compiling ---- */

static bt_class checked_class(const batten_schema *field, const bt_path *path) {
    bt_layout layout = bt_layout_of(field);
    if (bt_is_encoded(field) || layout == BT_LAYOUT_VIEWS || layout == BT_LAYOUT_LIST_VIEW)
        return BT_CLASS_NULL;
    bt_class class = bt_class_at(field, path);
    bool has_free_shape = class != BT_CLASS_TENSOR || bt_tensor_form_of(field) == BT_TENSOR_PLAIN;
    return has_free_shape ? class : BT_CLASS_NULL;
}

static batten_status find_key(bt_checker *checker, rule *self, batten_error *err) {
    size_t key = bt_names_find(&checker->keys, self->name);
    self->key = (uint32_t)(key == BT_NO_NAME ? bt_names_count(&checker->keys) : key);
    return key == BT_NO_NAME ? bt_names_add(&checker->keys, self->name, err) : BATTEN_OK;
}

static batten_status compile(bt_checker *checker, bt_census *census, const batten_schema *field,
                             const bt_path *path, rule *self, batten_error *err) {
    *self = (rule){field, bt_text(field->name), .class = checked_class(field, path),
                   .dtype = bt_value_dtype(field),
                   .takes_nulls = field->nullable && !bt_is_placeholder(field)};
    checker->field_count++;
    self->keeps_type = checker->is_declared || bt_census_knows_value(census, path);
    BT_TRY(find_key(checker, self, err));
    if (self->class != BT_CLASS_RECORD && self->class != BT_CLASS_LIST) return BATTEN_OK;
    self->children = bt_arena_alloc(&checker->arena, field->child_count, sizeof(rule));
    if (!self->children) return bt_no_memory(err);
    for (size_t i = 0, only; i < field->child_count; i++) {
        const batten_schema *child = field->children[i];
        bt_path below = {path, self->class == BT_CLASS_RECORD ? child->name : NULL};
        BT_TRY(compile(checker, census, child, &below, &self->children[i], err));
        self->required_count += !self->children[i].takes_nulls;
        if (below.name && batten_schema_find(field, child->name, &only, NULL) != BATTEN_OK) {
            self->class = BT_CLASS_NULL; /* Several fields have one name. */
            break;
        }
    }
    return BATTEN_OK;
}

static void end_checker(void *object) {
    bt_checker *checker = object;
    bt_release(checker->schema);
    bt_names_free(&checker->keys);
    bt_arena_free(&checker->arena);
}

batten_status bt_checker_new(const batten_schema *schema, bool is_declared, bt_census *census,
                             bt_checker **out, batten_error *err) {
    *out = NULL;
    bt_checker *checker = bt_shared_new(sizeof *checker, end_checker);
    if (!checker) return bt_no_memory(err);
    *checker = (bt_checker){bt_retain(schema), is_declared};
    batten_status status = compile(checker, census, schema, NULL, &checker->root, err);
    if (status == BATTEN_OK) *out = bt_retain(checker);
    bt_release(checker);
    return status;
}

/* ---- Checking and copying ----
 *
 * Each function here is given a node that was copied from the builder's tape, and still refers to
 * the builder's keys and memory. It makes the node the gathering's own, or returns false. */

static bool adopt(bt_gathering *self, const bt_names *keys, rule *field, bt_node *node);

static bool number_fits(const bt_checker *checker, const rule *field, const bt_node *node) {
    static const batten_dtype usual[] = {[BT_SIGNED] = BATTEN_DTYPE_INT64,
                                         [BT_BEYOND_SIGNED] = BATTEN_DTYPE_UINT64,
                                         [BT_FLOATING] = BATTEN_DTYPE_FLOAT64};
    if (field->dtype == (node->dtype ? node->dtype : usual[node->number.form])) return true;
    if (checker->is_declared) return bt_scalar_fits(field->field, node, BT_ROUND_FLOATS);
    bool widens = node->dtype ? bt_wider_number(field->dtype, node->dtype) != field->dtype
                              : node->number.form == BT_FLOATING && !bt_dtype_is_real(field->dtype);
    return field->keeps_type && !widens && bt_scalar_fits(field->field, node, BT_EXACT);
}

static bool adopt_text(bt_gathering *self, bt_node *node) {
    node->text.data = (const uint8_t *)bt_arena_text(&self->arena, node->text);
    self->held_bytes += bt_align_up(node->text.size + 1, _Alignof(max_align_t));
    return node->text.data != NULL;
}

static bool adopt_scalar(bt_gathering *self, const rule *field, bt_node *node) {
    if (node->class != field->class) return false;
    switch (field->class) {
    case BT_CLASS_BOOL: return true;
    case BT_CLASS_NUMBER: return number_fits(self->checker, field, node);
    case BT_CLASS_STRING: return adopt_text(self, node);
    case BT_CLASS_BINARY:
    case BT_CLASS_DECIMAL:
        return bt_scalar_fits(field->field, node, BT_EXACT) && adopt_text(self, node);
    default:
        node->zone = NULL; /* The field has its own. */
        return (!node->dtype || node->dtype == field->dtype) &&
               bt_scalar_fits(field->field, node, BT_EXACT);
    }
}

/* The copy lies in the arena, without a count of references. That is safe because finishing copies
 * what is borrowed, and never retains it. */
static bool adopt_elements(bt_gathering *self, const batten_schema *element, bt_node *node) {
    const bt_tape_array *source = node->source;
    const batten_array *array = source->array;
    if (element->child_count > 0 || array->null_count > 0 ||
        !bt_schema_same_type(array->schema, element)) {
        return false;
    }
    size_t source_size = sizeof *source + (size_t)source->rank * sizeof *source->shape;
    size_t size = sizeof *array + source_size + array->values.size;
    batten_array *copy = bt_arena_alloc(&self->arena, 1, size);
    if (!copy) return false;
    self->held_bytes += size;
    bt_tape_array *own = memcpy(copy + 1, source, source_size);
    uint8_t *values = (uint8_t *)own + source_size;
    bt_copy(values, array->values.data, array->values.size);
    *copy = (batten_array){element, array->length, .values = {values, array->values.size}};
    own->array = copy;
    own->is_borrowed = true;
    node->source = own;
    return true;
}

static bool adopt_list(bt_gathering *self, const bt_names *keys, const rule *list, bt_node *node) {
    const batten_schema *field = list->field;
    if (field->type == BATTEN_TYPE_FIXED_LIST && bt_node_length(node) != field->fixed_size)
        return false;
    if (node->kind == BT_NODE_ARRAY)
        return node->rank == 1 && adopt_elements(self, field->children[0], node);
    for (bt_node *item = node + 1; item < bt_node_next(node);
         item = (bt_node *)bt_node_next(item)) {
        if (!adopt(self, keys, list->children, item)) return false;
    }
    return true;
}

static rule *find_field(const rule *record, batten_bytes name, rule **likely) {
    if (*likely && bt_bytes_equal((*likely)->name, name)) return *likely;
    size_t index = bt_find_child(record->field, (const char *)name.data, 0);
    return index == SIZE_MAX ? NULL : (*likely = &record->children[index]);
}

static bool adopt_record(bt_gathering *self, const bt_names *keys, rule *record, bt_node *node) {
    bt_checker *checker = self->checker;
    uint64_t number = ++checker->record_count;
    size_t required = 0;
    rule **likely = &record->likely_first;
    for (bt_node *value = node + 1; value < bt_node_next(node);
         value = (bt_node *)bt_node_next(value)) {
        rule *field = find_field(record, bt_name_at(keys, value->key), likely);
        if (!field || field->last_record == number || !adopt(self, keys, field, value))
            return false;
        self->used_fields += field->last_gathering != checker->gathering_count;
        field->last_gathering = checker->gathering_count;
        field->last_record = number;
        required += !field->takes_nulls;
        likely = &field->likely_next;
    }
    return required == record->required_count;
}

static bool adopt(bt_gathering *self, const bt_names *keys, rule *field, bt_node *node) {
    node->key = field->key;
    if (node->kind == BT_NODE_SCALAR) return adopt_scalar(self, field, node);
    if (node->kind == BT_NODE_NULL) return field->takes_nulls;
    switch (field->class) {
    case BT_CLASS_RECORD:
        return node->kind == BT_NODE_RECORD && adopt_record(self, keys, field, node);
    case BT_CLASS_LIST: return bt_node_is_list(node) && adopt_list(self, keys, field, node);
    case BT_CLASS_TENSOR:
        return node->kind == BT_NODE_ARRAY && node->rank > 1 &&
               adopt_elements(self, bt_tensor_element(field->field), node);
    default: return false;
    }
}

bool bt_gathering_add(bt_gathering *gathering, batten_builder *records) {
    if (records->error.status != BATTEN_OK || records->depth > 0 || records->tape.size == 0 ||
        records->tape.size + records->held_bytes > FULL_SIZE) {
        return false;
    }
    bt_vec *tape = &gathering->tape;
    size_t size = tape->size, row = BT_VEC_COUNT(tape, bt_node), last_row = row;
    bt_vec_append(tape, records->tape.data, records->tape.size);
    bool fits = !tape->failed;
    while (fits && row < BT_VEC_COUNT(tape, bt_node)) {
        bt_node *node = BT_VEC_ITEMS(tape, bt_node) + row;
        fits = node->kind == BT_NODE_RECORD &&
               adopt(gathering, &records->keys, &gathering->checker->root, node);
        last_row = row;
        row += (size_t)(bt_node_next(node) - node);
    }
    if (!fits) {
        tape->size = size;
        return false;
    }
    gathering->rows += records->finished_values;
    gathering->last_row = last_row;
    bt_builder_clear_values(records);
    return true;
}

/* ---- Gatherings ---- */

static void end_gathering(void *object) {
    bt_gathering *gathering = object;
    bt_release(gathering->checker);
    bt_vec_free(&gathering->tape);
    bt_arena_free(&gathering->arena);
}

bt_gathering *bt_gathering_new(bt_checker *checker) {
    bt_gathering *gathering = bt_shared_new(sizeof *gathering, end_gathering);
    if (!gathering) return NULL;
    gathering->checker = bt_retain(checker);
    checker->gathering_count++;
    return gathering;
}

int64_t bt_gathering_rows(const bt_gathering *gathering) {
    return gathering->rows;
}

uint64_t bt_gathering_size(const bt_gathering *gathering) {
    uint64_t slots = (uint64_t)gathering->rows * gathering->used_fields * sizeof(int64_t);
    return gathering->held_bytes + BT_MAX(gathering->tape.size, slots);
}

bool bt_gathering_is_full(const bt_gathering *gathering) {
    uint64_t for_fields = gathering->checker->field_count * FULL_SIZE_PER_FIELD;
    return gathering->tape.size + gathering->held_bytes >= BT_MAX(FULL_SIZE, for_fields) ||
           bt_gathering_size(gathering) >= MAX_FULL_SIZE;
}

static batten_status finish_from(const bt_gathering *gathering, size_t row, batten_array **out,
                                 batten_error *err) {
    size_t skipped = row * sizeof(bt_node);
    batten_builder view = {.tape = {gathering->tape.data + skipped, gathering->tape.size - skipped},
                           .keys = gathering->checker->keys};
    bt_finish_options options = {gathering->checker->schema, .is_declared = true};
    return bt_builder_preview(&view, options, out, err);
}

batten_status bt_gathering_finish(const bt_gathering *gathering, batten_array **out,
                                  batten_error *err) {
    return finish_from(gathering, 0, out, err);
}

batten_status bt_gathering_last(const bt_gathering *gathering, batten_array **out,
                                batten_error *err) {
    return finish_from(gathering, gathering->last_row, out, err);
}
