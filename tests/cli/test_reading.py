"""A table as people save it gives the clean table's result, or a message that names the cause."""

import contextlib
import csv
import gzip
import io
import lzma
import re
import unicodedata
from pathlib import Path

import numpy as np
import polars as pl
import pytest
import xlsxwriter
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from polars.testing import assert_frame_equal

import plausibly
from plausibly import InputError
from plausibly.cli.tables.opening import open_table
from plausibly.cli.tables.options import Reading
from plausibly.cli.tables.written_numbers import Notation, parse_numbers

CELLS = st.lists(st.sampled_from([*'a,;" \né', "\r\n"]), max_size=5).map("".join)
NUMBER = r"-?\d+\.\d+"


def each_line(change):
    return lambda text: "".join(change(line) + "\n" for line in text.splitlines())


def each_number(change):
    return lambda text: re.sub(NUMBER, lambda found: change(float(found[0])), text)


def with_line(number, line):
    def insert(text):
        lines = text.splitlines(keepends=True)
        return "".join([*lines[: number - 1], line + "\n", *lines[number - 1 :]])

    return insert


def german(text):
    swapped = each_number(lambda x: f"{x:_.3f}".replace(".", ",").replace("_", "."))
    return swapped(text.replace(",", ";"))


SAVED_AS = {
    "semicolons": lambda text: "\ufeff" + text.replace(",", ";").replace(".", ","),
    "tabs": lambda text: text.replace(",", "\t"),
    "bars": lambda text: text.replace(",", "|"),
    "windows line ends": lambda text: text.replace("\n", "\r\n"),
    "old mac line ends": lambda text: text.replace("\n", "\r"),
    "no last line end": str.rstrip,
    "title": lambda text: "Validation run\nExported 2026-03-04,,,,\n\n" + text,
    "notes": lambda text: "# rows: 40\nsep=,\n" + text,
    "group names": lambda text: "Details,,\n" + text,
    "empty rows": lambda text: with_line(9, "")(with_line(20, "  ")(text)) + ",,\n\n",
    "capitals": str.upper,
    "spaces": lambda text: text.replace(",", " , "),
    "spaces and quotes": each_line(lambda line: '"' + line.replace(",", '", "') + '"'),
    "quotes": each_line(lambda line: '"' + line.replace(",", '","') + '"'),
    "trailing separator": each_line(lambda line: line + ","),
    "reversed": each_line(lambda line: ",".join(line.split(",")[::-1])),
    "separate accents": lambda text: unicodedata.normalize("NFD", text),
    "exponents": each_number("{:.6E}".format),
    "percent": each_number(lambda x: f"{100 * x:.1f}%"),
    "quoted decimal commas": each_number(lambda x: f'"{x}"'.replace(".", ",")),
    "thousands": each_number('"{:,.3f}"'.format),
    "german thousands": german,
    "accounting": each_number(lambda x: f'"(${-x:,.3f})"' if x < 0 else f'" ${x:,.3f} "'),
    "euros": lambda text: re.sub(r"(-?)([\d.]+,\d+)", r"\2\1 €", german(text)),
    "minus signs": lambda text: text.replace("-", "\u2212"),
}


def results(run, path, options="--label label"):
    run(f"calibrate {path} {options} -o other.model")
    reading = options.partition("--encoding")[1:]
    run(f"predict other.model {path} {''.join(reading)} -o other.parquet")
    table = pl.read_parquet("other.parquet").rename(str.lower)
    table = table.select(pl.col("^(p_value_.*|set_size|lower|upper)$"))
    return table.select(sorted(table.columns))


@pytest.mark.parametrize("form", SAVED_AS)
def test_every_form_gives_the_clean_result(run, animals, houses, small_batches, form):
    for clean, options in [("clean.csv", "--label label"), ("houses.csv", "--target price")]:
        Path("saved.csv").write_bytes(SAVED_AS[form](Path(clean).read_text("utf-8")).encode())
        assert_frame_equal(
            results(run, "saved.csv", options), results(run, clean, options), check_exact=True
        )


