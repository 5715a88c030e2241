import pytest
from programs import BUILD, run, visor

CART_ACTIONS = ["--action=-0.2,0", "--action=0.2,0"]


@pytest.fixture(scope="session")
def models(tmp_path_factory):
    """A directory of pilots, with the office's frames."""
    directory = tmp_path_factory.mktemp("models")

    def run_visor(command, *flags):
        visor(*command.split(), *flags, cwd=directory)

    run_visor("agent train --env office --algo a3c --steps 100000 --out office-run")
    run_visor("record --env office --frames 1000 --out frames")
    run_visor("pack --policy office-run/policy.safetensors --out office")
    run_visor("pack --policy office-run/policy.safetensors --precision int8 --frames frames --out office-int8")

    run_visor("agent train --env cartpole --steps 20000 --out cart-run")
    run_visor("pack --policy cart-run/policy.safetensors --out cart", *CART_ACTIONS)
    run_visor("pack --policy cart-run/policy.safetensors --precision int8 --out cart-int8", *CART_ACTIONS)

    run_visor("agent train --env office --algo a3c --channels grey --size 48x36 --width 8 --steps 8000 --out small-run")
    run_visor("record --env office --camera 48x36 --frames 40 --out small-frames")
    run_visor(
        "goggles train small-frames small-frames --recipe steady --width 8 --blocks 1 --steps 20 --out goggles-run"
    )
    small = "pack --policy small-run/policy.safetensors --goggles goggles-run/goggles.safetensors --crop 0.1,0,0,0.1"
    run_visor(small, "--precision", "int8", "--frames", "small-frames", "--out", "goggles-int8")
    run(BUILD / "bin/visor-pack-ops", directory / "ops")
    return directory
