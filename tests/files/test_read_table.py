"""Which columns and rows are kept, and how the rest is reported."""

from pathlib import Path

import numpy as np
import pytest

from fastkmeans.files import read_points, read_table

USER_FILES = Path(__file__).parents[3] / "shared/data/user_files"
needs_user_files = pytest.mark.skipif(not USER_FILES.is_dir(), reason="no teaching data sets here")

SHOP = "n,name,day,age,,spend,CustomerID\n" + "".join(
    f"{i},Ann,2024-01-{i + 10},{30 + i % 3},,{i}.5,{900 - 7 * i}\n" for i in range(1, 13)
)


def test_non_features_are_left_out_and_named(save):
    table = read_table(save(SHOP))
    assert table.names == ["age", "spend"]
    assert table.left_out == {
        "n": "row counter",
        "name": "text",
        "day": "dates or times",
        "column 5": "empty",
        "CustomerID": "identifier",
    }


def test_read_points_warns_of_columns_left_out(save):
    with pytest.warns(UserWarning, match=r"'n' \(row counter\), 'name' \(text\)"):
        points = read_points(save(SHOP))
    assert (points.shape, points.dtype, points.flags.c_contiguous) == ((12, 2), np.float64, True)


def test_a_lone_counter_is_data(save):
    assert read_points(save("\n".join(map(str, range(20))))).shape == (20, 1)


@pytest.mark.parametrize("columns", [["spend", "n"], [5, 0], ["6", "1"], np.array([-2, 0])])
def test_chosen_columns_are_used_in_order_even_counters(save, columns):
    table = read_table(save(SHOP), columns=columns)
    assert (table.names, table.values[0].tolist(), table.left_out) == (["spend", "n"], [1.5, 1], {})


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        (["Age"], "no column 'Age'; the columns are 'n', 'name'"),
        ([7], "no column 7"),
        (["0"], "no column '0'"),
        ([], "at least one"),
        (["age", 3], "only once"),
        (["name"], "line 2: 'name' holds 'Ann'"),
    ],
)
def test_bad_choices(save, columns, message):
    with pytest.raises(ValueError, match=message):
        read_table(save(SHOP), columns=columns)


@pytest.mark.parametrize("gap", ["", " ", "?", "NA", "n/a", "NaN", "null", "-", "#DIV/0!"])
def test_missing_cells(save, gap):
    path = save(f"x,y\n1,2\n\n3,{gap}\n5,6\n")
    table = read_table(path)
    assert table.values.tolist() == [[1, 2], [5, 6]]
    assert (table.rows.tolist(), table.skipped_rows.tolist(), table.n_skipped) == ([0, 2], [1], 1)
    with pytest.raises(ValueError, match="line 4: 'y' has a missing value"):
        read_points(path)


def test_a_first_row_without_numbers_is_counted(save):
    assert read_table(save("Peru,,\nChad,1,2\nMali,3,5\n")).rows.tolist() == [1, 2]


def test_mostly_incomplete_rows_blame_the_columns(save):
    with pytest.raises(ValueError, match=r"1 of 3 .* 'z' \(2 missing\), 'y' \(1 missing\)$"):
        read_table(save("x,y,z\n1,2,3\n4,5,?\n7,?,?\n"))


def test_names_are_distinct_and_printable(save):
    table = read_table(save('a,a,"b\nc",\x1b[31m\n1,2,3,5\n'))
    assert table.names == ["a", "a_2", "b c", "\\x1b[31m"]
    assert read_table(table.path, columns=table.names).names == table.names


@needs_user_files
@pytest.mark.parametrize(
    ("name", "shape"),
    [
        ("Mall_Customers.csv", (200, 3)),
        ("Iris_kaggle.csv", (150, 4)),
        ("iris_noheader.csv", (150, 4)),
        ("seeds_dataset_ragged.txt", (209, 8)),
        ("winequality-red.csv", (1599, 12)),
        ("USArrests.csv", (50, 5)),
        ("penguins.csv", (342, 4)),
        ("AirQualityUCI.csv", (9357, 13)),
    ],
)
def test_teaching_data_sets(name, shape):
    assert read_table(USER_FILES / name).values.shape == shape


@needs_user_files
def test_horse_colic_is_mostly_gaps():
    with pytest.raises(ValueError, match=r"only 6 of 300 rows .* 'column 16'"):
        read_table(USER_FILES / "horse-colic.csv")
