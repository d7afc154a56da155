"""Typed turns, which go on whether or not the page that asked is still open."""

from omni_portal_web.chat.routes import Chat

__all__ = ["Chat"]
