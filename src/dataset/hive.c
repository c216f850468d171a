#include "dataset/hive.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <strings.h>
#include <time.h>

#include "base/lock.h"
#include "batten/builder.h"
#include "codec/base64.h"
#include "filter/operand.h"
#include "format/format.h"
#include "scalar/decimal.h"
#include "scalar/ticks.h"
#include "type/type_text.h"

enum { FIRST_YEAR = 1900, MAX_YEAR = 9999, MAX_POSITION_DIGITS = 9 };

static bool is_instant(const batten_schema *type) {
    return bt_comparison_class(type) == BT_CLASS_TIMESTAMP;
}

bool bt_hive_can_partition_by(const batten_schema *type) {
    if (bt_schema_lookup(type, BT_EXTENSION_NAME_KEY)) return false;
    if (bt_is_integer(type->type)) return !bt_dtype_is_stored_as_bits(bt_scalar_dtype(type));
    return type->type == BATTEN_TYPE_NULL || type->type == BATTEN_TYPE_BOOL ||
           bt_is_float(type->type) || bt_is_decimal(type->type) || bt_is_string(type->type) ||
           is_instant(type);
}

static void append_text(bt_vec *out, const char *text) {
    bt_vec_append(out, text, strlen(text));
}

/* Prints the fewest digits that read back as `real`. Existing partitions are named in the layout of
 * %g, which bt_float_to_text() does not have. */
static void real_to_text(double real, const batten_schema *type, bt_vec *out) {
    char text[40] = "nan";
    for (int digits = type->type == BATTEN_TYPE_FLOAT64 ? 15 : 6; digits <= 17 && !isnan(real);
         digits++) {
        (void)snprintf(text, sizeof text, "%.*g", digits, real);
        char *comma = strchr(text, ','); /* The point of some locales. */
        if (comma) *comma = '.';
        bt_operand parsed;
        if (bt_operand_parse(bt_text(text), type, &parsed) && parsed.real == real) break;
    }
    append_text(out, text);
}

static batten_status instant_to_text(int64_t ticks, const batten_schema *type, bt_vec *out,
                                     batten_error *err) {
    int64_t second = bt_tick_of_unit(BATTEN_SECONDS), tick = bt_tick_of_field(type);
    int64_t in_second = BT_MAX(second / tick, 1), fraction = ticks % in_second;
    time_t seconds = (ticks / in_second - (fraction < 0)) * BT_MAX(tick / second, 1);
    if (fraction < 0) fraction += in_second;
    bool is_date = type->type != BATTEN_TYPE_TIMESTAMP;
    struct tm when;
    bt_defer_forks();
    bool is_known = gmtime_r(&seconds, &when) != NULL;
    bt_allow_forks();
    if (!is_known || when.tm_year < -FIRST_YEAR || when.tm_year > MAX_YEAR - FIRST_YEAR) {
        return bt_fail(err, BATTEN_SCHEMA, "a partition's year must be from 0 to %d", MAX_YEAR);
    }
    if (is_date && (fraction != 0 || seconds % BT_SECONDS_PER_DAY != 0))
        return bt_fail(err, BATTEN_SCHEMA, "the date %" PRId64 " is not a whole day", ticks);
    bt_vec_printf(out, "%04d-%02d-%02d", when.tm_year + FIRST_YEAR, when.tm_mon + 1, when.tm_mday);
    if (is_date) return BATTEN_OK;
    bt_vec_printf(out, " %02d:%02d:%02d", when.tm_hour, when.tm_min, when.tm_sec);
    if (in_second > 1) bt_vec_printf(out, ".%0*" PRId64, 3 * (int)type->unit, fraction);
    if (*type->time_zone) append_text(out, "Z");
    return BATTEN_OK;
}

