"""The reliability network: a few rounds of expectation and maximisation, whose steps are learned.

Each round counts kinds of event for every input, such as sure notes that it lacks, and turns the
logs of those counts into the input's state. The state sets the input's terms in the log odds (see
app/transcription/reliability.py), and their sum gives the next round the odds of each point.
Neither inputs nor points have an order.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional

WIDTH, STATE, ROUNDS = 32, 48, 3
PRIOR_COUNT = 0.5
Outputs = tuple[Tensor, Tensor, Tensor]


class Dense(nn.Conv2d):
    """A linear layer on the last axis, stored as a filter so that Muon trains it."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__(inputs, outputs, 1)

    def forward(self, values: Tensor) -> Tensor:
        return functional.linear(values, self.weight.flatten(1), self.bias)


class Round(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.gate, self.lean = Dense(STATE, WIDTH), Dense(STATE, WIDTH)
        self.of_point, self.of_cell = Dense(WIDTH, WIDTH), Dense(WIDTH, WIDTH)
        self.of_odds, self.events = nn.Linear(2, WIDTH), Dense(WIDTH, WIDTH)
        self.alone, self.among = Dense(STATE + WIDTH, STATE), Dense(3 * STATE, STATE)
        self.update = Dense(STATE, STATE)
        self.note_head, self.input_head = nn.Linear(WIDTH, 1), nn.Linear(STATE, 3)

    def forward(
        self,
        own: Tensor,
        cell: Tensor,
        state: Tensor,
        evidence: Tensor,
        masks: tuple[Tensor, Tensor],
    ) -> tuple[Tensor, Outputs]:
        """Shapes are (cases, inputs, points, channels), with one point in `state`."""
        matched, covers = masks
        gate = self.gate(state).sigmoid()
        point = (cell * gate).sum(1, keepdim=True) / gate.sum(1, keepdim=True)
        log_odds = evidence.sum(1, keepdim=True).expand_as(evidence)
        odds = torch.cat([log_odds / 2, (log_odds - evidence) / 2], -1).tanh()
        mixed = (self.of_cell(cell) + self.of_point(point) + self.of_odds(odds)).relu()
        counts = (self.events(mixed).relu() * covers).sum(2, keepdim=True)
        rates = ((counts + PRIOR_COUNT) / (covers.sum(2, keepdim=True) + 1)).log() / 2 + 1

        alone = self.alone(torch.cat([state, rates], -1)).relu()
        pooled = (alone.mean(1, keepdim=True), alone.amax(1, keepdim=True))
        among = torch.cat([alone, *(each.expand_as(alone) for each in pooled)], -1)
        state = state + self.update(self.among(among).relu())

        weight, absence, timing = self.input_head(state).split(1, -1)
        strength = self.note_head((own + self.lean(state)).relu())
        presence = functional.softplus(2 * (weight + strength) + 1) * matched
        return state, (
            presence,
            functional.softplus(2 * absence) * covers,
            timing.sigmoid() * matched,
        )


class ReliabilityNetwork(nn.Module):
    """Cues (cases, inputs, points, cues) to presence, absence and timing (cases, inputs, points).

    A note's presence depends on the other inputs only through its own input's state, so that the
    mean presence is a true measure of that input's weight.
    """

    def __init__(self, own_cues: int, relative_cues: int) -> None:
        super().__init__()
        self.own = nn.Sequential(Dense(own_cues, WIDTH), nn.ReLU(), Dense(WIDTH, WIDTH))
        self.cell = Dense(own_cues + relative_cues, WIDTH)
        self.rounds = nn.ModuleList(Round() for _ in range(ROUNDS))

    def forward(self, own: Tensor, relative: Tensor, matched: Tensor, covers: Tensor) -> Outputs:
        return self.each_round(own, relative, matched, covers)[-1]

    def each_round(
        self, own: Tensor, relative: Tensor, matched: Tensor, covers: Tensor
    ) -> list[Outputs]:
        masks = matched[..., None], covers[..., None]
        cell = self.cell(torch.cat([own, relative], -1)).relu() * masks[1]
        own, evidence = self.own(own), 2 * masks[0] - masks[1]
        state, outputs = torch.zeros_like(cell[:, :, :1, :1]).expand(-1, -1, -1, STATE), []
        for step in self.rounds:
            state, (presence, absence, timing) = step(own, cell, state, evidence, masks)
            evidence = presence - absence
            outputs.append((presence[..., 0], absence[..., 0], timing[..., 0]))
        return outputs
