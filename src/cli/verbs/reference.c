#include "cli/reference/reference.h"

#include <stdio.h>

static int reference_main(const struct verb *verb, int argc, char **argv)
{
    static int (*const printers[])(void) = {reference_print_manual, reference_print_bash,
                                            reference_print_zsh};
    word_list operands = options_parse(verb, (struct option_spec[]){{0}}, argc, argv);
    struct error error;
    const int form = operands.count == 1
                         ? option_choose("", operands.items[0], CHOICES("man", "bash", "zsh"), &error)
                         : -1;
    array_free(&operands);
    if (form < 0)
        usage_error(verb, "choose one of man, bash and zsh");
    const int status = printers[form]();
    if (status || fflush(stdout) == 0)
        return status;
    error_format_errno(&error, "cannot write the reference");
    return fail(&error);
}

const struct verb reference_verb = {"reference", "man|bash|zsh",
                                    "Prints the man page, or a shell's completion script", reference_main};
