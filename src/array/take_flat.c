#include "array/take_flat.h"

enum { SHORT_RUN = 8, ROWS_FOR_EACH_SOURCE = 16, SHORT_VALUE = 32 };

batten_status bt_row_numbers_of(const bt_run *runs, size_t count, bt_row_numbers *out,
                                batten_error *err) {
    uint64_t length = 0, source_count = 0;
    for (size_t i = 0; i < count; i++) {
        if (!runs[i].array) return BATTEN_OK;
        length += (uint64_t)runs[i].count;
        source_count += i == 0 || runs[i].array != runs[i - 1].array;
    }
    if (length == 0 || length / (2 * SHORT_RUN) >= count ||
        length / ROWS_FOR_EACH_SOURCE < source_count) {
        return BATTEN_OK;
    }
    int64_t *rows = bt_buffer_new((length + SHORT_RUN) * sizeof *rows, &out->rows), at = 0;
    if (!rows) return bt_no_memory(err);
    bt_run source = {runs->array};
    for (const bt_run *run = runs; run < runs + count; at += run++->count) {
        if (run->array != source.array) {
            bt_vec_append(&out->sources, &source, sizeof source);
            source = (bt_run){run->array, at};
        }
        /* Write SHORT_RUN row numbers at a time, so that most runs take one round and no branch is
         * mispredicted. The next run overwrites the excess. */
        int64_t first = run->array->offset + run->start, done = 0;
        do {
            for (int i = 0; i < SHORT_RUN; i++, done++) rows[at + done] = first + done;
        } while (done < run->count);
        source.count += run->count;
    }
    bt_vec_append(&out->sources, &source, sizeof source);
    out->length = at;
    return bt_vec_check(&out->sources, err);
}

void bt_row_numbers_free(bt_row_numbers *numbers) {
    bt_vec_free(&numbers->sources);
    bt_buffer_release(&numbers->rows);
}

/* Rows of one array, and where they go in the result. */
typedef struct selection {
    const batten_array *from;
    const int64_t *rows;
    int64_t at, count;
} selection;

static size_t selection_count(const bt_row_numbers *numbers) {
    return BT_VEC_COUNT(&numbers->sources, bt_run);
}

static selection selection_of(const bt_row_numbers *numbers, size_t child, size_t index) {
    bt_run source = BT_VEC_ITEMS(&numbers->sources, bt_run)[index];
    const int64_t *rows = (const void *)numbers->rows.data;
    return (selection){source.array->children[child], rows + source.start, source.start,
                       source.count};
}

static void take_bits(selection part, const uint8_t *from, uint8_t *to) {
    int64_t offset = part.from->offset, i = 0;
    for (; i < part.count && (part.at + i) % 8 != 0; i++) {
        bt_bit_set(to, part.at + i, bt_bit(from, offset + part.rows[i]));
    }
    for (; i + 8 <= part.count; i += 8) {
        unsigned byte = 0;
        for (int k = 0; k < 8; k++) byte |= (unsigned)bt_bit(from, offset + part.rows[i + k]) << k;
        to[(part.at + i) / 8] = (uint8_t)byte;
    }
    for (; i < part.count; i++) bt_bit_set(to, part.at + i, bt_bit(from, offset + part.rows[i]));
}

static bool take_bitmap(const bt_row_numbers *numbers, size_t child, bool is_validity,
                        bt_buffer *out) {
    uint8_t *bits = bt_buffer_new_zeroed(bt_bitmap_size(numbers->length), out);
    for (size_t i = 0; bits && i < selection_count(numbers); i++) {
        selection part = selection_of(numbers, child, i);
        const uint8_t *from = is_validity ? part.from->validity.data : part.from->values.data;
        if (from) {
            take_bits(part, from, bits);
        } else {
            bt_bits_fill(bits, part.at, part.count, true);
        }
    }
    return bits != NULL;
}

static inline void take_entries(selection part, size_t width, uint8_t *restrict to) {
    const uint8_t *from = part.from->values.data + (size_t)part.from->offset * width;
    to += (size_t)part.at * width;
    for (int64_t i = 0; i < part.count; i++, to += width) {
        memcpy(to, from + (size_t)part.rows[i] * width, width);
    }
}

