#include "base/text.h"

#include <ctype.h>
#include <locale.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <wchar.h>

static const char replacement[] = "\xef\xbf\xbd";
static const char ellipsis[] = "\xe2\x80\xa6";
static locale_t utf8_locale;

static void open_utf8_locale(void)
{
    utf8_locale = newlocale(LC_CTYPE_MASK, "C.UTF-8", (locale_t)0);
}

/* Copies one character, or the replacement for one bad byte, and moves both cursors.
 * Gives its width, which is negative for a control character. */
static int copy_character(char **to, const char **from)
{
    const unsigned char lead = (unsigned char)**from;
    if (lead < 0x80) {
        *(*to)++ = *(*from)++;
        return lead < ' ' || lead == 0x7f ? -1 : 1;
    }
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, open_utf8_locale);
    const locale_t previous = uselocale(utf8_locale);
    wchar_t character;
    const ssize_t size = (ssize_t)mbrtowc(&character, *from, strnlen(*from, 4), &(mbstate_t){0});
    int width = 1;
    if (size > 0 && character <= 0x10ffff) {
        width = wcwidth(character);
        *to = mempcpy(*to, *from, (size_t)size);
        *from += size;
    } else {
        *to = stpcpy(*to, replacement);
        *from += 1;
    }
    uselocale(previous);
    return width;
}

static char *allocate_copy(const char *text)
{
    return malloc(strlen(text) * strlen(replacement) + sizeof ellipsis);
}

char *text_repair(const char *text)
{
    char *copy = allocate_copy(text), *end = copy;
    if (!copy)
        return NULL;
    while (*text)
        copy_character(&end, &text);
    *end = '\0';
    return realloc(copy, (size_t)(end - copy) + 1);
}

char *text_for_terminal(const char *text, size_t max_columns, size_t *columns)
{
    char *copy = allocate_copy(text), *end = copy, *cut = copy;
    if (!copy)
        return NULL;
    size_t used = 0, used_at_cut = 0;
    while (*text && used <= max_columns) {
        char *start = end;
        int width = copy_character(&end, &text);
        if (width < 0) {
            end = stpcpy(start, "?");
            width = 1;
        }
        used += (size_t)width;
        if (used < max_columns) {
            cut = end;
            used_at_cut = used;
        }
    }
    *end = '\0';
    if (used > max_columns) {
        stpcpy(cut, ellipsis);
        used = used_at_cut + 1;
    }
    if (columns)
        *columns = used;
    return copy;
}

enum { MAX_WORD = 255 };

static size_t edit_distance(const char *word, size_t length, const char *other)
{
    size_t row[MAX_WORD + 1];
    for (size_t i = 0; i <= length; i++)
        row[i] = i;
    for (; *other; other++) {
        size_t diagonal = row[0]++;
        for (size_t i = 1; i <= length; i++) {
            const size_t substitute =
                diagonal + (tolower((unsigned char)word[i - 1]) != tolower((unsigned char)*other));
            diagonal = row[i];
            row[i] = MIN(substitute, MIN(row[i], row[i - 1]) + 1);
        }
    }
    return row[length];
}

const char *text_nearest(const char *word, const char *const *candidates, size_t count)
{
    const size_t length = strlen(word);
    const char *nearest = NULL;
    size_t to_beat = length / 3 + 2;
    for (size_t i = 0; i < count && length <= MAX_WORD; i++) {
        if (strnlen(candidates[i], length + to_beat) == length + to_beat)
            continue;
        const size_t distance = edit_distance(word, length, candidates[i]);
        if (distance < to_beat) {
            nearest = candidates[i];
            to_beat = distance;
        }
    }
    return nearest;
}
