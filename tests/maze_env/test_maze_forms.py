"""Legends, labels, and mazes that were saved by a program."""

import json

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from maze_env.grid import LONGEST_SIDE, MazeError
from maze_env.readers import load_maze, parse_maze

WALLS = np.array([[0, 0, 0, 0], [1, 1, 1, 0], [0, 0, 0, 0]])
CLEAN, ENDS = "S...\n###.\nG...\n", ((0, 0), (2, 0))
GREY = np.uint8(255 - 255 * WALLS)
BLACK_ON_NOTHING = np.uint8(np.dstack([0 * WALLS] * 3 + [255 * WALLS]))


def png(image):
    return lambda path: image.save(path, "PNG")


def npy(array):
    def save(path):
        with path.open("wb") as file:
            np.save(file, array)

    return save


SAVED_AS = {
    "json": lambda path: path.write_text(json.dumps(WALLS.tolist())),
    "json, indented floats": lambda path: path.write_text(
        json.dumps((WALLS / 1).tolist(), indent=2)
    ),
    "json, truth values": lambda path: path.write_text(json.dumps((WALLS > 0).tolist()), "utf-16"),
    "json, strings": lambda path: path.write_text(json.dumps(CLEAN.split())),
    "npy": npy(WALLS),
    "npy, floats by column": npy(np.asfortranarray(WALLS, ">f4")),
    "npy, truth values": npy(WALLS > 0),
    "npy, symbols": npy(np.array([".", "#"], "S")[WALLS]),
    "savetxt": lambda path: np.savetxt(path, WALLS),
    "pandas": lambda path: pd.DataFrame(WALLS).to_csv(path),
    "pandas, no index": lambda path: pd.DataFrame(WALLS).to_csv(path, index=False, sep=";"),
    "pandas, no header": lambda path: pd.DataFrame(WALLS).to_csv(path, header=False, sep="\t"),
    "R": lambda path: pd.DataFrame(WALLS, [1, 2, 3], ["V1", "V2", "V3", "V4"]).to_csv(
        path, quoting=1
    ),
    "size above": lambda path: np.savetxt(path, WALLS, "%d", header="3 4", comments=""),
    **{
        f"png, {mode}": png(Image.fromarray(GREY).convert(mode)) for mode in ("1", "L", "P", "RGBA")
    },
    "png, transparent floor": png(Image.fromarray(BLACK_ON_NOTHING)),
    "png, 16 bits": png(Image.fromarray(np.uint16(60000 - 57000 * WALLS))),
}


@pytest.mark.parametrize("form", SAVED_AS)
def test_each_way_of_saving_gives_the_same_maze(form, tmp_path):
    SAVED_AS[form](tmp_path / "maze")
    assert load_maze(tmp_path / "maze", *ENDS).text() == CLEAN


@pytest.mark.parametrize(
    ("save", "message"),
    [
        (png(Image.fromarray(GREY.repeat(8, 0).repeat(8, 1))), "8x8 blocks"),
        (png(Image.new("RGB", (3, 3), "red")), "neither dark nor light"),
        (png(Image.new("1", (LONGEST_SIDE + 1, 1))), "past the limit"),
        (png(Image.new("1", (20_000, 20_000))), "past the limit"),
        (lambda path: path.write_bytes(b"\x89PNG\r\n"), "no whole PNG"),
        (npy(np.zeros((1, LONGEST_SIDE + 1))), "past the limit"),
        (npy(np.zeros((2, 2, 3))), r"shape is \(2, 2, 3\)"),
        (npy(np.array([[{}]])), "no whole NumPy array"),
        (lambda path: path.write_text(json.dumps([[0] * (LONGEST_SIDE + 1)])), "past the limit"),
        (lambda path: path.write_text("[" * 100_000), "past the limit"),
    ],
)
def test_a_file_that_cannot_be_a_maze_names_the_cause(save, message, tmp_path):
    save(tmp_path / "maze")
    with pytest.raises(MazeError, match=message):
        load_maze(tmp_path / "maze", *ENDS)


@pytest.mark.parametrize(
    ("text", "legend"),
    [
        ("S111\n0001\nG111\n", "wall=0,floor=1"),
        ("0 1 1 1\n2 2 2 1\n3 1 1 1\n", "start=0, floor=1, wall=2, goal=3"),
        ("P___\n%%%_\n.___\n", "start=P,goal=.,floor=_"),
        ("S,0,0,0\n-1,-1.0,9,0\nG,0,0,0\n", "wall=-1,wall=9"),
        ("Level one\nSoOo\nwWmo\nGooo\n", "wall=wm,floor=o"),
        ("S,open,open,open\nwall,wall,wall,open\nG,open,open,open\n", "wall=wall,floor=open"),
        ("S___\n   _\nG___\n", "wall=space,floor=_"),
        ("S···\n███·\nG···\n", "wall=█,floor=·"),
    ],
)
def test_a_legend_says_what_the_symbols_mean(text, legend):
    assert parse_maze(text, legend=legend).text() == CLEAN


@pytest.mark.parametrize(
    ("legend", "message"),
    [
        ("door=D", "takes KIND=SYMBOL"),
        ("wall", "takes KIND=SYMBOL"),
        ("wall=0,pit=0", "two meanings"),
    ],
)
def test_a_bad_legend_is_named(legend, message):
    with pytest.raises(MazeError, match=message):
        parse_maze(CLEAN, legend=legend)


def test_a_file_says_which_legend_it_was_read_with(tmp_path):
    (tmp_path / "maze").write_text("S000\n1110\nG000\n")
    maze = load_maze(tmp_path / "maze")
    assert maze.legend == "wall=1,floor=0,start=S,goal=G"
    assert load_maze(tmp_path / "maze", legend=maze.legend).text() == CLEAN