static bool take_fixed(const bt_row_numbers *numbers, size_t child, batten_array *plan) {
    size_t width = bt_value_width(plan->schema);
    uint8_t *to = bt_buffer_new((size_t)plan->length * width, &plan->values);
    for (size_t i = 0; to && i < selection_count(numbers); i++) {
        selection part = selection_of(numbers, child, i);
        switch (width) {
        case 1: take_entries(part, 1, to); break;
        case 2: take_entries(part, 2, to); break;
        case 4: take_entries(part, 4, to); break;
        case 8: take_entries(part, 8, to); break;
        default: take_entries(part, 16, to);
        }
    }
    return to != NULL;
}

static inline int64_t take_offsets(selection part, size_t width, int64_t total,
                                   uint8_t *restrict to) {
    const uint8_t *from = part.from->offsets.data + (size_t)part.from->offset * width;
    for (int64_t i = 0; i < part.count; i++) {
        total += bt_load_signed(from, width, part.rows[i] + 1) -
                 bt_load_signed(from, width, part.rows[i]);
        bt_store_integer(to, width, part.at + i + 1, total);
    }
    return total;
}

/* A short value is copied at a fixed size, into the next one's place or the buffer's margin. */
static inline uint8_t *take_contents(selection part, size_t width, uint8_t *restrict to) {
    const uint8_t *offsets = part.from->offsets.data + (size_t)part.from->offset * width;
    bt_buffer from = part.from->values;
    for (int64_t i = 0; i < part.count; i++) {
        size_t start = (size_t)bt_load_signed(offsets, width, part.rows[i]);
        size_t size = (size_t)bt_load_signed(offsets, width, part.rows[i] + 1) - start;
        if (size <= SHORT_VALUE && start + SHORT_VALUE <= from.size) {
            memcpy(to, from.data + start, SHORT_VALUE);
        } else if (size > 0) {
            memcpy(to, from.data + start, size);
        }
        to += size;
    }
    return to;
}

/* Leaves `values` empty if the bytes overflow the offsets. */
static bool take_bytes(const bt_row_numbers *numbers, size_t child, batten_array *plan) {
    size_t width = bt_offset_width(plan->schema);
    uint8_t *offsets = bt_buffer_new((size_t)(plan->length + 1) * width, &plan->offsets);
    if (!offsets) return false;
    bt_store_integer(offsets, width, 0, 0);
    int64_t total = 0;
    for (size_t i = 0; i < selection_count(numbers); i++) {
        selection part = selection_of(numbers, child, i);
        total = width == 4 ? take_offsets(part, 4, total, offsets)
                           : take_offsets(part, 8, total, offsets);
    }
    if (width == 4 && total > INT32_MAX) return true;
    uint8_t *to = bt_buffer_new((size_t)total, &plan->values);
    for (size_t i = 0; to && i < selection_count(numbers); i++) {
        selection part = selection_of(numbers, child, i);
        to = width == 4 ? take_contents(part, 4, to) : take_contents(part, 8, to);
    }
    return to != NULL;
}

static bool take_values(const bt_row_numbers *numbers, size_t child, batten_array *plan) {
    size_t width = bt_value_width(plan->schema);
    bool is_machine_width = width > 0 && width <= 16 && (width & (width - 1)) == 0;
    switch (bt_layout_of(plan->schema)) {
    case BT_LAYOUT_BITS: return take_bitmap(numbers, child, false, &plan->values);
    case BT_LAYOUT_BYTES: return take_bytes(numbers, child, plan);
    case BT_LAYOUT_FIXED: return !is_machine_width || take_fixed(numbers, child, plan);
    default: return true;
    }
}

batten_status bt_take_flat_child(const bt_row_numbers *numbers, const batten_schema *schema,
                                 size_t child, batten_array **out, batten_error *err) {
    *out = NULL;
    if (numbers->length == 0) return BATTEN_OK;
    bool has_nulls = false, has_values = false;
    for (size_t i = 0; i < selection_count(numbers); i++) {
        const batten_array *from = selection_of(numbers, child, i).from;
        has_nulls |= from->validity.data != NULL;
        has_values |= !bt_array_is_all_null(from);
    }
    if (!has_values) return BATTEN_OK; /* Taken by runs, nulls need no memory. */
    batten_array plan = {schema->children[child], numbers->length, .null_count = BT_COUNT_NULLS};
    batten_status status = take_values(numbers, child, &plan) ? BATTEN_OK : bt_no_memory(err);
    if (status == BATTEN_OK && plan.values.data) {
        bool has_memory = !has_nulls || take_bitmap(numbers, child, true, &plan.validity);
        status = has_memory ? bt_array_new(&plan, out, err) : bt_no_memory(err);
    }
    bt_array_plan_release(&plan);
    return status;
}
