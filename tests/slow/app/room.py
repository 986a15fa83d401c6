"""What goes on around the app, as files that the stand-ins for its microphone and its system watch."""

from quoth_edge.audio import to_pcm
from support.harness import eventually
from support.speech import talk


class Room:
    def __init__(self, folder):
        self.folder = folder
        self.app_folder = folder / "app"

    def put(self, name, content=b""):
        (self.folder / "draft").write_bytes(content)
        (self.folder / "draft").rename(self.folder / name)

    def remove(self, name):
        (self.folder / name).unlink()

    def has(self, name):
        return (self.folder / name).exists()

    def hand_over(self, name, content):
        """Wait until it has been taken."""
        self.put(name, content)
        eventually(lambda: not self.has(name))

    def say(self, *turns):
        self.hand_over("speech", to_pcm(talk(*turns)))

    def open_link(self, link):
        """As when a phone's camera app hands one over."""
        self.hand_over("link", link.encode())
