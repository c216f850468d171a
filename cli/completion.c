/* Completion scripts. */
#include <stdlib.h>

#include "commands.h"
#include "console.h"

/* Adds the words that a command's operands may be, and is false if they are paths instead. */
static bool add_operand_words(text *to, const command *which) {
    if (which->run == run_completion) text_add(to, shell_names);
    for (const command *other = commands; which->run == run_help && other->name; other++)
        text_format(to, other == commands ? "%s" : " %s", other->name);
    return which->run == run_completion || which->run == run_help;
}

static bool takes_path(const flag *which) {
    return which->value && strcmp(which->value, "FILE") == 0;
}

/* A flag's help up to its first aside, which leaves nothing that a shell would need quoted. */
static int brief_size(const flag *which) {
    return (int)strcspn(which->help, ",;");
}

static void add_bash(text *script) {
    text_add(script, "_batten() {\n"
                     "    local word=${COMP_WORDS[COMP_CWORD]} words options\n"
                     "    local before=${COMP_WORDS[COMP_CWORD-1]}\n"
                     "    [[ $before == = ]] && before=${COMP_WORDS[COMP_CWORD-2]}\n"
                     "    [[ $word == = ]] && word=\n"
                     "    case $COMP_CWORD:${COMP_WORDS[1]} in\n"
                     "    1:*) options='--help --version' words='");
    (void)add_operand_words(script, find_command("help"));
    text_add(script, "' ;;\n");
    for (const command *which = commands; which->name; which++) {
        text_format(script, "    *:%s) words='", which->name);
        (void)add_operand_words(script, which);
        text_add(script, "' options='");
        for (int id = 0; id < FLAG_ID_COUNT; id++)
            if (takes_flag(which, id)) text_format(script, " --%s", flags[id].name);
        text_add(script, "' ;;\n");
    }
    text_add(script, "    esac\n    [[ $word == -* ]] && words=$options\n    case $before in\n");
    for (const flag *which = flags; which < flags + FLAG_ID_COUNT; which++) {
        if (!which->value || takes_path(which)) continue;
        text_format(script, "    --%s", which->name);
        if (which->letter) text_format(script, " | -%c", which->letter);
        text_format(script, ") words='%s' ;;\n", which->choices ? which->choices : " ");
    }
    text_add(script, "    esac\n"
                     "    [[ -n $words ]] && compopt +o default 2>/dev/null\n"
                     "    COMPREPLY=($(compgen -W \"$words\" -- \"$word\"))\n"
                     "}\n"
                     "complete -o default -F _batten batten");
}

static void add_zsh_flag(text *script, const flag *which) {
    text_add(script, " \\\n        '*'");
    if (which->letter) {
        text_format(script, "{-%c%s,--%s%s}", which->letter, which->value ? "+" : "", which->name,
                    which->value ? "=" : "");
    } else {
        text_format(script, "--%s%s", which->name, which->value ? "=" : "");
    }
    text_format(script, "'[%.*s]", brief_size(which), which->help);
    if (which->choices) {
        text_format(script, ":%s:(%s)", which->name, which->choices);
    } else if (which->value) {
        text_format(script, ":%s:%s", which->name, takes_path(which) ? "_files" : " ");
    }
    text_add(script, "'");
}

static void add_zsh(text *script) {
    text_add(script, "#compdef batten\n_batten() {\n    local -a names=(\n");
    for (const command *which = commands; which->name; which++)
        text_format(script, "        '%s:%s'\n", which->name, which->summary);
    text_add(script,
             "    )\n"
             "    if (( CURRENT == 2 )); then _describe command names; return; fi\n"
             /* This one is offered once --compression no longer matches. */
             "    zstyle ':completion:*:*:batten:*:options' ignored-patterns '--compression-*'\n"
             "    shift words\n    (( CURRENT-- ))\n    case $words[1] in\n");
    for (const command *which = commands; which->name; which++) {
        text words = {0};
        text_format(script, "    %s) _arguments -s -S", which->name);
        bool has_words = add_operand_words(&words, which);
        text_format(script, has_words ? " ':name:(%s)'" : " '*:path:_files%s'", string_of(&words));
        for (int id = 0; id < FLAG_ID_COUNT; id++)
            if (takes_flag(which, id)) add_zsh_flag(script, &flags[id]);
        text_add(script, " ;;\n");
        text_free(&words);
    }
    text_add(script, "    esac\n}\n"
                     "if [[ $funcstack[1] == _batten ]]; then _batten \"$@\"; "
                     "else compdef _batten batten; fi");
}

static void add_fish_flag(text *script, const command *owner, const flag *which) {
    text_format(script, "complete -c batten -n '__batten_runs %s' -l %s", owner->name, which->name);
    if (which->letter) text_format(script, " -s %c", which->letter);
    if (which->value) text_add(script, takes_path(which) ? " -r" : " -x");
    if (which->choices) text_format(script, " -a '%s'", which->choices);
    text_format(script, " -d '%.*s'\n", brief_size(which), which->help);
}

static void add_fish(text *script) {
    text_add(script, "function __batten_runs\n"
                     "    set -l words (commandline -opc)\n"
                     "    test \"$words[2]\" = \"$argv[1]\"\n"
                     "end\n");
    for (const command *which = commands; which->name; which++) {
        text_format(script, "complete -c batten -n __batten_runs -f -a %s -d '%s'\n", which->name,
                    which->summary);
        text words = {0};
        if (add_operand_words(&words, which))
            text_format(script, "complete -c batten -n '__batten_runs %s' -f -a '%s'\n",
                        which->name, words.data);
        text_free(&words);
        for (int id = 0; id < FLAG_ID_COUNT; id++)
            if (takes_flag(which, id)) add_fish_flag(script, which, &flags[id]);
    }
    text_add(script, "complete -c batten -n __batten_runs -l help -l version");
}

int run_completion(const arguments *given) {
    const char *shell = given->operands[0];
    void (*add_script)(text *) = strcmp(shell, "bash") == 0   ? add_bash
                                 : strcmp(shell, "zsh") == 0  ? add_zsh
                                 : strcmp(shell, "fish") == 0 ? add_fish
                                                              : NULL;
    if (!add_script) usage_error("the shell is one of: %s; not '%s'", shell_names, shell);
    text script = {0};
    add_script(&script);
    print_line(&script);
    text_free(&script);
    return EXIT_SUCCESS;
}
