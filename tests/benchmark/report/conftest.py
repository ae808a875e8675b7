import hashlib
import json
from pathlib import Path

import pytest

RANDOM, OPTIMUM = -20.0, 80.0


@pytest.fixture
def runs():
    def made(agent, scores, env="world", first_seed=0, **changes):
        """Records with these scores, where None is a failure. Each earns 0, half its score, and then its score."""
        records = []
        for seed, score in enumerate(scores, first_seed):
            name = hashlib.sha256(ascii((env, agent, seed, changes)).encode()).hexdigest()[:20]
            record = {"format": 1, "run": name, "env": env, "agent": agent, "seed": seed, "access": "samples"}
            record |= {"env_options": "{}", "agent_options": "{}", "versions": '{"numpy": "2"}', "step_cap": 1000}
            record |= {"status": "failed", "error": "It diverged."}
            if score is not None:
                half, final = (RANDOM + share * score * (OPTIMUM - RANDOM) for share in (0.5, 1))
                record |= {"status": "ok", "error": None, "mean_return": final, "score": score, "regret": 70.0 + seed}
                record |= {"random_return": RANDOM, "optimal_return": OPTIMUM, "reference_return": OPTIMUM}
                record |= {"reference": "optimum", "env_steps": 1000, "train_seconds": 4.0, "time_limit": 50}
                record["curve"] = [[10, 1.0, RANDOM], [100, 2.0, half], [1000, 4.0, final]]
            records.append(record | changes)
        return records

    return made


@pytest.fixture
def folder():
    def stored(name, records):
        Path(name, "runs").mkdir(parents=True, exist_ok=True)
        for record in records:
            Path(name, "runs", f"{record['run']}.json").write_text(json.dumps(record))
        return Path(name)

    return stored
