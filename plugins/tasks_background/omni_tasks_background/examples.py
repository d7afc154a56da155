"""What people say when they want a task. Model-labelled."""

from omni_core.tools import worked

TASKS = (
    *worked(
        """
In the background, [research electric bikes and write up a summary](objective).
Start a task to [tidy up the files in my workspace](objective).
[Work on the report](objective) while I'm away and tell me when it's done.
Go off and [fill in the sign-up form](objective), then let me know.
Kick off a background job to [compare three phone plans](objective).
[Sort my photos by year](objective) as a background task.
Take your time and [put together a guide to Kyoto](objective), and report back later.
Set a long job going that [checks every link in my site](objective).
While I'm at lunch, [go through the logs and list the errors](objective).
Queue up a task: [convert the CSV files to JSON](objective).
Get on with [proofreading my thesis](objective) in the background.
[Look into solar panels](objective) in the background and get back to me.
Run a background task to [rename the scans](objective).
Keep working on [a market survey](objective) behind the scenes until it's finished.
Start a background job to [translate my notes into French](objective).
In the background, [find the best laptops for students](objective).
Make it a background task: [clean up my downloads](objective).
Spend a while [researching mortgages](objective) and tell me when you're finished.
Do this in the background, [write a report on wind farms](objective).
Launch a long-running task to [index my papers](objective).
""",
        action="start",
    ),
    *worked(
        """
Tell the running task to [use metric units](guidance).
For the background job, [leave out the prices](guidance).
Update that task: [keep a copy of the old file](guidance).
Let the background task know that [the budget is 500](guidance).
Change the job you're working on so that [it covers Wales too](guidance).
""",
        action="update",
    ),
    *worked(
        """
How is that background task going? | Is the job I gave you finished yet? | Task status.
Any progress on the background job? | How far have you got with that research task?
Give me an update on the long job. | Has the task been started? | Is the background work done?
Where are you up to with the thing I left you working on? | Did you cancel the background job?
""",
        action="status",
    ),
    *worked(
        """
What tasks are you working on? | List the background tasks. | Which jobs are running?
Is anything running in the background? | Show all the jobs that you have queued.
What have you got going on in the background?
""",
        action="list",
    ),
    *worked(
        """
Cancel the background job. | Stop working on that task. | Abort the running task.
Call off the research job. | Kill the task in the background. | Give up on that long job.
""",
        action="cancel",
    ),
)
