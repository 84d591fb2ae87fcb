"""The networks above the input layer. Each maps zero-padded [step, text, width] to tag scores."""

import torch
from torch import Tensor, nn

from weiseg_trainer.learning.recipe import Preset


class Body(nn.Module):
    output: nn.Linear


def windows(inputs: Tensor, radius: int) -> Tensor:
    """Each step's input, side by side with those of its neighbours."""
    padded = nn.functional.pad(inputs, (0, 0, 0, 0, radius, radius))
    return torch.cat([padded[shift : shift + len(inputs)] for shift in range(2 * radius + 1)], dim=-1)


class BiLstm(Body):
    """Zheng et al., section 3.3."""

    def __init__(self, settings: Preset) -> None:
        super().__init__()
        self.dropout = nn.Dropout(settings.dropout)
        self.onward, self.back = (
            nn.LSTM(settings.width, settings.hidden),
            nn.LSTM(settings.width, settings.hidden),
        )
        self.head = nn.Linear(2 * settings.hidden, settings.head) if settings.head else None
        self.output = nn.Linear(settings.head or 2 * settings.hidden, 4)

    def forward(self, inputs: Tensor, lengths: Tensor) -> Tensor:
        inputs = self.dropout(inputs.relu())
        # Reversing each text by hand keeps padding out, and is much faster than packing.
        steps, texts = inputs.shape[:2]
        places = torch.arange(steps * texts, device=inputs.device).view(steps, texts)
        mirror = places.gather(0, (lengths - 1 - places // texts) % steps).flatten()

        def mirrored(values: Tensor) -> Tensor:
            return values.flatten(0, 1).index_select(0, mirror).view_as(values)

        states = torch.cat([self.onward(inputs)[0], mirrored(self.back(mirrored(inputs))[0])], dim=-1)
        scores: Tensor = self.output(self.head(states).relu() if self.head else states)
        return scores


class Votes(Body):
    """No recurrence: each unit votes on its own tag and on those of its neighbours."""

    RADIUS = 1

    def __init__(self, settings: Preset) -> None:
        super().__init__()
        self.dropout = nn.Dropout(settings.dropout)
        self.output = nn.Linear((2 * self.RADIUS + 1) * settings.width, 4, bias=False)

    def forward(self, inputs: Tensor, lengths: Tensor) -> Tensor:
        scores: Tensor = self.output(windows(self.dropout(inputs.relu()), self.RADIUS))
        return scores


class PeepholeLstm(Body):
    """Zhang et al., Eq. 2 to 6, over a window of five. The peepholes and the gates' order are ONNX's."""

    RADIUS = 2

    def __init__(self, settings: Preset) -> None:
        super().__init__()
        self.dropout = nn.Dropout(settings.dropout)
        self.from_input = nn.Linear((2 * self.RADIUS + 1) * settings.width, 4 * settings.hidden)
        self.from_output = nn.Linear(settings.hidden, 4 * settings.hidden, bias=False)
        self.peepholes = nn.Parameter(torch.zeros(3, settings.hidden))
        self.output = nn.Linear(settings.hidden, 4)

    def forward(self, inputs: Tensor, lengths: Tensor) -> Tensor:
        output = state = inputs.new_zeros(inputs.shape[1], self.peepholes.shape[1])
        peep_in, peep_out, peep_forget = self.peepholes
        outputs = []
        for gates in self.from_input(self.dropout(windows(inputs, self.RADIUS))):
            gate_in, gate_out, gate_forget, candidate = (gates + self.from_output(output)).chunk(4, dim=-1)
            kept = torch.sigmoid(gate_forget + peep_forget * state) * state
            state = kept + torch.sigmoid(gate_in + peep_in * state) * candidate.tanh()
            output = torch.sigmoid(gate_out + peep_out * state) * state.tanh()
            outputs.append(output)
        scores: Tensor = self.output(self.dropout(torch.stack(outputs)))
        return scores


BODIES = {"bilstm": BiLstm, "votes": Votes, "peephole": PeepholeLstm}
