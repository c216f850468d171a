/* Dates, times and durations, in both directions, for the standard library's own types within
 * their range. batten/_temporal.py has the rules for every case, and takes all the others.
 *
 * The limited API leaves out datetime.h, so this goes through the types' methods. */
#include "ext.h"

#define MICROSECONDS_A_SECOND INT64_C(1000000)
#define MICROSECONDS_A_DAY (86400 * MICROSECONDS_A_SECOND)

enum {
    EPOCH_ORDINAL = 719163, /* Of 1970-01-01, where 0001-01-01 is 1. */
    LAST_ORDINAL = 3652059  /* Of 9999-12-31. */
};

/* ---- Into a builder ---- */

/* An integer attribute, and what each of its units is worth. */
typedef struct {
    const char *name;
    int64_t microseconds;
    PyObject *interned;
} part;

static PyObject *attribute(PyObject *object, const char *name, PyObject **interned) {
    if (!*interned && !(*interned = PyUnicode_InternFromString(name))) return NULL;
    return PyObject_GetAttr(object, *interned);
}

static PyObject *zone_of(PyObject *value) {
    static PyObject *name;
    return attribute(value, "tzinfo", &name);
}

/* `parts` ends in {0}. */
static ext_outcome add_up(PyObject *value, part *parts, int64_t *total) {
    for (*total = 0; parts->name; parts++) {
        PyObject *number = attribute(value, parts->name, &parts->interned);
        if (!number) return EXT_FAILED;
        int64_t worth;
        bool overflows = __builtin_mul_overflow(PyLong_AsLong(number), parts->microseconds, &worth);
        Py_DECREF(number);
        if (overflows || __builtin_add_overflow(*total, worth, total)) return EXT_DECLINED;
    }
    return EXT_DONE;
}

static ext_outcome count_span(PyObject *span, int64_t *out) {
    static part parts[] = {
        {"days", MICROSECONDS_A_DAY}, {"seconds", MICROSECONDS_A_SECOND}, {"microseconds", 1}, {0}};
    return add_up(span, parts, out);
}

static ext_outcome put_date(batten_builder *builder, PyObject *date) {
    PyObject *ordinal = PyObject_CallFunctionObjArgs(ext_hooks.ordinal_of_date, date, NULL);
    if (!ordinal) return EXT_FAILED;
    batten_builder_date(builder, (int32_t)(PyLong_AsLong(ordinal) - EPOCH_ORDINAL));
    Py_DECREF(ordinal);
    return EXT_DONE;
}

static ext_outcome put_duration(batten_builder *builder, PyObject *span) {
    int64_t count;
    ext_outcome outcome = count_span(span, &count);
    if (outcome == EXT_DONE) batten_builder_duration(builder, count, BATTEN_MICROSECONDS);
    return outcome;
}

static ext_outcome put_time(batten_builder *builder, PyObject *time) {
    static part parts[] = {{"hour", 3600 * MICROSECONDS_A_SECOND},
                           {"minute", 60 * MICROSECONDS_A_SECOND},
                           {"second", MICROSECONDS_A_SECOND},
                           {"microsecond", 1},
                           {0}};
    PyObject *zone = zone_of(time);
    if (!zone) return EXT_FAILED;
    int64_t count;
    ext_outcome outcome = zone == Py_None ? add_up(time, parts, &count) : EXT_DECLINED;
    Py_DECREF(zone);
    if (outcome == EXT_DONE) batten_builder_time(builder, count, BATTEN_MICROSECONDS);
    return outcome;
}

/* `zone` is a name, or NULL for a moment on the wall clock. */
static ext_outcome put_moment(batten_builder *builder, PyObject *moment, const char *zone) {
    PyObject *span = PyNumber_Subtract(moment, zone ? ext_hooks.UTC_EPOCH : ext_hooks.EPOCH);
    if (!span) return EXT_FAILED;
    int64_t count;
    ext_outcome outcome = count_span(span, &count);
    Py_DECREF(span);
    if (outcome == EXT_DONE) batten_builder_timestamp(builder, count, BATTEN_MICROSECONDS, zone);
    return outcome;
}

/* A str, or None. Every value of a column has the same zone, so the last few answers are kept. */
static PyObject *lasting_name_of(PyObject *zone) {
    enum { SLOTS = 8 };
    static struct known_zone {
        PyObject *zone, *name;
    } known[SLOTS];
    static unsigned oldest;
    for (size_t i = 0; i < SLOTS; i++) {
        if (known[i].zone == zone) return Py_NewRef(known[i].name);
    }
    PyObject *name = PyObject_CallFunctionObjArgs(ext_hooks.lasting_name_of, zone, NULL);
    if (!name) return NULL;
    struct known_zone *slot = &known[oldest++ % SLOTS], replaced = *slot;
    *slot = (struct known_zone){Py_NewRef(zone), Py_NewRef(name)};
    Py_XDECREF(replaced.zone);
    Py_XDECREF(replaced.name);
    return name;
}

static ext_outcome put_zoned_moment(batten_builder *builder, PyObject *moment, PyObject *zone) {
    PyObject *name = lasting_name_of(zone);
    if (!name) return EXT_FAILED;
    ext_outcome outcome = EXT_DECLINED;
    if (name != Py_None) {
        const char *text = PyUnicode_AsUTF8AndSize(name, NULL);
        outcome = text ? put_moment(builder, moment, text) : EXT_FAILED;
    }
    Py_DECREF(name);
    return outcome;
}

