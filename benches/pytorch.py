"""Times PyTorch on a CUDA GPU at the jobs in benches/engines, in float32 with TF32 off.

Usage: python3 benches/pytorch.py [NAME...]

Prints a line of JSON for each job, with the median time of the fastest of its plain calls. Inputs have the shapes that
the program files give, and are put into the layout that a call wants before the clock starts.
"""

import json
import statistics
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

Calls = list[Callable[[], Tensor]]

PROGRAMS = Path(__file__).parent / "engines"
WARM_UPS = 5
RUNS = 20
LAYOUTS = (torch.channels_last, torch.contiguous_format)


def channels_second(x: Tensor, layout: torch.memory_format) -> Tensor:
    """An NHWC tensor with PyTorch's order of axes."""
    return x.permute(0, 3, 1, 2).contiguous(memory_format=layout)


def convolutions(x: Tensor, w: Tensor, groups: int) -> Calls:
    """`x` is NHWC and `w` is [rows, columns, inputs of a group, outputs]. Zeros pad `x`, so that it keeps its size."""
    return [
        partial(
            functional.conv2d,
            channels_second(x, layout),
            w.permute(3, 2, 0, 1).contiguous(memory_format=layout),
            padding=w.shape[0] // 2,
            groups=groups,
        )
        for layout in LAYOUTS
    ]


def box5(x: Tensor) -> Calls:
    """These pad with zeros where the kernel repeats the edge, which would cost PyTorch another pass."""
    image, mean = x[None, None], torch.full((1, 1, 5, 5), 1 / 25, device=x.device)
    return [
        lambda: functional.avg_pool2d(image, 5, stride=1, padding=2),
        lambda: functional.conv2d(image, mean, padding=2),
    ]


def row_sum(x: Tensor) -> Calls:
    ones = torch.ones(x.shape[1], device=x.device)
    return [lambda: x.sum(dim=1), lambda: torch.mv(x, ones)]


def max_pool(x: Tensor) -> Calls:
    return [partial(functional.max_pool2d, channels_second(x, layout), 3, stride=2) for layout in LAYOUTS]


def embedding_bag(table: Tensor, ids: Tensor) -> Calls:
    return [partial(functional.embedding_bag, indices, table, mode="sum") for indices in (ids, ids.long())]


# Each takes its program's inputs by name.
JOBS: dict[str, Callable[..., Calls]] = {
    "add": lambda a, b: [lambda: a + b],
    "box5": box5,
    "matmul": lambda a, b: [lambda: a @ b],
    "transpose": lambda x: [lambda: x.t().contiguous()],
    "row_sum": row_sum,
    "convolution": lambda x, w: convolutions(x, w, groups=1),
    "softmax": lambda x: [lambda: torch.softmax(x, dim=1)],
    "batched_matmul": lambda a, b: [lambda: torch.bmm(a, b)],
    "depthwise": lambda x, w: convolutions(x, w.unsqueeze(2), groups=w.shape[2]),
    "max_pool": max_pool,
    "distances": lambda a, b: [lambda: torch.cdist(a, b)],
    "embedding_bag": embedding_bag,
    "nearest_centre": lambda points, centres: [lambda: torch.cdist(points, centres).argmin(dim=1)],
}


def random_tensor(described: dict[str, Any]) -> Tensor:
    shape, low, high = described["shape"], described["random"].get("min", 0), described["random"].get("max", 1)
    if described.get("dtype") == "int32":
        return torch.randint(low, high, shape, dtype=torch.int32, device="cuda")
    return torch.empty(shape, dtype=torch.float32, device="cuda").uniform_(low, high)


def inputs_of(name: str) -> dict[str, Tensor]:
    program = json.loads(next(PROGRAMS.rglob(f"{name}.json")).read_text())
    return {key: random_tensor(described) for key, described in program["inputs"].items()}


def median_ms(call: Callable[[], Tensor]) -> float:
    for _ in range(WARM_UPS):
        call()
    events = [(torch.cuda.Event(enable_timing=True), torch.cuda.Event(enable_timing=True)) for _ in range(RUNS)]
    # Nothing waits between the runs, so that the GPU does not idle while Python launches the next one.
    for start, end in events:
        start.record()
        call()
        end.record()
    torch.cuda.synchronize()
    return statistics.median(start.elapsed_time(end) for start, end in events)


def main(names: list[str]) -> None:
    if unknown := [name for name in names if name not in JOBS]:
        sys.exit(f"no job is named {unknown[0]}; there are {', '.join(JOBS)}")
    torch.manual_seed(0)
    torch.backends.cuda.matmul.allow_tf32 = False
    torch.backends.cudnn.allow_tf32 = False
    torch.backends.cudnn.benchmark = True
    with torch.inference_mode():
        for name in names or JOBS:
            ms = min(median_ms(call) for call in JOBS[name](**inputs_of(name)))
            print(json.dumps({"name": name, "ms": round(ms, 4)}), flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
