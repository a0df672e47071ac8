"""`pub --file` and `replay` on files as loggers write them and as people save them again."""
import json
import os
import pty
import subprocess
from collections import defaultdict
from datetime import datetime, timedelta
from pathlib import Path
from statistics import mean

import pytest

from harness import PROGRAM, ebbtide, json_lines, shared, wait_until

ROWS = "time,T\n2026-03-01 10:00,4.5\n2026-03-01 10:05,5\n"
READINGS = [("2026-03-01T10:00:00.000Z", {"T": 4.5}), ("2026-03-01T10:05:00.000Z", {"T": 5})]


class Reader:
    """Reads files with `replay` and a rule that repeats each event."""

    def __init__(self, folder):
        self.rules, self.path = folder / "echo.ebb", folder / "input"
        self.rules.write_text('rule echo when e: "t" then emit "out" (...e) end')
        self.command = ["replay", "--rules", self.rules, "--topic", "t"]

    def run(self, content, *options, **how):
        if isinstance(content, (str, bytes)):
            self.path.write_bytes(content.encode() if isinstance(content, str) else content)
            content = self.path
        done = ebbtide(*self.command, *options, content, **how)
        self.said = done.stderr
        return json_lines(done.stdout)

    def __call__(self, content, *options, **how):
        return [(e["time"], e.get("parts", {})) for e in self.run(content, *options, **how)]

    def times(self, content, *options, **how):
        return [time for time, _ in self(content, *options, **how)]

    def refusal(self, content, *options, status=1):
        self.run(content, *options, status=status)
        return self.said[self.said.index("ebbtide"):]


@pytest.fixture
def read(tmp_path):
    return Reader(tmp_path)


def column(*values, separator=";"):
    return f"time{separator}V\n" + "".join(f"2026-03-01{separator}{value}\n" for value in values)


def test_a_fridge_loggers_export_agrees_with_its_own_averages(read):
    path = shared("data/fridgetag-2L.txt")
    days = defaultdict(list)
    for time, parts in read(path):
        days[time[:10]].append(parts["T"])
    values = sum(days.values(), [])
    assert len(values) == 10653
    assert (sum(t > 8 for t in values), sum(t < 2 for t in values)) == (3229, 2765)
    assert "lines 1-530" in read.said and "lines 11185-11193" in read.said
    stated = [line.split(": ")[1] for line in path.read_text().splitlines()
              if line.startswith(("  Date:", "  Avrg T:"))]
    assert len(stated) == 2 * 38
    for day, average in zip(stated[::2], stated[1::2]):
        assert abs(mean(days[day]) - float(average)) <= 0.15


def test_a_real_file_with_its_zone_in_the_header(read):
    events = read(shared("data/U23-001_HOBOware.csv"), "--rename", "Temp=F")
    assert len(events) == 1000
    assert (events[0][0], events[0][1]["F"]) == ("2017-01-13T09:00:00.000Z", 31.44)


def test_a_real_file_whose_header_has_another_separator(read):
    reads = [parts for _, parts in read(shared("data/impinj-itemtest.csv"))]
    assert (len(reads), len({parts["EPC"] for parts in reads})) == (99, 19)
    assert (reads[1]["RSSI"], reads[1]["Frequency"]) == (-54.5, 918.75)


def test_a_real_file_whose_header_is_one_name_short(read):
    states = [parts["Occupancy"] for _, parts in read(shared("data/occupancy-datatest.txt"))]
    assert (len(states), list(zip(states, states[1:])).count((0, 1))) == (2665, 13)


def test_a_real_file_with_date_and_time_apart_and_a_mark_for_missing(read):
    events = read(shared("data/AirQualityUCI.csv"), "--time", "Date,Time", "--missing", "-200")
    assert (len(events), sum("T" not in parts for _, parts in events)) == (9357, 366)
    assert events[0][0] == "2004-03-10T18:00:00.000Z" and "114 empty rows" in read.said
    assert not any(-200 in parts.values() for _, parts in events)  # Also where it is -200,0.


def test_a_senml_pack_reads_as_its_resolved_form(read):
    events = read.run(shared("data/senml/senml-ex5.json"))
    assert len(events) == 13 and events == read.run(shared("data/senml/senml-ex5.resolved.json"))


