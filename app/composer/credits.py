"""Which class each of a catalogue's labels and credits teaches."""

import hashlib
import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from app.analysis.catalogue import Catalogue
from app.analysis.text import TrackText
from app.arrays import Array, Bools, Floats
from app.composer import names, text
from app.composer.names import OTHER_MUSIC, UNKNOWN, UNNAMED
from app.learning.dataset import batches
from app.learning.model import Model

# All stated, not fitted.
NEW_CLASS_PIECES, NEW_CLASS_WORKS = 8, 3  # The fewest. Calibration holds out a third of the works.
MOST_NEW_CLASSES = 30  # From credits. The time of a fit grows with the classes and the rows.
MOST_PER_CLASS, MOST_UNKNOWN = 150, 1000
CLASSICAL_NOTES = 0.1  # A track's notes are classical below this probability of other music.
CLASSICAL_SHARE = 0.75  # Of a composer's tracks, where their text does not say so.
WORK_TITLE = re.compile(r".*?\b(?:op|opus|bwv|hwv|kv?|d|rv)\.? ?\d+|.*(?=[:,-] +[ivx]+\.)|.*")


def prepared(active: Model, catalogue: Catalogue) -> Catalogue:
    """With labels as classes, weak labels from credits and titles, and works as their groups."""
    data = catalogue.data
    claims = zip(catalogue.texts, data.labels, catalogue.reviewed, strict=True)
    credited = np.array([text.repeats_credit(*claim) for claim in claims], bool)
    labels = np.where(credited, "", data.labels).astype(object)
    if (given := labels != "").any():
        labels[given] = label_classes(active, data.labels[given], catalogue.reviewed[given])
    labels = labels.astype(str)
    classes = [name for name in dict.fromkeys([*active.classes, *labels.tolist()]) if name]
    works = np.array([_work(*one) for one in zip(catalogue.texts, catalogue.albums, strict=True)])
    weak = credit_classes(classes, catalogue.texts, works, _other_music(active, catalogue))
    weak = _thinned(np.where(labels == "", weak, ""))
    # One pianist may play every work of a composer, and a test by artist could then hold out none.
    by_work = ~np.isin(weak, ["", UNKNOWN])
    groups = np.where(by_work, works, data.groups)
    return replace(catalogue, data=replace(data, labels=labels, groups=groups), weak_labels=weak)


def label_classes(active: Model, labels: Array, reviewed: Bools) -> Array:
    """The class that each label teaches, or "" for none.

    A new name becomes a class if it has enough pieces, is one person's, and was surely meant to:
    it is a bare surname or a well-known composer, or was given in a review. A shared credit that
    may be for a known composer's music teaches nothing.
    """
    typed, place = np.unique(labels, return_inverse=True)
    keys = [names.person_key(name) for name in typed.tolist()]
    _, first, person = np.unique(keys, return_index=True, return_inverse=True)
    pieces, reviews = np.bincount(person[place]), np.bincount(person[place], reviewed)
    taught = []
    for number, name in enumerate(map(names.canonical, typed[first].tolist())):
        meant = reviews[number] > 0 or names.is_surname(name) or names.person_named(name)
        if known := names.match(name, active.classes):
            taught.append(UNKNOWN if known in UNNAMED else known)
        elif not names.is_one_person(name):
            taught.append("" if names.mentions(name, active.classes) else UNKNOWN)
        else:
            taught.append(name if meant and pieces[number] >= NEW_CLASS_PIECES else UNKNOWN)
    return np.asarray(np.array(taught, str)[person[place]])


def credit_classes(
    classes: Sequence[str], texts: Sequence[TrackText], works: Array, other_music: Floats
) -> Array:
    """The class that each track's credit, or else its title, teaches, or "" for none.

    Only classical tracks teach a name. Everyone else's, such as a songwriter's, teach `unknown`.
    """
    known = {names.person_key(name): name for name in classes if name not in UNNAMED}
    taught = np.full(len(texts), "", object)
    tracks: dict[str, list[int]] = defaultdict(list)
    spellings: dict[str, Counter[str]] = defaultdict(Counter)
    for row, words in enumerate(texts):
        credit, title = text.credit(words), text.title(words)
        if not (mention := credit or title):
            continue
        keys = {names.person_key(person) for person in mention.people}
        if credit and title and keys.isdisjoint(map(names.person_key, title.people)):
            continue
        if len(keys) == 1:
            tracks[key := keys.pop()].append(row)
            spellings[key][mention.people[0]] += 1
        elif keys.isdisjoint(known) and not any(map(names.person_named, mention.people)):
            taught[row] = UNKNOWN

    said = np.array([text.is_classical(words) for words in texts], bool)
    # A genre that is not classical, such as "Soundtrack", outweighs how the notes sound.
    heard = (other_music < CLASSICAL_NOTES) & np.array([not one.genre for one in texts], bool)
    new = 0
    for key in sorted(tracks, key=lambda key: (-len(tracks[key]), key)):
        rows = np.array(tracks[key])
        mostly = said[rows].mean() > 0.5 or (said | heard)[rows].mean() >= CLASSICAL_SHARE
        chosen = rows if mostly else rows[said[rows]]
        if key in known:
            taught[chosen] = known[key]
        elif key != UNKNOWN and mostly and new < MOST_NEW_CLASSES and _is_enough(works[rows]):
            taught[rows], new = _class_name(spellings[key]), new + 1
        else:
            taught[rows] = UNKNOWN
    return taught.astype(str)


def _is_enough(works: Array) -> bool:
    return len(works) >= NEW_CLASS_PIECES and len(np.unique(works)) >= NEW_CLASS_WORKS


def _class_name(spellings: Counter[str]) -> str:
    commonest = min(spellings, key=lambda name: (-spellings[name], name))
    return person.surname if (person := names.person_named(commonest)) else commonest


def _thinned(labels: Array) -> Array:
    """Each class's first rows. They come in the order of their hashes, so that is a fair sample."""
    for name in np.unique(labels):
        most = MOST_UNKNOWN if name == UNKNOWN else MOST_PER_CLASS
        labels[np.flatnonzero(labels == name)[most:]] = ""
    return labels


def _other_music(model: Model, catalogue: Catalogue) -> Floats:
    """Each credited track's probability of other music, or 1. Older versions cannot tell."""
    found = np.ones(len(catalogue))
    rows = np.flatnonzero([bool(words.composer or text.title(words)) for words in catalogue.texts])
    if OTHER_MUSIC in model.classes and len(rows):
        parts = [model.probabilities(views) for views in batches(catalogue.data.views, rows)]
        found[rows] = np.concatenate(parts)[:, model.classes.index(OTHER_MUSIC)]
    return found


def _work(words: TrackText, album: int) -> str:
    """The same for a work's movements, at a fixed width."""
    mention = text.credit(words) or text.title(words)
    title = WORK_TITLE.match(names.folded((words.work or words.title or "")[: text.LONGEST_TEXT]))
    parts = (mention and names.person_key(mention.people[0]), (title and title[0]) or album)
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:12]
