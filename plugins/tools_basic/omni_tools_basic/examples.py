"""What people say when they want each tool. Model-labelled."""

from omni_core.tools import phrases, worked

TIME = phrases("""
What time is it? | Tell me the time. | Do you know what time it is now? | Time, please.
What's the time right now? | Have you got the date? | What hour is it? | Check the clock for me.
What day of the month is it today? | Is it noon yet? | What is today's date? | What day is it?
Give me the current date and time. | What year is it? | Which month is it now? | Time check.
Is today a Monday? | What will the date be tomorrow? | What's the date? | What time do you make it?
Is it past five already? | What's today? | Is it the weekend yet? | Is it still morning?
What does the clock say? | My watch has stopped, what's the time? | Is it getting late?
I need today's date for this form. | Are we on Tuesday or Wednesday? | Is it the 14th today?
Any idea what the time is? | How early is it? | Has it gone nine yet? | What weekday is it today?
What year are we in? | Date, please. | What time have you got? | Is it nearly midnight?
I have no idea what day it is. | What was yesterday's date? | Current time. | Have you got the time?
Can I have the time? | What's the clock saying? | What date are we on? | What's the exact time?
Which day is it today? | Is it Sunday? | Is it evening yet? | Tell me the date.
What month is this? | What's today's date, I'm signing something. | Is it after six o'clock?
What day's today? | Is it the first of the month? | I've lost all sense of time, what is it?
Give me the time. | Is it bedtime yet? | Do you happen to know the date? | What's the day today?
How late is it getting? | What time is it here? | Remind me which day it is. | Is tomorrow Saturday?
Read me the clock.
""")

ARITHMETIC = worked("""
What is 17 times 34? {expression=17 * 34} | What's 250 divided by 8? {expression=250 / 8}
Add 129 and 467. {expression=129 + 467} | Subtract 58 from 300. {expression=300 - 58}
What's ninety minus thirty-seven? {expression=90 - 37} | What's 81 plus 19? {expression=81 + 19}
Calculate 12 percent of 450. {expression=12% of 450} | Double 365. {expression=365 * 2}
What is the square root of 200? {expression=sqrt(200)} | Compute seven cubed. {expression=7 ** 3}
How much is 2 to the power of 16? {expression=2 ** 16} | Divide 96 by 6. {expression=96 / 6}
Work out (14 + 6) * 3.5 {expression=(14 + 6) * 3.5} | What's half of 738? {expression=738 / 2}
What's a 15% tip on 62 dollars? {expression=15% of 62} | 6.5 x 14 {expression=6.5 * 14}
Share 90 equally among 6. {expression=90 / 6} | What is fifteen squared? {expression=15 ** 2}
Multiply 48 by 12. {expression=48 * 12} | How much is 5000 less 1250? {expression=5000 - 1250}
Take 45 off 610. {expression=610 - 45} | If I take 19 from 72, what's left? {expression=72 - 19}
How many times does 7 go into 161? {expression=161 / 7} | Square 31. {expression=31 ** 2}
What's two hundred and forty times sixteen? {expression=240 * 16}
Add up 14, 27 and 88. {expression=14 + 27 + 88} | What's a third of 291? {expression=291 / 3}
The bill is 174 and there are three of us, how much each? {expression=174 / 3}
What's 80 pounds with 25 percent off? {expression=80 * (1 - 25 / 100)}
What's three quarters of 640? {expression=3 / 4 * 640} | What's 144 over 16? {expression=144 / 16}
What do 12 tickets at 8.50 each come to? {expression=12 * 8.50}
What's the average of 4, 9 and 20? {expression=(4 + 9 + 20) / 3}
Quick sum, a thousand and fifty plus sixty-six. {expression=1050 + 66}
Give me the product of 23 and 57. {expression=23 * 57} | Cube root of 512? {expression=cbrt(512)}
What's forty percent of nine hundred? {expression=40% of 900}
Add 20 percent to 350. {expression=350 * (1 + 20 / 100)}
What's the difference between 903 and 488? {expression=903 - 488}
What's the remainder when 100 is divided by 7? {expression=100 % 7}
Do the maths for me, 73 times 9 minus 40. {expression=73 * 9 - 40}
Work out 35% of 60. {expression=35% of 60} | What's 8% of 1500? {expression=8% of 1500}
How much is 2.5 percent of 80? {expression=2.5% of 80}
What's eight times seven? {expression=8 * 7} | What's thirteen times forty two? {expression=13 * 42}
Sixty four divided by four. {expression=64 / 4}
What is eleven plus twenty nine? {expression=11 + 29} | What's nine squared? {expression=9 ** 2}
Three hundred and six minus eighty. {expression=306 - 80} | Triple 84. {expression=84 * 3}
Split 210 five ways. {expression=210 / 5}
Divide a 96 pound bill between eight. {expression=96 / 8} | What's 7 lots of 45? {expression=7 * 45}
Deduct 130 from 955. {expression=955 - 130}
If I save 35 a week for 52 weeks, how much is that? {expression=35 * 52}
Halve 470. {expression=470 / 2} | What percentage is 18 out of 24? {expression=18 / 24 * 100}
Total 19.99 and 4.50. {expression=19.99 + 4.50}
What's 5 raised to the fourth power? {expression=5 ** 4}
Square root of eighty one. {expression=sqrt(81)}
What does 1500 take away 275 make? {expression=1500 - 275}
Calculate 3 * (8 - 2). {expression=3 * (8 - 2)}
What's twenty three times fourteen? {expression=23 * 14}
What's seventy two minus eighteen? {expression=72 - 18}
What's sixty plus thirty five? {expression=60 + 35}
""")