def test_relative_senml_times_count_from_when_the_file_was_written(read):
    read.path.write_text('[{"n":"a","t":-5,"v":1}]')
    os.utime(read.path, (1772359200, 1772359200))
    [event] = read.run(read.path, "--source", "s")
    assert (event["time"], event["source"]) == ("2026-03-01T09:59:55.000Z", "s")


@pytest.mark.parametrize("content, said", [
    ("\ufeff" + ROWS.replace("\n", "\r\n"), "commas"),
    (ROWS.replace("\n", "\r").replace(",", "\t").rstrip(), "tabs"),
    (ROWS.replace(",", ";").replace(".", ","), '4,5 as 4.5 in "T"'),
    (ROWS.replace("4.5", '"4,5"').replace("time", " TIME "), "2 rows"),
    ("sep=,\n[Fridge 7],\n,\n" + ROWS, "skipped lines 1-3 above"),
    (ROWS.replace("T\n", "T\n,°C\n"), "skipped line 2 between"),
    (ROWS + "Total,9.5\n", 'skipped line 4 below the table, from "Total"'),
    (ROWS + "\n2 rows exported\nSerial,17\n\x1a", "skipped lines 5-7 below"),
    (ROWS.replace("4.5\n", "4.5\n,\n# restarted\ntime,T\n"), "1 repeated header: line 5"),
    (ROWS.replace("\n", ",,\n"), 'columns "time" (the time), "T"\n'),
    ("Date  Time  T\n2026-03-01 10:00  4.5\n2026-03-01 10:05 5\n", "spaces"),
    ("T|seen\n4.5|1772359200\n5|1772359500\n", '"seen" (the time)'),
])
def test_a_table_reads_alike_however_it_is_saved(read, content, said):
    assert read(content) == READINGS
    assert said in read.said


@pytest.mark.parametrize("spelling", [
    "2026-03-13T15:04:05Z", "2026/3/13 15:04:05", "13.03.2026 15.04.05", "3/13/26 3:04:05 PM",
    "13-Mar-26 15:04:05", "March 13th, 2026 at 3:04:05\u202fp.m.", "Fri Mar 13 15:04:05 2026",
    "Fri, 13 Mar 2026 16:04:05 +0100", "13/Mar/2026:15:04:05 GMT", "2026-03-13 07:04:05 PST",
    "15:04:05 13/03/2026", "20260313T150405Z", "20260313150405", "1773414245", "1773414245000,0",
    "2026-03-13 20:34:05,0004 UTC+5:30",
])
def test_spellings_of_a_time(read, spelling):
    assert read.times(f"Timestamp;T\n{spelling};4\n") == ["2026-03-13T15:04:05.000Z"]


@pytest.mark.parametrize("content, refusal, options, first", [
    ("at,T\n01/02/2026,4\n", "--time-format month-first", ["--time-format", "day-first"], "02-01"),
    ("at,T\n26-02-13,4\n", "--time-format year-first", ["--time-format", "year-first"], "02-13"),
    ("sent,got\n2026-02-01,2026-02-02\n", "--time COLUMN", ["--time", "GOT"], "02-02"),
    ("Date,Lap\n2026-02-01,00:05\n", '--time "Date,Lap"', ["--time", "Date"], "02-01"),
    ("Date,T\n46054,4\n", "--time-format excel", ["--time-format", "excel"], "02-01"),
    ("Time (CET),T\n2026-02-01 01:00,4\n", "--zone", ["--zone", "Europe/Rome"], "02-01"),
    ("at,T\n2026-02-01 05:30 IST,4\n", "--zone", ["--zone", "+05:30"], "02-01"),
    ("time;T\n2026-02-01;1,234\n", "--decimal comma", ["--decimal", "comma"], "02-01"),
    ("time;T;p\n2026-02-01;4,5;980\n2026-02-02;5;1,020\n", "--decimal", None, None),
    ("time,T\n1.7699E+12,4\n", "--time-format", None, None),
    ("Year,Month,Day,T\n2026,2,1,4\n", "--time COLUMN[,COLUMN]",
     ["--time", "Year,Month,Day", "--time-format", "%Y %m %d"], "02-01"),
    ("at,T\n2026年2月1日 00:00:00.000,4\n", "--time-format",
     ["--time-format", "%Y年%m月%d日 %T.%f"], "02-01"),
])
def test_a_doubt_stops_and_names_the_option_that_settles_it(read, content, refusal, options, first):
    assert refusal in read.refusal(content)
    assert refusal in read.refusal(content, "--skip-bad-rows")
    if options:
        assert read.times(content, *options) == [f"2026-{first}T00:00:00.000Z"]


