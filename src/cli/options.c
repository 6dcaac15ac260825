#include "cli/options.h"

#include "base/must.h"
#include "base/text.h"
#include "cli/verb.h"

#include <ctype.h>
#include <errno.h>
#include <string.h>

struct parser {
    const struct verb *verb;
    const struct option_group *groups;
    size_t group_count;
    char **next; /* the words not yet read, ending in NULL */
};

#define for_each_option(option, group) \
    for (const struct option_spec *option = (group)->options; option->name; option++)

static void print_option(const struct option_spec *option)
{
    enum { HELP_COLUMN = 36 };
    int width = option->letter ? printf("  -%c, ", option->letter) : printf("      ");
    width += printf("--%s", option->name);
    if (option->value_name)
        width += printf(" %s%s", option->value_name, option->words ? "..." : "");
    if (width > HELP_COLUMN - 2) {
        putchar('\n');
        width = 0;
    }
    printf("%*s%s\n", HELP_COLUMN - width, "", option->help);
}

_Noreturn static void print_help(const struct parser *parser)
{
    printf("Usage: wavetap %s %s\n\n%s.\n", parser->verb->name, parser->verb->operands,
           parser->verb->summary);
    for (size_t i = 0; i < parser->group_count; i++) {
        if (parser->groups[i].options->name)
            printf("\n%s:\n", parser->groups[i].title);
        for_each_option(option, &parser->groups[i]) {
            print_option(option);
        }
    }
    exit(EXIT_SUCCESS);
}

static const struct option_spec *find_option(const struct parser *parser, const char *word)
{
    const bool is_long = word[1] == '-';
    const char *name = is_long ? word + 2 : word + 1;
    ARRAY(const char *) names = {0};
    for (size_t i = 0; i < parser->group_count; i++) {
        for_each_option(option, &parser->groups[i]) {
            if (is_long ? strcmp(name, option->name) == 0 : name[0] == option->letter) {
                array_free(&names);
                return option;
            }
            *must(array_push(&names)) = option->name;
        }
    }
    const char *nearest = is_long ? text_nearest(name, names.items, names.count) : NULL;
    if (nearest)
        usage_error(parser->verb, "unknown option %s; did you mean --%s?", word, nearest);
    usage_error(parser->verb, "unknown option %s", word);
}

static bool is_option(const char *word)
{
    return word[0] == '-' && word[1];
}

static enum toggle parse_toggle(const char *word)
{
    static const char *const yes[] = {"y", "yes", "t", "true", "on", "1"};
    static const char *const no[] = {"n", "no", "f", "false", "off", "0"};
    for (size_t i = 0; word && i < COUNT_OF(yes); i++) {
        if (strcasecmp(word, yes[i]) == 0)
            return TOGGLE_ON;
        if (strcasecmp(word, no[i]) == 0)
            return TOGGLE_OFF;
    }
    return TOGGLE_UNSET;
}

static void set_toggle(struct parser *parser, const struct option_spec *option, const char *attached)
{
    const enum toggle given = parse_toggle(attached ? attached : *parser->next);
    if (attached && !given)
        usage_error(parser->verb, "--%s takes yes or no, not '%s'", option->name, attached);
    if (!attached && given)
        parser->next++;
    *option->toggle = given ? given : TOGGLE_ON;
}

static void set_number(const struct parser *parser, const struct option_spec *option, const char *word)
{
    char *end;
    errno = 0;
    *option->number = strtoull(word, &end, strncasecmp(word, "0x", 2) == 0 ? 16 : 10);
    if (!isdigit((unsigned char)*word) || *end || errno)
        usage_error(parser->verb, "--%s takes a whole number, not '%s'", option->name, word);
}

static void set_value(struct parser *parser, const struct option_spec *option, char *attached)
{
    if (!attached && (!*parser->next || is_option(*parser->next)))
        usage_error(parser->verb, "--%s needs a value", option->name);
    char *value = attached ? attached : *parser->next++;
    if (option->text) {
        *option->text = value;
    } else if (option->number) {
        set_number(parser, option, value);
    } else {
        *must(array_push(option->words)) = value;
        while (!attached && *parser->next && !is_option(*parser->next))
            *must(array_push(option->words)) = *parser->next++;
    }
}

static void parse_option(struct parser *parser, char *word)
{
    if (strcmp(word, "--help") == 0 || strcmp(word, "-h") == 0)
        print_help(parser);
    char *attached = word[2] ? word + 2 : NULL; /* as in -dout */
    if (word[1] == '-' && (attached = strchr(word, '=')))
        *attached++ = '\0';

    const struct option_spec *option = find_option(parser, word);
    if (option->flag && attached)
        usage_error(parser->verb, "--%s takes no value", option->name);
    if (option->flag)
        *option->flag = true;
    else if (option->toggle)
        set_toggle(parser, option, attached);
    else
        set_value(parser, option, attached);
}

word_list options_parse_groups(const struct verb *verb, const struct option_group *groups, size_t group_count,
                               bool program_follows, int argc, char **argv)
{
    struct parser parser = {verb, groups, group_count, argv + 1};
    word_list operands = {0};
    bool options_ended = false;
    while (*parser.next) {
        char *word = *parser.next++;
        if (options_ended || !is_option(word)) {
            *must(array_push(&operands)) = word;
            options_ended |= program_follows;
        } else if (strcmp(word, "--") == 0) {
            options_ended = true;
        } else {
            parse_option(&parser, word);
        }
    }
    *must(array_push(&operands)) = NULL;
    operands.count--;
    return operands;
}

word_list options_parse(const struct verb *verb, const struct option_spec *options, int argc, char **argv)
{
    return options_parse_groups(verb, &(struct option_group){"Options", options}, 1, false, argc, argv);
}
