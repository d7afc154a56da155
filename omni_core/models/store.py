"""The core service that turns a ranked list of references into files that an engine can load."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib import import_module
from typing import TypeAlias

from omni_core.errors import ModelError
from omni_core.home import Home
from omni_core.models.cache import Entry, Manifest, Stored, delete
from omni_core.models.plan import Plan, Planner, Weights
from omni_core.models.progress import Progress
from omni_core.models.references import Local, Refused, Remote, looks_tagged, parse
from omni_core.models.shelf import Shelf, ask
from omni_core.models.source import ModelSource
from omni_core.models.sourced import Sourced, kept

Reference: TypeAlias = Local | Remote | Sourced


class ModelStore:
    def __init__(
        self, home: Home, progress: Progress | None = None, source: ModelSource | None = None
    ) -> None:
        self._shelf = Shelf(home, progress)
        self._cache = self._shelf.cache
        self._progress = progress
        self._source = source
        self._trust_refusals = True
        self.in_use: set[str] = set()  # what has been resolved, by the names that `stored` gives

    async def resolve(
        self, references: Sequence[str], plan: Planner, *, variant: str = ""
    ) -> Weights:
        """The first of `references` that can be had, fetched and converted if need be.

        `variant` tells apart conversions of the same files, such as two quantisations. Once the
        model is cached, this opens no connection.
        """
        if isinstance(references, str):
            references = [references]
        if not references:
            raise ModelError("No model is named. Give a path, or owner/repo on the hub.")
        try:
            ranked = [await ask(self._parse, reference) for reference in references]
            settled = self._trust_refusals and await ask(self._settled, ranked, plan, variant)
            passed_over = []
            for reference in ranked:
                try:
                    weights = await self._get(reference, plan, variant, settled)
                except Refused as refusal:
                    passed_over.append(f"{reference.name} is not available ({refusal}).")
                    continue
                if self._progress and len(ranked) > 1 and not settled:
                    self._progress.notice(" ".join([f"Using {weights.name}.", *passed_over]))
                self.in_use.add(reference.name)
                return weights
        except OSError as error:
            raise ModelError(f"Cannot read or store the model's files: {error}") from error
        raise ModelError(" ".join([*passed_over, "Check the name, or choose another model."]))

    def retry_refused(self) -> None:
        """From now on, ask again for better-ranked models that were refused before."""
        self._trust_refusals = False

    def stored(self) -> list[Stored]:
        """Every model in the cache, unfinished ones included."""
        return self._cache.stored()

    def locate(self, reference: str) -> tuple[str, bool]:
        """Its name in the cache, and whether it is on this machine somewhere else."""
        found = self._parse(reference)
        place = (found.container if isinstance(found, Sourced) else None) or found
        if isinstance(place, Sourced):
            return found.name, bool(place.at_hand())
        return found.name, isinstance(place, Local) and place.path.exists()

    def remove(self, name: str) -> list[Stored]:
        """Delete every variant of `name` from the cache, and return them. Never a local source."""
        names = (name, parse(name).name)
        matching = [stored for stored in self.stored() if stored.name in names]
        if not matching:
            raise ModelError(f"{name} is not in the cache. `omni models list` shows what is.")
        for stored in matching:
            try:
                with Entry(stored.folder).lock():
                    delete(stored.folder)
                    self._cache.unlink(stored.name)
            except TimeoutError:
                raise ModelError(f"Another omni is fetching {name}. Stop it first.") from None
            except OSError as error:
                raise ModelError(f"Cannot remove {name}: {error}") from error
        return matching

    def _parse(self, reference: str) -> Reference:
        plain = parse(reference)
        if self._source and (claim := self._source.claim(reference)):
            container = parse(claim.name) if claim.container else None
            return Sourced(claim, container, self._source, self._shelf)
        if looks_tagged(reference):
            raise ModelError(
                f"{reference} is not a file, and no plugin in this profile knows it as a tag. "
                "Add one as [plugins.NAME]; `omni plugins list` shows what is installed."
            )
        return plain

    def _settled(self, ranked: Sequence[Reference], planner: Planner, variant: str) -> bool:
        """Whether a model is on this machine, and all that rank above it are known refusals."""
        for reference in ranked:
            if self._at_hand(reference, planner, variant):
                return True
            place = (reference.container if isinstance(reference, Sourced) else None) or reference
            if not isinstance(place, Local) and self._cache.recall("refused", place.name) is None:
                break
        return False

    def _at_hand(self, reference: Reference, planner: Planner, variant: str) -> bool:
        if isinstance(reference, Local):
            return reference.path.exists()
        if isinstance(reference, Remote):
            return bool(self._cache.find(reference.name, variant, planner))
        if reference.container:
            return self._at_hand(reference.container, _alone, "")
        return bool(reference.at_hand())

    async def _get(
        self, reference: Reference, planner: Planner, variant: str, settled: bool
    ) -> Weights:
        if isinstance(reference, Local):
            plan = (await ask(reference.listing)).choose(planner)
            return await self._shelf.ready(reference.name, variant, plan, reference.folder)
        if isinstance(reference, Remote):
            if weights := await ask(self._cache.find, reference.name, variant, planner):
                return weights
            with self._remembering_refusal(reference.name, settled):
                return await self._from_hub(reference, planner, variant)
        if reference.container:
            container = await self._get(reference.container, _alone, "", settled)
            return await reference.choose(kept(container), planner, variant)
        if not (files := await ask(reference.at_hand)):
            with self._remembering_refusal(reference.name, settled):
                files = kept(await reference.download())
        return await reference.choose(files, planner, variant)

    @contextmanager
    def _remembering_refusal(self, name: str, settled: bool) -> Iterator[None]:
        if settled and (reason := self._cache.recall("refused", name)) is not None:
            raise Refused(f"{reason}; `omni models pull --refresh` asks again")
        try:
            yield
        except Refused as refusal:
            self._cache.note("refused", name, str(refusal))
            raise
        self._cache.forget("refused", name)

    async def _from_hub(self, remote: Remote, planner: Planner, variant: str) -> Weights:
        await ask(import_module, "omni_core.models.hub")  # slow enough to stall the event loop
        from omni_core.models import hub

        commit, everything = await ask(hub.list_repository, remote.repository)
        prefix, listing = await ask(remote.listing, everything)
        plan = listing.choose(planner)
        files = [
            await ask(hub.describe, remote.repository, commit, prefix, name)
            for name in dict.fromkeys(plan.files)
        ]
        entry = self._cache.entry(remote.name, variant, plan)
        manifest = Manifest(remote.name, variant, listing.files, listing.named, commit)
        return await self._shelf.download(entry, manifest, plan, files, await ask(hub.origin))


def _alone(files: Sequence[str], named: str | None) -> Plan:
    return Plan((named,) if named else ())
