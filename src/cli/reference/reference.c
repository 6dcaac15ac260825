#include "cli/reference/reference.h"

#include <signal.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

int reference_describe_verbs(options_reader *describe)
{
    const struct verb *verb;
    for (size_t i = 0; (verb = verb_at(i)); i++) {
        const pid_t child = fflush(stdout) == 0 ? fork() : -1;
        if (child == 0) {
            options_instead_of_parsing = describe;
            _exit(verb->main(verb, 1, (char *[]){(char *)verb->name, NULL}));
        }
        int status = 0;
        if (child < 0 || waitpid(child, &status, 0) < 0 || status) {
            if (!WIFSIGNALED(status) || WTERMSIG(status) != SIGPIPE) /* the reader has seen enough */
                say("cannot write the options of '%s'", verb->name);
            return EXIT_FAILURE;
        }
    }
    return EXIT_SUCCESS;
}
