#include "dataset/read/numeric_keys.h"

#include <math.h>

#include "dataset/partition.h"

/* One operand, and what the key's values have shown so far. */
typedef struct comparison {
    const char *key;
    batten_comparison kind;
    batten_bytes operand;
    double number;
    bt_vec value;
    bool has_padding, has_non_integer, has_other_text, has_operand, differs;
} comparison;

static bool parse_number(batten_bytes text, double *out) {
    bt_operand parsed;
    if (!bt_operand_parse(text, &(batten_schema){.type = BATTEN_TYPE_FLOAT64}, &parsed))
        return false;
    *out = parsed.real;
    return true;
}

static int order_as_text(batten_bytes a, batten_bytes b) {
    int order = memcmp(a.data, b.data, BT_MIN(a.size, b.size));
    return order != 0 ? order : (a.size > b.size) - (a.size < b.size);
}

static bool is_ordering(batten_comparison kind) {
    return kind >= BATTEN_LESS && kind <= BATTEN_GREATER_EQUAL;
}

/* The outcome of the comparison, or of its opposite. */
static bool outcome(batten_comparison kind, int order) {
    if (!is_ordering(kind)) return order == 0;
    return kind == BATTEN_LESS || kind == BATTEN_GREATER_EQUAL ? order < 0 : order > 0;
}

static void note_path(comparison *state, bt_location location) {
    if (!bt_partition_text(location, state->key, &state->value)) return;
    batten_bytes text = bt_vec_bytes(&state->value);
    double number;
    if (text.size == 0 || !parse_number(text, &number)) {
        state->has_other_text = true;
        return;
    }
    if (isnan(number)) return;
    int order = order_as_text(text, state->operand);
    state->has_padding |= text.size > 1 && text.data[0] == '0' && text.data[1] != '.';
    for (size_t i = text.data[0] == '-'; i < text.size; i++)
        state->has_non_integer |= text.data[i] < '0' || text.data[i] > '9';
    state->has_operand |= order == 0;
    state->differs |= outcome(state->kind, order) !=
                      outcome(state->kind, (number > state->number) - (number < state->number));
}

static batten_status check_operand(const batten_dataset *dataset, comparison state,
                                   batten_error *err) {
    if (state.operand.size == 0 || !parse_number(state.operand, &state.number)) return BATTEN_OK;
    for (size_t i = 0; i < dataset->fragment_count && !state.has_other_text; i++) {
        const bt_fragment *fragment = &dataset->fragments[i];
        if (fragment->lacks_its_keys) note_path(&state, fragment->location);
        if (!bt_fragment_is_folder(fragment) || !fragment->listing->manifest->partition_by)
            continue;
        for (size_t k = 0, count = bt_fragment_segment_count(fragment); k < count; k++)
            note_path(&state,
                      (bt_location){fragment->listing->manifest->segments[k].part->file, 0});
    }
    batten_status status = bt_vec_check(&state.value, err);
    bt_vec_free(&state.value);
    /* Among "7" and "007", an operand that is one of them means that one. */
    bool is_meant = state.has_operand && !is_ordering(state.kind);
    if (!state.has_padding && !state.has_non_integer) return status;
    if (state.has_other_text || !state.differs || is_meant) return status;
    return bt_fail(err, BATTEN_SCHEMA,
                   "the partition '%s' is text, because its numbers %s, and as text they compare "
                   "wrongly with %.*s; %s",
                   state.key, state.has_non_integer ? "are not all integers" : "have leading zeros",
                   (int)BT_MIN(state.operand.size, 40), state.operand.data,
                   state.has_non_integer ? "name the wanted ones as they are written, with = or in"
                                         : "pad that with zeros in the same way");
}

batten_status bt_check_numeric_keys(const batten_dataset *dataset, const batten_filter *filter,
                                    batten_error *err) {
    for (size_t i = 0; filter && i < BT_VEC_COUNT(&filter->conditions, bt_condition); i++) {
        const bt_condition *condition = BT_VEC_ITEMS(&filter->conditions, bt_condition) + i;
        if (!condition->is_text || condition->field.depth != 1) continue;
        comparison state = {.key = condition->field.names[0], .kind = condition->comparison};
        size_t column = bt_find_child(dataset->schema, state.key, 0);
        if (column == SIZE_MAX || !bt_is_string(dataset->schema->children[column]->type)) continue;
        for (size_t k = 0; k < condition->operand_count; k++) {
            const batten_array *operands = condition->operands[k];
            for (int64_t at = 0; at < operands->length; at++) {
                if (bt_array_is_null(operands, at) ||
                    bt_layout_of(operands->schema) != BT_LAYOUT_BYTES)
                    continue;
                state.operand = bt_array_bytes_at(operands, at);
                BT_TRY(check_operand(dataset, state, err));
            }
        }
    }
    return BATTEN_OK;
}
