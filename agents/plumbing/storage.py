"""The arrays of a replay memory: making them, saving them, and cutting a saved one down."""

from typing import Any

import numpy as np

from agents.checkpoint import State
from agents.plumbing.errors import SettingError
from agents.plumbing.frames import FramePool, FrameRows, FrameStore
from agents.plumbing.spaces import Encoder, aligned_zeros

MOST_BYTES = 16e9
S, S_NEXT = 0, 3  # their places in a transition


def field_types(encoder: Encoder) -> dict[str, np.dtype[Any]]:
    row, mask = (encoder.dtype, (encoder.inputs,)), (np.float32, (encoder.actions,))
    types = {"s": row, "a": np.int32, "r": np.float32, "s_next": row, "terminated": bool}
    types |= {"ended": bool, "allowed_next": mask, "next_at": np.int32}
    return {name: np.dtype(kind) for name, kind in types.items()}  # type: ignore[call-overload]


def bytes_per_transition(encoder: Encoder) -> float:
    sizes = {name: kind.itemsize for name, kind in field_types(encoder).items()}
    rows = sizes.pop("s") + sizes.pop("s_next")
    return sum(sizes.values()) + (
        FrameStore.bytes_per_transition(encoder) if encoder.images else rows
    )


def check_size(encoder: Encoder, capacity: int) -> None:
    if (size := capacity * bytes_per_transition(encoder)) > MOST_BYTES:
        problem = f"would take {size / 1e9:,.1f} GB here, past the limit of 16 GB"
        raise SettingError("memory", f"of {capacity:,} {problem}")


class Stored:
    """What `Replay` inherits, so that its own file holds the lesson alone."""

    arrays: Any
    stored: int

    @staticmethod
    def make_arrays(encoder: Encoder, capacity: int) -> dict[str, Any]:
        """Room for that many transitions, by field."""
        check_size(encoder, capacity)
        store = FrameStore(encoder, capacity) if encoder.images else None
        of_frames = {"s": store.s, "s_next": store.s_next} if store else {}
        return {
            name: of_frames.get(name) or aligned_zeros((capacity, *kind.shape), kind.base)
            for name, kind in field_types(encoder).items()
        }

    @property
    def plain_arrays(self) -> list[np.ndarray]:
        """One for each field. With images, those of `s` and `s_next` hold short rows."""
        return [array.short if isinstance(array, FrameRows) else array for array in self.arrays]

    @property
    def frame_store(self) -> FrameStore | None:
        return getattr(self.arrays.s, "store", None)

    @property
    def pools(self) -> list[FramePool]:
        return self.frame_store.pools if self.frame_store else []

    def get_state(self) -> State:
        return {
            "stored": self.stored,
            "arrays": [array[: self.stored] for array in self.plain_arrays],
            "pools": [
                {
                    "columns": [pool.columns.start, pool.columns.stop],
                    "frames": pool.frames[: pool.used],
                }
                for pool in self.pools
            ],
        }

    def set_state(self, state: State) -> None:
        self.stored = int(state["stored"])
        for array, saved in zip(self.plain_arrays, state["arrays"], strict=True):
            array[: self.stored] = saved
        if self.frame_store:
            frames = [pool["frames"] for pool in state["pools"]]
            self.frame_store.restore(frames, len(state["arrays"][S]))


def only_slots(saved: State, slots: np.ndarray) -> State:
    """A saved memory with these transitions alone, and the frames that they show."""
    arrays, pools = [array[slots] for array in saved["arrays"]], []
    for pool in saved["pools"]:
        numbers = [arrays[place][:, slice(*pool["columns"])] for place in (S, S_NEXT)]
        kept = np.unique(numbers)
        for each in numbers:
            each[:] = kept.searchsorted(each)
        pools.append(pool | {"frames": pool["frames"][kept.astype(np.intp)]})
    return {"stored": len(slots), "arrays": arrays, "pools": pools}
