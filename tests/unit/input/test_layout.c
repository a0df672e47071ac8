#include "tests/unit/unit.h"

#include "core/buffer.h"
#include "core/memory.h"
#include "fusion/input/layout.h"

#define T1 "2026-03-01 10:00"
#define T2 "2026-03-01 10:05"

/* Each case is a file, and then its separator, its first row's line and its names. */
static void assert_layouts(const char *const cases[][2], size_t count)
{
    for (size_t i = 0; i < count; i++) {
        struct ebb_arena arena = {0};
        struct ebb_buffer found = {0};
        struct ebb_layout layout;
        struct ebb_error error;
        assert_ok(ebb_layout_find(ebb_text_of(cases[i][0]), true, &arena, &layout, &error), error);
        ebb_buffer_printf(&found, "%c%zu", layout.separator, layout.rows_line);
        for (size_t column = 0; column < layout.column_count; column++)
            ebb_buffer_printf(&found, "<%s>", layout.names[column].bytes);
        assert_text(ebb_buffer_text(&found), cases[i][1]);
        ebb_buffer_free(&found);
        ebb_arena_free(&arena);
    }
}

UNIT_TEST(the_separator_is_the_one_that_makes_a_table)
{
    static const char *const cases[][2] = {
        {"at,T\n" T1 ",4\n", ",2<at><T>"},
        {"at;T\r\n" T1 ";4,5\r\n" T2 ";4,6", ";2<at><T>"},
        {"a;b\n1,5;2,5\n3,5;4,5\n", ";2<a><b>"},
        {"at,note\n" T1 ",a;b\n" T2 ",c;d\n", ",2<at><note>"},
        {"\tat\tT\r\t" T1 "\t4\r", "\t2<><at><T>"},
        {"date  time T\n" T1 "   4\n" T2 " 5\n", " 2<date><time><T>"},
        {"door|state\nfront|open\nback|shut\n", "|2<door><state>"},
        {"epc\n3074257BF7194E4000001A85\nE074257BF7194E4000001A86\n", ",2<epc>"},
        {"3074257BF7194E4000001A85\n", ",1<>"},
        {"epc,reader\nurn:epc:id:gid:1.2.3,dock\n", ",2<epc><reader>"},
    };
    assert_layouts(cases, EBB_COUNT(cases));
}

UNIT_TEST(the_header_is_found_among_other_lines)
{
    static const char *const cases[][2] = {
        {"Report,,\n,,\nStart," T1 ",\n#,Date,T\n1," T1 ",4\n2," T2 ",5\n", ",5<#><Date><T>"},
        {"Details,,Values\nat,place,T\n" T1 ",hall,4\n", ",3<at><place><T>"},
        {"at,temp,wind\nUTC,degC,m/s\n" T1 ",4,2\n", ",3<at><temp><wind>"},
        {"// a=1, b=2\n// Seen, EPC, RSSI\n" T1 ";30AA;-5,5\n", ";3<Seen><EPC><RSSI>"},
        {"date,T\n\"7\"," T1 ",4\n\"8\"," T2 ",5\n", ",2<><date><T>"},
        {"date,T,note\n7," T1 ",4,\n8," T2 ",5,\n", ",2<><date><T><note>"},
        {"Timestamp,Batt,Air\nTS,Volts,Deg C\n,Min,Avg\n" T1 ",12,4\n", ",4<Timestamp><Batt><Air>"},
        {"Logger 7\n" T1 ",4\n" T2 ",5\n", ",2<><>"},
        {"time,1,2\n" T1 ",4,5\n", ",2<time><1><2>"},
        {"time,T\n", ",2<time><T>"},
    };
    assert_layouts(cases, EBB_COUNT(cases));
}

UNIT_TEST(a_bad_row_is_neither_a_header_nor_a_title)
{
    static const char *const cases[][2] = {
        {"at,T\noops,4\n" T1 ",5\n" T2 ",6\n", ",2<at><T>"},
        {"at,T\n" T1 ",4\nsensor,fault\n" T1 ",5\n" T2 ",6\n", ",2<at><T>"},
        {"at,T\n" T1 ",4\n\nat,T\n" T1 ",5\n" T2 ",6\n", ",2<at><T>"},
        {"time,T\n" T1 ",4,5\n" T2 ",4,6\n", ",2<time><T>"},
    };
    assert_layouts(cases, EBB_COUNT(cases));
}

UNIT_TEST(the_offset_counts_a_byte_order_mark_and_a_cut_line_is_ignored)
{
    struct ebb_arena arena = {0};
    struct ebb_layout layout;
    struct ebb_error error;
    assert_ok(
        ebb_layout_find(EBB_TEXT("\xEF\xBB\xBFx,y\r\n1,2\r\n3,"), false, &arena, &layout, &error),
        error);
    assert_int_equal(layout.rows_offset, 8);
    assert_int_equal(layout.row_count, 1);
    assert_int_equal(ebb_layout_find(EBB_TEXT("nonsense\n"), true, &arena, &layout, &error),
                     EBB_INVALID);
    ebb_arena_free(&arena);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_separator_is_the_one_that_makes_a_table),
        cmocka_unit_test(the_header_is_found_among_other_lines),
        cmocka_unit_test(a_bad_row_is_neither_a_header_nor_a_title),
        cmocka_unit_test(the_offset_counts_a_byte_order_mark_and_a_cut_line_is_ignored),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
