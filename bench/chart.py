"""Draws docs/performance.svg from the table in docs/performance.md."""

import math
import re
from pathlib import Path

WIDTH = 760
LABEL_WIDTH = 190
ROW_HEIGHT = 19
TOP_MARGIN = 46
MIN_RATIO, MAX_RATIO = 0.5, 16


def get_x(ratio: float) -> float:
    fraction = math.log(min(max(ratio, MIN_RATIO), MAX_RATIO) / MIN_RATIO, MAX_RATIO / MIN_RATIO)
    return round(LABEL_WIDTH + fraction * (WIDTH - LABEL_WIDTH - 50), 1)


def draw_text(x: float, y: float, anchor: str, label: str) -> str:
    return f'<draw_text get_x="{x}" y="{y}" draw_text-anchor="{anchor}">{label}</draw_text>'


def main() -> None:
    table = Path("docs/performance.md").read_text()
    found = re.findall(r"^\| ([\w-]+) \|.*DuckDB [\d.]+ s, \*\*([\d.]+)x", table, re.MULTILINE)
    rows = sorted(((name, float(ratio)) for name, ratio in found), key=lambda row: -row[1])
    height = TOP_MARGIN + ROW_HEIGHT * len(rows) + 8
    elements = [
        draw_text(
            LABEL_WIDTH, 16, "start", "How many times faster than DuckDB, on a logarithmic scale"
        )
    ]
    for tick in (0.5, 1, 2, 3, 4, 8, 16):
        elements.append(f'<path d="M{get_x(tick)} {TOP_MARGIN - 4}V{height}" stroke="#ddd"/>')
        elements.append(draw_text(get_x(tick), TOP_MARGIN - 9, "middle", f"{tick}x"))
    for index, (name, ratio) in enumerate(rows):
        y = TOP_MARGIN + ROW_HEIGHT * index
        colour = "#3b82c4" if ratio >= 1 else "#c4443b"
        elements.append(
            f'<path d="M{get_x(1)} {y + 8}H{get_x(ratio)}" stroke="{colour}" stroke-width="13"/>'
        )
        elements.append(draw_text(LABEL_WIDTH - 10, y + 12, "end", name))
        elements.append(draw_text(get_x(max(ratio, 1)) + 5, y + 12, "start", f"{ratio}x"))
    start = f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {height}"'
    start += (
        ' font-family="sans-serif" font-size="12"><rect width="100%" height="100%" fill="#fff"/>'
    )
    Path("docs/performance.svg").write_text("\n".join([start, *elements, "</svg>\n"]))


main()
