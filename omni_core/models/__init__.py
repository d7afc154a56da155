"""Resolving a model reference to files on this machine."""

from omni_core.models.cache import Stored
from omni_core.models.plan import Plan, Planner, Suggestion, Weights
from omni_core.models.progress import Progress, TerminalProgress
from omni_core.models.references import Refused
from omni_core.models.source import Claim, Kept, ModelSource, Packed, RemoteFile
from omni_core.models.store import ModelStore

__all__ = [
    "Claim",
    "Kept",
    "ModelSource",
    "ModelStore",
    "Packed",
    "Plan",
    "Planner",
    "Progress",
    "Refused",
    "RemoteFile",
    "Stored",
    "Suggestion",
    "TerminalProgress",
    "Weights",
]
