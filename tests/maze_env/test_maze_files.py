"""A file as people save or type it gives the clean maze, or an error that names the cause."""

import tracemalloc

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from maze_env.built_in import BUILT_IN
from maze_env.grid import GOAL, LONGEST_SIDE, Maze, MazeError
from maze_env.readers import load_maze, parse_maze

OPEN = "S..#\n.#..\n...G\n"
LAKE = "S...\n.H.H\n...H\nH..G\n"
WALLED = "#########\n#S..#...#\n#.#...#G#\n#########\n"


def separated(text, separator, symbols=None):
    rows = [[(symbols or {}).get(cell, cell) for cell in row] for row in text.splitlines()]
    return "".join(separator.join(row) + "\n" for row in rows)


def each_line(template):
    return lambda text: "".join(template.format(line) + "\n" for line in text.splitlines())


DIGITS = {".": "0", "#": "1"}
FORMATS = {
    "ours": (OPEN, OPEN),
    "X and O": (separated(WALLED, "", dict(zip("#.SG", "XOAB", strict=True))), WALLED),
    "stars": (separated(WALLED, "", {"#": "*", ".": " "}), WALLED),
    "posts": ("+--+\n|S |\n+- +\n|G |\n+--+\n", "####\n#S.#\n##.#\n#G.#\n####\n"),
    "frozen lake": ("SFFF\nFHFH\nFFFH\nHFFG\n", LAKE),
    "spaces": (WALLED.replace(".", " "), WALLED),
    "percent, A and B": (separated(WALLED, "", dict(zip("#.SG", "% AB", strict=True))), WALLED),
    "S and E": (OPEN.replace("G", "E"), OPEN),
    "S and F": (separated(OPEN, "", {**DIGITS, "G": "F"}), OPEN),
    "csv": (separated(OPEN, ",", DIGITS), OPEN),
    "csv, spaced": (separated(OPEN, ", ", DIGITS), OPEN),
    "csv, quoted": (separated(OPEN, ",", {c: f'"{c}"' for c in "S.#G"}), OPEN),
    "csv, empty floor": (separated(WALLED, ",", {".": ""}), WALLED),
    "semicolons, decimals": (separated(OPEN, ";", {".": "0,0", "#": "1,0"}), OPEN),
    "tsv": (separated(OPEN, "\t", DIGITS), OPEN),
    "tsv, empty floor": (separated(WALLED, "\t", {".": ""}), WALLED),
    "spaced": (separated(OPEN, " "), OPEN),
    "spaced digits": (separated(OPEN, "  ", DIGITS), OPEN),
    "spaced, blank floor": (separated(WALLED, " ", {".": " "}), WALLED),
}
TITLES = ["Maze", "My maze 2", "# level 1", "Maze A, easy", "Easy", "Maze\n====", "Map", "迷宫"]
HABITS = {
    "clean": str,
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "cr": lambda text: text.replace("\n", "\r"),
    "no last line end": lambda text: text[:-1],
    "lower case": str.lower,
    "trailing spaces": each_line("{}  "),
    "trailing tab": each_line("{}\t"),
    "indented": each_line("    {}"),
    "indented by a tab": each_line("\t{}"),
    "blank lines around": lambda text: f"\n \n{text}\n\n",
    "blank lines between": each_line("{}\n"),
    "no-break spaces": lambda text: text.replace(" ", "\xa0"),
    "title and gap": lambda text: f"Type A\nby Ann, 2020-01-01\n\n{text}",
    "footer": "{}\n=====\nShortest way: 6\n".format,
    **{f"title {title!r}": f"{title}\n{{}}".format for title in TITLES},
}


@pytest.mark.parametrize("name", FORMATS)
def test_every_format_survives_every_habit(name):
    text, clean = FORMATS[name]
    read = {habit: parse_maze(change(text)).text() for habit, change in HABITS.items()}
    assert read == dict.fromkeys(HABITS, clean)


@pytest.mark.parametrize(
    "encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"]
)
def test_encodings_and_any_file_name(tmp_path, encoding):
    path = tmp_path / "my maze (2).map"
    path.write_bytes(f"Labyrinthe d'été\r\n{OPEN}".encode(encoding))
    assert load_maze(path).text() == OPEN


