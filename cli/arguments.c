/* Parses a command line by the table in commands.c. Flags may not be abbreviated, so that a new one
 * never breaks a script. */
#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <unistd.h>

#include "commands.h"
#include "console.h"

static arguments parsed;

void usage_error(const char *format, ...) {
    text message = {0};
    va_list values;
    va_start(values, format);
    text_format_list(&message, format, values);
    va_end(values);
    note("%s", string_of(&message));
    note("see 'batten %s%s--help'", parsed.command ? parsed.command->name : "",
         parsed.command ? " " : "");
    text_free(&message);
    finish(EXIT_USAGE);
}

/* Whether at most `edits` additions, removals, changes or swaps of letters make `a` into `b`. */
static bool is_near(const char *a, const char *b, int edits) {
    while (*a && *a == *b) a++, b++;
    if (!*a && !*b) return true;
    if (edits-- == 0) return false;
    return (*a && is_near(a + 1, b, edits)) || (*b && is_near(a, b + 1, edits)) ||
           (*a && *b && is_near(a + 1, b + 1, edits)) ||
           (*a && *b && a[0] == b[1] && a[1] == b[0] && is_near(a + 2, b + 2, edits));
}

static bool resembles(const char *typed, const char *name) {
    size_t size = strlen(typed);
    return is_near(typed, name, size > 4 ? 2 : 1) || (size > 2 && !strncmp(typed, name, size));
}

const command *find_command(const char *name) {
    for (const command *which = commands; which->name; which++)
        if (strcmp(name, which->name) == 0) return which;
    for (const command *which = commands; which->name; which++) {
        if (resembles(name, which->name))
            usage_error("unknown command '%s'; did you mean '%s'?", name, which->name);
    }
    if (access(name, F_OK) == 0) usage_error("give a command first, as in 'batten info %s'", name);
    usage_error("unknown command '%s'", name);
}

int choice_of(const flag *which, const char *value) {
    int index = 0;
    for (const char *choice = which->choices; *choice; index++) {
        size_t size = strcspn(choice, " ");
        if (strlen(value) == size && strncmp(choice, value, size) == 0) return index;
        choice += size + (choice[size] == ' ');
    }
    usage_error("--%s takes one of: %s; not '%s'", which->name, which->choices, value);
}

const char *value_for_column(const char *word) {
    const char *sign = strrchr(word, '=');
    return sign ? sign + 1 : word;
}

static void add_value(int id, const char *value) {
    if (!value) usage_error("--%s needs a value: %s", flags[id].name, flags[id].value);
    if (flags[id].choices)
        (void)choice_of(&flags[id], id == FLAG_COMPRESSION ? value_for_column(value) : value);
    size_t count = parsed.flags[id].count++;
    parsed.flags[id].values = with_one_more(parsed.flags[id].values, count, sizeof value);
    parsed.flags[id].values[count] = value;
}

/* These two return whether they used the `next` word, which may be NULL, as a value. */

static bool parse_long(char *word, const char *next) {
    char *value = strchr(word, '=');
    text name = {0};
    text_add_bytes(&name, word, value ? (size_t)(value - word) : strlen(word));
    int found = -1, similar = -1;
    for (int id = FLAG_ID_COUNT - 1; id >= 0; id--) {
        if (!takes_flag(parsed.command, id)) continue;
        if (strcmp(string_of(&name), flags[id].name) == 0) found = id;
        if (resembles(string_of(&name), flags[id].name)) similar = id;
    }
    text_free(&name);
    if (found < 0 && similar >= 0)
        usage_error("unknown option --%s; did you mean --%s?", word, flags[similar].name);
    if (found < 0) usage_error("%s has no option --%s", parsed.command->name, word);
    if (value && !flags[found].value) usage_error("--%s takes no value", flags[found].name);
    add_value(found, value ? value + 1 : flags[found].value ? next : "");
    return !value && flags[found].value;
}

static bool parse_letters(const char *letters, const char *next) {
    if (takes_flag(parsed.command, FLAG_COUNT) && !letters[strspn(letters, "0123456789")]) {
        add_value(FLAG_COUNT, letters); /* As in `head -3`. */
        return false;
    }
    for (; *letters; letters++) {
        int id = 0;
        while (id < FLAG_ID_COUNT &&
               (flags[id].letter != *letters || !takes_flag(parsed.command, id)))
            id++;
        if (id == FLAG_ID_COUNT)
            usage_error("%s has no option -%c", parsed.command->name, *letters);
        add_value(id, !flags[id].value ? "" : letters[1] ? letters + 1 : next);
        if (flags[id].value) return !letters[1];
    }
    return false;
}

/* A URL is refused, because treating it as a path would create a local folder called `s3:` or the
 * like. */
const arguments *parse_arguments(char **words, size_t count) {
    const command *which = parsed.command = find_command(words[0]);
    parsed.operands = allocate(count, sizeof *parsed.operands);
    bool flags_ended = false;
    for (size_t i = 1; i < count; i++) {
        char *word = words[i];
        const char *next = i + 1 < count ? words[i + 1] : NULL;
        if (flags_ended || word[0] != '-' || word[1] == '\0') {
            parsed.operands[parsed.operand_count++] = word;
        } else if (strcmp(word, "--") == 0) {
            flags_ended = true;
        } else {
            i += word[1] == '-' ? parse_long(word + 2, next) : parse_letters(word + 1, next);
        }
    }
    if (has_flag(&parsed, FLAG_HELP)) {
        print_help(which);
        finish(EXIT_SUCCESS);
    }
    if (parsed.operand_count < which->least_operands || parsed.operand_count > which->most_operands)
        usage_error("usage: batten %s %s", which->name, which->operands);
    return &parsed;
}

const char *flag_text(const arguments *given, flag_id id) {
    return has_flag(given, id) ? given->flags[id].values[given->flags[id].count - 1] : NULL;
}

int64_t flag_number(const arguments *given, flag_id id, int64_t least, int64_t most,
                    int64_t otherwise) {
    const char *value = flag_text(given, id);
    if (!value) return otherwise;
    char *end;
    errno = 0;
    long long number = strtoll(value, &end, 10);
    if (*value >= '0' && *value <= '9' && !*end && !errno && number >= least && number <= most)
        return number;
    usage_error("--%s takes a whole number from %lld up, not '%s'", flags[id].name,
                (long long)least, value);
}

double flag_seconds(const arguments *given, flag_id id) {
    const char *value = flag_text(given, id);
    if (!value) return 0;
    char *end;
    double seconds = strtod(value, &end);
    if (!*end && seconds > 0 && isfinite(seconds)) return seconds;
    usage_error("--%s takes a number of seconds above 0, not '%s'", flags[id].name, value);
}

int flag_choice(const arguments *given, flag_id id) {
    return has_flag(given, id) ? choice_of(&flags[id], flag_text(given, id)) : -1;
}