MACHINE = phrases("""
How much memory is free? | What's the CPU usage? | How much disk space do I have left?
What's my battery level? | Show me the system status. | How is this computer doing?
What hardware are you running on? | Which operating system is this machine on? | System check.
Is my PC under heavy load? | Check the RAM and the GPU. | Is the laptop plugged in?
How many processor cores does this computer have? | Is my drive nearly full? | Am I low on storage?
How busy is my machine? | Why is my computer so slow right now? | How's the battery doing?
What are this machine's specs? | Do I need to charge the laptop soon? | How much RAM am I using?
Is there room left on the hard disk? | What graphics card is in this box? | Is the CPU maxed out?
The fans are loud, what's the load like? | Give me the system stats. | How many gigs are free?
Report on resource usage. | How much juice has the laptop got left? | Is this computer healthy?
How much battery have I got? | Is the battery charging? | What's eating my memory?
How full is the disk? | Is the processor struggling? | How much space is left on this laptop?
What kind of CPU have I got? | Check on the computer's resources. | How's my laptop's battery?
Is this machine short of memory? | Tell me the load on the system.
How much storage does this PC have? | Is the GPU being used?
Run a quick diagnostic on this computer. | Is my laptop about to die? | How is the server coping?
""")

LOCATION = phrases("""
Where am I? | What's my location? | Which city am I in? | Tell me where we are right now.
Can you locate me? | What are my coordinates? | Do you know where I am? | What area is this?
Find my current location. | Which country are we in now? | What is this place I am in?
I'm lost, where is this? | What town is this? | Where do you think I am? | Pinpoint my position.
What part of the world am I in? | Where are we? | What's my latitude and longitude?
Which region am I located in? | What location do you have for me? | Tell me my whereabouts.
Locate me. | What city is this? | Where exactly are we right now? | Get my location.
Which state am I in? | Any idea where I am? | Figure out where I am. | What neighbourhood am I in?
Give me my current position. | Where is this computer located? | Do you have my location?
""")

