"""What people say when they want each tool. Model-labelled."""

from omni_core.tools import worked

ABOUT_EVERYTHING = frozenset(
    {"everything", "anything", "fact", "facts", "memory", "memories", "user", "myself", "forget"}
)
ABOUT_LATELY = frozenset({"yesterday", "today", "last", "time", "week", "earlier", "recently"})

WRITE = worked("""
Remember that [my locker is number 12](value). | Remember that [I'm allergic to peanuts](value).
Remember [my sister's birthday is on the 4th of May](value).
Please remember that [the spare key is under the blue pot](value).
Remember that [I parked on level 3](value). | Can you remember that [Sam takes oat milk](value)?
I want you to remember that [I don't eat meat](value).
Remember this: [the gate code is 4471](value). | Remember [my name is Dev](value).
Remember that [our wifi password is now teapot](value). | Bear in mind [I'm left-handed](value).
Remember that [the bins go out on Tuesday](value). | Remember, [my doctor is called Patel](value).
Remember that [I work at the library](value). | Don't forget that [Jo's son is called Max](value).
Keep in mind that [I prefer trains to planes](value). | Don't forget [I'm a vegetarian](value).
For future reference, [my shoe size is 9](value). | [My car takes diesel](value). Remember that.
[The meeting room is on the top floor](value), please remember it.
Memorise [my membership number, 88213](value). | Save to memory that [we live in Leeds](value).
Don't forget that [I hate olives](value). | So you know in future, [my boss is called Ana](value).
Just so you know, [I go by Kit](value). Keep that in mind.
Store this in your memory: [the car is a blue Fiat](value).
Remember [I like my coffee black](value). | Always remember that [I prefer metric units](value).
Remember that [my dentist appointment is in June](value).
Remember that [the heating switch is in the hall](value).
You should remember that [my son plays the cello](value).
Hold on to this for later: [my seat is 14A](value).
Make sure you remember [my postcode is LS6 2AB](value).
""")
READ = ("Read the memory with topic travel and key passport.",)
SEARCH = worked("""
What do you remember about [me](query)? | What do you know about [me](query)?
Search your memory for [the garden](query). | What have I asked you to remember? {query=everything}
Tell me what's in your memory. {query=everything} | Recall [my gate code](query).
Look in your memory for anything about [Sam](query). | Do you remember [where I parked](query)?
List the facts you have remembered. {query=everything} | Do you remember [my locker number](query)?
What did I tell you about [my sister](query)? | What have I told you about [my job](query)?
Can you recall what I said about [the boiler](query)? | What do you remember about [my dog](query)?
Have you got anything in memory about [my diet](query)?
""")
SESSION = worked("""
What did we talk about [yesterday](query)? | Search our past conversations for [the recipe](query).
When did we last discuss [the holiday](query)? | What were we talking about [last time](query)?
Find the chat we had about [mortgages](query) last week.
Have we talked about [bees](query) in another conversation?
Look through our old chats for [that book title](query).
What did we discuss on Monday about [the garden](query)?
""")
FORGET = worked("""
Forget [my locker number](query). | Forget that [I'm allergic to peanuts](query).
Please forget [the gate code](query). | Forget what I told you about [Sam](query).
Forget [where I parked](query). | Erase [my address](query) from your memory.
Delete the memory about [the spare key](query). | You can forget [my old password](query).
Stop remembering [my shoe size](query). | I want you to forget [my sister's birthday](query).
Wipe [my PIN](query) from your memory. | Forget everything about [my ex](query).
Remove what you know about [my job](query).
""")