@pytest.mark.parametrize(
    ("text", "clean"),
    [
        ("S  #\n #\n   G\n", OPEN),  # an editor dropped the spaces at a line's end
        ("S  #\n    \n # G\n", "S..#\n....\n.#.G\n"),
        ("S   G", "S...G\n"),
        ("S,,,#\n,#,,\n,,,G\n", OPEN),
        ("Maze,,,\nS,,,#\n,#,,\n\n,,,G\n", OPEN),
        ("S,,,\n,,H,\n,,G,\n,,,\n", "S...\n..H.\n..G.\n....\n"),
        ("```text\nS,0E+00\n1.0,G\n```\n", "S.\n#G\n"),
        (",,\nS,#,G\n", "...\nS#G\n"),
        ("S\t\n\t\n\tG\n", "S.\n..\n.G\n"),
        (",S,#\n,,\n,,G\n", ".S#\n...\n..G\n"),
        (",,,,\n,S,0,1,\n,,,,\n,0,0,G,\n", "S.#\n..G\n"),  # beside 0, empty cells are margin
        (",,,,\n,#,#,#,#\n,#,S,G,#\n,#,#,#,#\n", "####\n#SG#\n####\n"),
        ("S..\n    ..G\n", "S..\n..G\n"),
        ("S\n.\nG\n", "S\n.\nG\n"),
        ("G.S.G", "G.S.G\n"),
        ("S,0,1\n0,0,0\n1,0,G\n", "S.#\n...\n#.G\n"),  # These are no labels.
    ],
)
def test_blanks_and_edges(text, clean):
    assert parse_maze(text).text() == clean


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (" \n", "empty"),
        ("Just some words\n", "line 1, column 1: unknown symbol"),
        (",,\n,,\n", "no grid"),
        ("S...\n....\n", "no goal"),
        ("....\n...G\n", "no start"),
        ("Maze\n  S..\n  .SG\n", "two starts: line 2, column 3 and line 3, column 4"),
        ("S#.\n#.G\n", r"goal \(line 2, column 3\) is unreachable"),
        ("SHG\n", "unreachable"),
        ("SFF\nFFF\n", "more than one F"),
        ("S.E\n..G\n", r"both G \(line 2, column 3\) and E \(line 1, column 3\)"),
        ("S..#\n..x.\n...G\n", "line 2, column 3: unknown symbol 'x'"),
        ("S...\n....\n.,.G\n", "line 3, column 2: unknown symbol ','"),
        ("S,0,0\n0,11,0\n0,0,G\n", "line 2, column 2: unknown symbol '11'"),
        ("S . . .\n. ... .\n. . . G\n", "line 2, column 2: unknown symbol '...'"),
        ("S..\nThe end\n..G\n", "line 2, column 1: unknown symbol"),
        ("S?.\n.2G\n", r"unknown symbols '\?', '2'. Give --legend 'KIND=\?,KIND=2'"),
        ("00000\n0S G0\n00000\n", "would both be floor. Give --legend KIND=space,KIND=0"),
        ("7\nS..\n..G\n", "line 1, column 1: unknown symbol '7'"),
        ("[[0, 1], [0]]", "line 2 has 1 cells"),
        ("[[0, 1], [0, 0]", "not valid JSON"),
        ("[[], []]", "no grid"),
        ("S.\t.\n....\n...G\n", r"line 1, column 3: unknown symbol '\\t'"),
        ("S  #\n\t#\n   G\n", "line 2, column 1: a tab"),
        ("S..\n....\n...G\n", "line 1 has 3 cells, but other rows have 4"),
        ("S,0,0\n0,0,0,0\n0,0,G\n", "line 2 has 4 cells"),
        ("S,,\n,#\n,,G\n", "line 2 has 2 cells"),
        ("#####\n#S  #\n# G#\n#####\n", "line 3 has 4 cells"),
        ("S  #\n\n # G\n", "line 2 is blank"),
        ("S H#\n   G\n    \n", "line 3 is blank"),
        (" S #\n  #G\n", "column 1: floor, or indentation"),
        ("S  # \n # G \n", "column 5: floor, or a trailing space"),
        ("# # #\nS   G\n", "floor, or spacing"),
        ("# # # #\n# S  G#\n# # # #\n", "floor, or spacing"),
        ("S ..\n.#G\n", "line 2 has 3 cells"),
        ("Maze,,\n,,\nS,,G\n", "line 2 is empty"),
        ("S,#,\n,G,\n", "line 1, column 3: this column is empty"),
        ("S,,\n,#,G\n,,\n", "line 3 is empty"),
    ],
)
def test_a_bad_or_ambiguous_maze_names_its_cause(text, message):
    with pytest.raises(MazeError, match=message):
        parse_maze(text)


@pytest.mark.parametrize(
    "first_row",
    ["..x.", "xxxx", "x", "FDHF", "FDRF", "FFHXFF", "oo.o", "----", "#exit#", "..#. <- top row"],
)
@pytest.mark.parametrize("title", ["", "Maze\n\n"])
def test_a_mistyped_first_row_is_no_title(title, first_row):
    with pytest.raises(MazeError, match=f"line {3 if title else 1}, column .: unknown"):
        parse_maze(f"{title}{first_row}\nS..#\n...G\n")
    with pytest.raises(MazeError, match=f"line {5 if title else 3}, column .: unknown"):
        parse_maze(f"{title}S..#\n...G\n{first_row}\n")


@pytest.mark.parametrize("first_row", ["0,wall,0", "0,O,1", ",x,", "0,0,0,,note"])
def test_a_mistyped_first_row_of_a_sheet_is_no_title(first_row):
    with pytest.raises(MazeError, match=r"line 1, column .: unknown"):
        parse_maze(f"{first_row}\nS,0,1\n0,0,G\n")


