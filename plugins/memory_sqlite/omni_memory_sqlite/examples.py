"""What people say when they want each tool. Model-labelled."""

ABOUT_EVERYTHING = frozenset(
    {"everything", "anything", "fact", "facts", "memory", "memories", "user", "myself", "forget"}
)

WRITE = (
    "Remember that my locker is number 12.",
    "Remember that I'm allergic to peanuts.",
    "Remember my sister's birthday is on the 4th of May.",
    "Please remember that the spare key is under the blue pot.",
    "Remember that I parked on level 3.",
    "Can you remember that Sam takes oat milk?",
    "I want you to remember that I don't eat meat.",
    "Remember this: the gate code is 4471.",
    "Remember that our wifi password is now teapot.",
    "Remember that the bins go out on Tuesday.",
    "Remember, my doctor is called Patel.",
    "Remember that I work at the library.",
    "Don't forget that Jo's son is called Max.",
    "Keep in mind that I prefer trains to planes.",
    "Bear in mind I'm left-handed.",
    "For future reference, my shoe size is 9.",
    "My car takes diesel. Remember that.",
    "The meeting room is on the top floor, please remember it.",
    "Memorise my membership number, 88213.",
    "Save to memory that we live in Leeds.",
)
READ = ("Read the memory with topic travel and key passport.",)
SEARCH = (
    "What do you remember about me?",
    "What do you know about me?",
    "Search your memory for the garden.",
    "What have I asked you to remember?",
    "Tell me what's in your memory.",
    "Look in your memory for anything about Sam.",
    "List the facts you have remembered.",
)
SESSION = (
    "What did we talk about yesterday?",
    "Search our past conversations for the recipe.",
    "When did we last discuss the holiday?",
    "Find the chat we had about mortgages last week.",
    "Have we talked about bees in another conversation?",
    "Look through our old chats for that book title.",
)
FORGET = (
    "Forget my locker number.",
    "Forget that I'm allergic to peanuts.",
    "Please forget the gate code.",
    "Forget what I told you about Sam.",
    "Forget where I parked.",
    "Erase my address from your memory.",
    "Delete the memory about the spare key.",
    "You can forget my old password.",
    "Stop remembering my shoe size.",
    "I want you to forget my sister's birthday.",
)
