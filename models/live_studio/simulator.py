"""Simulated tracks, live or from a studio, as scenes: an opening, a middle or an ending.

Both classes draw on the same songs, singers, found sounds and mastering, so that only an audience,
a venue and the way a track is cut tell them apart. Levels are in dB against the music.
"""

from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn import functional

from models.live_studio.bank import Bank, Kind
from models.live_studio.mixer import SCENE_S, Mixer, compressed, convolved, gain, rms, saturated

FRAME = 2048  # Samples per frame of the network's output.
OPENING, MIDDLE, ENDING = range(3)
HALL_SHARE = 0.35  # Of live tracks: heard from the hall. The rest are mixed from the desk.
DRY_SHARE = 0.2  # Of live tracks: the audience's microphones are down during the song.
AUDIENCE_SHARE = (0.55, 0.35, 0.78)  # Of live openings, middles and endings.
MONO_SHARE = 0.15


@dataclass(frozen=True)
class Scenes:
    sound: Tensor  # Of shape (rows, mid and side, samples), with the music at an RMS of about 1.
    targets: Tensor  # Of shape (rows, 3, frames): a crowd is audible, a venue is, someone speaks.


class Tracks(Mixer):
    """What stays the same throughout each of a batch of tracks. Every other one is live."""

    def __init__(
        self, bank: Bank, rows: int, hall_share: float = HALL_SHARE, dry_share: float = DRY_SHARE
    ) -> None:
        super().__init__(bank, rows)
        self.live = live = torch.arange(rows, device=self.device)[:, None, None] % 2 == 1
        acoustics = self.uniform()
        from_hall = live & (acoustics < hall_share)
        self.in_venue = live & (acoustics < 1 - dry_share)
        self.hall = self.reverb(self.log_uniform(0.6, 3), 0.45)
        self.plate = self.reverb(self.log_uniform(0.3, 4), 0.25)
        studio_wet = self.level(-24, -5) * self.chance(0.3)
        desk_wet = torch.where(self.in_venue, self.level(-20, -5), studio_wet)
        self.wet = torch.where(from_hall, self.level(-4, 12), desk_wet)
        self.bed = (
            torch.where(from_hall, self.level(-42, -20), self.level(-48, -24)) * self.in_venue
        )
        self.crowd = self.level(-20, 2)
        self.crowd_width = self.uniform(0.3, 1)
        self.sung = self.chance(0.25)
        self.singer = ~self.sung & self.chance(0.7)
        self.choir = self.chance(0.2)
        self.band = ~((self.singer | self.choir) & ~self.sung & self.chance(0.15))
        self.guitars = self.chance(0.2) & ~self.sung
        self.band_width = self.level(-9, 5)
        depth_db = torch.where(from_hall, self.uniform(2, 5), self.uniform(0, 4))
        self.response = self.colour(depth_db, self.uniform(-1.2, 2.2) - 0.8 * from_hall)
        self.ratio = torch.where(self.chance(0.5), self.uniform(1.2, 6), 1)
        self.drive = torch.where(self.chance(0.4), self.uniform(0.2, 0.8), 0.02)
        self.width = self.level(-8, 1) * ~self.chance(MONO_SHARE)
        self.pan = self.uniform(-1, 1) ** 5 * 0.6
        self.hiss = self.level(-80, -32)

    def scenes(self, position: Tensor) -> Scenes:
        """`position` has shape (rows, 1, 1). An ending has an opening's envelopes, backwards."""
        live, ending, edge = self.live, position == ENDING, position != MIDDLE
        inward_s = torch.where(ending, SCENE_S - self.time_s, self.time_s)

        def ramp(start_s: Tensor | float, length_s: Tensor) -> Tensor:
            return ((inward_s - start_s) / length_s).clamp(0, 1).square()

        audience = live & self.chance(torch.tensor(AUDIENCE_SHARE, device=self.device)[position])
        talk = edge & self.chance(torch.where(live, 0.3, 0.1))
        found_sound = self.chance(torch.where(edge & ~live, 0.3, 0.15))
        lead_s = torch.where(ending, self.log_uniform(1, 11), self.log_uniform(0.3, 9))
        # Often the band is already playing, or still is, as the audience is heard.
        lead_s = lead_s * (edge & (audience | talk | found_sound) & self.chance(0.7))
        fading = ~live & self.chance(torch.where(ending, 0.55, 0.12))
        attack_s = torch.where(ending, self.log_uniform(0.2, 2.5), self.log_uniform(0.02, 0.5))
        presence = ramp(lead_s, torch.where(fading, self.uniform(2, 12), attack_s))
        presence = torch.where(edge & (~live | (lead_s > 0)), presence, 1)
        music, voices = self._performance(position, lead_s)
        music, voices = music * presence, voices * presence

        overlap_s = self.log_uniform(0.3, 10) - 0.8
        outside = 1 - ramp(lead_s + overlap_s, self.log_uniform(0.4, 4))
        swell = (-(((self.time_s - self.uniform(0, SCENE_S)) / self.uniform(1, 8)) ** 2)).exp()
        crowd = self._audience(edge) * audience
        crowd = crowd * torch.where(edge, outside * self.crowd, swell * self.level(-20, -3))
        speech = self._centred(self.mono(self.pick(Kind.SPEECH))) * talk * self.level(-14, 0)
        speech = speech * (inward_s < lead_s + self.uniform(-1, 3))
        found = self.spread(self.pick(Kind.CONFUSER), self.uniform(), 4) * found_sound
        found = found * torch.where(edge & self.chance(0.7), outside, 1) * self.level(-22, 0)

        effects = (voices + 0.4 * speech + found) * self.level(-20, 0) * self.chance(0.8)
        stage = music + voices + speech + found + convolved(effects[:, :1], self.plate)
        mix, crowd = self._in_hall(stage, crowd)
        # A live album runs on from track to track, or is faded quickly.
        faded = edge & self.chance(torch.where(live, 0.55, 0.5))
        fade_s = torch.where(ending, self.log_uniform(0.3, 6), self.log_uniform(0.05, 2))
        fader = torch.where(faded, ramp(0, torch.where(live, fade_s, 0.1)), 1)
        venue = self.in_venue | (live & (lead_s > 2) & audience)
        audible = _share(crowd, mix, fader, -14), _share(speech, mix, fader, -8)
        targets = torch.cat([audible[0], venue.expand_as(audible[0]), audible[1]], 1)
        return Scenes(self._mastered(mix, fader), targets)

    def _performance(self, position: Tensor, lead_s: Tensor) -> tuple[Tensor, Tensor]:
        """The band, and the voices that are added to it."""
        ending, edge = position == ENDING, position != MIDDLE
        clips = torch.where(self.sung, self.pick(Kind.SUNG), self.pick(Kind.MIDDLE))
        edges = torch.where(ending, self.pick(Kind.ENDING), self.pick(Kind.OPENING))
        own_edge = edge & self.chance(torch.where(self.live & (lead_s == 0), 0.3, 0.7))
        from_end = torch.where(own_edge, ending, self.chance(0.5))
        band = self.played(torch.where(own_edge, edges, clips), 2, from_end=from_end)
        second = self.played(self.pick(Kind.MIDDLE), 4) * rms(band)
        # Distorted guitars, doubled left and right: wide noise that is no crowd.
        wall = torch.cat(
            [second[:, :1], second[:, :1].roll(int(torch.randint(200, 900, ())), -1)], 1
        )
        wall = self.equalised(saturated(wall, self.log_uniform(2, 30)), self.colour(4, 0.7))
        second = torch.where(self.guitars, wall * self.level(-8, 2), second * self.level(-14, -2))
        band = band + second * (self.guitars | (~own_edge & self.chance(0.25)))
        band = torch.cat([band[:, :1], band[:, 1:] * self.band_width], 1)

        singing = ~self.band | self.chance(torch.where(edge, 0.35, 0.85))
        lead = self._centred(self.mono(self.pick(Kind.SINGER))) * self.singer * self.level(-7, 4)
        choir = self.mono(self.pick(Kind.CHOIR))
        choir = torch.cat([choir, choir.roll(400, -1) * self.uniform()], 1) * self.choir
        choir = choir * torch.where(self.band, self.level(-16, 0), 1)
        voices = (lead + choir) * singing * torch.where(self.band, rms(band).clamp(max=1.5), 1)
        both = torch.cat([band * self.band, voices], 1)
        both = self.delayed(both, torch.where(ending, -lead_s, lead_s))
        return both[:, :2], both[:, 2:]

    def _audience(self, edge: Tensor) -> Tensor:
        """Applause and cheers, or an audience that sings or claps along."""
        ovation = self.spread(self.pick(Kind.OVATION), self.crowd_width)
        extra = torch.where(self.chance(0.6), self.pick(Kind.CALLS), self.pick(Kind.OVATION))
        extra = self.spread(extra, self.crowd_width) * self.level(-16, 0) * self.chance(0.6)
        along = torch.where(
            self.chance(0.25), self.pick(Kind.SUNG)[:, :1], self.pick(Kind.JOINING_IN)
        )
        along = self.mono(along)
        # Seats at many distances, which each microphone hears differently.
        seats = self.reverb(self.uniform(0.3, 0.8), 0)
        along = self.equalised(convolved(along, seats), self.colour(3, 0.5))
        joins_in = self.chance(torch.where(edge, 0.12, 0.5))
        crowd = torch.where(joins_in, along + 0.2 * ovation, ovation) + extra
        return crowd / rms(crowd) * (0.35 * self.wander(6)).exp()

    def _in_hall(self, stage: Tensor, crowd: Tensor) -> tuple[Tensor, Tensor]:
        """The whole mix, and the crowd's part in it."""
        murmur = self.spread(self.pick(Kind.MURMUR), self.crowd_width) * self.level(-12, 3)
        bed = (murmur + self.noise(self.uniform(-6, -1)) * self.level(-14, 0)) * self.bed
        crowd_wet = self.level(-12, 8)
        stage = stage / self.wet.hypot(torch.ones_like(self.wet))
        direct = crowd / crowd_wet.hypot(torch.ones_like(crowd_wet))
        send = stage * self.wet + direct * crowd_wet + bed
        wet = convolved(send[:, :1] + 0.5 * send[:, 1:], self.hall)
        return stage + direct + 0.5 * bed + wet, crowd

    def _mastered(self, mix: Tensor, fader: Tensor) -> Tensor:
        sound = saturated(compressed(self.equalised(mix, self.response), self.ratio), self.drive)
        hiss = self.noise(self.uniform(-4, 1)) * self.hiss
        sound = torch.where(self.chance(0.5), sound * fader + hiss, (sound + hiss) * fader)
        mid, side = sound[:, :1], sound[:, 1:]
        return torch.cat([mid, (side + self.pan * mid) * self.width], 1)

    def _centred(self, sound: Tensor) -> Tensor:
        return torch.cat([sound, sound * self.uniform(-1, 1) ** 5], 1)


def _share(part: Tensor, mix: Tensor, fader: Tensor, audible_db: float) -> Tensor:
    """Per frame, from 0 where a part is masked or faded out to 1 where it is plain."""

    def power(sound: Tensor) -> Tensor:
        return functional.avg_pool1d((sound * fader).square().sum(1, keepdim=True), FRAME)

    masker = power(mix).clamp(min=float(gain(torch.tensor(-36.0))) ** 2)
    above_db = 10 * (power(part) / masker + 1e-9).log10() - audible_db
    return (0.5 + above_db / 10).clamp(0, 1)
