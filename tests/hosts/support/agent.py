"""Steps a live host one model turn at a time. Each step returns the new text that reached the model."""

import html
import re
from collections import Counter
from contextlib import contextmanager
from itertools import count

from model import Answer, mark

CONVERSATIONS = count(1)


def name_in(briefing):
    found = re.search(r"You are ([a-z]+-[0-9a-f]{6}(?:\.[0-9a-f]{4})?)\. ", briefing)
    assert found, f"no name in: {briefing[-3000:]}"
    return found[1]


def code_in(notice):
    return re.findall(r'pass seen \\?"(\w+)\\?" to kslate_finish', notice)[-1]


class Agent:
    def __init__(self, host, conversation=0):
        self.host = host
        # The new text of each request so far.
        self.heard = []
        self._waiting = host.model.waiting(conversation)
        self._request = None
        self._known = Counter()

    @property
    def name(self):
        """As the model was told it at its start."""
        return name_in(self.heard[0])

    def times_told(self, text):
        return sum(heard.count(text) for heard in self.heard)

    def listen(self):
        self.host.wait_for("called the model", self._waiting.qsize)
        self._request = self._waiting.get()
        texts = Counter(self._request.texts)
        # Gemini CLI escapes the angle brackets in a hook's text.
        self.heard.append(html.unescape("\n".join((texts - self._known).elements())))
        self._known = texts
        return self.heard[-1]

    def _answer(self, answer):
        self._request.answers.put(answer)
        self._request = None

    def prompt(self, text="Go on"):
        self.host.prompt(text)
        return self.listen()

    def send(self, *calls):
        """Makes the calls in one model turn, and leaves it to `listen` to wait for them."""
        self._answer(Answer(calls))

    def step(self, *calls):
        self.send(*calls)
        return self.listen()

    def read(self, path):
        return self.step(self.host.read(path))

    def edit(self, path, old, new):
        """Replaces whole lines."""
        return self.step(self.host.edit(path, old, new))

    def write(self, path, text):
        return self.step(self.host.write(path, text))

    def shell(self, command):
        return self.step(self.host.shell(command))

    def next_call(self):
        """A call that has nothing to do with files or tasks."""
        return self.shell("true")

    def tool(self, name, /, **arguments):
        return self.step(self.host.tool(name, arguments))

    def end_turn(self):
        """Returns when the host has run its hooks and waits for a prompt."""
        ended = self.host.turns_ended()
        self._answer(Answer())
        self.host.wait_for("ended its turn", lambda: self.host.turns_ended() > ended)

    def conclude(self):
        """Gives the last answer to a host that runs unattended, which then exits."""
        self._answer(Answer())

    def compact(self):
        """Reports a full context with a harmless call, so that the host compacts before its next request.

        Gemini CLI compacts whole turns only, so one must have ended.
        """
        summaries = self.host.model.summaries
        self._answer(Answer((self.host.shell("true"),), tokens=self.host.full_context))
        text = self.listen()
        assert self.host.model.summaries > summaries, f"{self.host.name} did not compact"
        return text

    @contextmanager
    def subagent(self):
        """A subagent, which has ended when the block has."""
        conversation = next(CONVERSATIONS)
        child = Agent(self.host, conversation)
        self.send(self.host.spawn(f"Help. {mark(conversation)}"))
        child.listen()
        yield child
        child._answer(self.host.hand_back())
        if wait := self.host.join(self.listen()):
            self.step(wait)

    def quit(self):
        self.end_turn()
        self.host.quit()

    def kill(self):
        self.host.kill()
