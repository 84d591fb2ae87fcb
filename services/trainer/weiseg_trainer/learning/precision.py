"""Runs a teacher in the narrowest numbers that the machine computes natively."""

import torch
from torch import Tensor, nn


def has_bfloat16(device: torch.device) -> bool:
    """Where it is only emulated, bfloat16 is slower than float32."""
    if device.type == "cuda":
        return bool(torch.cuda.is_bf16_supported(including_emulation=False))
    return torch.cpu._is_avx512_bf16_supported()


def narrow_for_inference(model: nn.Module, device: torch.device) -> None:
    if device.type == "cpu" and torch.cpu._is_vnni_supported():
        for parent in list(model.modules()):
            for name, child in parent.named_children():
                if isinstance(child, nn.Linear):
                    setattr(parent, name, Int8Linear(child))
    elif has_bfloat16(device):
        model.bfloat16()


class Int8Linear(nn.Module):
    """Each input row has a scale of its own, so unlike with torch's dynamic int8 no text affects another."""

    @torch.no_grad()
    def __init__(self, layer: nn.Linear) -> None:
        super().__init__()
        weights, scales = _quantised(layer.weight)
        self.weights, self.scales, self.bias = weights.T.contiguous(), scales.T, layer.bias

    def forward(self, inputs: Tensor) -> Tensor:
        rows, scales = _quantised(inputs.flatten(0, -2))
        outputs = torch._int_mm(rows, self.weights).float().mul_(scales).mul_(self.scales)
        return (outputs if self.bias is None else outputs.add_(self.bias)).view(*inputs.shape[:-1], -1)


def _quantised(rows: Tensor) -> tuple[Tensor, Tensor]:
    largest = torch.maximum(rows.amax(1, keepdim=True), -rows.amin(1, keepdim=True))
    scales = largest.clamp(min=1e-6) / 127
    return (rows * (1 / scales)).round_().to(torch.int8), scales
