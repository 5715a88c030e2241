import sys

from programs import ROOT

sys.path.append(str(ROOT / "examples/python"))
