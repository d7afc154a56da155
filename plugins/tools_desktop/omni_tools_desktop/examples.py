"""Things that people say when they want each tool."""

from omni_core.tools import worked

_TAKE = """
Take control. | Take control of my computer. | Take over the mouse and keyboard.
You can use my desktop for a while. | Go ahead and drive the screen.
I'm giving you control of the desktop. | Please take over my screen.
"""
_RELEASE = """
Release control. | Give me back my computer. | Stop controlling the desktop. | Hands off the mouse.
Let go of the keyboard. | I'm taking back control.
"""
_STATUS = """
Do you still have control of my computer? | Are you controlling the desktop?
How long do you have control for? | How many steps are left in your grant?
"""
CONTROL = (
    *worked(_TAKE, action="take"),
    *worked(_RELEASE, action="release"),
    *worked(_STATUS, action="status"),
)
INTERACT = (
    "open the calculator app",
    "launch the text editor",
    "click the save button in that window",
    "press control S",
    "hit the escape key",
    "scroll down in this window",
    "use the calculator on my desktop to work it out",
    "in the editor, write a heading at the top",
    "double click the folder icon",
    "drag that slider to the right",
    "switch to the files application",
    "close this dialog",
)
LOOK = (
    "what is on my screen",
    "look at the screen",
    "read me this window",
    "what does this error on my screen mean",
    "summarise what I have open",
    "which application am I in",
    "can you see my screen",
    "what does the dialog say",
    "have a look at what is on the monitor",
    "explain what this window is showing",
)
DICTATE = worked("""
Dictate [see you on Friday](text). | Take dictation: [dear Sam](text).
Type this for me: [thanks for your message](text). | Type out the words [good morning](text).
Put this in the text field: [running late](text). | Dictate the sentence [it rained all day](text).
Write where my cursor is: [the meeting has moved](text). | Type [hello there](text) for me.
Insert the words [best wishes](text) at the cursor. | Enter this text here: [twelve bottles](text).
""")