ABILITIES = phrases("""
What can you do? | What are your capabilities? | What can you help me with? | List your tools.
What sort of things can I ask you to do? | Describe your skills. | What are you capable of?
How can you help? | Show me what you're able to do. | What functions do you support?
Which commands do you understand? | Do you have access to the internet? | What are you good for?
Give me an overview of your abilities. | What features do you have? | What else can you do?
I'm new here, what can I use you for? | What tools can you use? | What do you know how to do?
What tasks can you take on? | Give me a rundown of what you offer. | What tricks have you got?
What are you able to do for me? | Tell me what you can do. | What are your features?
Show me your tools. | What kind of stuff can you help with? | What can I say to you?
What are your abilities? | What do you do? | Which things can you actually do?
How can you be useful to me? | List everything you can do. | What services do you provide?
Walk me through what you can do. | What is this assistant able to do?
""")

NOTES = (
    *worked(
        """
Make a note: [the meeting moved to room 4](content). | Note that [Sam's size is medium](content).
Write down that [I lent Jo my ladder](content). | Add to my notes: [try the new cafe](content).
Save a note saying [the tyres need air](content). | Note to self, [the window sticks](content).
Keep a record of this number, [5521](content). | Note down [the address, 14 Mill Lane](content).
Write this down: [platform 9 at ten past](content). | Make a note of [that](content).
New note: [the paint is called sea mist](content). | Write [it](content) down for me.
Jot this down, [Priya prefers mornings](content). | Scribble down [seat 23C](content).
[The meter reads 40912](content), make a note of it. | Quick note, [bins go out on Monday](content).
Put in my notes that [the warranty ends in May](content). | Log that [I ran five miles](content).
Could you take down that [the rent is going up](content)? | Take a memo: [chase the quote](content).
I want a note that says [ask about the deposit](content). | Jot down [call Lee back](content).
[Dinner is at eight on Saturday](content), stick that in my notes.
Before I forget, note [the car is in bay 17](content). | Record that [the cat was fed](content).
Get this down for me: [a podcast about maps](content). | Start a note, [gift ideas for Mum](content)
Make a note that [the door code is 7719](content).
Note [the heating engineer comes at ten](content). | Jot down [buy a new lamp](content).
Take a note, [email the school about the trip](content).
Write down [the router password is tulip](content). | Note down [pay Raj 20 pounds](content).
Add a note: [book flights in March](content).
Leave me a note that [the key is next door](content).
Note that [the train leaves at 7:40](content). | Make a quick note, [order more filters](content).
Keep a note of [my blood pressure, 120 over 80](content).
Put down in my notes [cancel the gym](content). | [Her number is 555 0188](content), jot that down.
Create a note saying [water the ferns](content).
I've had an idea, write it down: [a map of local bakeries](content).
Save this as a note, [oven runs hot](content).
""",
        action="add",
    ),
    *worked(
        """
Show my notes. | What did I write down? | Read me the notes I saved. | What's in my notes?
Do I have any notes? | List all my notes. | Go through my notes for me. | Let's hear my notes.
What have I jotted down so far? | Pull up my notes. | How many notes have I got? | Read the notes.
Did you write that down? | Was my note saved? | What have you noted for me? | Are my notes there?
What was my last note? | Give me everything I've noted. | Did you delete my notes?
What notes have I got? | Read out all my notes. | Tell me what I've noted down. | Open my notes.
What did I ask you to write down? | Play back my notes. | Recap my notes. | What's been jotted down?
""",
        action="list",
    ),
    *worked(
        """
Search my notes for [the recipe](content). | Is there a note about [the holiday](content)?
What do my notes say about [the garden](content)? | Find the note with [the alarm code](content).
What did I write down about [the landlord](content)? | Look up [tyre size](content) in my notes.
Did I jot anything down about [parking](content)? | Check my notes for [Anna's address](content).
Dig out that note on [the lease](content). | Any notes mentioning [Berlin](content)?
Read me the note about [the school trip](content). | Which note has [the serial number](content)?
Did I note [the booking reference](content)? | See if [the vet](content) comes up in my notes.
I made a note about [paint](content), what was it? | Show my notes on [the budget](content).
What did I note about [the flight times](content)? | Have I written down [the wifi code](content)?
Find my [tax](content) note. | Look in my notes for [the plumber's number](content).
Pull up what I jotted down about [holidays](content). | Do my notes mention [the piano](content)?
""",
        action="search",
    ),
    *worked(
        """
Delete the note about [the ladder](content). | Remove my note on [the meeting](content).
Get rid of the [parking](content) note. | Erase the note that mentions [Tom](content).
I don't need the note about [the hotel](content) any more. | Bin the [recipe](content) note.
Take [the gate code](content) out of my notes. | Scrap my note about [the quote](content).
Clear the note on [the boiler](content). | Wipe the note with [the PIN](content).
Throw out my note about [the shed](content). | Drop the note on [flights](content).
Delete the [wifi](content) note. | Remove the note where I mention [the dentist](content).
""",
        action="remove",
    ),
    *worked(
        """
Clear my notes. | Erase the notes. | Delete all my notes. | Get rid of every note I have.
Throw away all the notes. | Wipe my notes clean. | Empty my notes. | Bin the lot of my notes.
Remove everything I've noted down. | Start my notes from scratch. | Clear out all the notes.
Delete all my notes about [the move](content). | Erase every note on [work](content).
""",
        action="clear",
    ),
)

