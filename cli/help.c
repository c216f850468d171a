/* The help and the manual page. */
#include <ctype.h>
#include <stdlib.h>

#include "commands.h"
#include "console.h"

enum { HELP_WIDTH = 88, COMMAND_COLUMN = 14, FLAG_COLUMN = 26 };

/* Prints `line` with `words` after it, from column `indent` on, broken to fit. */
static void print_wrapped(text *line, int used, int indent, const char *words) {
    int width = SMALLER(output_width() - 1, HELP_WIDTH);
    while (*words) {
        int size = (int)strcspn(words, " \n");
        if (used > indent && used + size > width) {
            print_line(line);
            used = 0;
        }
        text_repeat(line, " ", indent - used);
        text_format(line, "%.*s ", size, words);
        used = LARGER(used, indent) + size + 1;
        words += size;
        if (*words == '\n') {
            print_line(line);
            print("\n");
            used = 0;
        }
        words += *words != '\0';
    }
    print_line(line);
}

static void print_heading(text *line, const char *heading) {
    print("\n");
    text_add_styled(line, BOLD, heading);
    print_line(line);
}

static void print_entry(text *line, const char *term, int column, const char *words) {
    text_add(line, "  ");
    text_add_styled(line, CYAN, term);
    text_add(line, " ");
    print_wrapped(line, 3 + width_of(term), column, words);
}

static void add_flag_help(text *to, const flag *which) {
    text_add(to, which->help);
    if (which->choices) text_add(to, ": ");
    for (const char *next = which->choices; next && *next; next++)
        text_format(to, *next == ' ' ? ",%c" : "%c", *next);
}

void print_overview(void) {
    text line = {0};
    text_add_styled(&line, BOLD, "batten");
    text_add(&line, ": ");
    print_wrapped(&line, 8, 0, program_summary);
    print_heading(&line, "Usage");
    print("  batten COMMAND [OPTIONS] ...\n  batten COMMAND --help\n  batten --version\n");
    print_heading(&line, "Commands");
    for (const command *which = commands; which->name; which++)
        print_entry(&line, which->name, COMMAND_COLUMN, which->summary);
    print("\n");
    print_wrapped(&line, 0, 0, program_details);
    text_free(&line);
}

void print_help(const command *which) {
    text line = {0}, term = {0}, words = {0};
    text_format(&term, "batten %s", which->name);
    text_add_styled(&line, BOLD, term.data);
    text_add(&line, ": ");
    print_wrapped(&line, (int)term.size + 2, 0, which->summary);
    print_heading(&line, "Usage");
    text_format(&line, "  batten %s %s%s\n", which->name, which->flags ? "[OPTIONS] " : "",
                which->operands);
    print_line(&line);
    print_wrapped(&line, 0, 0, which->details);

    print_heading(&line, "Options");
    for (int id = 0; id < FLAG_ID_COUNT; id++) {
        if (!takes_flag(which, id)) continue;
        text_cut(&term, 0);
        text_cut(&words, 0);
        text_format(&term, flags[id].letter ? "-%c, " : "%4c",
                    flags[id].letter ? flags[id].letter : ' ');
        text_format(&term, "--%s", flags[id].name);
        if (flags[id].value) text_format(&term, " %s", flags[id].value);
        add_flag_help(&words, &flags[id]);
        print_entry(&line, term.data, FLAG_COLUMN, words.data);
    }

    print_heading(&line, "Examples");
    for (const char *const *example = which->examples; *example; example++) {
        int size = (int)strcspn(*example, "\t");
        text_cut(&words, 0);
        text_format(&words, "  # %s", *example + size + 1);
        text_add_styled(&line, DIM, words.data);
        text_format(&line, "\n  %.*s", size, *example);
        print_line(&line);
    }
    text_free(&line);
    text_free(&term);
    text_free(&words);
}

/* The manual page. */

static void add_roff(text *to, const char *words, size_t size) {
    text_add(to, "\\&");
    for (size_t i = 0; i < SMALLER(size, strlen(words)); i++) {
        const char *special = words[i] == '\n'   ? "\n.PP\n\\&"
                              : words[i] == '-'  ? "\\-"
                              : words[i] == '\'' ? "\\(aq"
                              : words[i] == '~'  ? "\\(ti"
                                                 : NULL;
        text_add_bytes(to, special ? special : words + i, special ? strlen(special) : 1);
    }
}

static void add_roff_flag(text *page, const flag *which) {
    text_add(page, ".TP\n");
    if (which->letter) text_format(page, "\\fB\\-%c\\fR, ", which->letter);
    text_add(page, "\\fB\\-\\-");
    add_roff(page, which->name, SIZE_MAX);
    text_format(page, "\\fR \\fI%s\\fR\n", which->value ? which->value : "");
    text words = {0};
    add_flag_help(&words, which);
    words.data[0] = (char)toupper(words.data[0]);
    add_roff(page, words.data, SIZE_MAX);
    text_add(page, ".\n");
    text_free(&words);
}

static void add_roff_command(text *page, const command *which) {
    text_format(page, ".SS batten %s %s\n%c", which->name, which->operands,
                toupper(which->summary[0]));
    add_roff(page, which->summary + 1, SIZE_MAX);
    text_add(page, ".\n");
    add_roff(page, which->details, SIZE_MAX);
    text_add(page, "\n");
    for (int id = 0; id < FLAG_ID_COUNT; id++)
        if (id != FLAG_HELP && takes_flag(which, id)) add_roff_flag(page, &flags[id]);
    text_add(page, ".PP\n.EX\n");
    for (const char *const *example = which->examples; *example; example++) {
        size_t size = strcspn(*example, "\t");
        text_add(page, "# ");
        add_roff(page, *example + size + 1, SIZE_MAX);
        text_add(page, "\n");
        add_roff(page, *example, size);
        text_add(page, "\n");
    }
    text_add(page, ".EE\n");
}

static void print_manual(void) {
    text page = {0};
    text_format(&page, ".TH BATTEN 1 \"\" \"Batten %s\" \"User Commands\"\n.nh\n.ad l\n",
                batten_version());
    text_format(&page, ".SH NAME\nbatten \\- %s\n", program_summary);
    text_add(&page, ".SH SYNOPSIS\n.B batten\n.I COMMAND\n.RI [ OPTIONS ]\\ ...\n.br\n"
                    ".B batten\n.RI [ COMMAND ]\n.B \\-\\-help\n.br\n.B batten \\-\\-version\n"
                    ".SH DESCRIPTION\n");
    add_roff(&page, program_details, SIZE_MAX);
    text_add(&page, "\n.SH COMMANDS\n");
    for (const command *which = commands; which->name; which++) add_roff_command(&page, which);
    text_add(&page, ".SH EXIT STATUS\n"
                    ".TP\n0\nSuccess, or the reader of the output went away.\n"
                    ".TP\n1\nThe command failed, or found damage.\n"
                    ".TP\n2\nThe command line is wrong.\n"
                    ".SH ENVIRONMENT\n"
                    ".TP\n.B NO_COLOR\nIf it is not empty, the output has no colors.\n"
                    ".TP\n.B COLUMNS\nThe width of tables that do not go to a terminal.\n"
                    ".TP\n.B TMPDIR\nWhere input from a pipe is kept, if it must be read twice.");
    print_line(&page);
    text_free(&page);
}

int run_help(const arguments *given) {
    if (has_flag(given, FLAG_MAN)) {
        print_manual();
    } else if (given->operand_count > 0) {
        print_help(find_command(given->operands[0]));
    } else {
        print_overview();
    }
    return EXIT_SUCCESS;
}
