"""Named lists, such as things to do or to buy."""

from typing import Annotated, Literal

import attrs

from omni_core.contracts import Toolbox, ToolContext, tool
from omni_core.errors import InvalidInput
from omni_core.home import Home
from omni_tools_basic import examples
from omni_tools_basic.store import Item, Result, Store, quoting
from omni_tools_basic.wording import counted, keywords, listed, matching, names_something

DEFAULT = "to-do"
_SAME_LIST = {"todo": DEFAULT, "to do": DEFAULT, "task": DEFAULT, "tasks": DEFAULT}
_SAME_LIST |= {"grocery": "shopping", "groceries": "shopping"}


class Lists(Toolbox):
    def __init__(self, home: Home) -> None:
        self._store = Store(home, "task")

    @tool(
        lambda arguments: "read" if arguments["action"] == "list" else "write",
        examples=examples.LISTS,
    )
    def task_list(
        self,
        context: ToolContext,
        action: Literal["upsert", "list", "remove", "clear"],
        content: Annotated[str, "the item", range(501)] = "",
        list_name: Annotated[str, "such as shopping", range(65)] = "",
        status: Literal["pending", "in_progress", "completed", "blocked"] | None = None,
        task_id: str = "",
    ) -> Result:
        """To-do and shopping lists: upsert adds an item, remove takes one off, clear empties."""
        everything, name = self._store.all(context.principal.name), _list_called(list_name)
        items = [item for item in everything if name in ("", item.heading)]
        named = [item for item in everything if item.id == task_id]
        if action == "list":
            return _read_out(items, name)
        if action == "upsert":
            same = [item for item in items if item.text.casefold() == content.strip().casefold()]
            return self._upsert(context, next(iter(named or same), None), content, name, status)
        named = named or matching(items, content) or matching(everything, content)
        whole = not names_something(content) or _list_called(content) == (name or DEFAULT)
        if action == "clear" and whole and not named:  # with an item named, only that one is meant
            if len({item.heading for item in items}) > 1:
                raise InvalidInput("There are several lists. Say which one to clear.")
            self._store.remove(items)
            return {"removed": len(items), "say": f"Removed {counted(len(items), 'item')}."}
        if len(named) != 1:
            raise InvalidInput(f"I found {counted(len(named), 'item')} like that. Say which one.")
        self._store.remove(named)
        say = f"Removed {named[0].text} from your {named[0].heading} list."
        return quoting(named, removed=1, say=say)

    def _upsert(
        self, context: ToolContext, old: Item | None, content: str, name: str, status: str | None
    ) -> Result:
        if not (text := content.strip() or (old.text if old else "")):
            raise InvalidInput("Say what to put on the list.")
        if old:
            untrusted = old.untrusted or context.tainted
            item = attrs.evolve(old, text=text, status=status or "pending", untrusted=untrusted)
            say = f"On your {item.heading} list, {text} is {item.status.replace('_', ' ')}."
        else:
            item = Item.new(context, text, heading=name or DEFAULT, status=status or "pending")
            say = f"Added {text} to your {item.heading} list."
        self._store.put(item)
        return quoting([old] if old else [], task_id=item.id, say=say)


def _list_called(said: str) -> str:
    words = said.lower().replace("_", " ").split()
    name = " ".join(word for word in words if word not in ("my", "the", "list"))
    return _SAME_LIST.get(name, name) if name and keywords(name) != {"all"} else ""


def _read_out(items: list[Item], name: str) -> Result:
    lists: dict[str, list[str]] = {}
    for item in items:
        done = " (done)" if item.status == "completed" else ""
        lists.setdefault(item.heading, []).append(item.text + done)
    say = " ".join(f"Your {each} list has {listed(texts)}." for each, texts in lists.items())
    tasks = [
        {"task_id": item.id, "list_name": item.heading, "content": item.text, "status": item.status}
        for item in items
    ]
    empty = f"Your {name} list is empty." if name else "Your lists are empty."
    return quoting(items, tasks=tasks, say=say or empty)
