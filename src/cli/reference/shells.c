/* Both scripts offer the verbs, then a verb's options after a dash, and otherwise file names. */
#include "cli/reference/reference.h"

#include <stdio.h>
#include <string.h>

typedef void word_printer(const char *dashes, const char *name, const char *help);

static void print_verbs(word_printer *print)
{
    const struct verb *verb;
    fputs("words_offered=(", stdout);
    for (size_t i = 0; (verb = verb_at(i)); i++)
        print("", verb->name, verb->summary);
    puts(")");
}

static void print_case(word_printer *print, const struct verb *verb, const struct option_group *groups,
                       size_t group_count)
{
    printf("        %s) words_offered=(", verb->name);
    for (const struct option_group *group = groups; group < groups + group_count; group++) {
        for_each_option(option, group) {
            if (option->help)
                print("--", option->name, option->help + strspn(option->help, " "));
        }
    }
    print("--", "help", "List the options");
    puts(") ;;");
}

static void print_bare(const char *dashes, const char *name, const char *help)
{
    printf("%s%s ", dashes, name);
}

static void describe_for_bash(const struct verb *verb, const struct option_group *groups, size_t group_count)
{
    print_case(print_bare, verb, groups, group_count);
}

int reference_print_bash(void)
{
    fputs("_wavetap() {\n"
          "    local current=${COMP_WORDS[COMP_CWORD]} words_offered=()\n"
          "    if ((COMP_CWORD == 1)); then\n        ",
          stdout);
    print_verbs(print_bare);
    puts("    elif [[ $current == -* && \" ${COMP_WORDS[*]:0:COMP_CWORD} \" != *\" -- \"* ]]; then\n"
         "        case ${COMP_WORDS[1]} in");
    const int status = reference_describe_verbs(describe_for_bash);
    puts("        esac\n    fi\n"
         "    mapfile -t COMPREPLY < <(compgen -W \"${words_offered[*]}\" -- \"$current\")\n}\n"
         "complete -o bashdefault -o default -F _wavetap wavetap");
    return status;
}

static void print_with_help(const char *dashes, const char *name, const char *help)
{
    printf("\n            '%s%s:", dashes, name);
    for (; *help; help++) {
        if (*help == '\'')
            fputs("'\\'", stdout);
        putchar(*help);
    }
    putchar('\'');
}

static void describe_for_zsh(const struct verb *verb, const struct option_group *groups, size_t group_count)
{
    print_case(print_with_help, verb, groups, group_count);
}

int reference_print_zsh(void)
{
    fputs("#compdef wavetap\n_wavetap() {\n"
          "    local -a words_offered\n    local dashes=${words[(i)--]}\n"
          "    if ((dashes < CURRENT)); then\n"
          "        shift $dashes words; ((CURRENT -= dashes)); _normal; return\n"
          "    elif ((CURRENT == 2)); then\n        ",
          stdout);
    print_verbs(print_with_help);
    puts("    elif [[ $PREFIX == -* ]]; then\n        case $words[2] in");
    const int status = reference_describe_verbs(describe_for_zsh);
    puts("        esac\n    fi\n"
         "    _describe wavetap words_offered || _files\n}\n"
         "if [[ $funcstack[1] == _wavetap ]]; then _wavetap \"$@\"; else compdef _wavetap wavetap; fi");
    return status;
}
