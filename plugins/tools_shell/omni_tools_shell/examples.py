"""What people say when they want each tool. Model-labelled."""

from omni_core.tools import worked

FILES = (
    *worked(
        """
List the files in my workspace. {path=.} | Which files are in the [drafts](path) folder?
What files have I got? {path=.} | Show me the workspace. {path=.} | List my files. {path=.}
What's inside the [projects](path) directory? | List the contents of the [src](path) folder.
What's sitting in my workspace folder? {path=.} | Give me a directory listing. {path=.}
Did you make the folder? {path=.} | Is there a file called old.txt? {path=.}
Has the file been created? {path=.} | Show me what's in the folder [music](path).
Let me see all the files and folders. {path=.} | Was my file written? {path=.}
""",
        action="list",
    ),
    *worked(
        """
What's in the file [report.md](path)? | Read me [readme.txt](path). | Display [log.txt](path).
Open [budget.csv](path) and show me what it says. | What does [todo.md](path) say?
Read the file [docs/intro.md](path). | Show the contents of [config.json](path).
Let me see [main.py](path). | Print out what's in [names.txt](path). | Pull up [draft.md](path).
Read out the file notes dot txt. {path=notes.txt} | Have a look at [data.json](path) for me.
Open the file [letter.txt](path). | Summarise the file [minutes.md](path).
""",
        action="read",
    ),
    *worked(
        """
Make a folder named [receipts](path). | Create a directory called [build](path).
New folder, [holiday](path). | I need a folder for my [recipes](path). | Add a [tmp](path) folder.
Set up a directory [src/tests](path) in the workspace. | Make me a new [archive](path) directory.
Create a folder in my workspace and call it [scans](path).
""",
        action="mkdir",
    ),
    *worked(
        """
Create a file called [plan.txt](path) that says [meet at noon](content).
Write [good morning](content) to [hello.txt](path). | Save [that](content) to [poem.txt](path).
Write a python script [hi.py](path) that prints hi. {content=print('hi')}
Put [call the bank](content) in a file named [todo.txt](path).
Make a new file [colours.txt](path) listing [red, green and blue](content).
Save the text [back in five](content) as [sign.md](path).
Write the words [all done](content) to the file [status.txt](path).
New file [log.md](path), containing [day one](content). | Store [42](content) in [answer.txt](path).
Make a file called list dot txt with [socks](content) in it. {path=list.txt}
Start a file [diary.txt](path) with the line [it rained today](content).
Write a rhyme about a cat to [cat.txt](path). {content=The cat sat still upon the sill.}
""",
        action="write",
    ),
    *worked(
        """
In [config.json](path) change the port from [80](old_text) to [8080](new_text).
Replace [blue](old_text) with [green](new_text) in the file [style.css](path).
In the file [app.ini](path), replace [debug](old_text) with [info](new_text).
Swap [Monday](old_text) for [Friday](new_text) in [plan.md](path).
Edit [letter.txt](path) so that [Dear Sir](old_text) becomes [Dear Ms Roy](new_text).
Change [2023](old_text) to [2024](new_text) in [footer.html](path).
Fix [readme.md](path): [teh](old_text) should be [the](new_text).
Update [hosts.txt](path), changing [alpha](old_text) to [beta](new_text).
""",
        action="replace",
    ),
)

SEARCH = worked("""
Find the file that mentions [the wifi password](query). | Search my files for [invoice](query).
Which file has the word [deadline](query) in it? | Look through the workspace for [FIXME](query).
Where did I save the file about [the holiday](query)? | Locate my [tax](query) spreadsheet.
Is there a file with [budget](query) in its name? | Do any of my files talk about [the lease](query)
Grep the project folder for [connect_timeout](query). | Find every file containing [Lisbon](query).
Hunt through my files for [passport](query). | Where does [api_key](query) appear in my files?
Scan the workspace for anything about [insurance](query). | Find files named [draft](query).
I've lost the file with [the seating plan](query), can you find it?
Which files refer to [Johnson](query)? | Check my folders for the phrase [net profit](query).
Find where I wrote about [the roof](query) in my files.
Search the workspace for [password](query). | Which of my files has [Acme](query) in it?
Look for [recipe](query) in my files. | Is [overdraft](query) mentioned in any file?
Track down the file about [the wedding](query). | Find my [CV](query) file.
In which file is [the phone number](query)?
""")

SHELL = worked("""
Run [ls -l /tmp](command). | Execute the command [make test](command). | Do a [git log](command).
Run the script build.sh. {command=bash build.sh} | Run [whoami](command). | Execute [pwd](command).
Use the shell to count the lines in data.csv. {command=wc -l data.csv}
[unzip archive.zip](command) in the terminal | Type [du -sh](command) on the command line.
Run [python3 report.py](command) and tell me what it prints.
In bash, sort names.txt and remove the duplicates. {command=sort -u names.txt}
Compile main.c with gcc. {command=gcc main.c} | Shell command: [echo hello](command)
Run the command: [cat a.txt > b.txt](command) | Fire off [npm install](command) in a shell.
Open a terminal and run [free -m](command). | Try [pip list](command) at the prompt.
Could you run [date](command) in bash? | From the command line, do [uptime](command).
Kick off [pytest -q](command) for me. | Terminal, [ps aux](command). | Run [node -v](command).
Execute [curl --version](command). | Run [cat /etc/os-release](command) in the shell.
Run [git branch -a](command). | Can you run [grep -r foo .](command) for me?
In the terminal, run [top -b -n 1](command). | Bash: [wc -w essay.txt](command)
Run the shell command [hostname](command). | Execute [tar xf old.tar](command) on the command line.
Run [make](command).
""")