LISTS = (
    *worked(
        """
Add [apples](content) to my [shopping](list_name) list. | Add [flour](content) to the list.
Put [toothpaste](content) on the [grocery](list_name) list. | Put [that](content) on my list.
Add [wash the car](content) to my [to-dos](list_name). | New task: [book the service](content).
I have to [file my taxes](content), add it to my [tasks](list_name).
Can you put [sunscreen](content) on the [packing](list_name) list?
We're out of [tea](content), add it to the [shopping](list_name).
Chuck [bin bags](content) on the list. | [Shopping](list_name) list, [two lemons](content).
[Olive oil](content) needs to go on the [shopping](list_name) list.
Throw [a loaf of bread](content) on the [groceries](list_name).
We're running low on [rice](content), stick it on the list.
Add a [to-do](list_name) to [email the accountant](content).
Put [call the plumber](content) on my [to-do](list_name) list.
Add [salt and pepper](content) to the [shopping](list_name) list.
I need [stamps](content) on my list. | Add [buy a card](content) to my things to do.
Write [cat litter](content) on the [shopping](list_name) list.
Don't forget to put [yoghurt](content) on the list. | Pop [order new glasses](content) on the list.
One more for the [to-do](list_name) list: [clean the gutters](content).
Include [a torch](content) in the [camping](list_name) list.
Mark [the laundry](content) as done on my list. {status=completed}
I've finished [the ironing](content), mark it complete. {status=completed}
Add [pay the water bill](content) to my [to-do](list_name) list.
I need to [buy nappies](content), add that to the list.
Put [book a haircut](content) on my [to-do](list_name) list.
Add [send the invoice](content) to my [tasks](list_name).
Stick [cancel the milk](content) on my [to-dos](list_name). | Add [six eggs](content).
Get [ketchup](content) on the list.
We need [more foil](content) on the [shopping](list_name) list.
Add [dog food](content) to the [groceries](list_name).
[To-do](list_name): [ring the bank](content).
Tack [spinach](content) onto the [grocery](list_name) list.
I'm out of [shampoo](content), put it on the [shopping](list_name) list.
Add [Dune](content) to my [reading](list_name) list.
Put [feed the cat](content) on my list of things to do.
Could [orange juice](content) go on the list?
""",
        action="upsert",
    ),
    *worked(
        """
What's on my [shopping](list_name) list? | Show me my [to-do](list_name) list. | Read the list.
What do I still have to do? | Are carrots on the list? | What do I need to buy? | Show my lists.
Tell me what is on the [grocery](list_name) list. | What do we need from the shop?
Did you put jam on the list? | Is there anything on my [packing](list_name) list?
Run through my [to-dos](list_name). | What have I got left to get done? | What's on the list?
Have I added soap to the [shopping](list_name) list? | Let's hear the [shopping](list_name) list.
I'm at the supermarket, what's on the list? | How many things are on my list? | Is my list empty?
Give me my [to-do](list_name) list. | Did you take sugar off the list? | What chores are left?
Go over the [groceries](list_name) with me. | Check my [shopping](list_name) list.
What am I supposed to buy? | What's on my [to-do](list_name) list today?
Read me my [to-dos](list_name). | What's still to do? | What do I need to pick up at the shops?
List my [groceries](list_name). | Is butter on the [shopping](list_name) list?
Pull up the [shopping](list_name) list. | Remind me what's on the list.
""",
        action="list",
    ),
    *worked(
        """
Cross [butter](content) off the list. | Delete [rice](content) from my [groceries](list_name).
Remove [cheese](content) from the [shopping](list_name) list. | Take [ham](content) off the list.
I've bought [the eggs](content), take them off the list. | Clear [peas](content) off the list.
Scratch [the dry cleaning](content) from my [to-do](list_name) list. | Tick off [the milk](content).
We don't need [pasta](content) any more, drop it from the list.
[Grapes](content) can come off the [shopping](list_name) list.
Get rid of [mow the lawn](content) on my [to-dos](list_name).
Strike [socks](content) from the [packing](list_name) list. | Wipe [beer](content) from my list.
Knock [crisps](content) off the [grocery](list_name) list. | Got [the juice](content), cross it off.
Cross off [call the vet](content). | Tick [pay the rent](content) off my [to-do](list_name) list.
Take [book the taxi](content) off my [to-dos](list_name). | Check off [water the plants](content).
Drop [lemons](content) from the [shopping](list_name) list.
Delete [wash the car](content) from my list.
""",
        action="remove",
    ),
    *worked(
        """
Clear the list. | Delete everything on my [to-do](list_name) list. | Empty the whole list.
Start my [shopping](list_name) list afresh. | Wipe the [grocery](list_name) list.
Take everything off the [shopping](list_name) list. | Reset my [packing](list_name) list.
I've done the shop, clear the [shopping](list_name) list. | Erase all my [to-dos](list_name).
Get rid of the entire [to-do](list_name) list. | Scrap the list and start again.
Empty out the [groceries](list_name). | Remove all the items from my list.
Clear just [the cereal](content) from the list.
""",
        action="clear",
    ),
)

