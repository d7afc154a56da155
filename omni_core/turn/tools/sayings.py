"""What people say when no tool is wanted, or none would do. Model-labelled."""

from omni_core.tools import phrases

CHAT = phrases("""
Hello. | Good morning! | How are you today? | What's up? | Thanks a lot. | Goodbye. | See you later.
Yes. | No. | Okay. | Really? | Why is that? | Tell me more. | Say that again. | Are you sure?
That's wrong. | Interesting. | What do you mean? | Make it shorter. | Give me another one.
Keep going. | Sorry about that. | I agree with you. | What do you think? | Let's talk.
What's your name? | Who made you? | Are you a robot? | Do you have feelings? | Do you like music?
Tell me about yourself. | Can you keep a secret? | Can you hear me? | What makes you happy?
I'm tired. | I got a new job today! | My dog is ill. | I can't decide what to do. | I'm so hungry.
I love this time of year. | It's my birthday tomorrow. | I spent two hours in traffic.
My laptop is really old. | We're moving house next month. | I miss my friends. | What a lovely day.
I forgot my umbrella this morning. | My boss keeps calling me. | I've been reading a lot lately.
Who was the first president of the United States? | Who discovered penicillin? | Who was Cleopatra?
What is the capital of Canada? | What's the tallest mountain? | Which planet is the biggest?
Where is the Eiffel Tower? | Where does chocolate come from? | Which country has the most people?
What city is the Colosseum in? | What language do they speak in Brazil? | How big is the Pacific?
When did the Titanic sink? | What year was the French Revolution? | What day is Christmas on?
What month comes after March? | What was the date of the moon landing? | How old is the universe?
How many bones are in the body? | How many days are in a leap year?
How many players are on a team? | How many ounces are in a pound? | How much does an elephant weigh?
How fast can a cheetah run? | How long do tortoises live? | How long does a flight to Sydney take?
How long do I bake a potato? | How much water should I drink?
At what temperature does water freeze? | How hot is the sun? | Why is the sky blue?
Why do we dream? | What causes rain? | How do planes fly? | What do owls eat?
How does the internet work? | How does a battery work? | How do clocks keep time? | What is gravity?
What is a CPU? | What is computer memory? | What is a file system? | What is Linux? | What is GPS?
What is an algorithm? | What is calculus for? | Explain fractions. | Explain how taxes work.
What does ephemeral mean? | Define irony. | What's another word for happy?
How do you spell rhythm? | What's the opposite of generous? | What rhymes with orange?
Translate this into French. | How do I say hello in Japanese? | Fix the grammar in this sentence.
Rewrite this more politely. | Is a whale a fish? | Are bats blind? | Can dogs eat grapes?
Is it safe to eat raw eggs? | Which is better, tea or coffee? | Compare cats and dogs.
How are frogs and toads different? | Tell me a joke. | Tell me a fun fact.
Tell me a bedtime story. | Tell me about ancient Egypt. | Write a haiku about spring.
Write a birthday message for my aunt. | Write a Python function. | Compose a thank-you note.
Make up a riddle. | Sing me a song. | Pretend you're a pirate. | Quiz me on history.
Let's play twenty questions. | Cheer me up. | Say something nice. | Surprise me.
Describe a sunset. | Summarise the plot of Hamlet. | Teach me some chess. | Recite the alphabet.
List the colours of the rainbow. | Give me a list of baby names. | Name three mammals.
Give me some ideas for a party. | Recommend a good podcast. | Suggest a hobby. | Pick a number.
Give me a recipe for pancakes. | What can I make for dinner? | What goes well with salmon?
What should I buy my mum? | What should I pack for camping? | Should I learn to code?
How do I get a stain out? | How do I tie a tie? | How can I save money?
How do I stop putting it off? | How do I take better notes? | How can I manage my time?
How do I fix a squeaky door? | Help me prepare for an exam. | I need some advice.
Any tips for running? | Help me write a speech. | What is the meaning of life?
What would happen if the sun went out? | What's in this picture? | What does this recording say?
Summarise this. | What did I just say? | Remind me who Newton was. | Make me smile.
Count backwards from ten. | Draft a letter to my landlord. | Play a guessing game.
How many hours are in a week? | How many seconds make an hour? | What time zone is Chicago in?
Suggest something to watch. | Think of a slogan. | Give me a compliment. | Give me an example.
Invent a name for my band. | Show me how to juggle. | Convince me to exercise. | Imagine a dragon.
Put that in simpler words. | Explain what a timer chip does. | Name the seasons. | Sleep well.
Hiya. | Morning, sleep well? | Good night. | Nice one. | That's brilliant, thank you. | Never mind.
Hang on a second. | Give me a minute to think. | Wait a moment. | Forget it. | Stop. | Not really.
Long time no see. | Have a good one. | I'm back. | You're funny. | That makes sense. | Fair enough.
How was your day? | How old are you? | Where are you from? | Do you dream? | Are you listening?
What's your favourite film? | Do you prefer summer or winter? | What do you make of modern art?
I had a great time last night. | Today has been a long day. | I can't wait for the weekend.
My son just turned five. | I ran ten kilometres this morning. | I've got a headache. | I'm bored.
I burnt the toast again. | The kids are driving me mad. | My train was late. | I passed my test!
I'm thinking of getting a puppy. | We had pizza for dinner. | I hate Mondays. | I feel a bit down.
It's been raining all week. | It's freezing out. | My phone is always dying. | I never have time.
I always lose my shopping list. | My alarm didn't go off today. | My grandad kept notes on birds.
I just got back from Spain. | I'm stressed about money. | My friend hasn't texted me back.
You remind me of my teacher. | This place reminds me of home. | I'm learning to play the piano.
I bought a new bike. | I've started a new book. | My neighbour plays loud music. | Work was hectic.
Who composed The Four Seasons? | Who directed Jaws? | Who won the World Cup in 1966?
Who built the pyramids? | Who was the first person in space? | Who invented the telephone?
When was the printing press invented? | When did the dinosaurs die out? | When is Halloween?
What time of year do swallows migrate? | What's the best time to visit Japan? | What is a leap year?
What time should a toddler go to bed? | Why do we change the clocks? | Who invented the calendar?
How many weeks are in a year? | How many sides has a hexagon? | How many people live in India?
How many strings does a violin have? | How many centimetres are in an inch? | How tall is Everest?
How many calories are in a banana? | How deep is the ocean? | How far is Mars from the sun?
How long should I steep green tea? | How long does pasta take to cook? | How long is a marathon?
How long does rice keep in the fridge? | How many minutes should I rest a steak?
How long should a nap be? | What temperature do I roast vegetables at? | How do I make an omelette?
What can I use instead of butter? | What wine goes with fish? | What's in a mojito?
Where do penguins live? | Where is Timbuktu? | Which continent is Peru in? | Where was Mozart born?
What's the currency of Japan? | What's the climate like in Iceland? | How do hurricanes form?
Why does it snow? | How are weather forecasts made? | What makes thunder? | Why is the sea salty?
What is the stock market? | How does bitcoin work? | What is a mortgage? | What's a black hole?
What is Pythagoras' theorem? | What is a square root? | How do percentages work? | What is pi?
Why can't you divide by zero? | What's long division? | Is zero an even number?
What does a graphics card do? | What's the difference between RAM and storage? | What is a URL?
What does the grep command do? | What is bash? | What's a terminal? | What is a web crawler?
What's a PDF? | What does HTML stand for? | How do I reverse a list in Python? | What is a cookie?
What is an AI agent? | How does wifi work? | How do I make my battery last longer? | What is git?
How does a thermostat work? | How do microwaves heat food? | How does a lock work?
How do I unblock a sink? | How often should I water a cactus? | How do I clean an oven?
How do I book a cheap flight? | How do I write a good email? | How do I start running?
What makes a good to-do list? | How can I remember things better? | How do I get up earlier?
What's the highest note a soprano sings? | Who sang Imagine? | Tell me about jazz.
What are the rules of cricket? | What's offside? | What is Macbeth about? | Who is Sherlock Holmes?
What does break a leg mean? | What's the plural of cactus? | Is it who or whom? | Spell Wednesday.
Use ubiquitous in a sentence. | Say goodbye in Spanish. | What's the French for cheese?
List the Great Lakes. | List some fruits that are red. | Name a bird that can't fly.
Give me five words that start with Q. | Give me three tips for a first date. | Rank the planets.
Give me a tongue twister. | Give me a motivational quote. | Give me a workout idea. | Roast me.
Hit me with some trivia. | Got any good jokes? | Knock knock. | Ask me a question. | Amuse me.
Do an impression of a cowboy. | Talk like Shakespeare. | Rap about cheese. | Wish me luck.
Write a song about Mondays. | Write a note to thank my teacher. | Write a text to cancel a date.
Come up with a team name. | Make up a story about a fox. | Create a character for my novel.
Plan a weekend in Paris. | Help me decide between two jobs. | Help me calm down. | Keep me company.
Walk me through making bread. | Talk me through photosynthesis. | Break down how elections work.
Tell me something I don't know. | Tell me how rainbows form. | Tell me why the Romans left Britain.
Remind me how to cook rice. | Remind me what a verb is. | Go over that once more. | Slow down.
Start again from the beginning. | Finish this sentence for me. | Turn this into a poem.
Call me Alex. | Guess what. | Take a guess. | Check my spelling. | Put these words in order.
Recommend some music for studying. | Suggest a name for my boat. | What should I read next?
I wonder why cats hate water. | I'd love to know more about whales. | I need a gift idea for my dad.
Is it bad to skip breakfast? | Do fish sleep? | Does the moon have air? | Can you freeze cheese?
Should I rent or buy? | Is it worth learning Latin? | Would you rather fly or be invisible?
¿Cómo estás? | Quelle est la capitale de l'Espagne ? | Erzähl mir einen Witz.
你好，你是谁？ | Cheers.
Thanks, that helped. | Ta very much. | Great, that's all for now. | Lovely, thanks. | That's useful.
Got it. | Oh dear. | Wow. | Ha ha. | Good point. | I didn't know that. | Perfect. | Hmm. | Go ahead.
Maybe. | Talk soon. | Explain what a directory is. | Explain how a browser works.
Explain the internet to a child. | What's a file extension? | My to-do list is endless.
My notes from college are a mess. | My computer is my whole life. | I hate shopping.
I slept through my alarm. | The timer on my oven is broken. | I keep meaning to call my mum.
The lights went out earlier. | We ordered a takeaway last night. | My package finally came.
I cancelled my holiday. | The heating bill was huge. | What's the weather like on Mars?
Why is Britain so rainy? | What's the hottest place on Earth? | How cold is space?
Who won the Battle of Hastings? | Who won the first Tour de France? | Where is the Taj Mahal?
Where is the Nile? | When did the Roman Empire fall? | What year did the war start?
What day is Valentine's Day? | How many days are in June? | How long is a light year?
How long do cats sleep? | How long does it take to learn French?
How many minutes is a football match? | Draft an email to ask for a refund.
Write me a message to say sorry. | Help me reply to a rude email. | Write a wedding speech.
Suggest a dinner for two. | Recommend a board game. | What's a good film for a rainy day?
Give me a word of the day. | List five vegetables. | List the days of the week in German.
Name the Beatles. | Name ten capital cities. | Tell me a secret. | Tell me about your day.
Tell me a scary story. | Read me a poem. | Recite some Keats. | Sing happy birthday.
Let's play I spy. | Play rock paper scissors with me. | Flip a coin. | Test my French.
Act like my interviewer. | Teach me a word in Italian. | Show me how to fold a shirt.
Describe Paris in three words. | Summarise World War One. | Do you know any riddles?
Do you think robots will take over? | Are you happy? | What would you do with a million?
What's the tallest building in the world? | How much does a blue whale weigh?
What is the square root symbol called? | Make me giggle. | Make me feel better. | Make me think.
What's my name? | What's my locker number? | Where did I park? | When is my sister's birthday?
What car do I drive? | What am I allergic to? | Who is my doctor? | What's my gate code?
""")

