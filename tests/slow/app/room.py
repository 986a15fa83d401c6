"""What goes on around the app, as files that the stand-ins for its microphone and its system watch."""

from quoth_edge.audio import to_pcm
from support.harness import eventually
from support.speech import talk


class Room:
    """A folder through which a test speaks to the app, opens links, and sees what the stand-ins have done."""

    def __init__(self, folder):
        self.folder = folder
        self.app_folder = folder / "app"

    def put(self, name, content=b""):
        """Write a file in one step, so that the app never reads half of it."""
        (self.folder / "draft").write_bytes(content)
        (self.folder / "draft").rename(self.folder / name)

    def remove(self, name):
        (self.folder / name).unlink()

    def has(self, name):
        return (self.folder / name).exists()

    def hand_over(self, name, content):
        """Write a file, and wait until the app has taken it."""
        self.put(name, content)
        eventually(lambda: not self.has(name))

    def say(self, *turns):
        """Play "voice: text" lines to the app's microphone."""
        self.hand_over("speech", to_pcm(talk(*turns)))

    def open_link(self, link):
        """Give the app a link, as a phone's camera app does."""
        self.hand_over("link", link.encode())