batten_status bt_hive_value_to_text(const batten_array *values, int64_t index, bt_vec *out,
                                    batten_error *err) {
    values = bt_array_resolve(values, &index);
    const batten_schema *type = values->schema;
    if (bt_array_is_null(values, index)) {
        append_text(out, BT_HIVE_NULL);
    } else if (type->type == BATTEN_TYPE_BOOL) {
        append_text(out, bt_bit(values->values.data, values->offset + index) ? "true" : "false");
    } else if (bt_is_unsigned(type->type)) {
        bt_vec_printf(out, "%" PRIu64, (uint64_t)bt_array_integer_at(values, index));
    } else if (bt_is_signed(type->type)) {
        bt_vec_printf(out, "%" PRId64, bt_array_integer_at(values, index));
    } else if (bt_is_float(type->type)) {
        real_to_text(bt_real_at(values, index), type, out);
    } else if (bt_is_decimal(type->type)) {
        char text[BATTEN_DECIMAL_TEXT_SIZE];
        bt_vec_append(out, text, batten_value_decimal((batten_value){values, index}, text));
    } else if (is_instant(type)) {
        BT_TRY(instant_to_text(bt_array_integer_at(values, index), type, out, err));
    } else {
        batten_bytes text = bt_array_bytes_at(values, index);
        if (bt_bytes_equal(text, bt_text(BT_HIVE_NULL)))
            return bt_fail(err, BATTEN_SCHEMA, "the text " BT_HIVE_NULL " would read back as null");
        bt_vec_append(out, text.data, text.size);
    }
    return bt_vec_check(out, err);
}

static bool is_plain(uint8_t byte) {
    return (byte >= '0' && byte <= '9') || ((byte | 0x20) >= 'a' && (byte | 0x20) <= 'z') ||
           byte == '-' || byte == '_' || byte == '.';
}

static void append_escaped(batten_bytes text, bool escapes_first, bt_vec *out) {
    for (size_t i = 0; i < text.size; i++) {
        if (is_plain(text.data[i]) && !(i == 0 && escapes_first)) {
            bt_vec_append_byte(out, text.data[i]);
        } else {
            bt_vec_printf(out, "%%%02X", text.data[i]);
        }
    }
}

void bt_hive_append_folder(const char *key, batten_bytes value, bt_vec *path) {
    /* Escape a leading `_` or `.`, since readers skip such folders, and the word "null", which
     * DuckDB would read as a null. */
    append_escaped(bt_text(key), key[0] == '_' || key[0] == '.', path);
    bt_vec_append_byte(path, '=');
    append_escaped(value, value.size == 4 && strncasecmp((const char *)value.data, "null", 4) == 0,
                   path);
    bt_vec_append_byte(path, '/');
}

/* Parses `text` and appends the nearest value of `type`. Returns false, and appends nothing, if the
 * text is no value of that type. */
static bool give_value(batten_builder *builder, batten_bytes text, const batten_schema *type) {
    bt_operand parsed;
    if (!bt_operand_parse(text, type, &parsed)) return false;
    if (parsed.kind == BT_OPERAND_BYTES) {
        batten_builder_string_sized(builder, (const char *)text.data, text.size);
    } else if (parsed.kind == BT_OPERAND_REAL) {
        batten_builder_float(builder, parsed.real);
    } else if (bt_is_decimal(type->type)) {
        batten_builder_decimal(builder, (const char *)text.data, text.size);
    } else {
        bool is_date = is_instant(type) && type->type != BATTEN_TYPE_TIMESTAMP;
        bt_scaling scaling = is_date ? (bt_scaling){0, BT_SECONDS_PER_DAY} : bt_scaling_of(type);
        bt_wide wide;
        if (bt_decimal_floor(&parsed.exact, scaling.tens, scaling.divisor, &wide, sizeof wide) !=
            BT_FITS_EXACTLY)
            return false;
        int64_t count = (int64_t)wide.words[0];
        if (type->type == BATTEN_TYPE_BOOL) batten_builder_bool(builder, count != 0);
        if (bt_is_signed(type->type)) batten_builder_int(builder, count);
        if (bt_is_unsigned(type->type)) batten_builder_uint(builder, wide.words[0]);
        if (is_date) batten_builder_date(builder, (int32_t)count);
        if (type->type == BATTEN_TYPE_TIMESTAMP)
            batten_builder_timestamp(builder, count, type->unit, type->time_zone);
    }
    return true;
}

static batten_status refuse_value(batten_status status, const batten_schema *type,
                                  batten_error *err) {
    if (status == BATTEN_OK || status == BATTEN_NO_MEMORY) return status;
    return bt_fail(err, BATTEN_SCHEMA, "the folder's name is no %s value", bt_label(type).text);
}