TIMER = worked("""
Set a timer for [ten minutes](duration). | Start a [30 second](duration) timer.
Make a [pasta](label) timer for [9 minutes](duration). | [Five minute](duration) timer.
Count down [three minutes](duration) for me. | Begin a countdown of [2 hours](duration).
Time me for [one minute](duration). | Can you put [20 minutes](duration) on a timer?
I need a timer for [a quarter of an hour](duration). | Timer for [40 minutes](duration).
Tell me when [8 minutes](duration) have passed. | Buzz me after [50 seconds](duration).
Time my [run](label) for [eighteen minutes](duration). | Start the clock for [6 minutes](duration).
I'd like a [three hour](duration) timer, please. | New timer, [one hour and 15 minutes](duration).
[Thirty-five minutes](duration) for the [chicken](label), start timing.
The [cake](label) needs [45 minutes](duration), set a timer. | Beep in [two minutes](duration).
Give me [ten seconds](duration). | Give me a shout when [half an hour](duration) is up.
Stick a timer on for [two and a half minutes](duration). | [4 minutes](duration), starting now.
Set a [15-minute](duration) timer called [break](label). | Put [an hour](duration) on the clock.
How about a [25 minute](duration) timer? | Get a [laundry](label) timer going, [55 mins](duration).
Set another for [eleven minutes](duration). | Ring in [90 seconds](duration).
Time a [two minute](duration) [plank](label). | Countdown, [3 minutes 30 seconds](duration).
I'm steeping [tea](label), time [five minutes](duration). | Set an alarm for [12 minutes](duration).
Let me know once [twenty minutes](duration) have gone by. | [Half an hour](duration) on the timer.
[Half a minute](duration) timer. | Timer, [seven minutes](duration).
Count [sixty seconds](duration) for me. | Can I have a [13 minute](duration) timer?
Time [14 minutes](duration) for the [rice](label). | Tell me when [five minutes](duration) is up.
Shout when it's been [an hour](duration). | Start a [16 min](duration) countdown.
Put a [pizza](label) timer on for [11 minutes](duration).
Alert me when [30 minutes](duration) have elapsed.
Run a timer for [an hour and ten minutes](duration).
Keep track of [nine minutes](duration) for me.
""")

