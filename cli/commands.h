/* The commands and their flags: one table for the parser, the help, the manual and completion. */
#ifndef CLI_COMMANDS_H
#define CLI_COMMANDS_H

#include "batten/base.h"

typedef enum flag_id {
    FLAG_COLUMNS,
    FLAG_ROWS,
    FLAG_WHERE,
    FLAG_COUNT,
    FLAG_X_AXIS,
    FLAG_LOG,
    FLAG_FOLLOW,
    FLAG_OUTPUT,
    FLAG_STORED,
    FLAG_BATCHES,
    FLAG_PAGES,
    FLAG_JSON,
    FLAG_TABLE,
    FLAG_LIKE,
    FLAG_FORMAT,
    FLAG_COMPRESSION,
    FLAG_COMPRESSION_LEVEL,
    FLAG_BLOOM_FILTER,
    FLAG_OPTIMIZE_FOR,
    FLAG_BATCH_ROWS,
    FLAG_DELETE,
    FLAG_KEEP_LAST,
    FLAG_ADD_COLUMNS,
    FLAG_DROP_COLUMN,
    FLAG_METADATA,
    FLAG_IF_VERSION,
    FLAG_AT,
    FLAG_PARTITION_BY,
    FLAG_KEY,
    FLAG_PART_BYTES,
    FLAG_MERGE,
    FLAG_FLUSH_EVERY,
    FLAG_NO_SYNC,
    FLAG_FORCE,
    FLAG_INT96,
    FLAG_THREADS,
    FLAG_MAN,
    FLAG_HELP,
    FLAG_ID_COUNT
} flag_id;

typedef struct flag {
    const char *name;
    char letter;         /* 0 for none. */
    const char *value;   /* What the help calls its value; NULL if it takes none. */
    const char *choices; /* The values allowed, between spaces; NULL for any. */
    const char *help;
} flag;

typedef struct arguments arguments;

typedef struct command {
    const char *name;
    const char *operands;
    size_t least_operands, most_operands;
    uint64_t flags; /* A bit for each flag_id. */
    int (*run)(const arguments *given);
    const char *summary;
    const char *details;     /* Paragraphs, with a newline between them. */
    const char *examples[5]; /* Each is a command line, a tab, and what it does. */
} command;

extern const flag flags[FLAG_ID_COUNT];
extern const command commands[]; /* Up to one with no name. */
extern const char program_summary[], program_details[], shell_names[];

static inline bool takes_flag(const command *which, int id) {
    return id == FLAG_HELP || (which->flags >> id & 1);
}

/* Ends the program if there is no such command. */
const command *find_command(const char *name);

struct arguments {
    const command *command;
    const char **operands;
    size_t operand_count;
    struct {
        const char **values; /* In the order given. */
        size_t count;
    } flags[FLAG_ID_COUNT];
};

/* Does all that the executable does, given main()'s arguments. */
_Noreturn void run_command_line(int count, char **words);

/* `words` start with the command's name. A mistake ends the program. */
const arguments *parse_arguments(char **words, size_t count);

static inline bool has_flag(const arguments *given, flag_id id) {
    return given->flags[id].count > 0;
}

/* These take the last value given. */
const char *flag_text(const arguments *given, flag_id id);
int64_t flag_number(const arguments *given, flag_id id, int64_t least, int64_t most,
                    int64_t otherwise);
/* A time above zero; 0 if the flag is absent. */
double flag_seconds(const arguments *given, flag_id id);
/* Its place among the choices, from 0; -1 if the flag is absent. */
int flag_choice(const arguments *given, flag_id id);

/* The place of `value` among the flag's choices. Any other value ends the program. */
int choice_of(const flag *which, const char *value);
/* What follows the last '=' of "COLUMN=VALUE"; all of a word that has none. */
const char *value_for_column(const char *word);

/* Says what is wrong with the command line and where to find help, and exits with 2. */
_Noreturn void usage_error(const char *format, ...) __attribute__((format(printf, 1, 2)));

void print_overview(void);
void print_help(const command *which);

/* Each returns the exit status. */
int run_info(const arguments *given);
int run_schema(const arguments *given);
int run_meta(const arguments *given);
int run_cat(const arguments *given);
int run_head(const arguments *given);
int run_tail(const arguments *given);
int run_plot(const arguments *given);
int run_append(const arguments *given);
int run_edit(const arguments *given);
int run_convert(const arguments *given);
int run_verify(const arguments *given);
int run_recover(const arguments *given);
int run_compact(const arguments *given);
int run_history(const arguments *given);
int run_completion(const arguments *given);
int run_help(const arguments *given);

#endif