@given(st.sampled_from(list(FORMATS)), st.sampled_from("qi2?é"), st.booleans(), st.data())
def test_a_stray_key_anywhere_is_reported_on_its_line(name, key, replaces, data):
    text, _ = FORMATS[name]
    at = data.draw(st.sampled_from([i for i, old in enumerate(text) if old != "\n"]))
    line = 1 + text.count("\n", 0, at)
    with pytest.raises(MazeError, match=f"line {line}, column"):
        parse_maze(text[:at] + key + text[at + replaces :])


@given(st.text('SG.#HF01 \t,;"\n\rxMaze', max_size=30))
def test_any_text_gives_a_maze_or_a_maze_error(text):
    try:
        maze = parse_maze(text)
    except MazeError as error:
        assert len(str(error).splitlines()) == 1
    else:
        assert parse_maze(maze.text()).text() == maze.text()


@given(
    arrays(np.int8, st.tuples(st.integers(1, 6), st.integers(1, 6)), elements=st.integers(0, 4)),
    st.data(),
)
def test_a_mazes_text_reads_back_as_the_same_maze(grid, data):
    start = tuple(data.draw(st.integers(0, side - 1)) for side in grid.shape)
    maze = Maze(grid, start)
    assume((maze.kinds == GOAL).any())
    again = parse_maze(maze.text())
    assert (again.grid.tolist(), again.start) == (maze.grid.tolist(), start)


@pytest.mark.parametrize("name", BUILT_IN)
def test_built_in_mazes_are_as_drawn(name):
    assert load_maze(name).text().split() == BUILT_IN[name].text.split()


def test_start_and_goal_replace_the_marked_ones():
    assert parse_maze(OPEN, start=(2, 3), goal=(0, 0)).text() == "G..#\n.#..\n...S\n"
    assert parse_maze("SFF\nFFS\n", start=(0, 1), goal=(1, 0)).text() == ".S.\nG..\n"
    assert parse_maze("0.0 1.0\n0.0 0.0\n", start=(0, 0), goal=(1, 1)).text() == "S#\n.G\n"


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        ({"start": (1, 1)}, r"start 1,1 is on a wall \(line 2, column 2\)"),
        ({"goal": (0, 3)}, "goal 0,3 is on a wall"),
        ({"start": (-1, 0)}, "outside the 3x4 grid"),
        ({"goal": (0, 4)}, "outside the 3x4 grid"),
        ({"start": (2, 3)}, "the start is the goal"),
    ],
)
def test_a_misplaced_start_or_goal(cells, message):
    with pytest.raises(MazeError, match=message):
        parse_maze(OPEN, **cells)


MAP = "type octile\nheight 2\nwidth 5\nmap\n.GS..\n@OTW.\n"


@pytest.mark.parametrize("habit", [habit for habit in HABITS if habit != "footer"])
def test_a_map_file_with_all_its_terrain(habit):
    assert parse_maze(HABITS[habit](MAP), (0, 0), (1, 4)).text() == "S....\n####G\n"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (MAP.replace("height 2", "height 3"), "says 3 rows, but 2 follow"),
        (MAP.replace(".GS..", ".GS."), "line 5 has 4 cells"),
        (MAP.replace("@OTW", "@O#W"), "line 6, column 3: unknown terrain '#'"),
        (MAP.replace("map\n", ""), "header needs"),
        (MAP.replace("width 5\n", ""), "header needs"),
        (MAP.replace("width 5", "width 99999"), "past the limit"),
    ],
)
def test_a_bad_map_file(text, message):
    with pytest.raises(MazeError, match=message):
        parse_maze(text, (0, 0), (1, 4))


def test_s_and_g_in_a_map_file_are_terrain():
    with pytest.raises(MazeError, match="give --start"):
        parse_maze(MAP)
    with pytest.raises(MazeError, match="give --goal"):
        parse_maze(MAP, start=(0, 0))


def test_files_that_cannot_be_read(tmp_path):
    (tmp_path / "maze.xlsx").write_bytes(b"PK\x03\x04\x14\x00\x06\x00")
    for name, message in [("gone", "no such file"), ("maze.xlsx", "as CSV"), ("", "cannot be")]:
        with pytest.raises(MazeError, match=message):
            load_maze(tmp_path / name)


@pytest.mark.parametrize("separator", ["", ",", "\n"])
def test_the_size_limit_is_exact(separator):
    def corridor(cells):
        return separator.join("S" + "." * (cells - 2) + "G")

    assert parse_maze(corridor(LONGEST_SIDE)).states == LONGEST_SIDE
    with pytest.raises(MazeError, match="past the limit of 2048x2048"):
        parse_maze(corridor(LONGEST_SIDE + 1))


@pytest.mark.parametrize(
    ("line", "lines"),
    [("." * 3000, 3000), ("0," * 3000, 3000), (".", 5_000_000), ("." * 10**7, 4)],
    ids=["text", "csv", "tall", "wide"],
)
def test_a_huge_file_is_refused_in_little_memory(tmp_path, line, lines):
    (tmp_path / "huge").write_text(f"{line}\n" * lines)
    tracemalloc.start()
    try:
        with pytest.raises(MazeError, match="past the limit"):
            load_maze(tmp_path / "huge")
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak < 80e6
