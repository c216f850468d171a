"""What one job measured, and how that is judged and shown."""

import dataclasses
import json
import os
from dataclasses import dataclass, field
from pathlib import Path

HEADER = (
    "| Job | Batten | Others | Lead over the best | Floor | Times the floor | Goal |\n"
    "|---|---|---|---|---|---|---|"
)


def figure(number: float) -> str:
    return f"{number:,.0f}" if number >= 99.5 else f"{number:.3g}"


def bold_if(is_loss: bool, text: str) -> str:
    return f"**{text}**" if is_loss else text


@dataclass
class Result:
    """Figures are costs, in `unit`: less is better."""

    job: str
    ours: float
    peers: dict[str, float] = field(default_factory=dict)
    floor_name: str = ""
    floor: float | None = None
    least_lead: float | None = None  # The goal against the best peer,
    most_overhead: float | None = None  # and that against the floor.
    unit: str = "ms"

    @property
    def lead(self) -> float | None:
        return min(self.peers.values()) / self.ours if self.peers else None

    @property
    def overhead(self) -> float | None:
        return self.ours / self.floor if self.floor else None

    def verdicts(self) -> list[tuple[str, bool]]:
        """Each goal, and whether it is met."""
        verdicts = []
        if self.least_lead and self.lead:
            verdicts.append((f"lead ≥ {self.least_lead:.3g}", self.lead >= self.least_lead))
        if self.most_overhead and self.overhead:
            verdicts.append((f"≤ {self.most_overhead} floors", self.overhead <= self.most_overhead))
        return verdicts

    def row(self) -> str:
        is_loss = self.lead is not None and round(self.lead, 2) < 1
        ranked = sorted(self.peers.items(), key=lambda peer: peer[1])
        cells = (
            self.job,
            bold_if(is_loss, f"{figure(self.ours)} {self.unit}"),
            ", ".join(f"{name} {figure(cost)}" for name, cost in ranked),
            bold_if(is_loss, f"{self.lead:.2f}") if self.lead else "",
            f"{self.floor_name} {figure(self.floor)}" if self.floor else "",
            f"{self.overhead:.2f}" if self.overhead else "",
            "; ".join(f"{goal}: {'met' if met else '**missed**'}" for goal, met in self.verdicts()),
        )
        return f"| {' | '.join(cells)} |"

    def report(self) -> None:
        """Prints the row, and keeps it if run.py asked for that."""
        print(self.row(), flush=True)
        if path := os.environ.get("BATTEN_RESULTS"):
            with open(path, "a") as file:
                print(json.dumps(dataclasses.asdict(self)), file=file)


def load(path: Path) -> list[Result]:
    return [Result(**json.loads(line)) for line in path.read_text().splitlines()]
