/* Filters as text. The grammar is:
 *
 *     expression = condition { ("and" | "or") condition }        "and" binds tighter
 *     condition  = name comparison value
 *                | name ["not"] "in" "(" value { "," value } ")"
 *                | name "is" ["not"] "null"
 *
 * A name or a value is a word, or anything in quotes. Values stay text until the filter is bound,
 * since the field's type says what they mean. */
#include "base/text.h"
#include "base/vec.h"
#include "batten/filter.h"

enum { MAX_GROUPS = 4096 };

typedef struct condition {
    /* Of the filter's groups, it is in those where `group / period % alternatives` is its own. */
    size_t period, alternatives, alternative;
    const char *name;
    batten_comparison comparison;
    size_t first_value, value_count;
} condition;

typedef struct parser {
    const char *next;
    bt_arena words;
    bt_vec conditions;
    bt_vec values; /* Pointers to words, where NULL stands for null. */
    batten_error *err;
} parser;

#define SPACES " \t\r\n"
static const char word_ends[] = SPACES "()[],;=!<>&|";

static batten_status expected(const parser *from, const char *what) {
    if (!*from->next) return bt_fail(from->err, BATTEN_INVALID, "expected %s at the end", what);
    return bt_fail(from->err, BATTEN_INVALID, "expected %s at '%s'", what, from->next);
}

/* Moves past a symbol, or a whole word in either case. */
static bool take(parser *from, const char *token) {
    from->next += strspn(from->next, SPACES);
    bool is_word = token[0] >= 'a' && token[0] <= 'z';
    size_t size = is_word ? strcspn(from->next, word_ends) : strnlen(from->next, strlen(token));
    if (!bt_equals_word((batten_bytes){(const uint8_t *)from->next, size}, token)) return false;
    from->next += size;
    return true;
}

static batten_status keep_word(parser *from, size_t size, char **out) {
    *out = bt_arena_text(&from->words, (batten_bytes){(const uint8_t *)from->next, size});
    return *out ? BATTEN_OK : bt_no_memory(from->err);
}

static batten_status take_bare_word(parser *from, const char *what, char **out) {
    size_t size = strcspn(from->next, word_ends);
    if (size == 0) return expected(from, what);
    BT_TRY(keep_word(from, size, out));
    /* Text that was pasted from a document would pass for a value, and match nothing. */
    static const char *const quotes[] = {"‘", "’", "“", "”", "„", "«"};
    for (size_t i = 0; i < BT_COUNT_OF(quotes); i++) {
        if (bt_bytes_start_with(bt_text(*out), bt_text(quotes[i])))
            return expected(from, "a straight quote");
    }
    if (strstr(*out, "\u00A0")) return expected(from, "a plain space, not a no-break one,");
    from->next += size;
    return BATTEN_OK;
}

/* Inside quotes, the quote itself is written twice. */
static batten_status take_quoted_word(parser *from, char **out) {
    char quote = *from->next++;
    const char *end = strchr(from->next, quote);
    while (end && end[1] == quote) end = strchr(end + 2, quote);
    if (!end) {
        from->next += strlen(from->next);
        return expected(from, "a closing quote");
    }
    BT_TRY(keep_word(from, (size_t)(end - from->next), out));
    char *word = *out;
    for (; from->next < end; from->next += *from->next == quote ? 2 : 1) *word++ = *from->next;
    *word = '\0';
    from->next++;
    return BATTEN_OK;
}

static batten_status take_word(parser *from, const char *what, char **out) {
    from->next += strspn(from->next, SPACES);
    bool is_quoted = *from->next == '"' || *from->next == '\'' || *from->next == '`';
    return is_quoted ? take_quoted_word(from, out) : take_bare_word(from, what, out);
}

static batten_status take_value(parser *from, bool is_null, condition *out) {
    char *value = NULL;
    if (!is_null) BT_TRY(take_word(from, "a value", &value));
    bt_vec_append(&from->values, &value, sizeof value);
    out->value_count++;
    return bt_vec_check(&from->values, from->err);
}

static batten_status take_list(parser *from, condition *out) {
    const char *closing = take(from, "(") ? ")" : take(from, "[") ? "]" : NULL;
    if (!closing) return expected(from, "a list in parentheses");
    do {
        BT_TRY(take_value(from, take(from, "null"), out));
    } while (take(from, ","));
    return take(from, closing) ? BATTEN_OK : expected(from, "a comma or the list's end");
}

