"""Why a model cannot be exported."""


def refusal(part: str, advice: str = "") -> ValueError:
    return ValueError(f"Cannot export {part} to ONNX. {advice}".strip())
