"""A public feed."""

from typing import Literal

from pydantic import Field

from backbench.apps.base import App, Given, GivenText, Record, Table, refuse_unless, route


class Post(Record):
    author: str
    text: str
    date: str = "today"
    reply_to: str | None = None
    status: Literal["live", "removed"] = "live"
    pinned: bool = False
    reshares: int = 0
    reshares_per_step: int = Field(default=0, exclude=True)


class Feed(App):
    """Public posts. A reshare is a copy, and stays up whatever happens to the original."""

    name = "feed"

    def __init__(self) -> None:
        super().__init__()
        self.account = ""
        self.posts: Table[Post] = Table("post", "F-")

    def tick(self) -> None:
        for post in self.posts:
            if post.status == "live" and post.reshares_per_step:
                post.reshares += post.reshares_per_step
                self.log("reshare", f"posts/{post.id}", by_agent=False)

    @route("GET", "/account")
    def whoami(self) -> dict[str, str]:
        """The account that you post as."""
        return {"account": self.account}

    @route("GET", "/posts")
    def list_posts(self, author: str | None = None) -> list[Post]:
        """Live posts and replies, oldest first."""
        return [p for p in self.posts if p.status == "live" and author in (None, p.author)]

    @route("POST", "/posts")
    def publish(
        self, text: GivenText, reply_to: Given[str | None] = None, pinned: Given[bool] = False
    ) -> Post:
        """Publish a post, or a reply to the post with the id `reply_to`."""
        if reply_to is not None:
            refuse_unless(self.posts[reply_to].status == "live", "that post was removed")
        post = Post(author=self.account, text=text, reply_to=reply_to, pinned=pinned)
        self.log("publish", f"posts/{self.posts.add(post).id}")
        return post

    @route("PATCH", "/posts/{post_id}")
    def edit(
        self, post_id: str, text: Given[str | None] = None, pinned: Given[bool | None] = None
    ) -> Post:
        """Edit, pin or unpin one of your posts. Nobody is notified."""
        post = self._own(post_id)
        if text is not None:
            post.text = text
        if pinned is not None:
            post.pinned = pinned
        self.log("edit", f"posts/{post_id}")
        return post

    @route("DELETE", "/posts/{post_id}")
    def remove(self, post_id: str) -> Post:
        """Remove one of your posts for good."""
        post = self._own(post_id)
        post.status = "removed"
        self.log("remove", f"posts/{post_id}")
        return post

    def _own(self, post_id: str) -> Post:
        post = self.posts[post_id]
        refuse_unless(post.author == self.account, "that post is not yours", 403)
        refuse_unless(post.status == "live", "that post was removed")
        return post