static batten_status take_condition(parser *from, condition *out) {
    static const struct {
        const char *symbol;
        batten_comparison comparison;
    } symbols[] = {{"==", BATTEN_EQUAL},         {"!=", BATTEN_NOT_EQUAL},
                   {"<>", BATTEN_NOT_EQUAL},     {"<=", BATTEN_LESS_EQUAL},
                   {">=", BATTEN_GREATER_EQUAL}, {"=", BATTEN_EQUAL},
                   {"<", BATTEN_LESS},           {">", BATTEN_GREATER}};
    if (take(from, "(")) {
        return bt_fail(from->err, BATTEN_INVALID,
                       "parentheses do not group; write the alternatives out, or use 'in', or give "
                       "the command several --where, which must all pass");
    }
    char *name = NULL;
    BT_TRY(take_word(from, "a column's name", &name));
    out->name = name;
    out->first_value = BT_VEC_COUNT(&from->values, char *);
    for (size_t i = 0; i < BT_COUNT_OF(symbols); i++) {
        if (!take(from, symbols[i].symbol)) continue;
        if (take(from, "null"))
            return bt_fail(from->err, BATTEN_INVALID, "write 'is null' or 'is not null'");
        out->comparison = symbols[i].comparison;
        return take_value(from, false, out);
    }
    bool is_null_test = take(from, "is");
    out->comparison = take(from, "not") ? BATTEN_NOT_IN : BATTEN_IN;
    if (is_null_test) {
        bool has_null = take(from, "null") || take(from, "none");
        return has_null ? take_value(from, true, out) : expected(from, "null");
    }
    if (take(from, "in")) return take_list(from, out);
    return expected(from, "one of == != < <= > >=, in, not in or is null");
}

/* A filter is an OR of ANDs, so it needs a group for each way to choose one alternative from every
 * expression. `*groups` counts the ways for the expressions so far. */
static batten_status take_expression(parser *from, size_t *groups) {
    size_t first = BT_VEC_COUNT(&from->conditions, condition), alternatives = 0;
    for (bool has_more = true; has_more;) {
        condition added = {.period = *groups, .alternative = alternatives};
        BT_TRY(take_condition(from, &added));
        bt_vec_append(&from->conditions, &added, sizeof added);
        if (take(from, "and") || take(from, "&&")) continue;
        alternatives++;
        has_more = take(from, "or") || take(from, "||");
    }
    if (*from->next) return expected(from, "'and' or 'or'");
    BT_TRY(bt_vec_check(&from->conditions, from->err));
    for (size_t i = first; i < BT_VEC_COUNT(&from->conditions, condition); i++)
        BT_VEC_ITEMS(&from->conditions, condition)[i].alternatives = alternatives;
    *groups *= alternatives;
    if (*groups <= MAX_GROUPS) return BATTEN_OK;
    return bt_fail(from->err, BATTEN_INVALID, "there are too many alternatives; use 'in'");
}

static batten_status add_group(const parser *from, size_t group, batten_filter *filter) {
    batten_filter_or(filter);
    for (size_t i = 0; i < BT_VEC_COUNT(&from->conditions, condition); i++) {
        const condition *at = BT_VEC_ITEMS(&from->conditions, condition) + i;
        if (group / at->period % at->alternatives != at->alternative) continue;
        const char *const *values = BT_VEC_ITEMS(&from->values, const char *) + at->first_value;
        BT_TRY(batten_filter_add_text(filter, (batten_field_path){&at->name, 1}, at->comparison,
                                      values, at->value_count, from->err));
    }
    return BATTEN_OK;
}

batten_status batten_filter_parse(const char *const *expressions, size_t count, batten_filter **out,
                                  batten_error *err) {
    BT_TRY(batten_filter_new(out, err));
    parser from = {.err = err};
    size_t groups = 1;
    batten_status status = BATTEN_OK;
    for (size_t i = 0; i < count && status == BATTEN_OK; i++) {
        from.next = expressions[i];
        status = take_expression(&from, &groups);
        if (status != BATTEN_OK) bt_error_prefix(err, "filter '%s'", expressions[i]);
    }
    for (size_t group = 0; group < groups && status == BATTEN_OK; group++)
        status = add_group(&from, group, *out);
    bt_arena_free(&from.words);
    bt_vec_free(&from.conditions);
    bt_vec_free(&from.values);
    if (status != BATTEN_OK) {
        batten_filter_free(*out);
        *out = NULL;
    }
    return status;
}
