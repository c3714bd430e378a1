"""The process that compiles for a measure job, while the worker starts."""

from typing import Any

from kernelsweep.device.nvml import sole_arch
from kernelsweep.measure.build import build
from kernelsweep.measure.serving import serve
from kernelsweep.study.identity import Point
from kernelsweep.study.shards import Shard


class Builder:
    def compile(self, shard: Shard, points: list[Point], arch: str | None, cores: int) -> dict[str, Any]:
        """Gives the architecture that it compiled for. Without one, it asks the driver."""
        if arch := arch or sole_arch():
            build(shard, points, arch, cores)
        return {"arch": arch}


if __name__ == "__main__":
    serve(Builder())
