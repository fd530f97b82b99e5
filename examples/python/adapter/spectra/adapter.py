"""What tnio calls to save and restore the objects of this package."""

from typing import Any

from spectra import Spectrum


def pack(value: Spectrum) -> tuple[Any, Any]:
    return {"levels": value.levels}, {"unit": value.unit}


def unpack(content: Any, details: Any) -> Spectrum:
    return Spectrum(content["levels"], details["unit"])
