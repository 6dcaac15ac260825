#include "cli/report/layout.h"

#include "analysis/short_names.h"
#include "base/must.h"

void print_heading(const struct page *page, const char *title)
{
    fprintf(page->stream, page->is_terminal ? "\n\033[1m%s\033[0m" : "\n%s", title);
}

void print_table(const struct page *page, struct table *table, size_t shown, size_t count)
{
    if (shown < count)
        fprintf(page->stream, " (top %zu of %s)", shown, readable_count(count).text);
    fputc('\n', page->stream);
    table_print(table, page->stream, page->options->full_names ? SIZE_MAX : page->width);
    table_free(table);
}

void shorten_names(const struct page *page, struct table *table, const struct tally *tally, size_t shown)
{
    if (page->options->full_names)
        return;
    /* Rows that are not shown still help to judge which words are telling. */
    const size_t count = MIN(tally->rows.count, MAX(shown, 1000));
    const char **names = must(calloc(count + 1, sizeof *names));
    for (size_t i = 0; i < count; i++)
        names[i] = tally->rows.items[i].name;
    char **short_names = short_names_create(names, count, table_elastic_room(table, page->width));
    for (size_t i = 0; i < count; i++) {
        if (i < shown)
            table_set_elastic(table, i, short_names[i]);
        free(short_names[i]);
    }
    free(short_names);
    free(names);
}