def write_workbook(path, sheets):
    with xlsxwriter.Workbook(path) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for line, row in enumerate(rows):
                sheet.write_row(line, 1, row)


def test_the_format_is_known_by_its_content(run, animals):
    animals.write_parquet("table.parquet")
    write_workbook(
        "table.xlsx", {"Notes": [["Read me"]], "Data": [animals.columns, *animals.rows()]}
    )
    animals.write_ipc("table.arrow"), animals.write_ipc_stream("table.arrows")
    Path("table.jsonl").write_text(animals.write_ndjson(), "utf-8")
    Path("table.bom").write_text(animals.write_ndjson(), "utf-8-sig")
    expected = run("predict clean.model clean.csv").out
    for name in ["clean.csv", *Path().glob("table.*")]:
        content = Path(name).read_bytes()
        for data in [content, gzip.compress(content)]:
            Path("no [suffix]*").write_bytes(data)
            assert run("predict clean.model 'no [suffix]*'").out == expected
            assert run("predict clean.model -", stdin=data).out == expected
    assert run("predict clean.model", stdin=Path("clean.csv").read_bytes()).out == expected


def test_a_workbook_keeps_every_digit_and_its_row_numbers(run, refusal):
    rows = [[], ["Title"], ["id", "price", "prediction"], ["007", 1 / 3, 2e-12], ["008", 1, "n/a"]]
    write_workbook("book.xlsx", {"A": rows})
    with open_table(Path("book.xlsx"), Reading()) as table:
        assert table.whole().frame.row(0) == ("007", repr(1 / 3), "2e-12")
    assert "Row 5 of book.xlsx, column 'prediction'" in refusal(
        "calibrate book.xlsx --target price -o m"
    )


@pytest.mark.parametrize(
    ("cells", "option", "expected"),
    [
        ([1.234, 2.5, 7], "--decimal ,", [1.234, 2.5, 7]),
        ([1.234, "1.234", "0,5"], "--decimal ,", [1.234, 1234, 0.5]),
        ([1.234, "1.234,5", "0,5"], "", [1.234, 1234.5, 0.5]),
        ([0.5, "1,234", 0.25], "--decimal ,", [0.5, 1.234, 0.25]),
        ([0.5, "1,234", 0.25], "", None),
    ],
)
def test_no_decimal_mark_applies_to_a_numeric_cell(run, refusal, cells, option, expected):
    write_workbook("book.xlsx", {"A": [[], ["y", "prediction"], *([0, cell] for cell in cells)]})
    line = f"calibrate book.xlsx --target y {option} -o m"
    if expected is None:
        assert "--decimal" in refusal(line)
    else:
        run(line)
        assert plausibly.load("m").reference.knots[:-1].tolist() == sorted(expected)


def test_two_sheets_of_numbers_need_a_choice(run, refusal, animals):
    rows = [animals.columns, *animals.rows()]
    write_workbook("book.xlsx", {"Old": rows[:20], "New": rows})
    assert "--sheet" in refusal("predict clean.model book.xlsx")
    assert "'Old', 'New'" in refusal("predict clean.model book.xlsx --sheet newer")
    assert run("predict clean.model book.xlsx --sheet new").table.height == 40


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "utf-16-le"])
def test_another_encoding_takes_the_option(run, refusal, animals, encoding):
    Path("saved.csv").write_bytes(Path("clean.csv").read_text("utf-8").encode(encoding))
    assert "--encoding" in refusal("calibrate saved.csv --label label -o m")
    read = results(run, "saved.csv", f"--label label --encoding {encoding}")
    assert_frame_equal(read, results(run, "clean.csv"))


