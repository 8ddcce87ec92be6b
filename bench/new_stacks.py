"""A job in which every allocation has a stack that was never seen before: `new_stacks.py COUNT`."""

import sys
import time

import simnpu

STACKS_A_SECOND = 20000

start = time.monotonic()
for turn in range(int(sys.argv[1])):
    source = f"def made_{turn}(): return simnpu.empty(4096)\nmade_{turn}()"
    exec(compile(source, f"<generated {turn}>", "exec"), {"simnpu": simnpu})
    if turn % 200 == 0:
        time.sleep(max(0, start + turn / STACKS_A_SECOND - time.monotonic()))
print("done", flush=True)
sys.stdin.read()