batten_status bt_hive_parse_any_form(batten_bytes text, const batten_schema *type,
                                     batten_array **out, batten_error *err) {
    *out = NULL;
    batten_builder *builder;
    BT_TRY(batten_builder_new(&builder, err));
    bool is_null = bt_bytes_equal(text, bt_text(BT_HIVE_NULL));
    if (is_null) batten_builder_null(builder);
    bool is_given = is_null || (bt_hive_can_partition_by(type) && type->type != BATTEN_TYPE_NULL &&
                                give_value(builder, text, type));
    batten_status status =
        is_given ? batten_builder_finish(builder, type, out, err) : BATTEN_SCHEMA;
    batten_builder_free(builder);
    return refuse_value(status, type, err);
}

batten_status bt_hive_parse(batten_bytes text, const batten_schema *type, batten_array **out,
                            batten_error *err) {
    BT_TRY(bt_hive_parse_any_form(text, type, out, err));
    bt_vec again = {0};
    batten_status status = bt_hive_value_to_text(*out, 0, &again, err);
    if (status == BATTEN_OK && !bt_bytes_equal(bt_vec_bytes(&again), text)) status = BATTEN_SCHEMA;
    bt_vec_free(&again);
    if (status == BATTEN_OK) return status;
    bt_release(*out);
    *out = NULL;
    return refuse_value(status, type, err);
}

batten_status bt_hive_record_write(const bt_hive_record *record, const batten_schema *stored,
                                   batten_schema **out, batten_error *err) {
    bt_vec message = {0}, text = {0};
    batten_status status;
    BT_TRY_OR_DONE(bt_arrow_schema_codec.encode(record->keys, &message, err));
    for (size_t i = 0; i < record->keys->child_count; i++)
        bt_vec_printf(&text, "%zu,", BT_VEC_ITEMS(&record->positions, size_t)[i]);
    bt_base64_encode(bt_vec_bytes(&message), &text);
    BT_TRY_OR_DONE(bt_vec_check(&text, err));
    batten_key_value pair = {bt_text(BT_HIVE_RECORD_KEY), bt_vec_bytes(&text)};
    status = bt_schema_with_metadata(stored, &pair, 1, out, err);
done:
    bt_vec_free(&message);
    bt_vec_free(&text);
    return status;
}

/* Takes the positions off the front of `text`, which has a NUL after it. */
static void take_positions(batten_bytes *text, bt_vec *positions) {
    for (size_t least = 0;;) {
        size_t digits = strspn((const char *)text->data, "0123456789"), position = 0;
        if (digits == 0 || digits > MAX_POSITION_DIGITS || text->data[digits] != ',') return;
        for (size_t i = 0; i < digits; i++)
            position = position * 10 + (text->data[i] - (size_t)'0');
        if (position < least) return;
        bt_vec_append(positions, &position, sizeof position);
        (void)bt_bytes_take(text, digits + 1);
        least = position + 1;
    }
}

batten_status bt_hive_record_read(const batten_schema *stored, bt_hive_record *out,
                                  batten_error *err) {
    *out = (bt_hive_record){0};
    const batten_bytes *found = bt_schema_lookup(stored, BT_HIVE_RECORD_KEY);
    if (!found) return BATTEN_OK;
    batten_bytes text = *found;
    take_positions(&text, &out->positions);
    bt_vec message = {0};
    batten_status status = bt_base64_decode(text, &message) ? BATTEN_OK : BATTEN_CORRUPT;
    if (message.failed || out->positions.failed) status = bt_no_memory(err);
    if (status == BATTEN_OK)
        status = bt_arrow_schema_codec.decode(bt_vec_bytes(&message), &out->keys, err);
    bt_vec_free(&message);
    if (status == BATTEN_NO_MEMORY ||
        (status == BATTEN_OK && out->keys->child_count == BT_VEC_COUNT(&out->positions, size_t))) {
        return status;
    }
    return bt_corrupt(err, "the metadata '" BT_HIVE_RECORD_KEY "' of its files is damaged");
}

void bt_hive_record_free(bt_hive_record *record) {
    bt_release(record->keys);
    bt_vec_free(&record->positions);
    *record = (bt_hive_record){0};
}
