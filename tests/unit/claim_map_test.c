#include "model/claim_map.h"
#include "test.h"

enum {
    ADDRESSES = 24,
    TIMES = 30,
};

static bool overlaps(const struct claim *a, const struct claim *b)
{
    return a->space == b->space && a->start < b->end && b->start < a->end;
}

/* The definition in claim_map.h, by brute force: a claim reaches as far as the nearest claim that overlaps
 * it. */
static struct claim_match model_find(const struct claim_map *map, struct place place, int64_t time)
{
    const struct claim *claims = map->claims.items;
    struct claim point = {.start = place.address, .end = place.address + 1, .space = place.space};
    struct claim_match match = {0};
    for (size_t i = 0; i < map->claims.count; i++) {
        if (!overlaps(&claims[i], &point))
            continue;
        match.is_ever_claimed = true;
        bool is_before = claims[i].time <= time;
        bool reaches = claims[i].kind != (is_before ? CLAIM_UNLOAD : CLAIM_LOAD);
        for (size_t other = 0; other < map->claims.count; other++) {
            bool is_between =
                is_before ? other > i && claims[other].time <= time : other < i && claims[other].time > time;
            if (is_between && overlaps(&claims[other], map->survives_partial_overlap ? &point : &claims[i]))
                reaches = false;
        }
        if (reaches)
            *(is_before ? &match.before : &match.after) = &claims[i];
    }
    return match;
}

static void check_place(const struct claim_map *map, struct place place)
{
    for (int64_t time = -1; time <= TIMES; time++) {
        struct time_span span = ALL_TIME;
        struct claim_match found = claim_map_find(map, place, time, &span);
        assert_true(span_contains(span, time));
        int64_t probes[] = {time, max_i64(span.from, -1), min_i64(span.until - 1, TIMES)};
        for (size_t i = 0; i < COUNT_OF(probes); i++) {
            struct claim_match expected = model_find(map, place, probes[i]);
            assert_ptr_equal(found.before, expected.before);
            assert_ptr_equal(found.after, expected.after);
            assert_int_equal(found.is_ever_claimed, expected.is_ever_claimed);
        }
    }
}

TEST(lookup_agrees_with_a_brute_force_model)
{
    for (uint64_t round = 0; round < 300; round++) {
        uint64_t seed = round;
        struct claim_map map = {.survives_partial_overlap = round % 4 == 0};
        for (uint32_t count = random_below(&seed, 20); count > 0; count--) {
            struct claim claim = {.start = random_below(&seed, ADDRESSES), .owner = count};
            claim.end = claim.start + random_below(&seed, 9);
            claim.time = random_below(&seed, TIMES);
            claim.space = random_below(&seed, 2);
            claim.kind = (enum claim_kind)random_below(&seed, 3);
            assert_true(claim_map_add(&map, claim));
        }
        assert_true(claim_map_seal(&map));
        for (uint32_t space = 0; space < 3; space++)
            for (uint64_t address = 0; address < ADDRESSES + 9; address++)
                check_place(&map, (struct place){address, space});
        claim_map_deinit(&map);
    }
}

TEST(one_address_can_be_reused_without_limit)
{
    enum {
        OWNERS = 100000
    };
    struct claim_map map = {0};
    for (uint32_t i = 0; i < OWNERS; i++)
        assert_true(claim_map_add(
            &map,
            (struct claim){.start = OWNERS - i, .end = OWNERS + i + 1, .time = (int64_t)i * 10, .owner = i}));
    assert_true(claim_map_seal(&map));
    for (uint32_t i = 0; i < OWNERS; i++) {
        struct time_span span = ALL_TIME;
        assert_int_equal(
            claim_map_find(&map, (struct place){OWNERS, 0}, (int64_t)i * 10 + 5, &span).before->owner, i);
    }
    claim_map_deinit(&map);
}

/* The sizes need one, two and three indexes. Each claim is followed by a gap, and they come out of order. */
TEST(every_address_is_found_in_a_map_of_any_size)
{
    static const uint32_t counts[] = {1, 8, 9, 1024, 1033, 20000};
    for (size_t size = 0; size < COUNT_OF(counts); size++) {
        uint32_t count = counts[size];
        struct claim_map map = {0};
        for (uint32_t i = 0; i < count; i++) {
            uint32_t n = (uint32_t)((uint64_t)i * 7919 % count);
            assert_true(claim_map_add(&map, (struct claim){.start = 3 * (uint64_t)n + 1,
                                                           .end = 3 * (uint64_t)n + 3,
                                                           .space = n % 2,
                                                           .owner = n}));
        }
        assert_true(claim_map_seal(&map));
        for (uint32_t space = 0; space < 2; space++) {
            for (uint32_t address = 0; address < 3 * count + 3; address++) {
                struct time_span span = ALL_TIME;
                const struct claim *found =
                    claim_map_find(&map, (struct place){address, space}, 0, &span).before;
                uint32_t n = address / 3;
                assert_int_equal(found ? found->owner : NO_ID,
                                 address % 3 && n < count && n % 2 == space ? n : NO_ID);
            }
        }
        claim_map_deinit(&map);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(lookup_agrees_with_a_brute_force_model),
        cmocka_unit_test(one_address_can_be_reused_without_limit),
        cmocka_unit_test(every_address_is_found_in_a_map_of_any_size),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