REMINDER = worked("""
Remind me to [call the school](message) [at 4 pm](when).
Remind me [in 20 minutes](when) to [take the cake out](message).
Set a reminder for [tomorrow morning](when) to [post the letter](message).
Can you remind me about [the meeting](message) [at noon](when)?
[On Friday at 10](when), remind me that [rent is due](message).
Make sure I remember to [lock up](message) [at 9 tonight](when).
Ping me [in an hour](when) to [drink some water](message).
Tell me to [leave](message) [at 8:15](when). | [Wake me up](message) [at 6:30](when).
I mustn't forget [my tablets](message) [this evening](when).
[In half an hour](when), tell me to [move the car](message).
Give me a reminder [at 2](when) about [the delivery](message).
Alert me [on Sunday](when) to [book the tickets](message).
Set an [alarm](message) for [seven tomorrow](when). | Remind me of [that](message) [at 3](when).
Create a reminder to [feed the fish](message) [at five](when).
Remind me tomorrow to [email Dana](message) at 11 am. {when=tomorrow at 11 am}
Remind me on Monday to [pay the sitter](message) at six. {when=on Monday at six}
I have to [phone the garage](message) [at half past four](when), remind me.
Don't let me forget to [turn off the oven](message) [in 25 minutes](when).
Give me a nudge [at 7 pm](when) about [the football](message).
Poke me [in three hours](when) so I [take a break](message).
Reminder, [dentist](message), [Thursday at 2:30 pm](when).
[Tomorrow at 8](when) I need reminding to [buy flowers](message).
Give me a shout [in fifteen minutes](when) to [check the washing](message).
Prompt me to [text Max](message) [in 45 minutes](when).
Jog my memory about [the invoice](message) [on March 3rd](when).
Let me know [at quarter to six](when) that [it's time to go](message).
Bug me about [the report](message) [tomorrow afternoon](when).
Remind me to [put the bins out](message) [tonight](when).
Remind me to [pay the electricity bill](message) [on Wednesday](when).
Remind me [in 5 minutes](when) that [the bath is running](message).
[In 2 hours](when), remind me to [order a taxi](message).
Tell me [in 30 minutes](when) to [start the dishwasher](message).
Tell me to [switch the heating off](message) [at ten](when).
Remind me to [send the email](message) [in an hour and a half](when).
Nudge me [at 1](when) to [eat lunch](message).
I need a reminder to [water the plants](message) [at 6 tomorrow](when).
Don't let me miss [the train](message) [at 5:20](when).
Flag up [Mum's birthday](message) [on Saturday morning](when).
Can I get a reminder [in ten minutes](when) to [stir the soup](message)?
[At 9 pm](when) tell me to [lock the door](message).
Set a reminder to [cancel the trial](message) [next Tuesday](when).
Add a reminder for [the vet](message) [at 3 pm](when).
Give me a heads up [at 11](when) about [the stand-up](message).
Make sure I [take my pills](message) [at 8 tonight](when).
Don't let me forget [the keys](message) [tomorrow at 9 am](when).
Remind me about [yoga](message) [on Friday at 6 pm](when).
""")

