#include "cli/reference/reference.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

static void put_escaped(const char *text)
{
    fputs("\\&", stdout); /* or a leading full stop would make the line a request */
    for (text += strspn(text, " "); *text; text++) {
        if (*text == '-' || *text == '\\')
            putchar('\\');
        putchar(*text == '\\' ? 'e' : *text);
    }
}

static void put_line(const char *before, const char *text, const char *after)
{
    fputs(before, stdout);
    put_escaped(text);
    puts(after);
}

static void describe_option(const struct option_spec *option)
{
    puts(".TP");
    if (option->letter)
        printf("\\fB\\-%c\\fR, ", option->letter);
    fputs("\\fB\\-\\-", stdout);
    put_escaped(option->name);
    if (option->value_name)
        put_line(" \\fI", option->value_name, option->words ? "\\fR..." : "\\fR");
    else
        puts("\\fR");
    put_line("", option->help, "");
}

static void describe_verb(const struct verb *verb, const struct option_group *groups, size_t group_count)
{
    printf(".SH \"WAVETAP ");
    for (const char *letter = verb->name; *letter; letter++)
        putchar(toupper((unsigned char)*letter));
    printf("\"\n.B wavetap %s\n", verb->name);
    put_line("", verb->operands, "\n.PP");
    put_line("", verb->summary, ".");
    for (const struct option_group *group = groups; group < groups + group_count; group++) {
        if (group_count > 1)
            put_line(".SS ", group->title, "");
        for_each_option(option, group) {
            if (option->help)
                describe_option(option);
        }
    }
}

int reference_print_manual(void)
{
    puts(".TH WAVETAP 1 \"\" \"wavetap " WAVETAP_VERSION "\"\n"
         ".SH NAME\nwavetap \\- show what a GPU program did and why it was slow\n"
         ".SH SYNOPSIS\n.B wavetap\n.I VERB\n[options]\n"
         ".SH DESCRIPTION\nwavetap profiles programs that use CUDA, HIP or OpenCL, without changing them.\n"
         "Start with\n.B wavetap run \\-\\-\n.IR PROGRAM .");
    const struct verb *verb;
    for (size_t i = 0; (verb = verb_at(i)); i++) {
        printf(".TP\n.B %s\n", verb->name);
        put_line("", verb->summary, "");
    }
    const int status = reference_describe_verbs(describe_verb);
    puts(".SH \"EXIT STATUS\"\n.B run\nends as the program did.\n"
         "Otherwise 0 is success, 1 a failure, and 2 a mistake in the options.\n"
         ".SH \"SEE ALSO\"\nThe manual, in\n.I share/doc/wavetap\nunder the folder where wavetap is "
         "installed.");
    return status;
}