# Any that is close to a tool's own examples is set aside, so a plugin for lights gets its requests.
UNSUPPORTED = phrases("""
Turn on the lights. | Turn off the fan. | Switch the heater on. | Make the lights brighter.
Set the lights to blue. | Set the brightness to 30 percent. | Lights out in the living room.
Set the temperature to 70. | Turn up the air conditioning. | Cool the house down. | Arm the alarm.
Open the blinds. | Draw the curtains. | Close the windows. | Lock the doors. | Open the gate.
Start the washing machine. | Boil the kettle. | Make me a coffee. | Run a bath. | Mow the lawn.
Clean the floor. | Feed the cat. | Start the car. | Turn off the stove. | Activate the night scene.
Play some music. | Play the next episode. | Put the radio on. | Pause the film. | Next song.
Turn the volume up. | Change the channel. | Switch on the TV. | Shuffle my favourite album.
Call my mother. | Ring the office. | Answer the phone. | Start a video call with the team.
Send a message to Sam. | Tell my wife I'm on my way. | Send an email to the school. | Tweet this.
Reply to that message. | Read my emails. | Check my voicemail. | Share my photos with the family.
Order a takeaway. | Buy tickets for the concert. | Reorder paper towels. | Get me a cab.
Book a flight to Paris. | Book me a haircut. | Make a dinner reservation. | Cancel my order.
Cancel my subscription. | Pay the electricity bill. | Transfer money to my savings.
Sell my shares. | Put a meeting in my calendar. | Move my appointment to Friday.
Print this document. | Take a photo. | Turn on Bluetooth. | Find my phone.
Navigate to the nearest petrol station. | Could you water the plants? | Can you shut the door?
Would you empty the bins? | Skip the advert. | Buy some coffee online.
Get the groceries delivered. | Reserve a hotel room for three nights. | Are the lights on?
Is the door locked? | Is the window open? | Did I leave the stove on?
What is the thermostat set to? | Is the washing finished? | What song is playing?
Who's at the door? | Did you lock the car? | Is the TV still on? | Has the heating come on?
Did you send that email? | Is the oven off? | Have you ordered the food? | Is the fridge shut?
Kill the lights. | Lamp on. | Lights down low, please. | It's too dark in here, put a light on.
Turn the kitchen lights off. | Shut off the outside light. | Brighten the study. | Light the fire.
Crank up the heating. | I'm cold, turn the heat up. | Drop the thermostat two degrees.
Put the air con on. | Set the bedroom to eighteen degrees. | Turn the hot water on. | Stop the fan.
Lower the shades. | Roll up the awning. | Lock up the house. | Bolt the front door.
Let the dog in. | Buzz the courier in. | Disarm the security system. | Set the burglar alarm.
Open the garage door. | Show me the doorbell camera. | Switch off the plug in the office.
Turn everything off downstairs. | Put the kettle on. | Brew a pot of coffee. | Heat the oven to 200.
Warm up my dinner. | Microwave this for two minutes. | Run the dishwasher. | Start the dryer.
Stop the washing machine. | Hoover the living room. | Send the Roomba back to its dock.
Turn on the sprinklers. | Do the dishes. | Run the sprinklers for ten minutes. | Make me a sandwich.
Bring me a glass of water. | Walk the dog. | Fetch my slippers. | Take out the rubbish.
Fold the laundry. | Fill the hot tub. | Clear the table. | Warm up the car. | Unlock my car.
Charge the car overnight. | Open the boot. | Drive me home. | Play something by the Beatles.
Put on a podcast. | Stick some classical music on. | Stop the music. | Play rain sounds for an hour.
Resume my audiobook. | Blast some rock. | I want to hear Adele. | Add this song to my playlist.
Queue up the new album on Spotify. | Go back to the last track. | Mute the speakers.
Make the music louder. | Turn it down. | Tune in to Radio 4. | Rewind a bit. | Put Netflix on.
Record the match tonight. | Cast this to the television. | Turn the TV off. | Give Grandma a ring.
Dial 555 0134. | Get my boss on the phone. | FaceTime my sister. | Hang up.
Call the dentist and make an appointment. | Phone for an ambulance. | Call back that number.
Text Mum that I'll be home at six. | Message the group chat. | WhatsApp Ben the address.
Let Chris know I can't make it. | Drop my colleague a line. | Shoot an email to the landlord.
Forward that to accounts. | Delete my junk mail. | Check my inbox. | Read me my texts. | Fax this.
Send a note to the team on Slack. | Block this caller. | Add Jo to my contacts. | Post a letter.
Post this on Facebook. | Upload the video to YouTube. | Like her photo. | Delete my Twitter account.
Order more printer ink from Amazon. | Get a curry delivered. | Order my usual coffee.
Buy me a new charger. | Purchase two of those. | Send flowers to my wife. | Return these shoes.
Add it to my Amazon basket. | Track my parcel. | Get me a refund. | Top up my phone.
Call me an Uber. | Get me a ride to the station. | Hire a car for the weekend. | Check me in online.
Book us somewhere to eat at seven. | Get us a table at the Italian. | Buy a train ticket to York.
Book a doctor's appointment for Tuesday. | Renew my prescription. | Sign me up for the yoga class.
Cancel my flight. | Cancel the hotel booking. | Cancel my Netflix. | Cancel my credit card.
Cancel my dentist appointment. | Call off tomorrow's meeting. | End my phone contract.
Unsubscribe me from that newsletter. | Stop my newspaper delivery. | Renew my car insurance.
Schedule a meeting with Pat at three. | Reschedule my two o'clock. | Clear my calendar for Friday.
Accept the invitation. | Join the Zoom call. | Add lunch with Kim to my calendar on Monday.
Pay my rent. | Wire 200 dollars to my brother. | Venmo Alex twenty bucks. | Pay off my card.
Move 100 into my current account. | Buy ten shares of Tesla. | Check my bank balance.
Donate a tenner. | Print two copies. | Scan this page. | Take a selfie. | Record a video.
Turn on the torch. | Put my phone on silent. | Turn on do not disturb. | Switch off the wifi.
Restart the router. | Pair my headphones. | Make my phone ring. | Change my password.
Update my phone. | Back up my phone. | Give me directions to the airport. | Take me home.
Start tracking my run. | Fly the drone. | Text Emma good luck. | Text my dad happy anniversary.
Send Joe a text saying thanks. | Message Lucy that I'm outside. | Email Karen the report.
Tell my husband to buy milk. | Wish Nina a happy birthday by text. | Call Mum. | Ring the vet.
Order an Indian. | Order some sushi. | Order dinner for us. | Get me a burger delivered.
Order a birthday cake. | Buy a gift for my niece. | Buy some batteries. | Buy me flowers.
Get me a new pair of trainers online. | Book a table for four. | Book a hotel in Rome.
Book the car in for a service. | Reserve a parking space. | Rent a film. | Set the fan to low.
Set the fridge colder. | Set the volume to five. | Set the mood lighting. | Turn the radiator down.
Switch to channel four. | Play the news on the radio. | Play my chill playlist in the kitchen.
Put the football on. | Make the room cooler. | Make some toast. | Make a cup of tea. | Cook dinner.
Water the tomatoes. | Wash the windows. | Open the front door. | Close the skylight.
Shut the garage. | Start the lawnmower. | Stop the hoover. | Start my car. | Cancel my insurance.
Cancel my Amazon order. | Cancel the taxi. | Cancel my reservation for tonight.
Close my bank account. | Send twenty quid to Sam. | Pay the parking fine. | File my tax return.
Delete that text. | Remove Bob from my contacts. | Add a meeting to my diary.
Invite Priya to lunch on Thursday. | Share my location with Dad. | Print my tickets.
""")
