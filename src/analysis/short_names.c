/* A name loses, in this order and only as far as needed:
 *   1. its return type, namespaces, parameter lists and lambdas;
 *   2. the template arguments that say least, judged by how many of its template's other instances have them;
 *   3. the end of the template's own name. */
#include "analysis/short_names.h"

#include "base/hash.h"
#include "base/map.h"
#include "base/must.h"

#include <ctype.h>
#include <string.h>
#include <sys/param.h>

#define ELLIPSIS "\xe2\x80\xa6"

enum { MOST_WORDS = 128, SHORTEST_HEAD = 11, NARROWEST = 24 };

enum word_kind { WORD_NAME, WORD_DATA_TYPE, WORD_VALUE };

struct word {
    const char *start;
    size_t size, depth;
    enum word_kind kind;
    uint64_t key, users; /* the number of the template's instances that have it */
    bool kept;
};

/* A template's name, and the distinct words of its arguments. */
struct outline {
    size_t head_size, count;
    struct word words[MOST_WORDS];
};

static bool is_word_character(char character)
{
    return isalnum((unsigned char)character) || character == '_';
}

static bool starts_with(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

/* Past the bracket that closes the one at `text`. */
static const char *skip_brackets(const char *text, char open, char close)
{
    size_t depth = 0;
    do {
        depth += (*text == open) - (*text == close);
    } while (*++text && depth);
    return text;
}

/* Where the last name before `end` starts, counting its template arguments as part of it. */
static char *back_over_name(char *start, char *end)
{
    for (size_t depth = 0; end > start && (depth || end[-1] == '>' || is_word_character(end[-1])); end--)
        depth += (end[-1] == '>') - (end[-1] == '<');
    return end;
}

/* Keeps the first parameter of a chain's last lambda, which is how PyTorch's kernels show their data type. */
static const char *copy_lambda_type(const char *lambda, char **to)
{
    const char *after = skip_brackets(lambda, '{', '}');
    const char *type = lambda + strlen("{lambda(");
    size_t size = strcspn(type, ",)<}");
    for (const char *colon; (colon = memrchr(type, ':', size)); type = colon + 1)
        size -= (size_t)(colon + 1 - type);
    if (size && !starts_with(after, "::")) {
        *(*to)++ = '{';
        *to = stpcpy(mempcpy(*to, type, size), "}");
    }
    return after;
}

static char *simplify(const char *name)
{
    char *simple = must(malloc(strlen(name) + 1)), *to = simple;
    if (!strstr(name, "::") && !strpbrk(name, "(<"))
        return memcpy(simple, name, strlen(name) + 1);
    for (const char *from = name + (starts_with(name, "void ") ? strlen("void ") : 0); *from;) {
        if (starts_with(from, "::{lambda(")) {
            from = copy_lambda_type(from + strlen("::"), &to);
        } else if (starts_with(from, "::operator()")) {
            from += strlen("::operator()");
        } else if (starts_with(from, "::")) {
            to = back_over_name(simple, to);
            from += strlen("::");
        } else if (*from == '(') {
            from = skip_brackets(from, '(', ')');
        } else if (starts_with(from, " const") && !is_word_character(from[strlen(" const")])) {
            from += strlen(" const");
        } else if (starts_with(from, " >")) {
            from++;
        } else {
            *to++ = *from++;
        }
    }
    *to = '\0';
    return to > simple ? simple : memcpy(simple, name, strlen(name) + 1);
}

static bool is_among(const struct word *word, const char *list)
{
    for (size_t size; (size = strcspn(list, " ")); list += size + (list[size] == ' '))
        if (size == word->size && memcmp(list, word->start, size) == 0)
            return true;
    return false;
}

static enum word_kind classify(const struct word *word)
{
    if (is_among(word, "float double bool int long short char BFloat16 Half Float8_e4m3fn Float8_e5m2 __half "
                       "__nv_bfloat16 __hip_bfloat16 _Float16 half_t bfloat16_t tfloat32_t"))
        return WORD_DATA_TYPE;
    if (isdigit((unsigned char)*word->start) || is_among(word, "true false void unsigned signed array Array"))
        return WORD_VALUE;
    return WORD_NAME;
}

static void outline_add(struct outline *outline, struct word word)
{
    for (size_t i = 0; i < outline->count; i++)
        if (outline->words[i].key == word.key)
            return;
    word.kind = classify(&word);
    outline->words[outline->count++] = word;
}

static void outline_read(struct outline *outline, const char *simple)
{
    outline->head_size = strcspn(simple, "<");
    outline->count = 0;
    const uint64_t head = hash_bytes(simple, outline->head_size, 0);
    size_t depth = 0;
    for (const char *at = simple + outline->head_size; *at && outline->count < MOST_WORDS;) {
        size_t size = 0;
        while (is_word_character(at[size]))
            size++;
        if (size)
            outline_add(outline, (struct word){at, size, depth, .key = hash_bytes(at, size, head) >> 1});
        depth += (*at == '<') - (*at == '>');
        at += MAX(size, 1);
    }
}

/* The most telling word of a kind not yet kept: the rarest and, of names, the deepest, since wrappers
 * enclose the operation. */
static struct word *outline_best(struct outline *outline, enum word_kind kind)
{
    struct word *best = NULL;
    for (struct word *word = outline->words; word < outline->words + outline->count; word++)
        if (!word->kept && word->kind == kind &&
            (!best || word->users < best->users ||
             (word->users == best->users && kind == WORD_NAME && word->depth > best->depth)))
            best = word;
    return best;
}

/* Keeps the word if it fits in `room`, with the two characters that go round or between words. */
static bool word_keep(struct word *word, size_t *room)
{
    if (!word || word->size + 2 > *room)
        return false;
    *room -= word->size + 2;
    return word->kept = true;
}

/* The start and the end of a name that has nothing else to lose. */
static char *cut_middle(const char *name, size_t width)
{
    const char *head_end = name + (width - 1) * 2 / 3;
    const char *tail = name + strlen(name) - (width - 1 - (size_t)(head_end - name));
    while (head_end > name && (*head_end & 0xc0) == 0x80)
        head_end--;
    while ((*tail & 0xc0) == 0x80)
        tail++;
    char *cut = must(malloc(width + sizeof ELLIPSIS));
    stpcpy(stpcpy(mempcpy(cut, name, (size_t)(head_end - name)), ELLIPSIS), tail);
    return cut;
}

static char *outline_write(const struct outline *outline, const char *simple, size_t head_room, size_t width)
{
    char *text = must(malloc(width + sizeof ELLIPSIS)), *end;
    if (head_room < outline->head_size)
        end = stpcpy(mempcpy(text, simple, head_room - 1), ELLIPSIS);
    else
        end = mempcpy(text, simple, outline->head_size);
    const char *separator = "<";
    for (const struct word *word = outline->words; word < outline->words + outline->count; word++) {
        if (word->kept) {
            end = mempcpy(stpcpy(end, separator), word->start, word->size);
            separator = ", ";
        }
    }
    stpcpy(end, ">");
    return text;
}

static char *shorten(const char *simple, const struct map *users, size_t width)
{
    if (strlen(simple) <= width)
        return must(strdup(simple));
    struct outline outline;
    outline_read(&outline, simple);
    for (size_t i = 0; i < outline.count; i++)
        outline.words[i].users = map_get(users, outline.words[i].key);

    /* The operation and its data type are worth more than the end of the template's name. */
    size_t head_room = MIN(outline.head_size, SHORTEST_HEAD), room = width - head_room;
    bool any = word_keep(outline_best(&outline, WORD_NAME), &room);
    any |= word_keep(outline_best(&outline, WORD_DATA_TYPE), &room);
    if (!any && !word_keep(outline_best(&outline, WORD_VALUE), &room))
        return cut_middle(simple, width);

    const size_t regained = MIN(room, outline.head_size - head_room);
    head_room += regained;
    room -= regained;
    for (enum word_kind kind = WORD_NAME; kind <= WORD_VALUE; kind++)
        while (word_keep(outline_best(&outline, kind), &room)) {
        }
    return outline_write(&outline, simple, head_room, width);
}

/* How many have had this text, counting this one. */
static uint64_t claim(struct map *taken, const char *text)
{
    return ++*must(map_reach(taken, hash_bytes(text, strlen(text), 0) >> 1));
}

/* A name that an earlier one has taken is given whole if that fits, and otherwise numbered. */
static char *shorten_uniquely(const char *name, const char *simple, const struct map *users,
                              struct map *taken, size_t width)
{
    char *first_choice = shorten(simple, users, width), *text = NULL;
    uint64_t number = claim(taken, first_choice);
    if (number == 1)
        return first_choice;
    if (strlen(name) <= width && claim(taken, name) == 1)
        text = must(strdup(name));
    while (!text) {
        char suffix[sizeof " #4294967295"];
        const size_t suffix_size = (size_t)snprintf(suffix, sizeof suffix, " #%u", (unsigned)number);
        char *shorter = shorten(simple, users, width - suffix_size);
        text = must(asprintf(&text, "%s%s", shorter, suffix) < 0 ? NULL : text);
        free(shorter);
        if (claim(taken, text) > 1) {
            free(text);
            text = NULL;
            number = claim(taken, first_choice);
        }
    }
    free(first_choice);
    return text;
}

char **short_names_create(const char *const *names, size_t count, size_t width)
{
    char **result = must(calloc(count + 1, sizeof *result));
    struct map users = {0}, taken = {0};
    for (size_t i = 0; i < count; i++) {
        struct outline outline;
        result[i] = simplify(names[i]);
        outline_read(&outline, result[i]);
        for (size_t j = 0; j < outline.count; j++)
            ++*must(map_reach(&users, outline.words[j].key));
    }
    for (size_t i = 0; i < count; i++) {
        char *simple = result[i];
        result[i] = shorten_uniquely(names[i], simple, &users, &taken, MAX(width, NARROWEST));
        free(simple);
    }
    map_free(&users);
    map_free(&taken);
    return result;
}