TIMERS = phrases("""
How much time is left? | How long is left on my timer? | What timers do I have? | Check the timer.
Is my timer still going? | How many minutes remain on the potatoes? | List my reminders.
When does the countdown finish? | Do I have any reminders today? | What time is my alarm set for?
Did I ask you to remind me of anything? | Was the timer stopped? | Timer status. | Time remaining?
How much longer until the rice is done? | How long until my timer goes off? | Show me my timers.
What reminders have I set? | Are the eggs nearly done? | How long left on the chicken?
What's counting down right now? | When is my next reminder? | Read out my alarms and reminders.
Did you set the reminder? | Have I got any alarms on? | How's the oven timer doing?
What are you going to remind me about? | How long before the cake comes out? | Is the time up yet?
Did you cancel my alarm? | Where are we on the countdown? | How long to go on the laundry?
How long's on the timer? | Check on my timers. | Check how long the pasta has left.
Show me my reminders. | Tell me my upcoming reminders. | Any reminders for tomorrow?
What alarms are set? | List the running timers. | How many minutes until the timer ends?
Have I got any timers on? | Is anything being timed? | Go through my reminders.
When am I being reminded about the dentist? | How much longer? | What's left on the clock?
Is the tea ready yet?
""")

CANCELLING = worked("""
Cancel the timer. | Stop the [egg](label) timer. | Cancel [all my reminders](label).
Delete the [ten minute](label) timer. | Remove the reminder to [call the school](label).
Switch off my alarm. | End the countdown. | Abort the [oven](label) timer. | Stop timing.
Take away the alarm I set. | Cancel my [4 pm](label) reminder. | Clear [all the timers](label).
Never mind the timer, drop it. | I no longer need that reminder. | Stop [all timers](label).
Ditch the [pasta](label) timer. | Get rid of the [dentist](label) reminder. | Kill the countdown.
You can forget about reminding me to [buy stamps](label). | Turn the [tea](label) timer off.
The [potatoes](label) are done, stop their timer. | Call off the reminder for [the gym](label).
Scratch that [meeting](label) reminder. | Cancel every timer. {label=all timers}
Bin every one of my reminders. {label=all reminders} | Shut off both timers. {label=all timers}
Wipe every reminder. {label=all reminders} | Lose the [bread](label) countdown.
Delete the reminder about [the rent](label). | Cancel my reminder to [phone Jo](label).
Remove the [rice](label) timer. | Don't remind me about [the meeting](label) after all, cancel that.
Drop the reminder for [the bins](label). | Cancel my [7 am](label) alarm. | Delete my alarm.
Turn that timer off. | Scrap the countdown. | Stop that alarm. | Erase my [pills](label) reminder.
I'm finished with the [nap](label) timer, stop it. | Dismiss the reminder.
Forget that reminder for [the gym](label). | Forget about the [noodle](label) timer.
""")

DELEGATING = worked("""
Ask a sub-agent to [review this idea](objective). | Delegate [this](objective) to another agent.
Have a planner agent [draw up the steps for moving house](objective). {role=planner}
Get a second opinion from a critic agent on [my essay's argument](objective). {role=critic}
Hand [the research on volcanoes](objective) to a subagent. {role=researcher}
Spin up a helper to [think through my budget](objective).
Get another agent to [brainstorm names for a cafe](objective).
Farm out [drafting a wedding toast](objective) to a sub-agent.
Let a subagent [weigh up renting against buying](objective).
Delegate [writing a study plan](objective). | Put a helper agent on [explaining tides](objective).
Have one of your agents [find the holes in my pitch](objective). {role=critic}
Pass this to a sub agent: [compare Python and Go](objective).
Spawn an agent to [summarise the causes of the war](objective).
Have a helper agent [plan a week of meals](objective).
Get a sub-agent to [check my reasoning on pensions](objective).
Ask another agent to [write a poem about rain](objective).
Use a subagent to [list the risks of the move](objective).
""")
