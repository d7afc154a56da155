"""The gate that every tool call passes: validation, permission, confirmation, limits and audit."""

from omni_core.tools.approvals import Approvals, Settled
from omni_core.tools.audit import append_record
from omni_core.tools.examples import phrases, worked
from omni_core.tools.gate import Gate
from omni_core.tools.policy import ToolSettings, possible_effects
from omni_core.tools.results import bounded
from omni_core.tools.schemas import marked_tools, spec

__all__ = [
    "Approvals",
    "Gate",
    "Settled",
    "ToolSettings",
    "append_record",
    "bounded",
    "marked_tools",
    "phrases",
    "possible_effects",
    "spec",
    "worked",
]