@pytest.mark.parametrize(
    ("line", "fault"),
    [
        ("x,cat,0.5,,0.5", "column 'dog': the cell is empty"),
        ("Source: a survey", "holds only 'Source: a survey'"),
        ("x,cat,0.5", "column 'dog': the cell is empty"),
        ("x,cat,0.5,#N/A,0.5", "'#N/A' is not a number"),
        ("x,cat,0.5,NaN,0.5", "'NaN' is not a number"),
        ('x,cat,0.5,"0,2",0.3', "'0,2' is not written like"),
        ("x,cat,0.5,inf,0.5", "must be finite"),
        ("x,cat,0.5,0.1,0.1", "sums to 0.7, not 1"),
        ("x,cat,0,5,0,2,0,3", "has 8 cells, but the header has 5"),
        ('"x,cat,0.5,0.2,0.3', "opens a quote"),
        ("x,fox,0.5,0.2,0.3", "'fox' is not among the classes"),
        ("x,,0.5,0.2,0.3", "column 'label': the cell is empty"),
    ],
)
def test_an_error_names_the_line_of_the_file(refusal, animals, small_batches, line, fault):
    text = "Title\n\n" + Path("clean.csv").read_text("utf-8").replace("003,", '"0\n03",')
    Path("bad.csv").write_text(with_line(33, line)(with_line(12, "")(text)), "utf-8")
    commands = ["calibrate bad.csv -o m", "evaluate clean.model bad.csv"]
    if "label" not in fault and "fox" not in fault:
        commands.append("predict clean.model bad.csv -o out.csv")
    for command in commands:
        message = refusal(command)
        assert "Line 33 of bad.csv" in message
        assert fault in message
        assert "=True" not in message


def test_an_error_in_parquet_names_the_row(refusal, animals, small_batches):
    animals[30, "dog"] = None
    animals.write_parquet("bad.parquet")
    assert "Row 31 of bad.parquet" in refusal("predict clean.model bad.parquet -o out.parquet")


@pytest.mark.parametrize(
    ("caption", "statistic"), [("Total", "sum"), ("", "sum"), ("Average", "mean")]
)
def test_a_row_of_totals_is_no_observation(refusal, houses, small_batches, caption, statistic):
    totals = getattr(houses.drop("id"), statistic)().row(0)
    with Path("houses.csv").open("a") as file:
        file.write(f"{caption},{totals[0]:.2f},{totals[1]:.2f}\n\n")
    for command in [
        "calibrate houses.csv --target price -o m",
        "predict houses.model houses.csv -o o",
    ]:
        assert "Line 42 of houses.csv holds the totals" in refusal(command)


@pytest.mark.parametrize(
    ("parts", "line"),
    [
        (["rows", "Total", "Mean"], 42),
        (["rows", "Mean", "Max"], 42),
        (["Grand total", "rows"], 2),
        (["rows", "Lyon Total", "rows", "Porto Total"], 42),
        (["Subtotal", "rows", "Subtotal", "rows"], 2),
    ],
)
def test_totals_are_found_wherever_they_stand(refusal, houses, parts, line):
    def part(caption):
        statistic = caption.lower() if caption in ("Mean", "Max") else "sum"
        figures = getattr(houses.drop("id"), statistic)().select(pl.all().round(2))
        return houses if caption == "rows" else figures.select(pl.lit(caption).alias("id"), "*")

    pl.concat(map(part, parts)).write_csv("t.csv")
    for command in ["calibrate t.csv --target price -o m", "predict houses.model t.csv -o o"]:
        assert f"Line {line} of t.csv holds the totals" in refusal(command)


def test_a_category_called_average_is_no_caption(run, houses):
    mean = houses["prediction"][:-1].mean()
    houses[39, "prediction"] = mean
    houses.with_columns(quality=pl.Series(["good", "average"] * 20)).write_csv("t.csv")
    assert run("predict houses.model t.csv").table.height == 40


def test_a_last_row_called_total_may_be_an_observation(run, houses):
    houses[39, "id"] = "Total"
    houses.write_csv("houses.csv")
    assert run("predict houses.model houses.csv").table.height == 40


