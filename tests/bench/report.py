"""Turns the runs of tests/bench/run into results.md and chart.svg, and prints the first.

A run's file has a line for each case: its name, and the seconds of hem and of the rival in the same
processes. Only such ratios count, and a case counts as its worst over the runs that take part.
"""

import math
import re
import statistics
import sys
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple


class Result(NamedTuple):
    speed_up: float
    case: str
    run: str
    hem: float
    rival: float


class Group(NamedTuple):
    title: str
    cases: str
    runs: str = r"^(?!.*tcp)"
    most_bytes: float = math.inf


COLLECTIVES = "(barrier|allreduce|bcast|allgather|alltoall) "
GROUPS = [
    Group("Periodic halo", "halo"),
    Group("Transpose", "transpose"),
    Group("Collectives to 16 MiB", COLLECTIVES),
    Group("Collectives to 4 KiB", COLLECTIVES, most_bytes=4096),
    Group("Other collectives, and changing counts", r"reduce|gather|sca|all\w+v "),
    Group("Ping-pong by tag", "ping-pong by tag"),
    Group("Ping-pong by plan", "ping-pong by plan"),
    Group("Ping-pong by active message", "ping-pong by am"),
    Group("By tag, on hem_alloc memory", "hem_alloc ping-pong by tag"),
    Group("By plan, on hem_alloc memory", "hem_alloc ping-pong by plan"),
    Group("By active message, on hem_alloc memory", "hem_alloc ping-pong by am"),
    Group("Sendrecv", "sendrecv"),
    Group("Window of isends to any source", "window"),
    Group("Message to oneself", "self"),
    Group("Round trip after a wait of 5 ms", "after"),
    Group("Stencil iteration", "stencil"),
    Group("Halo and allreduce over TCP", "", runs="tcp"),
    Group("Tag ping-pong, bare UCP", "bare tag"),
    Group("Active messages, bare UCP", "bare am"),
]


def read_run(path: Path) -> list[Result]:
    repeats: dict[str, list[Result]] = defaultdict(list)
    for line in path.read_text().splitlines():
        if line.count("\t") == 2:
            case, *times = line.split("\t")
            hem, rival = map(float, times)
            repeats[case].append(Result(rival / hem, case, path.stem, hem, rival))
    return [statistics.median_low(results) for results in repeats.values()]


def bytes_of(case: str) -> int:
    found = re.search(r"(\d+) B$", case)
    return int(found[1]) if found else 0


def worst_of_each_case(group: Group, results: list[Result]) -> list[Result]:
    worst: dict[str, Result] = {}
    for result in results:
        if (
            re.match(group.cases, result.case)
            and re.search(group.runs, result.run)
            and bytes_of(result.case) <= group.most_bytes
        ):
            worst[result.case] = min(result, worst.get(result.case, result))
    return list(worst.values())


def mean(results: list[Result]) -> float:
    return statistics.geometric_mean(result.speed_up for result in results)


def tables(groups: dict[Group, list[Result]]) -> str:
    lines = ["| Work | Cases | Speed-up | Worst | Lost |", "|---|--:|--:|--:|--:|"]
    for group, results in groups.items():
        lines.append(
            f"| {group.title} | {len(results)} | {mean(results):.2f} "
            f"| {min(results).speed_up:.2f} | {sum(r.speed_up < 1 for r in results)} |"
        )
    lines += [
        "",
        "| Case | Fastest rival | hem, us | Rival, us | Speed-up |",
        "|---|---|--:|--:|--:|",
    ]
    for r in dict.fromkeys(result for results in groups.values() for result in results):
        lines.append(
            f"| {r.case} | {r.run} | {r.hem * 1e6:.3f} | {r.rival * 1e6:.3f} | {r.speed_up:.2f} |"
        )
    return "\n".join(lines) + "\n"


def chart(groups: dict[Group, list[Result]]) -> str:
    """A row for each group, a dot for each case and a bar at the mean, on a logarithmic axis."""
    left, octave, row, ticks = 300, 85, 28, [0.5, 1, 2, 4, 8]
    bottom = row * (len(groups) + 1)

    def x(speed_up: float) -> str:
        return f"{left + octave * math.log2(min(max(speed_up, 0.4), 12) / ticks[0]):.0f}"

    parts = [
        (
            f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 760 {bottom + 30}" '
            'font-family="sans-serif" font-size="13"><rect width="100%" height="100%" fill="#fff"/>'
        ),
        (
            '<text x="10" y="18" font-weight="bold">Speed-up over the fastest rival: '
            "a dot for each case, a bar at the geometric mean</text>"
        ),
    ]
    for tick in ticks:
        parts.append(
            f'<path d="M{x(tick)} {row}V{bottom}" stroke="{"#444" if tick == 1 else "#ddd"}"/>'
            f'<text x="{x(tick)}" y="{bottom + 18}" text-anchor="middle">{tick}</text>'
        )
    for index, (group, results) in enumerate(groups.items()):
        y = row * (index + 1) + row // 2
        parts.append(f'<text x="10" y="{y + 4}">{group.title}</text>')
        parts += [
            f'<circle cx="{x(r.speed_up)}" cy="{y}" r="4" opacity=".4" '
            f'fill="{"#c33" if r.speed_up < 1 else "#16a"}"/>'
            for r in results
        ]
        parts.append(
            f'<path d="M{x(mean(results))} {y - 10}v20" stroke="#000" stroke-width="3"/>'
            f'<text x="715" y="{y + 4}" font-weight="bold">{mean(results):.2f}</text>'
        )
    return "\n".join(parts) + "\n</svg>\n"


def main() -> None:
    folder = Path(sys.argv[1])
    results = [result for path in sorted(folder.glob("*.tsv")) for result in read_run(path)]
    groups = {group: found for group in GROUPS if (found := worst_of_each_case(group, results))}
    if not groups:
        sys.exit("no case was run: install an MPI, or widen the pattern")
    (folder / "results.md").write_text(tables(groups))
    (folder / "chart.svg").write_text(chart(groups))
    print(tables(groups), f"See {folder}/results.md and chart.svg", sep="\n")


if __name__ == "__main__":
    main()
