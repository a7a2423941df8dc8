"""A stand-in for the annotation page, which makes the same requests without a browser."""

import json

import imagecodecs

from sspx.apps import web


class Tab:
    def __init__(self, app, index=0):
        self.app, self.client, self.root = app, app.test_client(), f"/{app.config['TOKEN']}/"
        self.image = f"{self.root}images/{index}/"
        self.state = self.get("state").json

    @classmethod
    def of(cls, source, index=0, **options):
        """A tab on a newly started server."""
        return cls(web.annotation_app(source, model="light", **options), index)

    def get(self, address):
        return self.client.get(self.image + address)

    def post(self, kind, where=None, **fields):
        action = {"kind": kind, "where": where, "revision": self.state["revision"], "category": "thing", **fields}
        return self.client.post(self.image + "edits", json=action)

    def edit(self, kind, where=None, **fields):
        """The error, if there is one."""
        *self.previews, last = map(json.loads, self.post(kind, where, **fields).text.splitlines())
        self.state = last.get("state", self.state)
        return last.get("error")

    def mask(self, number=None):
        return imagecodecs.png_decode(self.get("downloads/mask" + (f"?object={number}" if number else "")).data) > 0

    def coco(self, query=""):
        last = json.loads(self.client.get(f"{self.root}folder/coco{query}").text.splitlines()[-1])
        return last["coco"], last["leftOut"]

    @property
    def categories(self):
        return [each["category"] for each in self.state["objects"]]
