"""What a Realtime client may send."""

from typing import Annotated, Literal

from msgspec import Meta

from omni_api_http.conversations import Context, Key
from omni_api_http.wire import Json, Name, Shape

MAX_ITEMS = 1000


class Part(Shape):
    type: Literal["input_text", "input_audio", "input_image", "output_text", "output_audio"]
    text: str | None = None
    transcript: str | None = None
    audio: bytes | None = None
    image_url: str | None = None


class MessageItem(Shape, tag="message"):
    role: Literal["system", "user", "assistant"]
    content: Annotated[list[Part], Meta(max_length=16)]
    id: Name | None = None


class CallItem(Shape, tag="function_call"):
    name: Name
    arguments: str
    call_id: Name | None = None
    id: Name | None = None


class OutputItem(Shape, tag="function_call_output"):
    call_id: Name
    output: str
    id: Name | None = None


Item = MessageItem | CallItem | OutputItem


class Reference(Shape, tag="item_reference"):
    id: Name


class Placement(Shape):
    """The fields of a response that say what it reads, and where it goes."""

    conversation: Literal["auto", "none"] | None = None
    input: Annotated[list[Item | Reference], Meta(max_length=MAX_ITEMS)] | None = None


class Envelope(Shape):
    event_id: Annotated[str, Meta(max_length=512)] | None = None


class Update(Shape, tag="session.update"):
    session: Json


class Append(Shape, tag="input_audio_buffer.append"):
    audio: bytes


class Commit(Shape, tag="input_audio_buffer.commit"):
    pass


class Clear(Shape, tag="input_audio_buffer.clear"):
    pass


class Create(Shape, tag="conversation.item.create"):
    item: Item
    previous_item_id: Name | None = None


class Retrieve(Shape, tag="conversation.item.retrieve"):
    item_id: Name


class Delete(Shape, tag="conversation.item.delete"):
    item_id: Name


class Truncate(Shape, tag="conversation.item.truncate"):
    item_id: Name
    audio_end_ms: Annotated[int, Meta(ge=0, lt=2**31)]


class Respond(Shape, tag="response.create"):
    response: Json | None = None


class Cancel(Shape, tag="response.cancel"):
    response_id: Name | None = None


class Resume(Shape, tag="omni.resume"):
    conversation: Key
    context: Context = Context()
    voice_clip: str | None = None


class Press(Shape, tag="omni.press"):
    pass


Standard = (
    Update | Append | Commit | Clear | Create | Retrieve | Delete | Truncate | Respond | Cancel
)
ClientEvent = Standard | Resume | Press
