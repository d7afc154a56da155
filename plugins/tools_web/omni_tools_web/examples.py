"""What people say when they want each tool. Model-labelled."""

from omni_core.tools import worked

SEARCH = worked("""
Search the web for [sourdough starter recipes](query). | What's in the [news today](query)?
Look up [the opening hours of the city library](query). | Google [cheap hotels in Porto](query).
Find [reviews of the new electric bikes](query) online. | [Who won the match last night](query)?
What's the [weather forecast for Bergen tomorrow](query)? | Look [it](query) up online.
Check online [how much a train ticket to Leeds costs](query). | Google [that](query) for me.
Can you find me an article about [heat pumps](query)? | Search for [vegan lasagne](query).
Do a web search for [the latest Python release](query). | Look up [Ada Lovelace](query).
What is the [current price of silver](query)? | What's the [weather like in Madrid](query)?
See what the internet says about [error 0x80070057](query). | Any [news on the election](query)?
Is it going to [snow in Denver this week](query)? | What's the [Arsenal score](query)?
Do I need an umbrella in Cardiff today? {query=weather Cardiff today}
How hot is it in Athens right now? {query=weather Athens now} | What's the [weather](query)?
How is [Apple stock](query) doing today? | What's [bitcoin trading at](query)?
What's the [euro to dollar exchange rate](query) at the moment? | Give me [today's headlines](query)
[What time does the Tate Modern close](query) today? | Find me [a plumber in Bristol](query).
What's [on at the cinema this weekend](query)? | Are there [delays on the Central line](query)?
Find out [when the new Zelda comes out](query). | Hop online and find [the best budget phone](query)
What's the latest on [the wildfires in Canada](query)? | Look online for [used pianos](query).
How did [the Yankees do yesterday](query)? | When is [the next Formula 1 race](query)?
Have a look on the web for [how to bleed a radiator](query). | Web search, [tide times Dover](query)
Run a search on [standing desks](query). | Check the internet for [flu jab clinics](query).
What are people saying online about [the new iPhone](query)? | Is [the M25 busy right now](query)?
Search Wikipedia for [the Hanseatic League](query). | Find [pizza places open now in York](query).
What's happening with [interest rates this month](query)? | Who is [top of the league](query) now?
Look up [how to fix a dripping tap](query). | Look up [the population of Peru](query).
Google [how old Tom Hanks is](query). | Search online for [laptop deals](query).
Search for [how to set a mousetrap](query). | Look up [reviews of the Pixel camera](query).
[Who won the tennis today](query)? | What was [the score in last night's game](query)?
What's [today's top story](query)? | [How much does a PS5 cost now](query)?
What are [petrol prices like this week](query)? | What's the [forecast for the weekend](query)?
Will it be [sunny in Brighton tomorrow](query)? | What's the [temperature outside in Boston](query)?
Is it [raining in Dublin](query)? | How's the [weather in Rome today](query)?
Is [Tesco open on Sunday](query)? | When does [the pharmacy on King Street shut](query)?
Find out [who is playing at Wembley tonight](query). | Check [the lottery numbers](query).
Catch me up on [the news](query). | Search the net for [a good curry house in Leeds](query).
Can you check the web for [recalls on my car](query)? | Find [the nearest post office](query).
Do some googling on [tenants' rights](query). | What's new with [the Mars mission](query)?
""")

FETCH = worked("""
Fetch [https://example.org/releases](url) | Read me the page at [example.com/team](url).
What does [https://docs.example.net/install](url) say? | Get the text of [www.example.org](url).
Summarise this article: [https://news.example.com/2024/tides](url)
Download the contents of [http://example.net/notes.txt](url) and tell me what's in it.
Have a look at this link [https://blog.example.com/post/17](url)
Show me the raw HTML of [https://example.com](url) {format=raw_html}
What's on the web page [example.org/menu](url)? | Read [the first search result](url).
Grab [https://example.net/faq](url) for me. | Pull the text from [https://example.com/terms](url).
Check [https://status.example.org](url) and tell me if anything is down.
What's [https://example.com/blog/9](url) about? | TL;DR of [https://example.org/paper](url) please.
Give me the main points of [https://example.net/report](url).
Read example dot com slash news. {url=example.com/news} | Retrieve [https://example.org/a](url).
What does example dot org say? {url=example.org} | Skim [https://example.com/guide](url) for me.
Get me the page [https://example.com/recipes/stew](url).
Read [https://example.net/post/3](url) to me. | Tell me what [https://example.org/about](url) says.
Sum up [example.com/news/today](url). | Go and fetch [example.org/hours](url).
What's written at [https://example.com/help](url)?
Look at [https://example.net/a/b](url) and summarise it.
Pull down the article at [https://example.org/story](url).
What are the prices on [https://example.com/plans](url)?
""")

CRAWL = worked("""
Crawl [https://example.org](url) and tell me what the site covers.
Read several pages of the docs at [docs.example.com](url). | Crawl the site [example.net](url).
Go through the whole website [example.net](url). | Map out which pages [example.com](url) has.
Follow the links on [https://example.com/guide](url) and summarise them.
Collect all the links from the site [www.example.org](url). {extract=links}
Spider [example.com](url) two levels deep. {max_depth=2}
Explore the site [https://shop.example.net](url) and its subpages.
Scrape five pages from [https://example.org/blog](url). {max_pages=5}
Read [https://example.net/manual](url) and the pages it links to.
Walk every page under [https://help.example.com](url). | Crawl example dot org. {url=example.org}
Gather everything on the entire site at [https://example.org](url).
Trawl through all the pages of [https://wiki.example.net](url). | Crawl [example.org/docs](url).
Do a crawl of [https://example.com](url). | Spider [https://example.net/wiki](url).
Fetch all the pages on [https://example.com/help](url).
Read the whole of the site [example.org](url), page by page.
Index every page you can reach from [https://example.net](url).
""")