static ext_outcome put_datetime(batten_builder *builder, PyObject *moment) {
    PyObject *zone = zone_of(moment);
    if (!zone) return EXT_FAILED;
    ext_outcome outcome = zone == Py_None ? put_moment(builder, moment, NULL)
                                          : put_zoned_moment(builder, moment, zone);
    Py_DECREF(zone);
    return outcome;
}

ext_outcome ext_put_temporal(batten_builder *builder, PyObject *value) {
    PyObject *type = (PyObject *)Py_TYPE(value);
    if (type == ext_hooks.date) return put_date(builder, value);
    if (type == ext_hooks.datetime) return put_datetime(builder, value);
    if (type == ext_hooks.timedelta) return put_duration(builder, value);
    return type == ext_hooks.time ? put_time(builder, value) : EXT_DECLINED;
}

/* ---- Out of a value ---- */

/* Whole days, and the microseconds after them, which are never negative. */
typedef struct {
    int64_t days, microseconds;
} split_count;

/* False if the count is no whole number of microseconds that 64 bits hold. */
static bool split(int64_t count, batten_time_unit unit, split_count *out) {
    static const int64_t factors[] = {MICROSECONDS_A_SECOND, 1000, 1};
    if (unit == BATTEN_NANOSECONDS) return count % 1000 == 0 && split(count / 1000, unit - 1, out);
    if (__builtin_mul_overflow(count, factors[unit], &count)) return false;
    *out = (split_count){count / MICROSECONDS_A_DAY, count % MICROSECONDS_A_DAY};
    if (out->microseconds < 0)
        *out = (split_count){out->days - 1, out->microseconds + MICROSECONDS_A_DAY};
    return true;
}

/* The first and the last day are left out, since a time zone can carry them out of range. */
static bool is_plain_day(int64_t days) {
    return days + EPOCH_ORDINAL > 1 && days + EPOCH_ORDINAL < LAST_ORDINAL;
}

static PyObject *plain_date(int64_t days) {
    PyObject *ordinal = PyLong_FromLongLong(days + EPOCH_ORDINAL);
    if (!ordinal) return NULL;
    PyObject *date = PyObject_CallFunctionObjArgs(ext_hooks.date_of_ordinal, ordinal, NULL);
    Py_DECREF(ordinal);
    return date;
}

static PyObject *plain_time(int64_t microseconds) {
    int seconds = (int)(microseconds / MICROSECONDS_A_SECOND);
    return PyObject_CallFunction(ext_hooks.time, "iiii", seconds / 3600, seconds / 60 % 60,
                                 seconds % 60, (int)(microseconds % MICROSECONDS_A_SECOND));
}

/* `zone` may be NULL. */
static PyObject *plain_datetime(split_count count, PyObject *zone) {
    PyObject *date = plain_date(count.days), *time = date ? plain_time(count.microseconds) : NULL;
    PyObject *moment =
        time ? PyObject_CallFunctionObjArgs(ext_hooks.combine, date, time, zone, NULL) : NULL;
    Py_XDECREF(time);
    Py_XDECREF(date);
    return moment;
}

static PyObject *zoned_datetime(split_count count, PyObject *zone_name) {
    static PyObject *name;
    PyObject *zone = PyObject_CallFunctionObjArgs(ext_hooks.zone_of, zone_name, NULL);
    PyObject *from_utc = zone ? attribute(zone, "fromutc", &name) : NULL;
    PyObject *in_utc = from_utc ? plain_datetime(count, zone) : NULL;
    PyObject *moment = in_utc ? PyObject_CallFunctionObjArgs(from_utc, in_utc, NULL) : NULL;
    Py_XDECREF(in_utc);
    Py_XDECREF(from_utc);
    Py_XDECREF(zone);
    return moment;
}

static PyObject *timestamp_of(long long count, batten_time_unit unit, const char *zone) {
    split_count parts;
    if (!split(count, unit, &parts) || !is_plain_day(parts.days)) {
        return PyObject_CallFunction(ext_hooks.timestamp_of, "LiN", count, (int)unit,
                                     ext_name_of(zone));
    }
    if (!zone[0]) return plain_datetime(parts, NULL);
    PyObject *name = ext_name_of(zone), *moment = name ? zoned_datetime(parts, name) : NULL;
    Py_XDECREF(name);
    return moment;
}

PyObject *ext_temporal_of(batten_value value, const batten_schema *schema) {
    long long count = batten_value_int(value);
    batten_time_unit unit = batten_schema_time_unit(schema);
    split_count parts;
    switch (batten_schema_type(schema)) {
    case BATTEN_TYPE_DATE32:
        if (is_plain_day(count)) return plain_date(count);
        return PyObject_CallFunction(ext_hooks.date_of, "LO", count, Py_False);
    case BATTEN_TYPE_DATE64: return PyObject_CallFunction(ext_hooks.date_of, "LO", count, Py_True);
    case BATTEN_TYPE_TIMESTAMP: return timestamp_of(count, unit, batten_schema_time_zone(schema));
    case BATTEN_TYPE_DURATION:
        if (!split(count, unit, &parts))
            return PyObject_CallFunction(ext_hooks.duration_of, "Li", count, (int)unit);
        return PyObject_CallFunction(ext_hooks.timedelta, "iiL", (int)parts.days, 0,
                                     (long long)parts.microseconds);
    default:
        if (split(count, unit, &parts) && parts.days == 0) return plain_time(parts.microseconds);
        return PyObject_CallFunction(ext_hooks.time_of, "Li", count, (int)unit);
    }
}
