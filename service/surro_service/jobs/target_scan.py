"""Which Python targets a worker can train, from the files that the operator named."""

import logging
from collections.abc import Iterable
from functools import partial
from pathlib import Path

from surro.targets.definition import Target
from surro.targets.scanning import scan
from surro_service.documents import ImportFailure
from surro_service.jobs.retry import with_retries
from surro_service.store.store import Store
from surro_service.store.workers import ScannedTargets

log = logging.getLogger(__name__)


def scan_targets(files: Iterable[Path], store: Store) -> ScannedTargets:
    taken_names = with_retries(store.targets.taken_names)
    targets: dict[str, Target] = {}
    failures = []
    for file in dict.fromkeys(files):
        found = scan(file)
        faults = [found.traceback] if found.traceback else []
        for declaration in found.declarations:
            target = declaration.target
            if target.name in taken_names or target.name in targets:
                faults.append(f"Another target is named {target.name!r}. Rename this one, or delete the other.")
            else:
                targets[target.name] = target
                with_retries(partial(store.evaluations.recognise, declaration))
        if faults:
            log.error("A file of targets failed: %s\n%s", file, "\n".join(faults))
            failures.append(ImportFailure(file=file.name, traceback="\n".join(faults)))
    return ScannedTargets(list(targets.values()), failures)