def test_a_heading_settles_the_order_only_where_the_dates_do_not(read):
    assert read.times("Date (dd/mm/yyyy),T\n01/02/2026,4\n")[0].startswith("2026-02-01")
    assert read.times("Date (dd/mm/yyyy),T\n01/02/2026,4\n01/13/2026,4\n")[0][5:10] == "01-02"


@pytest.mark.parametrize("through", ["file", "pipe", "utf-16"])
def test_a_row_far_down_settles_the_first(read, through):
    start = datetime(2026, 3, 2)
    content = "at;V\n" + "".join(
        f"{start + timedelta(minutes=n):%d/%m/%Y %H:%M};{'1,5' if n == 19999 else '1,250'}\n"
        for n in range(20000))
    if through == "pipe":
        events = read(Path("-"), input=content)
    elif through == "utf-16":
        events = read(("\ufeff" + content).encode("utf-16-be"), "--encoding", "UTF-16")
    else:
        events = read(content)
    assert (len(events), events[0]) == (20000, ("2026-03-02T00:00:00.000Z", {"V": 1.25}))


@pytest.mark.parametrize("odd, first", [("13/02/2026", "2026-02-01"), ("02/13/2026", "2026-01-02")])
def test_one_date_among_many_alike_settles_their_order(read, odd, first):
    alike = "7,01/02/2026 10:00\n" * 20000
    assert read.times(f"n,at\n{alike}7,{odd} 10:00\n{alike[:190]}")[0][:10] == first


@pytest.mark.parametrize("content", [
    "time,T\n2020-06-02 21:05:00,4\n", '{"time":"2020-06-02 21:05:00","T":4}',
    '[{"time":"2020-06-02 21:05:00","parts":{"T":4}}]', "time (GMT+2),T\n2020-06-02 21:05,4\n",
    "time,T\n2020-06-02T14:05:00Z,4\n",
])
def test_the_zone_is_the_users_and_never_the_hosts(read, content):
    host = {**os.environ, "TZ": "America/New_York"}
    assert read(content, "--zone", "+07:00", env=host) == [("2020-06-02T14:05:00.000Z", {"T": 4})]


@pytest.mark.parametrize("top", [
    "Time (UTC+01:00),T", "Time [Europe/Rome],T", "Time zone: GMT +1\ntime,T", "time,T\nUTC+1,°C"])
def test_a_zone_above_the_rows(read, top):
    assert read.times(top + "\n2026-03-01 11:00,4\n") == ["2026-03-01T10:00:00.000Z"]


@pytest.mark.parametrize("step", [1, -1])
def test_the_hour_that_comes_twice_follows_the_order_of_the_rows(read, step):
    rows = "".join(f"2026-10-25 0{hour}:00,4\n" for hour in [1, 2, 2, 3][::step])
    hours = [time[11:13] for time in read.times("time,T\n" + rows, "--zone", "Europe/Rome")]
    assert hours == ["23", "00", "01", "02"][::step] and "came twice" in read.said
    assert "clocks skip" in read.refusal("time,T\n2026-03-29 02:30,4\n", "--zone", "Europe/Rome")


@pytest.mark.parametrize("cells, values", [
    (["1.234,5", "1.200", "−3,25", "+4,0"], [1234.5, 1200, -3.25, 4.0]),
    (["1,234.5", "1,200", "1,234,567", "1e3"], [1234.5, 1200, 1234567, 1000]),
    (["1\u00a0234,5", "1'200", "31,440"], [1234.5, 1200, 31.44]),
    (["1.234", "192.168.100.200", "TRUE"], [1.234, "192.168.100.200", True]),
    (["4,5", "-0,25", "7", "-8", "007,5"], [4.5, -0.25, 7, -8, "007,5"]),
    (["shut", "ajar", "3,4"], ["shut", "ajar", "3,4"]),
    (["8121069193333309404", "8121069193333309389", "00000000000004139217", "4139217", "30E45678"],
     ["8121069193333309404", "8121069193333309389", "00000000000004139217", 4139217, "30E45678"]),
])
def test_numbers_and_what_only_looks_like_them(read, cells, values):
    assert [parts["V"] for _, parts in read(column(*cells))] == values


