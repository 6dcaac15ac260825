#include "counters/rotation.h"
#include "unit.h"

#include <string.h>

enum { RUNS = 9, KERNELS = 26 };

struct outcome {
    unsigned rounds[KERNELS], counted, abandoned;
};

/* Each letter is a launch on a device that takes one kernel at a time. */
static void play(struct rotation *rotation, const char *launches, unsigned times, struct outcome *outcome)
{
    for (size_t i = 0; i < times * strlen(launches); i++) {
        const unsigned kernel = launches[i % strlen(launches)] - 'a';
        struct series *series = rotation_series(rotation, kernel << 1), *displaced;
        if (!rotation_claim(rotation, series, &displaced))
            continue;
        outcome->counted++;
        outcome->abandoned += displaced != NULL;
        outcome->rounds[kernel] += rotation_advance(rotation, series, RUNS);
    }
}

static void kernels_take_turns_and_then_rest(void **state)
{
    struct rotation rotation = {0};
    struct outcome outcome = {0};
    play(&rotation, "abc", 100, &outcome);
    assert_int_equal(outcome.counted, 3 * RUNS);
    assert_true(outcome.rounds[0] == 1 && outcome.rounds[1] == 1 && outcome.rounds[2] == 1);
    play(&rotation, "abc", 400, &outcome);
    assert_true(outcome.rounds[0] == 2 && outcome.rounds[1] == 2 && outcome.rounds[2] == 2);
    rotation_free(&rotation);
}

static void one_that_stops_recurring_holds_nobody_up(void **state)
{
    struct rotation rotation = {0};
    struct outcome outcome = {0};
    play(&rotation, "xxxyz", 1, &outcome);
    play(&rotation, "a", RUNS + 2, &outcome);
    assert_true(outcome.rounds[0] == 1 && outcome.abandoned == 1);
    rotation_free(&rotation);
}

static void every_kernel_of_any_loop_gets_a_round(void **state)
{
    uint64_t seed = 11;
    for (int trial = 0; trial < 500; trial++) {
        char loop[40] = "";
        for (size_t i = 0, length = 1 + random_next(&seed) % (sizeof loop - 1); i < length; i++)
            loop[i] = (char)('a' + random_next(&seed) % (1 + random_next(&seed) % 8));
        struct rotation rotation = {0};
        struct outcome outcome = {0};
        play(&rotation, "xyzzx", 1, &outcome);
        play(&rotation, loop, 2 * 8 * RUNS, &outcome);
        for (const char *kernel = loop; *kernel; kernel++)
            if (!outcome.rounds[*kernel - 'a'])
                fail_msg("%c has no round in %s", *kernel, loop);
        assert_in_range(outcome.abandoned, 1, 24);
        rotation_free(&rotation);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(kernels_take_turns_and_then_rest),
        cmocka_unit_test(one_that_stops_recurring_holds_nobody_up),
        cmocka_unit_test(every_kernel_of_any_loop_gets_a_round),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
