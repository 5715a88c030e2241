"""Turns a CycleGAN generator or a style network (.pth), or a Stable-Baselines3 agent (.zip), into a visor model.

No code from the source file is run. Needs torch (2.6 or later), numpy and safetensors.
"""

import argparse
import sys
from pathlib import Path

from converter.conversion import AgentOptions, convert_file


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("source", type=Path, help="G.pth, or agent.zip")
    parser.add_argument("out", type=Path, help="a new .safetensors file")
    parser.add_argument("--frames", type=int, help="the frames that VecFrameStack stacked, or 1 without it")
    statistics = parser.add_mutually_exclusive_group()
    statistics.add_argument("--vecnormalize", type=Path, metavar="FILE", help="what VecNormalize.save() wrote")
    statistics.add_argument("--no-vecnormalize", action="store_true", help="the agent read raw observations")
    args = parser.parse_args()
    try:
        notes = convert_file(args.source, args.out, AgentOptions(args.frames, args.vecnormalize, args.no_vecnormalize))
    except OSError as error:
        sys.exit(f"convert.py: {error.filename or args.out}: {error.strerror}")
    except ValueError as error:
        sys.exit(f"convert.py: {args.source}: {error}")
    print(*notes, f"wrote {args.out}", sep="\n")


if __name__ == "__main__":
    main()
