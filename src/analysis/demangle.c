#include "analysis/demangle.h"

#include "base/array.h"
#include "base/must.h"

#include <setjmp.h>
#include <string.h>

#define HAVE_DECL_BASENAME 1
#include <libiberty/demangle.h>

/* libiberty's own limit refuses symbols over 1 KiB, which template libraries often pass. It works on the
 * stack, and back-references let a short symbol expand without bound, so both sizes need some limit. */
enum { LONGEST_SYMBOL = 16 << 10, LONGEST_NAME = 1 << 20 };

struct demangling {
    ARRAY(char) name;
    jmp_buf too_long;
};

static void append_piece(const char *piece, size_t size, void *context)
{
    struct demangling *work = context;
    if (work->name.count + size > LONGEST_NAME)
        longjmp(work->too_long, 1);
    if (size)
        memcpy(must(array_reach(&work->name, work->name.count + size - 1)) + 1 - size, piece, size);
}

static int demangle(const char *symbol, struct demangling *work)
{
    if (setjmp(work->too_long))
        return 0;
    return cplus_demangle_v3_callback(symbol, DMGL_PARAMS | DMGL_ANSI | DMGL_NO_RECURSE_LIMIT, append_piece,
                                      work);
}

char *kernel_demangle(const char *symbol)
{
    size_t length = strlen(symbol);
    if (length > strlen(".kd") && strcmp(symbol + length - strlen(".kd"), ".kd") == 0)
        length -= strlen(".kd");
    char *plain = must(strndup(symbol, length));

    struct demangling work = {0};
    if (length > LONGEST_SYMBOL || !demangle(plain, &work)) {
        array_free(&work.name);
        return plain;
    }
    free(plain);
    must(array_push(&work.name));
    return work.name.items;
}

char *kernel_base_name(const char *demangled)
{
    /* From the end, step over each pair of brackets and the spaces between them. */
    const char *end = demangled + strlen(demangled);
    for (size_t depth = 0; end > demangled && (depth || strchr(" )>]", end[-1])); end--)
        depth += strchr(")>]", end[-1]) ? 1 : strchr("(<[", end[-1]) ? -1 : 0;
    const char *start = end;
    while (start > demangled && !strchr(": ", start[-1]))
        start--;
    return must(start < end ? strndup(start, (size_t)(end - start)) : strdup(demangled));
}
