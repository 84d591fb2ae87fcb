"""Whether the optional libraries that training needs are installed."""

from importlib.util import find_spec

from weiseg.errors import PreconditionError


def require_training_extra() -> None:
    if not all(map(find_spec, ("torch", "onnx", "pycrfsuite"))):
        raise PreconditionError("training needs the extra `train`: in a checkout, run pip install '.[train]'")
