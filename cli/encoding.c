#include "encoding.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>

#include "text.h"

static batten_column_options *all;
static size_t all_count;

static batten_column_options *add_options(const char *name) {
    all = with_one_more(all, all_count, sizeof *all);
    all[all_count] = (batten_column_options){.struct_size = sizeof *all, .name = name};
    return &all[all_count++];
}

/* Adds options for the column that "COLUMN=VALUE" names, or for all if it is only a value. */
static batten_column_options *add_options_for(const char *word) {
    const char *value = value_for_column(word);
    if (value == word) return add_options(NULL);
    text name = {0};
    text_add_bytes(&name, word, (size_t)(value - 1 - word));
    return add_options(string_of(&name));
}

static int level_of(const char *word) {
    const char *digits = value_for_column(word);
    char *end;
    errno = 0;
    long level = strtol(digits, &end, 10);
    if (errno != 0 || end == digits || *end || level < INT_MIN || level > INT_MAX)
        usage_error("--compression-level takes a whole number, not '%s'", digits);
    return (int)level;
}

static void read_flags(const arguments *given) {
    for (size_t i = 0; i < given->flags[FLAG_COMPRESSION].count; i++) {
        const char *word = given->flags[FLAG_COMPRESSION].values[i];
        batten_column_options *options = add_options_for(word);
        options->compression =
            (batten_compression)choice_of(&flags[FLAG_COMPRESSION], value_for_column(word));
        /* As with other flags, the last one given holds, even if it is "auto". */
        for (batten_column_options *earlier = all; !options->name && earlier < options; earlier++) {
            if (!earlier->name) earlier->compression = options->compression;
        }
    }
    for (size_t i = 0; i < given->flags[FLAG_COMPRESSION_LEVEL].count; i++) {
        const char *word = given->flags[FLAG_COMPRESSION_LEVEL].values[i];
        batten_column_options *options = add_options_for(word);
        options->has_compression_level = true;
        options->compression_level = level_of(word);
    }
    for (size_t i = 0; i < given->flags[FLAG_BLOOM_FILTER].count; i++)
        add_options(given->flags[FLAG_BLOOM_FILTER].values[i])->bloom_filter = true;
}

const batten_column_options *column_options(const arguments *given, size_t *count) {
    if (!all) read_flags(given);
    *count = all_count;
    return all;
}
