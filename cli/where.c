/* The language of --where:
 *
 *     test      = condition { ("and" | "or") condition }        "and" binds tighter
 *     condition = name comparison value
 *               | name ["not"] "in" "(" value { "," value } ")"
 *               | name "is" ["not"] "null"
 *
 * A name or a value is a word, or anything in quotes. The field's type says what a value means. */
#include <stdlib.h>
#include <strings.h>

#include "console.h"
#include "select.h"

enum { MAX_GROUPS = 4096 };

typedef struct condition {
    size_t test, group; /* Which --where it is in, and which of its alternatives. */
    char *name;
    batten_comparison comparison;
    char **values; /* NULL stands for null. */
    size_t value_count;
} condition;

typedef struct parser {
    const char *test, *next;
    condition *conditions;
    size_t count;
} parser;

#define SPACES " \t\r\n"
static const char word_ends[] = SPACES "()[],;=!<>&|";

static _Noreturn void expected(const parser *from, const char *what) {
    if (!*from->next) usage_error("--where '%s': expected %s at the end", from->test, what);
    usage_error("--where '%s': expected %s at '%s'", from->test, what, from->next);
}

/* Moves past a symbol, or a whole word in either case. */
static bool take(parser *from, const char *token) {
    from->next += strspn(from->next, SPACES);
    size_t size = strlen(token);
    if (strncasecmp(from->next, token, size) != 0) return false;
    if (token[0] >= 'a' && token[0] <= 'z' && strcspn(from->next, word_ends) != size) return false;
    from->next += size;
    return true;
}

/* Text that was pasted from a document would pass for a value, and match nothing. */
static void refuse_typography(const parser *from, const char *word) {
    static const char *const quotes[] = {"‘", "’", "“", "”", "„", "«"};
    for (size_t i = 0; i < COUNT_OF(quotes); i++)
        if (strncmp(word, quotes[i], strlen(quotes[i])) == 0) expected(from, "a straight quote");
    if (strstr(word, "\u00A0")) expected(from, "a plain space, not a no-break one,");
}

/* Inside quotes, the quote itself is written twice. */
static char *take_word(parser *from, const char *what) {
    from->next += strspn(from->next, SPACES);
    text word = {.data = allocate(1, 1)};
    char quote = *from->next;
    if (quote != '"' && quote != '\'' && quote != '`') {
        text_add_bytes(&word, from->next, strcspn(from->next, word_ends));
        if (word.size == 0) expected(from, what);
        refuse_typography(from, word.data);
        from->next += word.size;
        return word.data;
    }
    for (from->next++;; from->next++) {
        if (!*from->next) expected(from, "a closing quote");
        bool is_quote = *from->next == quote;
        from->next += is_quote;
        if (is_quote && *from->next != quote) return word.data;
        text_add_bytes(&word, from->next, 1);
    }
}

static void add_value(condition *to, char *value) {
    to->values = with_one_more(to->values, to->value_count, sizeof value);
    to->values[to->value_count++] = value;
}

static void parse_list(parser *from, condition *out) {
    const char *closing = take(from, "(") ? ")" : take(from, "[") ? "]" : NULL;
    if (!closing) expected(from, "a list in parentheses");
    do {
        add_value(out, take(from, "null") ? NULL : take_word(from, "a value"));
    } while (take(from, ","));
    if (!take(from, closing)) expected(from, "a comma or the list's end");
}

static void parse_condition(parser *from, condition *out) {
    static const struct {
        const char *symbol;
        batten_comparison comparison;
    } symbols[] = {{"==", BATTEN_EQUAL},         {"!=", BATTEN_NOT_EQUAL},
                   {"<>", BATTEN_NOT_EQUAL},     {"<=", BATTEN_LESS_EQUAL},
                   {">=", BATTEN_GREATER_EQUAL}, {"=", BATTEN_EQUAL},
                   {"<", BATTEN_LESS},           {">", BATTEN_GREATER}};
    if (take(from, "("))
        usage_error(
            "--where '%s': parentheses do not group; give several --where, which must all pass",
            from->test);
    out->name = take_word(from, "a column's name");
    for (size_t i = 0; i < COUNT_OF(symbols); i++) {
        if (!take(from, symbols[i].symbol)) continue;
        if (take(from, "null"))
            usage_error("--where '%s': write 'is null' or 'is not null'", from->test);
        out->comparison = symbols[i].comparison;
        add_value(out, take_word(from, "a value"));
        return;
    }
    bool is_null_test = take(from, "is");
    out->comparison = take(from, "not") ? BATTEN_NOT_IN : BATTEN_IN;
    if (is_null_test) {
        if (!take(from, "null")) expected(from, "null");
        add_value(out, NULL);
    } else {
        if (!take(from, "in")) expected(from, "one of == != < <= > >=, in, not in or is null");
        parse_list(from, out);
    }
}

/* Returns how many alternatives the test has. */
static size_t parse_test(parser *from, size_t test) {
    for (size_t group = 0;;) {
        from->conditions = with_one_more(from->conditions, from->count, sizeof(condition));
        condition *added = &from->conditions[from->count++];
        *added = (condition){test, group};
        parse_condition(from, added);
        if (take(from, "and") || take(from, "&&")) continue;
        group++;
        if (take(from, "or") || take(from, "||")) continue;
        if (*from->next) expected(from, "'and' or 'or'");
        return group;
    }
}

/* A filter is an OR of ANDs, so it gets a group for each way to pick one alternative per test. */
batten_filter *parse_filter(const arguments *given, const batten_schema *schema,
                            selection *chosen) {
    parser from = {0};
    size_t test_count = given->flags[FLAG_WHERE].count;
    size_t *ways = allocate(test_count + 1, sizeof *ways); /* For the tests before each. */
    ways[0] = 1;
    for (size_t test = 0; test < test_count; test++) {
        from.test = from.next = given->flags[FLAG_WHERE].values[test];
        ways[test + 1] = ways[test] * parse_test(&from, test);
        if (ways[test + 1] > MAX_GROUPS) usage_error("--where has too many alternatives; use 'in'");
    }
    batten_filter *filter;
    check(batten_filter_new(&filter, &error));
    for (size_t way = 0; way < ways[test_count]; way++) {
        if (way > 0) batten_filter_or(filter);
        for (const condition *at = from.conditions; at < from.conditions + from.count; at++) {
            if (at->group != way % ways[at->test + 1] / ways[at->test]) continue;
            check(batten_filter_add_text(filter, find_field(chosen, schema, at->name),
                                         at->comparison, (const char *const *)at->values,
                                         at->value_count, &error));
        }
    }
    for (condition *at = from.conditions; at < from.conditions + from.count; at++) {
        for (size_t i = 0; i < at->value_count; i++) free(at->values[i]);
        free(at->values);
        free(at->name);
    }
    free(from.conditions);
    free(ways);
    return filter;
}