def test_a_stated_decimal_mark_leaves_other_spellings_alone(read):
    events = read(column("1,200", "3,4", "1234,567", "3,4"), "--decimal", "point")
    assert [parts["V"] for _, parts in events] == [1200, "3,4", "1234,567", "3,4"]


def test_text_among_numbers_is_pointed_out(read):
    assert read(column(4, "n/a", 5))[1][1] == {"V": "n/a"} and 'line 3: "n/a"' in read.said
    assert read(column(4, "n/a", 5), "--missing", "n/a")[1][1] == {}
    assert read(column("4.5 °C", "5 °C")) and '(2 in all; line 2: "4.5 °C")' in read.said


def test_a_late_decimal_comma_does_not_change_earlier_numbers_silently(read):
    assert "--decimal" in read.refusal(column(*["1.250"] * 20000, "4,5"))


@pytest.mark.parametrize("place", [1, 2, 3])
@pytest.mark.parametrize("row, cause", [
    ("yesterday,4", "not a time"), (",4", "no time"), ("2026-02-30 10:00,4", "does not exist"),
    ("2026-03-01 10:02,4,5", "3 cells"), ("17,4", "not a time"), ("#####,4", "not a time"),
    ("2026-03-01 10:02,\x01", "control character"),
])
def test_a_bad_row_is_reported_with_its_line(read, place, row, cause):
    lines = ROWS.splitlines()
    content = "\r\n".join(lines[:place] + [row] + lines[place:])
    refusal = read.refusal(content)
    assert f"line {place + 1}: " in refusal and cause in refusal
    assert read(content, "--skip-bad-rows") == READINGS
    assert f"skipped line {place + 1}: " in read.said


@pytest.mark.parametrize("content, cause", [
    (ROWS + "logger restarted\n2026-03-01 10:10,6\n", "line 4: "),
    ('time,note\n2026-03-01,"a\nb"\n2026-03-0x,c\n2026-03-02,d\n', "line 4: "),
    ('time,note\n2026-03-01,a\n2026-03-02,"b\n2026-03-03,c"\n', "line 3: a quote is left open"),
    (ROWS + '2026-03-02,"b\n', "line 4: a quote is never closed"),
    (ROWS + '2026-03-02,"' + "b" * 2_000_000, "line 4: the row is past the limit of 1 MiB"),
    (ROWS + "2026-03-02" + ",1" * 2000, "line 4: the row is past the limit of 1024 parts"),
    ("at,T\n13/01/2026,4\n01/14/2026,4\n", 'line 3: "01/14/2026" is not day-first'),
    ('# readings\n{"time":1,"T":4}\n', "line 1: malformed JSON"),
    (ROWS.encode("utf-16"), "--encoding"),
    ("time,°C\n2026-03-01,4\n".encode("cp1252"), "--encoding"),
    (b"PK\3\4", "save it as CSV"),
], ids=range(11))
def test_damage_is_named(read, content, cause):
    assert cause in read.refusal(content)


def test_an_encoding_is_converted_and_a_wrong_one_reported(read):
    content = "time,°C\n2026-03-01,é\n".encode("cp1252")
    assert read(content, "--encoding", "windows-1252")[0][1] == {"°C": "é"}
    assert "byte 6 is not ascii" in read.refusal(content, "--encoding", "ascii")
    unended = "time,place\n2026-03-01,kho".encode("cp1258")  # An accent could follow the o.
    assert read(unended, "--encoding", "windows-1258")[0][1] == {"place": "kho"}


@pytest.mark.parametrize("option, value", [
    ("--zone", "Mars"), ("--encoding", "runes"), ("--rename", "T"), ("--time-format", "%H:%M"),
    ("--time-format", "%F %T %Z"), ("--time-format", "soon"), ("--decimal", "dot")])
def test_a_wrong_option_is_a_misuse(read, option, value):
    assert option in read.refusal(ROWS, option, value, status=2)


def test_a_misspelt_column_is_refused(read):
    assert 'did you mean "time"' in read.refusal(ROWS, "--time", "tine")
    assert "--rename" in read.refusal(ROWS, "--rename", "Humidity=RH")


