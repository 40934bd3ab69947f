"""Finds a kernel's vector loop in aarch64 assembly, checks its lanes, and estimates its cost on a Cortex-A53.

python tools/rigs/inner_loop.py FILE.s
"""

import re
import subprocess
import sys
from pathlib import Path

from core.lanes import LANES

MIN_SHARE = 0.7
"""Of the loop's vector instructions that name a lane width above 8 bits, how many must be on 16-bit lanes."""


def count(lanes: str, lines: list[str]) -> int:
    return sum(bool(re.search(rf"\bv\d+\.({lanes})\b", line)) for line in lines)


def vector_loop(lines: list[str]) -> list[str]:
    """The shortest stretch that branches back to its start and holds most of the 16-bit work of any such stretch."""
    labels, loops = {}, []
    for number, line in enumerate(lines):
        if label := re.match(r"(\.LBB\w+):", line):
            labels[label[1]] = number
        elif (target := re.search(r"\.LBB\w+", line)) and target[0] in labels:
            loops.append(lines[labels[target[0]] : number + 1])
    most = max(count("8h", loop) for loop in loops)
    return min((loop for loop in loops if count("8h", loop) > 0.8 * most), key=len)


def main(path: str) -> int:
    loop = vector_loop(Path(path).read_text().splitlines())
    instructions = [line for line in loop if re.match(r"\s+[a-z]", line)]
    narrow, wide = count("8h|4h", instructions), count("4s|2s|2d", instructions)
    command = ["llvm-mca", "-mtriple=aarch64", "-mcpu=cortex-a53", "-iterations=100"]
    report = subprocess.run(command, input="\n".join(instructions), capture_output=True, text=True, check=True).stdout
    cycles = int(re.search(r"Total Cycles: +(\d+)", report)[1]) / 100
    print(f"      {len(instructions)} instructions: {narrow} on 16-bit lanes, {wide} on wider ones")
    print(f"      llvm-mca's estimate, with every branch's body run: {cycles / LANES:.1f} Cortex-A53 cycles a pixel")
    return int(narrow <= MIN_SHARE * (narrow + wide))


if __name__ == "__main__":
    sys.exit(main(sys.argv[1]))
