"""What RL Baselines3 Zoo stores beside an agent: RUN/ENV.zip has RUN/ENV/config.yml and RUN/ENV/vecnormalize.pkl."""

import re
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class ZooRun:
    """The defaults are those of an agent from outside the zoo."""

    statistics_path: Path | None = None  # where they must be, if the run normalised observations
    has_config: bool = False
    frame_count: int | None = None
    wrappers: tuple[str, ...] = ()


def read_config(path: Path) -> dict[str, str]:
    """Each hyperparameter's YAML text. The zoo dumps an OrderedDict with a Python tag, as a list of pairs."""
    text = path.read_text(encoding="utf-8-sig", errors="replace")
    pairs = re.findall(r"^[- ] - - (\w+) *\n    - (.*(?:\n      .*)*)", text, re.MULTILINE)
    config = {key: " ".join(value.split()) for key, value in pairs}
    mentioned = re.findall(r"\b(frame_stack|normalize|env_wrapper|vec_env_wrapper)\b(?!\.)", text)
    if "policy" not in config or not config.keys() >= set(mentioned) or not config.get("frame_stack", "1").isdigit():
        raise ValueError(f"{path} is not in the format that RL Baselines3 Zoo writes")
    return config


def read_zoo_run(source: Path) -> ZooRun:
    # RUN is ENV_NUMBER, and also holds best_model.zip and the checkpoints.
    run_directory = source.absolute().parent
    candidates = [run_directory / name for name in (source.stem, run_directory.name.rpartition("_")[0]) if name]
    for directory in candidates:
        statistics_path = directory / "vecnormalize.pkl"
        if not (directory / "config.yml").is_file():
            if statistics_path.is_file():
                return ZooRun(statistics_path)
            continue
        config = read_config(directory / "config.yml")
        normalizes = config.get("normalize", "false").lower() != "false"
        wrappers = re.findall(r"[A-Za-z_]\w*(?:\.\w+)+", f"{config.get('env_wrapper')} {config.get('vec_env_wrapper')}")
        return ZooRun(
            statistics_path if normalizes else None,
            has_config=True,
            frame_count=int(config["frame_stack"]) if "frame_stack" in config else None,
            wrappers=tuple(wrappers),
        )
    return ZooRun()