def test_options_apply_to_json(read):
    line = '{"m":{"at":"01/03/2026 10:00"},"t":4.5,"h":-99,"dev":"d","s":"}\\"{","a":[{"b":1}]}\n'
    [event] = read.run(line, "--time", "m.at", "--time-format", "day-first", "--missing", "-99",
                       "--rename", "t=T", "--rename", "dev=source", "--rename", "x=y")
    assert (event["time"], event["source"]) == (READINGS[0][0], "d")
    assert event["parts"] == {"T": 4.5, "s": '}"{', "a": [{"b": 1}]}
    assert 'no event has "x"' in read.said


def test_the_envelopes_columns_in_any_letter_case(node, tmp_path):
    path = tmp_path / "a.csv"
    path.write_text("ID,Topic,SOURCE,Time,End,T,T,due\n"
                    "7,a,s,2026-03-01 10:00,2026-03-01 11:00,1,2,2027-01-01\n7,,,2026-03-02,,3\n")
    node.command("pub", "--file", path, "--topic", "b", "--source", "other")
    assert [(e["topic"], e["source"], e["end"][8:13], e["parts"]) for e in node.history()] == [
        ("a", "s", "01T11", {"ID": 7, "T": 1, "T_2": 2, "due": "2027-01-01"}),
        ("b", "other", "02T00", {"ID": 7, "T": 3})]


@pytest.fixture
def publish(node, tmp_path):
    def accepted(content, *options, piped=False):
        (tmp_path / "file").write_text(content)
        done = node.command("pub", "--json", "--topic", "t", *options, "--file",
                            "-" if piped else tmp_path / "file", input=content)
        return json.loads(done.stdout)["accepted"]
    return accepted


def test_a_file_is_stored_once_and_its_like_rows_twice(node, publish):
    twins = ROWS + ROWS.splitlines(True)[-1]
    assert (publish(twins), publish(twins), publish(twins, piped=True)) == (3, 0, 0)
    assert publish("Report\n" + twins.replace(",", ";").replace(".", ",")) == 0
    assert publish(twins + "2026-03-01 10:10,6\n") == 1
    assert publish(twins, "--source", "another") == 3
    assert publish(ROWS.replace("4.5", "4.6")) == 2  # Another logger's, though one row agrees.
    assert len(node.history()) == 9


def test_events_without_times_are_known_by_their_whole_file(publish):
    doors = "door,state\nfront,open\n"
    assert (publish(doors), publish(doors), publish(doors + "back,shut\n")) == (1, 0, 2)
    assert [publish('{"door":"open"}\n', piped=True) for _ in range(2)] == [1, 1]


def test_a_bad_row_at_the_end_stores_nothing(node, tmp_path):
    (tmp_path / "a.csv").write_text(column(*range(3000)) + "2026-13-01;4\n")
    done = node.command("pub", "--file", tmp_path / "a.csv", "--topic", "t", status=1)
    assert "line 3002" in done.stderr and node.history() == []


@pytest.mark.parametrize("mib, status", [(7.9, 0), (8.2, 1), (40, 1)])
def test_a_pipe_is_held_back_only_so_far_for_a_row_that_settles_its_dates(read, mib, status):
    row = f"01/02/2026 10:00,{'x' * 4078}\n"
    content = "time,note\n" + row * int(mib * 256) + "13/02/2026 10:00,last\n"
    said = ebbtide(*read.command, "--count", "-", input=content, status=status).stderr
    assert ("is ambiguous" if status else "dates are day-first") in said


def test_rows_from_a_pipe_that_stays_open_are_published(node):
    command = [PROGRAM, "pub", "--url", node.url, "--topic", "t", "--file", "-"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stderr=subprocess.DEVNULL) as pub:
        for count, rows in ((2, ROWS), (3, "2026-03-01 10:10,6\n")):
            pub.stdin.write(rows.encode())
            pub.stdin.flush()
            wait_until(lambda: len(node.history()) == count)
    assert pub.returncode == 0


def test_a_progress_bar_shows_on_a_terminal_only(read):
    assert read(ROWS) and "%" not in read.said
    screen, terminal = pty.openpty()
    with open(screen, "rb", 0) as shown, open(terminal, "wb") as stderr:
        subprocess.run([PROGRAM, *read.command, "--count", read.path], stderr=stderr, check=True,
                       stdout=subprocess.DEVNULL)
        os.set_blocking(screen, False)
        pieces = []  # A terminal passes on what was written in its own time.
        wait_until(lambda: pieces.append(shown.read(4096) or b"") or b"#] 100%" in b"".join(pieces),
                   "a full bar")