@pytest.mark.parametrize("text", ["y;pred\n1.234;2.500\n7;8\n", 'y,pred\n"1,234","2,500"\n7,8\n'])
def test_a_mark_that_may_be_either_takes_the_option(run, refusal, text):
    Path("t.csv").write_text(text)
    assert re.search("Line 2 .* --decimal", refusal("calibrate t.csv --target y -o m"))
    for decimal in ".,":
        run(f"calibrate t.csv --target y -o m --decimal {decimal}")
        upper = run(f"predict m t.csv --alpha 0.4 --decimal {decimal}").table["upper"][0]
        assert upper == pytest.approx(3.766 if f"1{decimal}2" in text else 3766)


def test_only_columns_of_numbers_show_the_decimal_mark(run, refusal, houses):
    def centres(text):
        Path("t.csv").write_text(text)
        table = run("predict houses.model t.csv").table
        return ((table["lower"] + table["upper"]) / 2).to_list()

    assert centres('codes,prediction\n4,12.345\n"4,7",56.789\n') == pytest.approx([12.345, 56.789])
    for month in ["03.2024", "Mai", "0,5"]:
        Path("t.csv").write_text(f"Monat;prediction\n{month};250.000\n")
        assert "'250.000' may have decimals or thousands" in refusal("predict houses.model t.csv")
    Path("t.csv").write_text("id\tprediction\n" + "a\t5\n" * 200 + "b\t1,234\n")
    assert "Line 202" in refusal("predict houses.model t.csv")


@pytest.mark.parametrize(
    "titles", [['"Alien" vs "Predator"', "Up"], ['"Big screen', "a", "b", 'Laptop 15"']]
)
def test_quotes_in_an_unquoted_table_are_never_lost(run, refusal, houses, titles):
    Path("t.tsv").write_text("title\tprediction\n" + "".join(f"{one}\t1.5\n" for one in titles))
    assert re.search("Lines? 2 .* --quotes text", refusal("predict houses.model t.tsv"))
    assert run("predict houses.model t.tsv --quotes text").table["title"].to_list() == titles


def test_a_quoted_cell_may_hold_what_looks_like_rows(run, houses):
    Path("t.csv").write_text('title,prediction\n"a,1\nb",2\n')
    assert run("predict houses.model t.csv --quotes enclose").table["title"].item() == "a,1\nb"
    Path("t.csv").write_text('id,title,prediction\n1,"a, b\nc, d",2\n')
    assert run("predict houses.model t.csv").table["title"].item() == "a, b\nc, d"


@pytest.mark.parametrize(
    ("text", "first"),
    [
        ("f,prediction\nx^2+1,5\nx,6\n", ["x^2+1", "5"]),
        ("PAR1,prediction\na,5\nb,6\n", ["a", "5"]),
        (",,prediction\na,1,5\na,2,6\n", ["a", "1", "5"]),
        (",,,prediction\na,b,1,5.5\na,b,2,6.5\n", ["a", "b", "1", "5.5"]),
        ('"town" "prediction"\n"1" "Le Mans, FR" 5\n"2" "Ys" 6\n', ["1", "Le Mans, FR", "5"]),
        ('"town","prediction"\n"1","Ys",5\n"2","Ys",6\n', ["1", "Ys", "5"]),
        ("town\tprediction\ng1\tYs\t5\ng2\tYs\t6\n", ["g1", "Ys", "5"]),
    ],
)
def test_tables_from_pandas_and_r_are_read(run, houses, text, first):
    Path("t.csv").write_text(text)
    header, *rows = csv.reader(run("predict houses.model t.csv").out.splitlines())
    assert (header[-3], len(rows), rows[0][:-2]) == ("prediction", 2, first)
    assert float(rows[0][-2]) + float(rows[0][-1]) == pytest.approx(2 * float(first[-1]))


