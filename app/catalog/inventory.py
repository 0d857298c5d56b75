"""Finding the files that the store has lost, among as many as an import names."""

from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

from app.catalog.contents import Contents
from app.catalog.sources import REQUESTS_AT_ONCE
from app.errors import StoreRefusedError
from app.store.files import Folder

LISTED_FOR_ONE_REQUEST = 10  # Listing so many of a bucket's files costs as much as asking for one.


class Inventory:
    """Asks a bucket for each file, until listing its `about` files once would have cost less."""

    def __init__(self, contents: Contents, about: int) -> None:
        self._contents = contents
        self._requests_left = about // LISTED_FOR_ONE_REQUEST
        self._listed: set[int] | None = None  # Hashes, since a million names would fill 200 MB.

    def lost(self, sizes: Mapping[str, int]) -> set[str]:
        """Which of these files are gone or cut short. A store that refuses to tell lost none."""
        with suppress(StoreRefusedError):
            intact = self._are_intact(sizes) if sizes else []
            return {name for name, is_there in zip(sizes, intact, strict=True) if not is_there}
        return set()

    def _are_intact(self, sizes: Mapping[str, int]) -> list[bool]:
        files, is_intact = self._contents.files, self._contents.is_intact
        if isinstance(files, Folder):
            return list(map(is_intact, sizes, sizes.values()))
        self._requests_left -= len(sizes)
        if self._requests_left >= 0:
            with ThreadPoolExecutor(REQUESTS_AT_ONCE) as threads:
                return list(threads.map(is_intact, sizes, sizes.values()))
        if self._listed is None:
            self._listed = {hash((name, info.bytes)) for name, info in files.listed("")}
        return [hash(one) in self._listed for one in sizes.items()]
