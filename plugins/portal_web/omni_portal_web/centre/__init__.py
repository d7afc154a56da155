"""The owner's control centre, and links for other devices."""

from omni_portal_web.centre.centre import Centre
from omni_portal_web.centre.sharing import Sharing

__all__ = ["Centre", "Sharing"]