def test_a_bare_decimal_comma_is_no_row_name(refusal, houses):
    Path("t.csv").write_text("id,prediction\n1,12,5\n2,13,5\n")
    assert "has 3 cells, but the header has 2" in refusal("predict houses.model t.csv")


def test_a_lone_comma_among_points_is_not_taken_for_thousands():
    assert parse_numbers(pl.Series(["1.233", "1,234"]), Notation()).to_list() == [1.233, None]
    assert parse_numbers(pl.Series(["980", "1,234"]), Notation()).to_list() == [980, 1234]


def test_a_column_holds_one_currency():
    assert parse_numbers(pl.Series(["$5", "6", "7 €", "8$9"]), Notation()).to_list() == [
        5,
        6,
        None,
        None,
    ]


def test_the_layout_can_be_given(run, refusal):
    Path("t.txt").write_text("model forest\ny pred\n1 2\n3 5\n")
    assert "line 1, has 'model forest'" in refusal("calibrate t.txt --target y -o m")
    assert "2 rows" in run("calibrate t.txt --target y -o m --separator ' ' --header-line 2").err
    Path("t.txt").write_text('"label":"a":"b"\n"a":1:0\n')
    for options in ["--target a", "--label label"]:
        assert "--separator" in refusal(f"calibrate t.txt {options} -o m")


def test_unusable_files_are_refused(refusal, animals):
    animals.write_parquet("whole.parquet")
    text = Path("clean.csv").read_bytes()
    files = {
        "is empty": b"",
        "no rows": text.splitlines()[0],
        "no column 'label'": text.split(b"\n", 1)[1],
        "cut short": gzip.compress(text)[:-40],
        "damaged": Path("whole.parquet").read_bytes()[:-40],
        "workbook": Path("clean.model").read_bytes(),
        "not text": bytes(100),
        "compressed with xz": lzma.compress(text),
        "over the limit of 50,000": b",".join(b"c%d" % at for at in range(50_001)),
    }
    for fault, content in files.items():
        Path("bad").write_bytes(content)
        assert fault in refusal("calibrate bad -o m")
    assert "absent.csv: No such file" in refusal("calibrate absent.csv -o m")


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.lists(CELLS, min_size=2, max_size=2), max_size=30))
def test_cells_and_lines_are_those_of_the_csv_module(tmp_path, small_batches, rows):
    text, lines = "id,a,b\r\n", []
    for number, row in enumerate(rows):
        lines.append(len(io.StringIO(text, newline="").readlines()) + 1)
        csv.writer(buffer := io.StringIO()).writerow([number, *row])
        text += buffer.getvalue()
    (tmp_path / "t.csv").write_bytes(text.encode())
    with open_table(tmp_path / "t.csv", Reading(separator=",", header_line=1)) as table:
        batches = list(table.batches([0]))
    assert [list(row[1:]) for one in batches for row in one.frame.fill_null("").rows()] == rows
    assert np.concatenate([one.lines for one in batches]).tolist() == lines


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.text('a"', max_size=4), min_size=1, max_size=4))
def test_any_quotes_are_read_as_by_the_csv_module_or_refused(tmp_path, cells):
    lines = ["a\tb\n", *(f"{cell}\tx\n" for cell in cells)]
    (tmp_path / "t").write_text("".join(lines))
    reading = Reading(separator="tab", header_line=1)
    with contextlib.suppress(InputError), open_table(tmp_path / "t", reading) as table:
        read = [list(row) for row in table.whole().frame.fill_null("").rows()]
        assert read == list(csv.reader(lines[1:], delimiter="\t", strict=True))


def test_a_stray_quote_is_text(run, animals, small_batches):
    text = (
        Path("clean.csv")
        .read_text("utf-8")
        .replace("\n011,", '\n5" disk,')
        .replace("\n013,", '\n3" x,')
    )
    Path("t.csv").write_text(text, "utf-8")
    assert run("predict clean.model t.csv").table["id"][10:13].to_list() == [
        '5" disk',
        "012",
        '3" x',
    ]
