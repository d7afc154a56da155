"""A web app for talking to omni, and for running it."""

from omni_core import Register, hookimpl


@hookimpl
def register_frontends(register: Register) -> None:
    from omni_portal_web.centre import Centre, Sharing
    from omni_portal_web.chat import Chat
    from omni_portal_web.pages import Pages
    from omni_portal_web.portal import Portal

    register(Pages)
    register(Chat)
    register(Portal)
    register(Centre)
    register(Sharing)
